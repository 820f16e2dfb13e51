package memstore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

// Table is a [storage.Table] in memory. Items outlive their time to live until [Table.Expire].
type Table struct {
	mu         sync.Mutex
	partitions map[string][]storage.Item // each in order of sort key
}

// Get implements [storage.Table].
func (t *Table) Get(ctx context.Context, key storage.Key) (storage.Item, error) {
	if err := cmp.Or(rules.CheckKey(key), ctx.Err()); err != nil {
		return storage.Item{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	items, i, found := t.find(key)
	if !found {
		return storage.Item{}, fmt.Errorf("get item %q: %w", key, storage.ErrNotFound)
	}
	return rules.Clone(items[i]), nil
}

// Query implements [storage.Table].
func (t *Table) Query(ctx context.Context, q storage.Query) (storage.Page, error) {
	if err := cmp.Or(rules.CheckQuery(q), ctx.Err()); err != nil {
		return storage.Page{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	items, first, _ := t.find(storage.Key{Partition: q.Partition, Sort: rules.Start(q)})
	return rules.Page(q, func(yield func(storage.Item, error) bool) {
		for _, item := range items[first:] {
			if !yield(rules.Clone(item), nil) {
				return
			}
		}
	})
}

// Write implements [storage.Table].
func (t *Table) Write(ctx context.Context, w storage.Write) (storage.Item, error) {
	if err := cmp.Or(rules.CheckWrite(w), ctx.Err()); err != nil {
		return storage.Item{}, err
	}
	changes, err := t.commit([]storage.Write{w})
	if err != nil || w.Op != storage.Update {
		return storage.Item{}, err
	}
	return rules.Clone(*changes[0].New), nil
}

// Transact implements [storage.Table].
func (t *Table) Transact(ctx context.Context, writes []storage.Write) error {
	if err := cmp.Or(rules.CheckTransaction(writes), ctx.Err()); err != nil {
		return err
	}
	_, err := t.commit(writes)
	return err
}

// Items returns every item, in key order.
func (t *Table) Items() (all []storage.Item) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, partition := range slices.Sorted(maps.Keys(t.partitions)) {
		for _, item := range t.partitions[partition] {
			all = append(all, rules.Clone(item))
		}
	}
	return all
}

// Expire deletes the items whose time to live is now or earlier, and returns their number.
func (t *Table) Expire(now time.Time) (deleted int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for partition, items := range t.partitions {
		t.partitions[partition] = slices.DeleteFunc(items, func(item storage.Item) bool {
			expiry := rules.Expiry(&item)
			return expiry != 0 && expiry <= now.Unix()
		})
		deleted += len(items) - len(t.partitions[partition])
	}
	return deleted
}

func (t *Table) commit(writes []storage.Write) ([]rules.Change, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	changes, err := rules.Plan(writes, func(key storage.Key) (*storage.Item, error) {
		if items, i, found := t.find(key); found {
			return new(items[i]), nil
		}
		return nil, nil
	})
	for _, change := range changes {
		switch items, i, found := t.find(change.Key); {
		case change.New != nil && found:
			items[i] = *change.New
		case change.New != nil:
			t.partitions[change.Key.Partition] = slices.Insert(items, i, *change.New)
		case found:
			t.partitions[change.Key.Partition] = slices.Delete(items, i, i+1)
		}
	}
	return changes, err
}

// find returns key's partition, and the place in it where the key is or would be.
func (t *Table) find(key storage.Key) (items []storage.Item, i int, found bool) {
	items = t.partitions[key.Partition]
	i, found = slices.BinarySearchFunc(items, key.Sort, func(item storage.Item, sort string) int {
		return strings.Compare(item.Sort, sort)
	})
	return items, i, found
}
