package backup_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
	"github.com/sealfeed/sealfeed/shared/internal/storage/local"
)

var storeAs = flag.String("store-as", "", "write a backup of this name under testdata, for a new format version")

// firstRelease serves a copy of the store that the first release left.
func firstRelease(t *testing.T) *world {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../engine/testdata/format1/store")); err != nil {
		t.Fatal(err)
	}
	backend, err := local.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = backend.Close() })
	return serve(t, backend.Ports())
}

// answers is what a server says of the stored feeds. It leaves out the times of commits, since the last is made by the backup.
func (w *world) answers() (all []string) {
	ctx := w.t.Context()
	for _, feed := range []string{"orders", "fix"} {
		for _, r := range w.records(feed) {
			all = append(all, string(r.AppendJSON(nil)))
		}
		for step, err := range w.Feed(feed).Verify(ctx) {
			w.ok(err)
			equal(w, "the damage", len(step.Problems), 0)
		}
		all = append(all, fmt.Sprintf("%+v", must(w.Feed(feed).Describe(ctx))(w).Settings))
	}
	for preview, err := range w.PreviewMerge(ctx, api.MergeRequest{Left: "orders", Right: "fix"}) {
		w.ok(err)
		all = append(all, preview.Base)
	}
	s := must(w.Subscription("etl").Describe(ctx))(w)
	all = append(all, fmt.Sprint(s.NextOffset, s.Acked, len(s.Segments), s.Properties))
	for _, r := range must(w.Subscription("etl").Page(ctx, api.SubscriptionQuery{}))(w).Records {
		all = append(all, fmt.Sprint("pending ", r.Offset))
	}
	return all
}

// Each folder under testdata is a backup of the first release's store, as some release wrote it. None may ever change.
func TestTheFirstReleasesStoreIsBackedUpAndEarlierBackupsRestore(t *testing.T) {
	w := firstRelease(t)
	if *storeAs != "" {
		w.dir = filepath.Join("testdata", *storeAs)
		w.place = must(backup.Open(t.Context(), w.dir))(w)
	}
	equal(w, "the open streams that are left out", w.backUp("orders", "fix")[1].OpenStreams, 1)
	stored := must(filepath.Glob("testdata/*"))(w)
	equal(w, "there is a stored backup", len(stored) > 0, true)
	for _, dir := range append(stored, w.dir) {
		other := newWorld(t)
		other.place = must(backup.Open(t.Context(), dir))(w)
		must(other.restore(0))(w)
		equal(w, dir, other.answers(), w.answers())
	}
}
