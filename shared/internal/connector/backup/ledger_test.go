package backup_test

import (
	"bytes"
	"context"
	"slices"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

// keys returns the key of each of a feed's records, a tombstone's after a minus.
func (w *world) keys(feed string) (keys []string) {
	for _, r := range w.records(feed) {
		if r.Form == api.Tombstone {
			r.Key = "-" + r.Key
		}
		keys = append(keys, r.Key)
	}
	return keys
}

func (w *world) erase(feed string, request api.EraseRequest) {
	must(w.Feed(feed).Erase(w.t.Context(), request))(w)
}

func TestAPlaceTellsANewServerOfErasuresAndAllowances(t *testing.T) {
	w := newWorld(t)
	w.commit("f", "k", 4)
	w.backUp()
	for range 12 { // more than a page of the ledger
		w.erase("f", api.EraseRequest{Keys: []string{"k0"}})
	}
	w.erase("f", api.EraseRequest{Keys: []string{"k1"}, KeyToo: true})
	w.erase("f", api.EraseRequest{Keys: []string{"k0"}, Allow: true})
	w.backUp()

	second := w.another()
	must(second.restore(1))(w)
	equal(w, "the first backup", second.keys("f"), []string{"k2", "k3", "-k0"})
	equal(w, "its suppressed keys", must(second.Feed("f").Suppressed(t.Context(), []string{"k0", "k1"}))(w), []string{"k1"})
	second.erase("f", api.EraseRequest{Keys: []string{"k2"}})
	second.backUp()

	third := w.another()
	must(third.restore(1))(w)
	equal(w, "the first backup, after an erasure on another server", third.keys("f"), []string{"k3", "-k0", "-k2"})
}

func TestCopiesThatWereErasedFromApartAreJoined(t *testing.T) {
	w := newWorld(t)
	w.commit("f", "k", 3)
	w.backUp()
	other := w.another()
	must(other.restore(1))(w)
	other.erase("f", api.EraseRequest{Keys: []string{"k1"}})
	w.erase("f", api.EraseRequest{Keys: []string{"k0", "k2"}})
	must(other.Feed("f").Append(t.Context(), []api.Record{{Key: "k2"}}, client.Sealed()))(w)
	w.backUp()
	other.backUp()

	third := w.another()
	must(third.restore(0))(w)
	equal(w, "the feed, with a record from after its key's erasure", third.keys("f"), []string{"-k1", "k2", "-k0"})
	equal(w, "its suppressed keys", len(must(third.Feed("f").Suppressed(t.Context(), []string{"k0", "k1", "k2"}))(w)), 3)
}

func TestAnErasureReachesTheDeadLettersThatAreRestoredWithItsFeed(t *testing.T) {
	w := newWorld(t)
	w.commit("f", "k", 2)
	must(w.Feed("dead").Create(t.Context(), api.SettingsPatch{}))(w)
	subscription := w.Feed("f").Subscription("s", "")
	tx := api.Transaction{Appends: []api.Append{{Feed: "dead"}}}
	page := must(subscription.Page(t.Context(), api.SubscriptionQuery{}))(w)
	for _, r := range page.Records {
		r.Headers = map[string]string{api.HeaderFeed: "f", api.HeaderSubscription: "s"}
		tx.Appends[0].Records = append(tx.Appends[0].Records, api.Record{Key: r.Key, Value: r.Value, Headers: r.Headers})
	}
	tx.Advance = &api.TransactionAdvance{Subscription: "s", End: page.End}
	must(w.Transact(t.Context(), tx, client.Sealed()))(w)
	w.backUp()
	w.erase("f", api.EraseRequest{Keys: []string{"k0"}})
	w.backUp("f")

	other := w.another()
	must(other.restore(1))(w)
	equal(w, "the letters", other.keys("dead"), []string{"k1"})
	other.erase("f", api.EraseRequest{Keys: []string{"k1"}})
	equal(w, "the letters after an erasure there", other.keys("dead"), nil)
}

func TestARecoveryLeavesOutWhatHasBeenErasedSince(t *testing.T) {
	present := newWorld(t)
	present.commit("f", "k", 3)
	present.backUp()
	then := present.another()
	must(then.restore(0))(then)
	present.erase("f", api.EraseRequest{Keys: []string{"k0"}})
	present.erase("f", api.EraseRequest{Keys: []string{"k1"}, KeyToo: true})
	past := backup.Past{Server: then.Client, Time: time.Now()}
	past.Ledger = func(ctx context.Context, _ string) (entries []api.LedgerEntry, _ error) {
		for entry, err := range present.Feed("f").Ledger(ctx) {
			present.ok(err)
			entries = append(entries, entry)
		}
		return entries, nil
	}

	w := newWorld(t)
	must(backup.Recover(t.Context(), past, w.place, nil, noProgress))(w)
	files := must(w.decoded())(w)
	equal(w, "the files have an erased payload or key", bytes.Contains(files, []byte("k0 k")) || bytes.Contains(files, []byte("k1 ")), false)
	must(w.restore(0))(w)
	equal(w, "the restored feed", w.keys("f"), []string{"k2", "-k0"})
}

func TestAnErasureHoldsForTheBackupOfAnEarlierRelease(t *testing.T) {
	w := firstRelease(t)
	key := slices.Max(w.keys("fix"))
	w.erase("orders", api.EraseRequest{Keys: []string{key}, KeyToo: true})
	w.ok(w.Feed("fix").Delete(t.Context()))
	w.place = must(backup.Open(t.Context(), "testdata/format1"))(w)
	must(w.restore(0, "fix"))(w)
	for _, r := range w.records("fix") {
		if r.Key == key {
			t.Errorf("the erased key is back at offset %d", r.Offset)
		}
	}
}

func TestAnErasureHoldsForRecordsFromAClockThatWasAhead(t *testing.T) {
	clock := memstore.NewClock()
	w := serve(t, memstore.New(clock, storage.SystemRand{}).Ports())
	w.commit("f", "k", 2)
	clock.Advance(time.Minute)
	must(w.Feed("f").Append(t.Context(), []api.Record{{Key: "k0"}}))(w)
	clock.Advance(-30 * time.Second)
	w.backUp() // It commits that record, by a clock that is behind the record's.
	clock.Advance(-30 * time.Second)
	w.erase("f", api.EraseRequest{Keys: []string{"k0"}})
	w.ok(w.Feed("f").Delete(t.Context()))
	must(w.restore(1))(w)
	equal(w, "the restored feed", w.keys("f"), []string{"k1", "-k0"})
}

func TestARestoredFeedAgesFromItsRestore(t *testing.T) {
	clock := memstore.NewClock()
	w := serve(t, memstore.New(clock, storage.SystemRand{}).Ports())
	must(w.Feed("f").Create(t.Context(), api.SettingsPatch{Retention: &api.Retention{MaxAgeS: 3600}}))(w)
	must(w.Feed("f").Append(t.Context(), []api.Record{{Key: "k"}}, client.Sealed()))(w)
	w.backUp()
	w.ok(w.Feed("f").Delete(t.Context()))
	clock.Advance(24 * time.Hour)
	must(w.restore(0))(w)
	for _, want := range [][]string{{"k"}, nil} {
		clock.Advance(40 * time.Minute)
		must(w.Feed("f").Maintain(t.Context()))(w)
		equal(w, "the feed", w.keys("f"), want)
	}
}
