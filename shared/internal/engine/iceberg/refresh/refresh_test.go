package refresh_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg/refresh"
	"github.com/sealfeed/sealfeed/shared/internal/engine/status"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/icebergtest"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

// inSteps makes small files, and saves the work after every step.
var inSteps = refresh.Options{FileRows: 24, StepKeys: 50, StepTime: -1}

// killedAt fails every write from the nth on. That one lands first, if it is told to.
func killedAt(n int64, lands bool, killed *atomic.Bool) storagetest.Fault {
	var made atomic.Int64
	return storagetest.Fault(func(_ context.Context, _ storagetest.Call, do func() error) error {
		count := made.Add(1)
		if count < n {
			return do()
		}
		if killed.Store(true); count == n && lands {
			_ = do()
		}
		return errors.New("the process was killed")
	}).On(storagetest.Mutations...)
}

func TestEverySnapshotIsTheTableAtItsCommit(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			options := inSteps
			if seed%2 == 0 {
				options.StepTime = 0
			}
			h := history{world: newWorld(t, options), random: rand.New(rand.NewPCG(seed, 0))}
			h.commit(rows(0, 150, "first")...)
			for step := range 60 {
				h.change()
				if h.refreshSomehow(); step%10 == 9 {
					h.refresh()
					h.checkSnapshots()
				}
			}
			head := h.describe().Head.Commit
			if state := h.refresh(); state.Commit != head || int(state.Rows) != len(h.table(head)) {
				t.Fatalf("at commit %d the table is %+v", head, state)
			}
			for range 9 {
				h.ok(h.pass(24 * time.Hour))
			}
			h.checkSnapshots()
			if snapshots, left := len(h.metadata().Snapshots), h.files("parquet"); snapshots != 1 || len(left) != len(h.newest().Files) {
				t.Errorf("after a quiet week there are %d snapshots, and %d files for the newest one's %d", snapshots, len(left), len(h.newest().Files))
			}
		})
	}
}

type history struct {
	*world
	random *rand.Rand
	extra  []string // columns
	scale  int
}

// change does something to the feed.
func (h *history) change() {
	ctx, f := h.Context(), h.describe()
	logged := api.AtCommit(f.Floor.Log.Commit + api.CommitNum(h.random.Int64N(int64(f.Head.Commit-f.Floor.Log.Commit)+1)))
	switch h.random.IntN(24) {
	case 0:
		_, err := h.Compactor.Compact(ctx, "f", logged)
		h.ok(err)
	case 1:
		h.ok(h.Compactor.ForceTrim(ctx, "f", logged))
		h.commit(rows(0, 60, "again")...)
	case 2:
		_, err := h.eraseWith(h.Engine, h.random.IntN(2) == 0, row(h.random.IntN(200), 0, "").Key)
		h.ok(err)
	case 3, 4:
		if h.random.IntN(3) == 0 {
			h.scale++
		} else {
			h.extra = append(h.extra, fmt.Sprint("c", len(h.extra), ":integer"))
		}
		price := fmt.Sprintf("price:decimal(%d,%d)", 9+len(h.extra)+h.scale, 2+h.scale)
		h.setSchema(append([]string{"id:text", "note:text", price}, h.extra...)...)
	case 5:
		h.ok(h.pass(50 * time.Hour))
	default:
		var records []api.Record
		for range 1 + h.random.IntN([]int{2, 2, 30}[h.random.IntN(3)]) {
			r := row(h.random.IntN(200), h.random.Int64N(4), fmt.Sprint("n", h.random.IntN(1000)))
			if h.random.IntN(5) == 0 {
				r.Form, r.Value = api.Tombstone, nil
			} else if len(h.extra) > 0 {
				r.Value = fmt.Appendf(r.Value[:len(r.Value)-1], `,"c%d":7}`, h.random.IntN(len(h.extra)))
			}
			records = append(records, r)
		}
		h.commit(records...)
	}
}

// refreshSomehow refreshes whole, or is killed, or is overtaken by another worker, or does not refresh at all.
func (h *history) refreshSomehow() {
	h.clock.Advance(time.Second)
	n := 1 + h.random.Int64N(12)
	switch h.random.IntN(5) {
	case 0:
	case 1:
		_ = h.refreshWith(h.process(killedAt(n, h.random.IntN(2) == 0, new(atomic.Bool))))
	case 2:
		overtaken := storagetest.Fault(func(_ context.Context, _ storagetest.Call, do func() error) error {
			h.change()
			h.refresh()
			return do()
		})
		if err := h.refreshWith(h.process(overtaken.Nth(n).On(storagetest.TableTransact))); !errors.Is(err, catalog.ErrUnfinished) {
			h.ok(err)
		}
	default:
		h.refresh()
	}
}

const marker = "zz-erased-marker" // It sorts last, so it is also a bound.

// hideMarker leaves the marker in a live row, and in a dead one that a compaction has taken from the feed itself.
func (w *world) hideMarker() (key string) {
	w.commit(append(rows(1, 60, "other"), row(0, 0, marker))...)
	w.refresh()
	w.commit(row(0, 0, marker+"-2"), row(100, 0, "other"))
	w.refresh()
	_, err := w.Compactor.Compact(w.Context(), "f", api.Head)
	if w.ok(err); len(w.holders(marker)) < 4 {
		w.Fatalf("before the erasure the search finds only %v", w.holders(marker))
	}
	return row(0, 0, "").Key
}

func TestAnErasureIsNotDoneUntilNoFileHasItsRecords(t *testing.T) {
	for n, killed := int64(1), new(atomic.Bool); n == 1 || killed.Swap(false); n++ {
		w := newWorld(t, inSteps)
		key := w.hideMarker()
		erasure, err := w.eraseWith(w.process(killedAt(n, n%2 == 0, killed)), n%3 == 0, key)
		if erasure.State != api.ErasureDone || err != nil {
			w.ok(w.pass(time.Minute))
			erasure, err = w.eraseWith(w.Engine, false, "another")
			if list, _ := w.Eraser.List(t.Context(), "f", api.ListQuery{}, func(string) bool { return true }); len(list.Erasures) == 1 {
				continue // It had not reached its commit point.
			}
		}
		if left := w.holders(marker); len(left) > 0 || erasure.State != api.ErasureDone || err != nil {
			t.Fatalf("killed at write %d, the erasure is %s with %v, and has left %v", n, erasure.State, err, left)
		}
		if w.checkSnapshots(); len(w.newest().Rows) != 60 {
			t.Fatalf("killed at write %d, the table has %d rows", n, len(w.newest().Rows))
		}
	}
}

func TestARefreshThatAnErasureOvertakesLeavesNothing(t *testing.T) {
	w := newWorld(t, refresh.Options{})
	w.commit(row(0, 0, marker), row(1, 0, "other"))
	stall := storagetest.Fault(func(_ context.Context, _ storagetest.Call, do func() error) error {
		_, err := w.eraseWith(w.Engine, true, row(0, 0, "").Key)
		return errors.Join(err, do())
	})
	if err := w.refreshWith(w.process(stall.Nth(1).On(storagetest.BlobPut))); !errors.Is(err, catalog.ErrUnfinished) {
		t.Fatalf("the stalled refresh gave %v", err)
	}
	if w.checkSnapshots(); len(w.holders(marker)) > 0 {
		t.Errorf("it has left %v", w.holders(marker))
	}
}

func (w *world) attention() (kinds []api.AttentionKind) {
	all := func(string) bool { return true }
	page, err := w.Status.List(w.Context(), "", status.Sight{Feed: all, Subscriptions: all})
	w.ok(err)
	for _, item := range page.Items {
		kinds = append(kinds, item.Kind)
	}
	return kinds
}

func TestAnErasureWithdrawsATableThatCannotBeRefreshed(t *testing.T) {
	w := newWorld(t, refresh.Options{})
	key := w.hideMarker()
	broken := w.process(storagetest.Before(storagetest.ErrInjected).Naming("/iceberg/").On(storagetest.BlobPut))
	erasure, err := w.eraseWith(broken, false, key)
	if w.ok(err); erasure.State != api.ErasureDone || len(w.files("")) > 0 || !slices.Contains(w.attention(), api.AttentionIcebergFailing) {
		t.Fatalf("the erasure is %s, the files %v, and the status %v", erasure.State, w.files(""), w.attention())
	}
	w.ok(w.pass(time.Minute))
	if w.checkSnapshots(); len(w.newest().Rows) != 60 || len(w.attention()) > 0 {
		t.Errorf("once the fault has passed there are %d rows, and the status is %v", len(w.newest().Rows), w.attention())
	}
}

func TestATableFollowsItsFeedWithEveryMessageLostAndThenCostsNothing(t *testing.T) {
	w := newWorld(t, refresh.Options{})
	for i := range 20 {
		w.commit(row(i, 0, "a"))
		head := w.describe().Head.Commit
		for range 4 {
			w.ok(w.pass(time.Minute))
		}
		if current := w.metadata().Current; current != int64(head) {
			t.Fatalf("four minutes after commit %d the snapshot is %d", head, current)
		}
	}
	for range 10 {
		w.ok(w.pass(24 * time.Hour))
	}
	left, err := w.Catalog.DueTasks(t.Context(), storage.UpkeepJobs, w.clock.Now().AddDate(1, 0, 0), w.ok)
	if w.ok(err); len(left) > 0 {
		t.Errorf("a quiet feed has the tasks %+v", left)
	}

	w.ok(w.Feeds.Delete(t.Context(), "f"))
	for range 3 {
		w.ok(w.pass(24 * time.Hour))
	}
	if objects, items := w.backend.Blobs.Objects(), fmt.Sprint(w.backend.Table.Items()); len(objects) > 0 ||
		strings.Contains(items, "iceberg") {
		t.Errorf("a deleted feed has left %v and %s", objects, items)
	}
}

func TestARefreshWritesWhatChanged(t *testing.T) {
	const size, files = 4000, 40
	w, random := newWorld(t, refresh.Options{FileRows: size / files}), rand.New(rand.NewPCG(1, 2))
	w.commit(rows(0, size, "first")...)
	w.refresh()
	for night := range 60 {
		var changed []api.Record
		for range size / 100 {
			changed = append(changed, row(random.IntN(size), 0, fmt.Sprint("night ", night)))
		}
		w.commit(changed...)
		w.refresh()
		var written, held int64
		m := w.metadata()
		manifests, err := icebergtest.ReadAvro[struct {
			Content int32 `json:"content"`
			Added   int64 `json:"added_rows_count"`
			Kept    int64 `json:"existing_rows_count"`
			Files   int32 `json:"existing_files_count"`
		}](m.Snapshots[len(m.Snapshots)-1].List, w.get)
		w.ok(err)
		written, held = manifests[0].Added, manifests[0].Added+manifests[0].Kept
		if written > size*4/100 || held > size*5/4 || manifests[0].Files > 3*files {
			t.Fatalf("on night %d it wrote %d rows, and %d files hold %d", night, written, manifests[0].Files, held)
		}
	}
	if got := w.newest().Rows; !slices.Equal(got, w.table(w.describe().Head.Commit)) {
		t.Error("the newest snapshot is not the table")
	}
}

func TestSmallFilesAreMerged(t *testing.T) {
	w := newWorld(t, refresh.Options{})
	for i := range 200 {
		w.commit(row(i, 0, "a"))
		w.refresh()
	}
	if files := w.newest().Files; len(files) > 20 {
		t.Errorf("200 rows are in %d files", len(files))
	}
}

func TestColumnsKeepTheirIDsWhereIcebergAllows(t *testing.T) {
	w := newWorld(t, refresh.Options{})
	w.commit(api.Record{Key: "a", Form: api.JSON, Value: []byte(`{"id":"a","price":1.25}`)})
	w.refresh()
	for _, step := range []struct {
		schema, want string
		rewrites     bool
	}{
		{"id:text note:text price:decimal(18,2) n:integer", "1:string 2:string 3:decimal(18,2) 4:long", false},
		{"id:text remark:text price:decimal(18,2) n:integer", "1:string 2:string 3:decimal(18,2) 4:long", true},
		{"price:decimal(18,2) id:text", "3:decimal(18,2) 1:string", false},
		{"price:decimal(18,3) id:text n:json", "5:decimal(18,3) 1:string 6:string", true},
	} {
		before := w.newest().Files
		w.setSchema(strings.Fields(step.schema)...)
		w.refresh()
		var got []string
		for _, field := range w.newest().Fields {
			got = append(got, fmt.Sprint(field.ID, ":", field.Type))
		}
		if diff := cmp.Diff(strings.Fields(step.want), got); diff != "" || step.rewrites == slices.Equal(before, w.newest().Files) {
			t.Errorf("under %s the files are %v, after %v, and the fields (-want +got):\n%s", step.schema, w.newest().Files, before, diff)
		}
	}
	w.checkSnapshots()
}

func TestATableWhoseFilesAreLostIsMadeAgain(t *testing.T) {
	for _, suffix := range []string{".offsets", ".version", ".json", ".deletes.parquet"} {
		w := newWorld(t, refresh.Options{})
		for _, records := range [][]api.Record{rows(0, 50, "a"), rows(0, 1, "b")} {
			w.commit(records...)
			w.refresh()
		}
		for _, name := range w.files(suffix) {
			w.backend.Blobs.Damage(name, func(data []byte) []byte { return data[:len(data)/2] })
		}
		w.commit(row(1, 0, "c"))
		w.refresh()
		if w.checkSnapshots(); len(w.metadata().Snapshots) != 1 {
			t.Errorf("with its %s damaged, the table has %d snapshots", suffix, len(w.metadata().Snapshots))
		}
	}
}

func TestALargeRefreshGetsDoneThoughTrimsKeepOvertakingIt(t *testing.T) {
	w := newWorld(t, refresh.Options{FileRows: 10, StepTime: -1})
	for i := range 30 {
		w.commit(row(1000+i, 0, "old"))
	}
	w.commit(rows(0, 200, "new")...)
	task := w.Iceberg.Task(w.feed, record.MicrosOf(w.clock.Now()))
	for steps := 1; w.metadata().Current == 0; steps++ {
		if err := w.Iceberg.Handle(t.Context(), task); !errors.Is(err, catalog.ErrUnfinished) {
			w.ok(err)
		}
		if steps%8 == 0 && w.metadata().Current == 0 {
			w.ok(w.Compactor.ForceTrim(t.Context(), "f", api.AtCommit(api.CommitNum(steps/8+1))))
		}
		if steps > 100 {
			t.Fatal("it starts again each time")
		}
	}
	w.checkSnapshots()
}

func TestATicketEnds(t *testing.T) {
	w := newWorld(t, refresh.Options{})
	w.refresh()
	table, err := w.Iceberg.Find(t.Context(), api.IcebergNameOf("f"), func(string) bool { return true })
	w.ok(err)
	ticket, _ := w.Iceberg.Ticket(table)
	w.ok(w.Iceberg.CheckTicket(t.Context(), ticket, w.feed.ID))
	w.clock.Advance(iceberg.CredentialLife)
	later, _ := w.Iceberg.Ticket(table)
	signature, _, _ := strings.Cut(ticket, ":")
	for _, ticket := range []string{ticket, signature + later[len(signature):]} {
		if err := w.Iceberg.CheckTicket(t.Context(), ticket, w.feed.ID); !errors.Is(err, api.ErrForbidden) {
			t.Errorf("an hour later %s gives %v", ticket, err)
		}
	}
}
