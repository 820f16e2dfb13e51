package backup_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/segment"
)

func TestALaterBackupCopiesOnlyWhatHasChanged(t *testing.T) {
	w := newWorld(t)
	feed, ctx := w.Feed("f"), t.Context()
	var last backup.Taken
	copies := func(what string, most int64) {
		t.Helper()
		if last = w.backUp()[0]; last.Copied > most {
			t.Errorf("after %s a backup copied %d of %d bytes, and at most %d have changed", what, last.Copied, last.Bytes, most)
		}
		w.requireRestorable("f")
	}
	const commitBytes = 4000
	for i := range 20 {
		w.commit("f", fmt.Sprint("c", i, "-"), 100)
		copies("a commit", commitBytes)
	}
	must(feed.Maintain(ctx))(w)
	copies("merging packs", 0)
	must(feed.Trim(ctx, "2"))(w)
	copies("a trim", 0)
	must(feed.Compact(ctx, "5"))(w)
	copies("a compaction", 3*commitBytes)
	must(feed.Trim(ctx, "3"))(w)
	copies("a trim of what compaction kept", 2*commitBytes)
	must(feed.Erase(ctx, api.EraseRequest{Keys: []string{"c12-7"}}))(w)
	copies("an erasure", last.Bytes/2)
	copies("nothing", 0)

	holdsErased := func() bool { return bytes.Contains(must(w.decoded())(w), []byte("c12-7 c12-")) }
	equal(w, "the older backups have the erased record", holdsErased(), true)
	must(backup.Prune(ctx, w.place, 1, nil))(w)
	equal(w, "the pruned place has it", holdsErased(), false)
	w.requireRestorable("f")
}

// decoded returns the key and the payload of every record in any file of the folder.
func (w *world) decoded() (all []byte, err error) {
	for _, file := range w.files("segments/*") {
		s := must(segment.Open(must(os.ReadFile(file))(w)))(w)
		err = errors.Join(err, s.Records(func(r *api.Record, _ *record.Commit) error {
			all = fmt.Appendf(all, "%s %s\n", r.Key, r.Value)
			return nil
		}))
	}
	return all, err
}

func TestACommitLargerThanARequestIsBackedUpInSegments(t *testing.T) {
	w := newWorld(t)
	must(w.Feed("f").Create(t.Context(), api.SettingsPatch{}))(w)
	stream := must(w.Feed("f").Open(t.Context(), api.OpenRequest{}))(w)
	for range 7 {
		payload := make([]byte, api.MaxPayloadBytes)
		_, _ = rand.Read(payload)
		must(stream.Append(t.Context(), []api.Record{{Form: api.Binary, Value: payload}}))(w)
	}
	must(stream.Seal(t.Context(), api.SealRequest{Message: "large"}))(w)
	w.backUp()
	equal(w, "the segments", len(w.files("segments/*")), 3)
	w.requireRestorable("f")
}

func TestAFeedThatWasRecreatedIsCopiedAfresh(t *testing.T) {
	w := newWorld(t)
	w.commit("f", "old", 5)
	w.backUp()
	w.ok(w.Feed("f").Delete(t.Context()))
	w.commit("f", "new", 5)
	w.backUp()
	w.requireRestorable("f")
}

func TestAnInterruptedBackupLeavesTheEarlierOneWhole(t *testing.T) {
	w := newWorld(t)
	w.commit("a", "k", 5)
	w.commit("b", "k", 5)
	w.backUp()
	want := w.records("a")
	w.commit("a", "later", 5)
	w.commit("b", "later", 5)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if _, err := backup.Take(ctx, w.Client, w.place, nil, func(int64) { interrupt() }); !errors.Is(err, context.Canceled) {
		t.Fatalf("the backup gave %v", err)
	}
	equal(w, "the backups", w.listed(), []string{"1 a b"})
	equal(w, "the files that a prune deletes", must(backup.Prune(t.Context(), w.place, 1, nil))(w).Files, 1)
	other := w.another()
	must(other.restore(0))(w)
	equal(w, "the restored feed", other.records("a"), want)
}

func TestABackupStartsAgainIfAnErasureEndsItsSnapshot(t *testing.T) {
	w := newWorld(t)
	w.commit("f", "k", 5)
	var once sync.Once
	w.refuse = func(r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/segments") {
			once.Do(func() { _, _ = w.Feed("f").Erase(t.Context(), api.EraseRequest{Keys: []string{"k1"}}) })
		}
		return false
	}
	equal(w, "the commit that it has", w.backUp()[0].Commit, 2)
	w.requireRestorable("f")
}

func TestABackupThatAPruneHasUndercutIsTakenBack(t *testing.T) {
	w := newWorld(t)
	w.commit("f", "k", 5)
	w.backUp()
	w.commit("f", "later", 5)
	prune := func(int64) { _, _ = backup.Prune(t.Context(), w.place, 1, nil) } // It finds a segment that nothing lists yet.
	if _, err := backup.Take(t.Context(), w.Client, w.place, nil, prune); err == nil || !strings.Contains(err.Error(), "prune") {
		t.Errorf("the backup gave %v", err)
	}
	equal(w, "the backups", w.listed(), []string{"1 f"})
}

func TestAnInterruptedRestoreGoesOnWhereItStopped(t *testing.T) {
	w := newWorld(t)
	w.commit("a", "k", 5)
	w.commit("b", "k", 5)
	must(w.Feed("b").Fork(t.Context(), "c", ""))(w)
	must(w.Feed("b").Subscription("s", "").Describe(t.Context()))(w)
	w.backUp()
	other := w.another()
	other.refuse = func(r *http.Request) bool {
		return strings.HasPrefix(r.URL.Path, "/v1/feeds/c/") && strings.HasSuffix(r.URL.Path, "/finish")
	}
	if _, err := other.restore(0); !errors.Is(err, api.ErrUnavailable) || slices.Contains(other.feeds(), "c") {
		t.Fatalf("the restore gave %v, and there are the feeds %v", err, other.feeds())
	}
	finished := other.feeds()
	other.refuse = func(r *http.Request) bool {
		return strings.HasPrefix(r.URL.Path, "/v1/feeds/c/") && strings.HasSuffix(r.URL.Path, "/segments") // They have arrived.
	}
	for _, result := range must(other.restore(0))(w) {
		equal(w, result.Feed+" is skipped", result.Already, slices.Contains(finished, result.Feed))
	}
	equal(w, "the feeds", other.feeds(), []string{"a", "b", "c"})
	for preview, err := range other.PreviewMerge(t.Context(), api.MergeRequest{Left: "b", Right: "c"}) {
		w.ok(err)
		equal(w, "the base of a merge", preview.Base, "b@1")
	}
	equal(w, "the subscription's backlog", must(other.Subscription("s").Describe(t.Context()))(w).Backlog, 5)
}

func TestARestoreOverwritesNothing(t *testing.T) {
	w := newWorld(t)
	for _, feed := range []string{"a", "b"} {
		w.commit(feed, "k", 1)
		must(w.Feed(feed).Subscription("of-"+feed, "").Describe(t.Context()))(w)
	}
	w.backUp()
	other := w.another()
	other.commit("a", "mine", 1)
	must(other.Feed("a").Subscription("of-b", "").Describe(t.Context()))(w)
	results, err := other.restore(0)
	equal(w, "the error is feed_exists", errors.Is(err, api.ErrFeedExists), true)
	equal(w, "the results", results, []backup.Restored{{Feed: "b", Backup: 1, Commit: 1, Skipped: []string{"of-b"}}})
	equal(w, "the existing feed", other.records("a")[0].Key, "mine0")
	equal(w, "the existing subscription", must(other.Subscription("of-b").Describe(t.Context()))(w).Feed, "a")
}

func TestDamageToAnyFileIsNamedAndRestoresNothingOfItsFeed(t *testing.T) {
	w := newWorld(t)
	w.commit("f", "k", 2)
	w.backUp()
	w.commit("f", "later", 2)
	w.backUp()
	must(backup.Prune(t.Context(), w.place, 1, nil))(w)
	for _, file := range append(w.files("segments/*"), w.files("backups/*/manifest")...) {
		original := must(os.ReadFile(file))(w)
		for at := range original {
			damaged := slices.Clone(original)
			damaged[at] ^= 1 << (at % 8)
			w.ok(os.WriteFile(file, damaged, 0o600))
			if found := must(backup.Verify(t.Context(), w.place, nil, noProgress))(w).Damage; len(found) != 1 || found[0].File != file {
				t.Fatalf("with byte %d of %s damaged, verify finds %v", at, file, found)
			}
		}
		other := w.another()
		if _, err := other.restore(0); err == nil || !strings.Contains(err.Error(), file) || len(other.feeds()) > 0 {
			t.Errorf("with %s damaged, the restore gave %v and the feeds %v", file, err, other.feeds())
		}
		w.ok(os.WriteFile(file, original, 0o600))
	}
	w.ok(os.Remove(w.files("segments/*")[0]))
	if _, err := backup.Prune(t.Context(), w.place, 1, nil); err == nil {
		t.Error("a prune trusts a backup that lacks a file")
	}
	w.backUp()
	w.requireRestorable("f")
}

func TestAPruneSparesEachFeedsLastBackup(t *testing.T) {
	w := newWorld(t)
	for _, feed := range []string{"gone", "often", "seldom"} {
		w.commit(feed, "k", 1)
	}
	w.backUp()
	w.ok(w.Feed("gone").Delete(t.Context()))
	w.backUp()
	w.backUp("often")
	w.backUp("often")
	mine := filepath.Join(w.dir, "segments", "notes.txt")
	w.ok(os.WriteFile(mine, nil, 0o600))

	result := must(backup.Prune(t.Context(), w.place, 1, nil))(w)
	equal(w, "the prune", result, backup.Pruned{Dropped: []int{3}, Spared: []string{"seldom", "gone"}})
	equal(w, "the backups", w.listed(), []string{"4 often", "2 seldom", "1 gone"})
	choices, older, err := backup.Choose(t.Context(), w.place, 0, nil)
	w.ok(err)
	equal(w, "what a restore of all takes, and leaves", []string{choices[0].Name, choices[1].Name, older[0]},
		[]string{"often", "seldom", "gone"})

	equal(w, "the files of the named feed", must(backup.Prune(t.Context(), w.place, 1, []string{"gone"}))(w).Files, 1)
	equal(w, "the backups", w.listed(), []string{"4 often", "2 seldom"})
	must(os.Stat(mine))(w)
	w.requireRestorable("seldom")
}
