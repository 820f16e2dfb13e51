package local

import (
	"fmt"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

// pageBytes returns the size of the table's pages that are in use.
func pageBytes(t *testing.T, b *Backend) (size int) {
	must(t, b.table.db.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(_ []byte, bucket *bbolt.Bucket) error {
			stats := bucket.Stats()
			size += stats.BranchAlloc + stats.LeafAlloc
			return nil
		})
	}))
	return size
}

func TestTheIdempotencyWindowTakesLittleRoom(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long, and does one thing at a time")
	}
	const commits = 2000
	ctx, dir, clock := t.Context(), t.TempDir(), memstore.NewClock()
	ports := memstore.New(clock, memstore.NewRand(1)).Ports()
	start := func() (*Backend, *engine.Engine) {
		b := mustOpen(t, dir)
		b.table.clock, b.table.db.NoSync = clock, true
		ports.Table = b.table
		return b, engine.New(ports, engine.Options{})
	}
	b, e := start()
	commit := func(n int) api.Receipt {
		receipt, err := e.Writer.Append(ctx, ingest.Batch{Feed: "f", Records: []api.Record{{Key: "k"}}, Key: fmt.Sprint(n), Seal: true})
		must(t, err)
		return receipt
	}
	_, err := e.Feeds.Create(ctx, "f", api.SettingsPatch{Retention: &api.Retention{MaxCommits: 1}})
	must(t, err)
	for n := 1; n <= commits; n++ {
		commit(n)
		must(t, clock.Sleep(ctx, 12345*time.Microsecond))
		if n%100 == 0 {
			_, err := e.Compactor.Maintain(ctx, "f")
			must(t, err)
		}
	}
	must(t, clock.Sleep(ctx, time.Hour))
	must(t, e.Tasks.RunDue(ctx, storage.UpkeepJobs)) // It deletes the trimmed packs, and the tasks that list them.
	if size := pageBytes(t, b) / commits; size > 300 {
		t.Errorf("the table has %d bytes a commit, want at most 300", size)
	}

	must(t, b.Close())
	b, e = start()
	must(t, clock.Sleep(ctx, catalog.IdempotencyWindow-time.Hour-time.Minute))
	must(t, b.table.sweepAll())
	for n := 1; n <= commits; n += 37 {
		if receipt := commit(n); !receipt.Duplicate || int(receipt.Commit) != n {
			t.Fatalf("near the end of the window, a repeat of append %d gave %+v", n, receipt)
		}
	}
}
