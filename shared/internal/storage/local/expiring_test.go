package local

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

const farOff = 1 << 40 // a time to live that does not end

type clockAt struct {
	storage.Clock
	unix int64
}

func (c clockAt) Now() time.Time { return time.Unix(c.unix, 0) }

// contents returns a partition's items in the order of its pages, each as its sort key and its text.
func contents(t *testing.T, b *Backend, partition string) (items []string) {
	for q := (storage.Query{Partition: partition, Limit: 37}); ; {
		page, err := b.table.Query(t.Context(), q)
		must(t, err)
		for _, item := range page.Items {
			items = append(items, item.Sort+"="+item.Attr("s").Text)
		}
		if q.After = page.Next; q.After == "" {
			return items
		}
	}
}

func TestItemsAreTheSameWhetherOrNotTheyExpire(t *testing.T) {
	b := mustOpen(t, t.TempDir())
	random := rand.New(rand.NewPCG(1, 1))
	model := map[string]map[string]string{"p": {}, "pp": {}, "q": {}}
	partitions := slices.Sorted(maps.Keys(model))
	for round := range 40 {
		var writes []storage.Write
		for _, n := range random.Perm(900)[:80] {
			w := storage.Write{Op: storage.Put, Key: storage.Key{Partition: partitions[n%3], Sort: fmt.Sprintf("%03d", n)}}
			text := fmt.Sprint(round) + strings.Repeat("x", []int{0, 0, 0, 0, 0, 0, 900, chunkBytes}[random.IntN(8)]*(round%2))
			w.Set = []storage.Attr{storage.Text("s", text), storage.Int(storage.ExpiresAttr, farOff+random.Int64N(99))}
			model[w.Key.Partition][w.Key.Sort] = w.Key.Sort + "=" + text
			switch random.IntN(5) {
			case 0:
				w.Op, w.Set = storage.Delete, nil
				delete(model[w.Key.Partition], w.Key.Sort)
			case 1:
				w.Set = w.Set[:1]
			}
			writes = append(writes, w)
		}
		for some := range slices.Chunk(writes, []int{len(writes), len(writes), manyWrites - 1}[round%3]) { // Each size has its codec.
			must(t, b.table.Transact(t.Context(), some))
		}
		for _, w := range writes {
			if _, err := b.table.Get(t.Context(), w.Key); errors.Is(err, storage.ErrNotFound) != (w.Op == storage.Delete) {
				t.Fatalf("round %d: getting %v gave %v", round, w.Key, err)
			}
		}
		partition := partitions[round%3]
		if got, want := contents(t, b, partition), slices.Sorted(maps.Values(model[partition])); !slices.Equal(got, want) {
			t.Fatalf("round %d: %s has %.20q, want %.20q", round, partition, got, want)
		}
	}
}

// putMany stores n items that expire at the times that expires gives.
func putMany(t *testing.T, b *Backend, n int, expires func(i int) int64) {
	var writes []storage.Write
	for i := range n {
		set := []storage.Attr{storage.Text("s", fmt.Sprint(rand.Uint64())), storage.Int(storage.ExpiresAttr, expires(i))}
		writes = append(writes, storage.Write{Op: storage.Put, Key: key(fmt.Sprintf("%05d", i)), Set: set})
	}
	for some := range slices.Chunk(writes, storage.MaxTransactionItems) {
		must(t, b.table.Transact(t.Context(), some))
	}
}

func TestItemsGoWhenTheyExpireAndNotBefore(t *testing.T) {
	b := mustOpen(t, t.TempDir())
	putMany(t, b, 300, func(i int) int64 { return farOff + int64(i%3) })
	for second, want := range []int{300, 200, 100, 0} {
		b.table.clock = clockAt{unix: farOff + int64(second) - 1}
		for range 20 {
			_, err := b.table.Write(t.Context(), storage.Write{Op: storage.Put, Key: storage.Key{Partition: "other", Sort: "k"}})
			must(t, err)
		}
		if got := len(contents(t, b, "p")); got != want {
			t.Errorf("at second %d there are %d items, want %d", second, got, want)
		}
	}
}

func TestADamagedChunkIsNeverTakenForAbsence(t *testing.T) {
	dir := t.TempDir()
	b := mustOpen(t, dir)
	putMany(t, b, 3*chunkEntries, func(int) int64 { return farOff })
	last := key(fmt.Sprintf("%05d", 2*chunkEntries-1))
	for _, at := range []int{2, len(encodeKey(last)) - 1, len(encodeKey(last)) + 5, len(encodeKey(last)) + 40} {
		var start int
		editTable(t, dir, func(data []byte) {
			start = strings.LastIndex(string(data), string(encodeKey(last)))
			data[start+at] ^= 2
		})
		_, getErr := b.table.Get(t.Context(), last)
		_, queryErr := b.table.Query(t.Context(), storage.Query{Partition: "p"})
		for _, err := range []error{getErr, queryErr, b.shrink()} {
			if !errors.Is(err, storage.ErrDamaged) {
				t.Fatalf("with byte %d of the chunk damaged: %v", at, err)
			}
		}
		editTable(t, dir, func(data []byte) { data[start+at] ^= 2 })
	}
}

func TestTheFirstReleasesTableIsUpgraded(t *testing.T) {
	dir := t.TempDir()
	old, err := bbolt.Open(filepath.Join(dir, tableFile), fileMode, nil)
	must(t, err)
	var want []string
	must(t, old.Update(func(tx *bbolt.Tx) error {
		for _, name := range []string{"items", "expiry", "objects"} {
			_, err := tx.CreateBucket([]byte(name))
			must(t, err)
		}
		for i := range upgradeBatch + 500 {
			item := storage.Item{Key: key(fmt.Sprintf("%05d", i)), Attrs: []storage.Attr{storage.Text("s", fmt.Sprint(i))}}
			if i%10 != 0 {
				item.Attrs = append(item.Attrs, storage.Int(storage.ExpiresAttr, farOff))
			}
			stored := encodeKey(item.Key)
			must(t, tx.Bucket([]byte("items")).Put(stored, encodeItem(stored, item)))
			want = append(want, fmt.Sprintf("%05d=%d", i, i))
		}
		return nil
	}))
	must(t, old.Close())

	b := mustOpen(t, dir)
	if got := contents(t, b, "p"); !slices.Equal(got, want) {
		t.Fatalf("the table has %d items, want %d", len(got), len(want))
	}
	b.table.clock = clockAt{unix: farOff}
	must(t, b.table.sweepAll())
	if got, want := len(contents(t, b, "p")), (len(want)+9)/10; got != want {
		t.Errorf("%d items outlive their time, want %d", got, want)
	}
}

func TestShrinkGivesSpaceBack(t *testing.T) {
	dir := t.TempDir()
	b := mustOpen(t, dir)
	b.table.clock = clockAt{unix: 1}
	putMany(t, b, 6000, func(i int) int64 { return []int64{0, farOff, 2}[min(i%500, 2)] })
	if _, _, err := Shrink(dir); !errors.Is(err, ErrInUse) {
		t.Errorf("shrinking an open folder gave %v", err)
	}
	all := contents(t, b, "p")
	must(t, b.Close())

	before, after, err := Shrink(dir)
	if err != nil || after > before/2 {
		t.Errorf("the table went from %d to %d bytes, %v", before, after, err)
	}
	var want []string
	for i := 0; i < len(all); i += 500 {
		want = append(want, all[i], all[i+1])
	}
	if got := contents(t, mustOpen(t, dir), "p"); !slices.Equal(got, want) {
		t.Errorf("the table has %q, want %q", got, want)
	}
	if _, _, err := Shrink(filepath.Join(dir, "mistyped")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("shrinking no folder gave %v", err)
	}
}
