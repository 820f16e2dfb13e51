package memstore_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

func TestConformance(t *testing.T) {
	storagetest.Run(t, memstore.New(storage.SystemClock{}, memstore.NewRand(1)).Ports())
}

func TestExpire(t *testing.T) {
	table := memstore.New(memstore.NewClock(), memstore.NewRand(1)).Table
	for name, at := range map[string]int64{"never": 0, "past": 99, "now": 100, "later": 101} {
		w := storage.Write{
			Op: storage.Put, Key: storage.Key{Partition: name, Sort: "s"}, Set: []storage.Attr{storage.Int(storage.ExpiresAttr, at)},
		}
		if _, err := table.Write(t.Context(), w); err != nil {
			t.Fatal(err)
		}
	}
	deleted, left := table.Expire(time.Unix(100, 0)), table.Items()
	if deleted != 2 || len(left) != 2 || left[0].Partition != "later" || left[1].Partition != "never" {
		t.Errorf("deleted %d items, and left %v", deleted, left)
	}
}

func TestDamageAndRemove(t *testing.T) {
	blobs := memstore.New(memstore.NewClock(), memstore.NewRand(1)).Blobs
	if err := errors.Join(blobs.Put(t.Context(), "a", []byte("abc")), blobs.Put(t.Context(), "b", nil)); err != nil {
		t.Fatal(err)
	}
	if !blobs.Damage("a", func(data []byte) []byte { return data[:2] }) || !blobs.Remove("b") || blobs.Damage("b", nil) {
		t.Error("Damage or Remove was wrong about which objects there are")
	}
	if objects := blobs.Objects(); len(objects) != 1 || objects[0].Size != 2 {
		t.Errorf("objects: %v", objects)
	}
}

func TestReceiveMovesTheManualClock(t *testing.T) {
	clock := memstore.NewClock()
	queue, start := memstore.New(clock, memstore.NewRand(1)).Queue, clock.Now()
	if err := queue.Send(t.Context(), storage.SealJobs, "job", 3*time.Second); err != nil {
		t.Fatal(err)
	}
	got, err := queue.Receive(t.Context(), storage.SealJobs, 10*time.Second)
	if took := clock.Now().Sub(start); err != nil || !slices.Equal(got, []string{"job"}) || took != 3*time.Second {
		t.Errorf("got %q, %v after %s", got, err, took)
	}
}
