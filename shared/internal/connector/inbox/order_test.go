package inbox

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// snapshotAt is a table of the one key k, uploaded in that second.
func snapshotAt(second int, value string) File {
	file := uploaded(fmt.Sprint(second), "id,v\nk,"+value+"\n")
	file.Time = time.Date(2026, 3, 1, 0, 0, second, 0, time.UTC)
	return file
}

func (w world) expectValue(want string) {
	w.Helper()
	latest, err := w.engine.Reader.Latest(w.Context(), "Orders", "k", api.Head)
	if err != nil || !strings.Contains(string(latest.Value), `"v":"`+want+`"`) {
		w.Errorf("the row is %s, %v; want %s", latest.Value, err, want)
	}
}

func (w world) reportsWith(text string) (count int) {
	w.Helper()
	objects, err := w.engine.Blobs.List(w.Context(), "reports/", "")
	w.must(err)
	for _, object := range objects {
		report, err := w.engine.Blobs.Get(w.Context(), object.Name, 0, object.Size)
		if w.must(err); strings.Contains(string(report), text) {
			count++
		}
	}
	return count
}

func TestAnOlderSnapshotNeverOverwritesANewer(t *testing.T) {
	for name, newer := range map[string]string{"which makes a commit": "new", "which changes nothing": "first"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, bySnapshot)
			w.must(w.File(t.Context(), snapshotAt(1, "first")))
			older := snapshotAt(2, "old")
			open, overtake := older.Open, sync.OnceFunc(func() { w.must(w.File(t.Context(), snapshotAt(3, newer))) })
			older.Open = func(ctx context.Context) (io.ReadCloser, error) {
				overtake()
				return open(ctx)
			}
			w.must(w.File(t.Context(), older))
			w.must(w.File(t.Context(), snapshotAt(1, "first"))) // A repeated event is not superseded.
			w.expectValue(newer)
			if got := w.reportsWith("superseded"); got != 1 {
				t.Errorf("%d uploads were reported as superseded", got)
			}
			w.expectAttention()
		})
	}
}

func TestARefusedSnapshotSupersedesNothing(t *testing.T) {
	w := newWorld(t, bySnapshot)
	w.must(w.File(t.Context(), snapshotAt(2, "ragged,row")))
	w.must(w.File(t.Context(), snapshotAt(1, "old")))
	w.expectValue("old")
}

func TestTheDateComesBeforeTheTimeOfUpload(t *testing.T) {
	w := newWorld(t, api.Import{Key: "id", Snapshot: true, AsOfName: true})
	for _, drop := range []struct {
		second      int
		date, value string
	}{{5, "2026-01-01", "first"}, {3, "2026-01-02", "second"}, {2, "2026-01-02", "stale"}} {
		file := snapshotAt(drop.second, drop.value)
		file.Key = "inbox/Orders/" + drop.date + ".csv"
		w.must(w.File(t.Context(), file))
	}
	w.expectValue("second")
}

func TestTheNewestOfManySnapshotsAtOnceWins(t *testing.T) {
	const files = 20
	w := newWorld(t, bySnapshot)
	var workers sync.WaitGroup
	for _, second := range rand.New(rand.NewPCG(1, 1)).Perm(files) {
		workers.Go(func() {
			if err := w.File(t.Context(), snapshotAt(second, fmt.Sprint("v", second))); err != nil {
				t.Error(err)
			}
		})
	}
	workers.Wait()
	w.expectValue(fmt.Sprint("v", files-1))
	feed, err := w.engine.Reader.Feed(t.Context(), "Orders")
	if superseded := w.reportsWith("superseded"); err != nil || int(feed.Head)+superseded != files {
		t.Errorf("%d files made %d commits and %d reports: %v", files, feed.Head, superseded, err)
	}
}

func TestAJobsOutputIsLoadedOnce(t *testing.T) {
	keys := []string{
		"out_$folder$", "out/", "out/_temporary/0/_temporary/attempt_1/part-00000.csv", "out/_temporary/0/task_1/part-00000.csv",
		"out/.part-00000.csv.crc", "out/.spark-staging-1/part-00000.csv", "out/rows.csv._COPYING_", "out/_SUCCESS", "out/part-00000-c000.csv",
	}
	for _, snapshot := range []bool{false, true} {
		w := newWorld(t, api.Import{Key: "id", Snapshot: snapshot})
		for _, key := range keys {
			file := uploaded(key, "id\na\n")
			file.Key = "inbox/Orders/" + key
			w.must(w.File(t.Context(), file))
		}
		if !snapshot {
			w.expect("1 a")
			continue
		}
		w.expect()
		if all, parts := w.reportsWith(""), w.reportsWith("as one file"); all != 1 || parts != 1 {
			t.Errorf("there are %d reports, and %d say to write one file", all, parts)
		}
	}
}
