package engine_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/compact"
	"github.com/sealfeed/sealfeed/shared/internal/engine/erase"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/local"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
	"github.com/sealfeed/sealfeed/shared/internal/testing/residue"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

const (
	secretKey    = "MARKER-key"
	secretPrefix = "MARKER-"
)

func anyFeed(string) bool { return true }

func eraseRequest(feed string, keyToo bool, keys ...string) erase.Request {
	return erase.Request{Feed: feed, Allow: anyFeed, EraseRequest: api.EraseRequest{Keys: keys, KeyToo: keyToo}}
}

func (w *world) erase(feed string, keyToo bool, keys ...string) api.Erasure {
	w.t.Helper()
	erasure, err := w.Eraser.Erase(w.t.Context(), eraseRequest(feed, keyToo, keys...))
	if w.ok(err); erasure.State != api.ErasureDone {
		w.t.Fatalf("the erasure is %+v", erasure)
	}
	return erasure
}

// secret is a record whose payload, header and fingerprint are all markers. It compresses well.
func secret(version int64) api.Record {
	return api.Record{
		Key: secretKey, Version: version, HasVersion: true, Value: []byte(strings.Repeat("MARKER-value", 20)),
		Headers: map[string]string{"mail": "MARKER-header"}, Fingerprint: fmt.Append(nil, "MARKER-fingerprint", version),
	}
}

var smallPacks = engine.Options{PackRecords: 4, Compact: compact.Options{PackBytes: 700, Runs: 1}}

// spreadSecrets puts the key in every place where a record can be. It returns the stream that is left open.
func (w *world) spreadSecrets() api.StreamNum {
	ctx := w.t.Context()
	w.create("f", api.SettingsPatch{SealAfterMS: new(int64(api.MaxSealAfterMS))})
	for i := range int64(24) {
		if other := put(fmt.Sprint("other-", i%7), 0, fmt.Sprint(i)); i%3 == 0 {
			w.commit("f", other, secret(i))
		} else {
			w.commit("f", other)
		}
	}
	w.compact("f", 5)
	w.maintain("f")
	if manifest, err := w.Catalog.Manifest(ctx, w.identity("f").ID); err != nil || len(manifest.Runs) == 0 || len(manifest.Kept) == 0 {
		w.t.Fatalf("there is no merged run, or nothing compacted, in %+v: %v", manifest, err)
	}
	w.ok(w.Feeds.Fork(ctx, "f", api.ForkRequest{Name: "fork", At: "14"}))
	w.commit("fork", secret(30), put("own", 0, "v"))
	w.commit("f", secret(31))
	_, err := w.Backups.Snapshot(ctx, "f", api.SnapshotRequest{}, nil)
	w.ok(err)
	open, err := w.Writer.Open(ctx, "f", api.OpenRequest{}, "")
	w.ok(err)
	for _, batch := range []ingest.Batch{
		{Records: []api.Record{secret(32), put("plain", 0, "v")}, Key: "once"},
		{Stream: open.Stream, Records: []api.Record{put("before", 0, "v"), secret(33), put("after", 0, "v")}},
		{Stream: open.Stream, Records: []api.Record{secret(34)}},
	} {
		batch.Feed = "f"
		_, err := w.Writer.Append(ctx, batch)
		w.ok(err)
	}
	_, err = w.Writer.Append(ctx, ingest.Batch{Feed: "f", Stream: open.Stream, ExpectSeq: new(api.Seq(0)), Records: []api.Record{secret(35)}})
	w.refused(err, api.ErrSeqMismatch)
	return open.Stream
}

// others returns a feed's records of other keys than the secret one.
func (w *world) others(feed string) []api.Record {
	w.t.Helper()
	records, err := w.read(feed, api.PageQuery{})
	w.ok(err)
	return slices.DeleteFunc(records, func(r api.Record) bool { return r.Key == secretKey || r.Key == "plain" })
}

func (w *world) markersLeft() []string {
	found := regexp.MustCompile(secretPrefix+`[a-z]{3}`).FindAllString(string(residue.InBackend(w.backend)), -1)
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

// The process that erases is killed before each of its calls in turn, and the schedule alone must finish the work.
func TestAnErasureLeavesNoByteWhereverItIsKilled(t *testing.T) {
	skipIfShort(t)
	for _, keyToo := range []bool{false, true} {
		options := smallPacks
		options.InTable = keyToo // One run has its small batches and packs in the table.
		t.Run(fmt.Sprint("key_too ", keyToo), func(t *testing.T) {
			t.Parallel()
			for n, survived := int64(1), false; !survived && !t.Failed(); n++ {
				survived = eraseAndKill(t, options, keyToo, n)
			}
		})
	}
}

func eraseAndKill(t *testing.T, options engine.Options, keyToo bool, writes int64) (survived bool) {
	w := newWorld(t, options)
	open := w.spreadSecrets()
	if found := w.markersLeft(); len(found) != 4 {
		t.Fatalf("before the erasure the search finds %v, and not every kind of marker", found)
	}
	before := map[string][]api.Record{"f": w.others("f"), "fork": w.others("fork")}

	var made atomic.Int64
	kill := storagetest.Fault(func(_ context.Context, _ storagetest.Call, do func() error) error {
		if made.Add(1) >= writes {
			return errors.New("the process was killed")
		}
		return do()
	})
	request := eraseRequest("fork", keyToo, secretKey)
	killed := w.faulty(kill.On(storagetest.BlobPut, storagetest.BlobDelete, storagetest.TableWrite, storagetest.TableTransact))
	if _, err := killed.Eraser.Erase(t.Context(), request); err != nil {
		w.erase("fork", keyToo, secretKey) // It had not reached its commit point.
	}
	w.pass(time.Minute)
	list, err := w.Eraser.List(t.Context(), "f", api.ListQuery{}, anyFeed)
	if w.ok(err); len(list.Erasures) != 1 || list.Erasures[0].State != api.ErasureDone || list.Erasures[0].Records != 16 {
		t.Fatalf("killed at write %d, the erasures are %+v", writes, list)
	}
	for feed, want := range before {
		if diff := cmp.Diff(want, w.others(feed)); diff != "" {
			t.Errorf("killed at write %d, the other records of %s have changed:\n%s", writes, feed, diff)
		}
		history, err := w.Reader.History(t.Context(), feed, secretKey, api.ListQuery{})
		version := map[string]int64{"f": 35, "fork": 31}[feed] // The open stream had version 34.
		isTombstone := len(history.Records) == 1 && history.Records[0].Form == api.Tombstone && history.Records[0].Version == version
		if w.ok(err); keyToo && len(history.Records) != 0 || !keyToo && !isTombstone {
			t.Errorf("killed at write %d, the key's history in %s is %+v", writes, feed, history.Records)
		}
	}
	w.pass(time.Minute)
	w.pass(compact.DefaultGrace - time.Minute)
	if found := w.markersLeft(); keyToo && len(found) > 0 || !keyToo && !slices.Equal(found, []string{secretKey}) {
		t.Errorf("killed at write %d, the grace period leaves %v", writes, found)
	}
	sealed, err := w.Writer.Seal(t.Context(), "f", open, api.SealRequest{})
	w.ok(err)
	records, err := w.read("f", api.PageQuery{From: api.AtCommit(*sealed.Commit - 1)})
	if w.ok(err); len(records) != 2 || records[1].Key != "after" || records[1].Seq != 2 {
		t.Errorf("killed at write %d, the open stream published %+v", writes, records)
	}
	w.verify("f")
	w.verify("fork")
	return made.Load() < writes
}

func TestAnErasureRewritesOnlyThePacksThatHoldTheKey(t *testing.T) {
	w := newWorld(t, engine.Options{PackRecords: 2})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("a", 0, "v"), put("b", 0, "v"), put("c", 0, "v"), secret(0), put("d", 0, "v"), put("e", 0, "v"))
	packs := func() []catalog.Pack {
		manifest, err := w.Catalog.Manifest(t.Context(), w.identity("f").ID)
		w.ok(err)
		return manifest.Log
	}
	before := packs()
	w.erase("f", true, secretKey)
	for i, p := range packs() {
		if rewritten := p.Object != before[i].Object; rewritten != (i == 1) {
			t.Errorf("pack %d: rewritten is %t", i, rewritten)
		}
	}
}

func TestAnErasedKeyStaysDeletedForMirrors(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("versioned", 7, "v"), put("bare", 0, "v"), put("kept", 0, "v"))
	w.commit("f", put("deleted", 0, "v"), tombstone("deleted", 0))
	if erasure := w.erase("f", false, "versioned", "bare", "deleted", "never written"); erasure.Records != 4 {
		t.Errorf("the erasure took %d records, not 4", erasure.Records)
	}
	w.commit("f", put("versioned", 7, "sent again"), put("bare", 0, "written again"), tombstone("deleted", 0))

	for mode, want := range map[api.Mode][]api.Offset{
		api.Raw: {2, 5, 6, 7, 8, 9, 10}, api.Dedup: {2, 5, 6, 7, 8, 9, 10}, api.Latest: {2, 7, 9, 10}, api.Changes: {2, 5, 6, 7, 9},
	} {
		if got := w.offsets("f", api.PageQuery{Mode: mode, Limit: 1}); !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", mode, got, want)
		}
	}
	for span, want := range map[[2]api.Position]string{
		{"0", "2"}: "", {"1", "3"}: "bare deleted versioned", {"0", "4"}: "deleted versioned", {"3", "4"}: "",
		{"3", "1"}: "bare deleted versioned",
	} {
		diff, err := w.Reader.Diff(t.Context(), "f", api.DiffQuery{From: span[0], To: span[1]}, api.ListQuery{})
		w.ok(err)
		var deleted []string
		for _, entry := range diff.Deleted {
			deleted = append(deleted, entry.Key)
		}
		if got := strings.Join(deleted, " "); got != want {
			t.Errorf("the diff %v deletes %q, want %q", span, got, want)
		}
	}
	_, err := w.Reader.Record(t.Context(), "f", 0, true)
	w.refused(err, api.ErrRecordNotFound)
}

func TestWhatWasErasedFromAnOpenStreamCannotBeDeliveredAgain(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("sealed too", 3, "v"))
	open, err := w.Writer.Open(t.Context(), "f", api.OpenRequest{}, "")
	w.ok(err)
	changes := []api.Record{put("sealed too", 9, "v"), put("only open", 5, "v")}
	_, err = w.Writer.Append(t.Context(), ingest.Batch{Feed: "f", Stream: open.Stream, Records: slices.Clone(changes)})
	w.ok(err)
	w.erase("f", false, "sealed too", "only open")
	w.commit("f", changes...)
	winners, err := w.read("f", api.PageQuery{Mode: api.Latest})
	if w.ok(err); len(winners) != 2 || winners[0].Form != api.Tombstone || winners[1].Form != api.Tombstone {
		t.Errorf("the winners are %+v", winners)
	}
	if stored := residue.InBackend(w.backend); bytes.Contains(stored, []byte("versions/")) {
		t.Error("the erasure has left its notes of the versions")
	}
}

// The embedded store zeroes its free pages once, so by then no item may have the records, whichever task runs first.
func TestTheWipeDoesNotWaitForPurges(t *testing.T) {
	ctx, options := t.Context(), engine.Options{InTable: true}
	var w *world
	wipes := 0
	options.WipeTable = func(context.Context) error {
		if wipes++; len(w.markersLeft()) > 0 {
			t.Errorf("when the table is wiped there is still %v", w.markersLeft())
		}
		return nil
	}
	w = newWorld(t, options)
	w.create("f", api.SettingsPatch{})
	w.commit("f", secret(1))
	w.ok(w.Feeds.Fork(ctx, "f", api.ForkRequest{Name: "deleted"}))
	w.commit("deleted", secret(2))
	w.ok(w.Feeds.Delete(ctx, "deleted"))
	_, err := w.Backups.Snapshot(ctx, "f", api.SnapshotRequest{}, nil)
	w.ok(err)
	erasure := w.erase("f", true, secretKey)
	w.clock.Advance(compact.DefaultGrace)
	w.ok(w.Eraser.HandleWipe(ctx, catalog.Task{Kind: catalog.TaskWipe, Feed: w.identity("f"), Name: erasure.ID}))
	if wipes != 1 {
		t.Errorf("the table was wiped %d times", wipes)
	}
	w.settle()
	w.verify("f")
}

func TestAReadInTheMiddleOfARangeSeesTheErasure(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("a", 0, "first"), put("erased", 0, "twin"), put("b", 0, "twin"), put("c", 0, "last"))
	page, err := w.Reader.Page(t.Context(), "f", api.PageQuery{Mode: api.Dedup, Limit: 1})
	w.ok(err)
	w.erase("f", true, "erased")
	if got := w.offsets("f", api.PageQuery{Mode: api.Dedup, From: page.End}); !slices.Equal(got, []api.Offset{2, 3}) {
		t.Errorf("the rest of the range is %v: the erased record must not hide its twin", got)
	}
}

func TestAnErasedOffsetCountsAsAcknowledged(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("erased", 0, "1"), put("a", 0, "v"), put("b", 0, "v"), put("erased", 0, "2"), put("c", 0, "v"))
	ref := subscription.Ref{Name: "s"}
	_, _, err := w.Subscriptions.Bind(t.Context(), "s", "f", api.Earliest)
	w.ok(err)
	_, err = w.Subscriptions.Ack(t.Context(), ref, api.AckRequest{Offsets: []api.Offset{1}})
	w.ok(err)
	w.erase("f", true, "erased")
	if s, err := w.Subscriptions.Describe(t.Context(), ref); err != nil || s.NextOffset != 2 || !s.BacklogIsBound {
		t.Errorf("after the erasure the subscription is %+v: %v", s, err)
	}
	if s, err := w.Subscriptions.Ack(t.Context(), ref, api.AckRequest{Offsets: []api.Offset{2}}); err != nil || s.NextOffset != 4 {
		t.Errorf("after the next ack the subscription is %+v: %v", s, err)
	}
}

func TestAFeedWithNothingButErasedRecordsCanBeCompactedAndDeleted(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", secret(1))
	w.commit("f", secret(2))
	w.erase("f", true, secretKey)
	w.compact("f", 2)
	w.commit("f", put("next", 0, "v"))
	if w.verify("f"); !slices.Equal(w.offsets("f", api.PageQuery{Mode: api.Latest}), []api.Offset{2}) {
		t.Errorf("the feed has %v", w.offsets("f", api.PageQuery{}))
	}
	w.ok(w.Feeds.Delete(t.Context(), "f"))
	w.settle()
	w.requireEmpty()
}

func TestARunningErasureHoldsOffWhatCouldCopyItsRecords(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", secret(1))
	w.ok(w.Feeds.Fork(t.Context(), "f", api.ForkRequest{Name: "fork"}))
	w.commit("fork", secret(2))
	stuck := w.faulty(storagetest.Before(errors.New("no room")).On(storagetest.BlobPut))
	if erasure, err := stuck.Eraser.Erase(t.Context(), eraseRequest("f", true, secretKey)); err != nil || erasure.State != api.ErasureRunning {
		t.Fatalf("the erasure is %+v: %v", erasure, err)
	}
	w.refused(w.Feeds.Fork(t.Context(), "f", api.ForkRequest{Name: "another"}), api.ErrUnavailable)
	_, err := w.Merger.Apply(t.Context(), api.MergeRequest{Left: "f", Right: "fork"})
	w.refused(err, api.ErrUnavailable)
	_, err = w.Backups.Snapshot(t.Context(), "f", api.SnapshotRequest{}, nil)
	w.refused(err, api.ErrUnavailable)
	if done, err := w.Compactor.Maintain(t.Context(), "f"); done || err != nil {
		t.Errorf("maintenance gave %t, %v", done, err)
	}
	w.erase("f", true, "another key") // It finishes the first.
	if got := w.offsets("fork", api.PageQuery{}); len(got) != 0 {
		t.Errorf("the fork still has %v", got)
	}
	w.ok(w.Feeds.Fork(t.Context(), "f", api.ForkRequest{Name: "another"}))
}

func TestAnErasureLeavesNoByteInTheEmbeddedStoresFolder(t *testing.T) {
	dir := t.TempDir()
	backend, err := local.Open(dir)
	w := &world{t: t, clock: memstore.NewClock(), options: smallPacks}
	w.ok(err)
	t.Cleanup(func() { w.ok(backend.Close()) })
	w.clock.Advance(100 * 365 * 24 * time.Hour) // past the times of the files, and of the table's expiry
	ports := backend.Ports()
	ports.Clock, w.options.WipeTable = w.clock, backend.Wipe
	w.Engine = engine.New(ports, w.options)
	markers := func() int {
		stored, err := residue.InFolder(dir)
		w.ok(err)
		return bytes.Count(stored, []byte(secretPrefix))
	}

	w.spreadSecrets()
	// So many small batches that the table keeps free pages which no later write needs.
	for range 200 {
		_, err := w.Writer.Append(t.Context(), ingest.Batch{Feed: "fork", Records: []api.Record{secret(1), put("", 0, rand.Text())}})
		w.ok(err)
	}
	w.erase("f", true, secretKey)
	w.ok(w.Tasks.RunDue(t.Context(), storage.UpkeepJobs))
	if markers() == 0 {
		t.Fatal("the search finds nothing even before the grace period is over")
	}
	w.clock.Advance(compact.DefaultGrace)
	w.ok(w.Tasks.RunDue(t.Context(), storage.UpkeepJobs))
	if n := markers(); n > 0 {
		t.Errorf("%d markers are left in the folder", n)
	}
	w.verify("f")
	w.verify("fork")
}
