package meter_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/meter"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
	"github.com/sealfeed/sealfeed/shared/internal/testing/roundtrips"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

func metered() storage.Ports {
	return meter.Meter(memstore.New(storage.SystemClock{}, memstore.NewRand(1)).Ports())
}

func TestConformance(t *testing.T) { storagetest.Run(t, metered()) }

func TestCounts(t *testing.T) {
	p := meter.Meter(metered())
	outerCtx, outer := meter.Start(t.Context())
	ctx, inner := meter.Start(outerCtx)
	key, small := storage.Key{Partition: "p", Sort: "big"}, storage.Key{Partition: "p", Sort: "small"}

	_ = p.Blobs.Put(ctx, "a/b", make([]byte, 100))
	_, _ = p.Blobs.Get(ctx, "a/b", 90, 50)
	_, _ = p.Blobs.Get(ctx, "a/missing", 0, 50)
	_, _ = p.Blobs.List(ctx, "a/", "")
	_ = p.Blobs.Delete(ctx, []string{"a/b"})
	// Each of these three is billed on the whole item: 5 units.
	_, _ = p.Table.Write(ctx, storage.Write{Op: storage.Put, Key: key, Set: []storage.Attr{storage.Bytes("b", make([]byte, 5000))}})
	_, _ = p.Table.Write(ctx, storage.Write{Op: storage.Update, Key: key, Add: []storage.Attr{storage.Int("n", 1)}})
	_, _ = p.Table.Write(ctx, storage.Write{Op: storage.Put, Key: key, If: []storage.Cond{storage.Absent()}})
	_ = p.Table.Transact(ctx, []storage.Write{{Op: storage.Put, Key: small}})
	_, _ = p.Table.Get(ctx, key)
	_, _ = p.Table.Query(ctx, storage.Query{Partition: "p"})
	_, _ = p.Table.Query(ctx, storage.Query{Partition: "empty"})
	_ = p.Queue.Send(outerCtx, storage.SealJobs, "x", 0)
	_ = p.Queue.Send(t.Context(), storage.SealJobs, "x", 0)

	want := meter.Totals{
		BlobGet: 2, BlobPut: 1, BlobList: 1, BlobDelete: 1, BlobBytes: 110, TableRead: 3, TableWrite: 4, ReadUnits: 5, WriteUnits: 17,
	}
	if got := inner.Totals(); got != want || got.Calls() != 12 {
		t.Errorf("got %#v, want %#v", got, want)
	}
	if got, want := outer.String(), "blob_get=2, blob_put=1, blob_bytes=110, table_read=3, table_write=4, queue=1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRounds(t *testing.T) {
	for _, c := range []struct {
		chains []int // calls one after another, in each of several goroutines
		rounds int
	}{{nil, 1}, {[]int{3}, 4}, {[]int{1, 1, 1, 1}, 2}, {[]int{1, 5, 2}, 6}} {
		synctest.Test(t, func(t *testing.T) {
			p := metered()
			cost := roundtrips.Measure(t.Context(), func(ctx context.Context) {
				var wg sync.WaitGroup
				for _, n := range c.chains {
					wg.Go(func() {
						for range n {
							_ = p.Blobs.Put(ctx, "a", nil)
						}
					})
				}
				wg.Wait()
				time.Sleep(time.Minute) // A pause is no round.
				_, _ = p.Blobs.Get(ctx, "a", 0, 1)
			})
			if cost.Rounds != c.rounds || cost.BlobGet != 1 {
				t.Errorf("chains %v and a get: got %#v, want %d rounds", c.chains, cost, c.rounds)
			}
		})
	}
}
