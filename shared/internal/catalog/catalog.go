// Package catalog owns the table: every key, every item's shape and every transaction. It also
// names the objects that items refer to. docs/formats.md lists the items.
//
// A write whose condition does not hold returns [ErrConditionFailed]. That can also mean that the caller's own
// first try won and its reply was lost, so a caller reads again before it decides anything.
package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
)

// ErrConditionFailed means that what a write depended on has changed. It is a [retry.ErrRetry].
var ErrConditionFailed = fmt.Errorf("the item has changed: %w", retry.ErrRetry)

// Catalog reads and writes the table. It caches nothing, repeats nothing, and takes times and random
// names from its callers. It is safe for concurrent use.
type Catalog struct{ table storage.Table }

// New makes a catalog on a table, which should come from [retry.Table].
func New(table storage.Table) *Catalog { return &Catalog{table: table} }

// write applies one write. When it is refused, the item is the one that was tested, if there was one.
func (c *Catalog) write(ctx context.Context, w storage.Write) (storage.Item, error) {
	item, err := c.table.Write(ctx, stamped(w))
	if refusal, ok := errors.AsType[*storage.ConditionError](err); ok {
		err := c.explainRefusal(ctx, w, refusal.Item)
		if errors.Is(err, errMigrated) {
			return c.write(ctx, w)
		}
		if refusal.Item != nil {
			item = *refusal.Item
		}
		return item, err
	}
	if err != nil {
		return item, fmt.Errorf("write %s: %w", itemName(w.Key), err)
	}
	return item, nil
}

// apply is write for a caller that has no use for the item.
func (c *Catalog) apply(ctx context.Context, w storage.Write) error {
	_, err := c.write(ctx, w)
	return err
}

func (c *Catalog) transact(ctx context.Context, writes ...storage.Write) error {
	sent := make([]storage.Write, len(writes))
	for i, w := range writes {
		sent[i] = stamped(w)
	}
	err := c.table.Transact(ctx, sent)
	if refusal, ok := errors.AsType[*storage.ConditionError](err); ok {
		err := c.explainRefusal(ctx, writes[refusal.Index], refusal.Item)
		if errors.Is(err, errMigrated) {
			return c.transact(ctx, writes...)
		}
		return err
	}
	if err != nil {
		return fmt.Errorf("transaction on %s: %w", itemName(writes[0].Key), err)
	}
	return nil
}

// applyAll applies any number of writes at once. A single one goes at half the price of a transaction.
func (c *Catalog) applyAll(ctx context.Context, writes []storage.Write) error {
	switch len(writes) {
	case 0:
		return nil
	case 1:
		return c.apply(ctx, writes[0])
	}
	return c.transact(ctx, writes...)
}

// ignoreConditionFailure is for a write that is not needed once its condition no longer holds.
func ignoreConditionFailure(err error) error {
	if errors.Is(err, ErrConditionFailed) {
		return nil
	}
	return err
}

// get returns an item, or an error that is [storage.ErrNotFound].
func (c *Catalog) get(ctx context.Context, key storage.Key) (storage.Item, error) {
	item, err := c.table.Get(ctx, key)
	if err != nil {
		return item, fmt.Errorf("read %s: %w", itemName(key), err)
	}
	return item, nil
}

// getAs reads an item that put wrote. If there is none it returns nil and ifMissing, which may be nil too.
func getAs[T any](ctx context.Context, c *Catalog, key storage.Key, ifMissing error) (*T, error) {
	item, err := c.get(ctx, key)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, ifMissing
	} else if err != nil {
		return nil, err
	}
	value, err := document[T](item)
	if err != nil {
		return nil, err
	}
	return &value, nil
}

// getOrZero is getAs for a document whose zero value says that there is none.
func getOrZero[T any](ctx context.Context, c *Catalog, key storage.Key) (zero T, _ error) {
	value, err := getAs[T](ctx, c, key, nil)
	if value == nil {
		return zero, err
	}
	return *value, nil
}

// exists reports whether there is an item with that key.
func (c *Catalog) exists(ctx context.Context, key storage.Key) (bool, error) {
	_, err := c.get(ctx, key)
	if errors.Is(err, storage.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// query follows pages until it has q.Limit items, or all of them if that is 0.
func (c *Catalog) query(ctx context.Context, q storage.Query) ([]storage.Item, error) {
	var items []storage.Item
	for want := q.Limit; ; {
		page, err := c.table.Query(ctx, q)
		if err != nil {
			return nil, fmt.Errorf("query %s: %w", q.Partition, err)
		}
		items = append(items, page.Items...)
		if page.Next == "" || want > 0 && len(items) >= want {
			return items, nil
		}
		if q.After = page.Next; want > 0 {
			q.Limit = want - len(items)
		}
	}
}

// queryAs is query with each item decoded.
func queryAs[T any](ctx context.Context, c *Catalog, q storage.Query, read func(storage.Item) (T, error)) ([]T, error) {
	items, err := c.query(ctx, q)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(items))
	for i, item := range items {
		if values[i], err = read(item); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// clear deletes a whole partition.
func (c *Catalog) clear(ctx context.Context, partition string) error {
	for {
		items, err := c.query(ctx, storage.Query{Partition: partition, Limit: 10 * storage.MaxTransactionItems})
		if err != nil || len(items) == 0 {
			return err
		}
		for some := range slices.Chunk(items, storage.MaxTransactionItems) {
			writes := make([]storage.Write, len(some))
			for i, item := range some {
				writes[i] = remove(item.Key)
			}
			if err := c.transact(ctx, writes...); err != nil {
				return err
			}
		}
	}
}

// attrDoc holds, as JSON, what of an item no condition looks at.
const attrDoc = "doc"

// put is a write of an item that is one document.
func put[T any](key storage.Key, document T, conditions ...storage.Cond) storage.Write {
	return storage.Write{Op: storage.Put, Key: key, Set: []storage.Attr{encode(attrDoc, document)}, If: conditions}
}

func remove(key storage.Key, conditions ...storage.Cond) storage.Write {
	return storage.Write{Op: storage.Delete, Key: key, If: conditions}
}

func check(key storage.Key, conditions ...storage.Cond) storage.Write {
	return storage.Write{Op: storage.Check, Key: key, If: conditions}
}

func encode[T any](name string, document T) storage.Attr {
	text, _ := json.Marshal(document) // The catalog's own types always encode.
	return storage.Text(name, string(text))
}

// decode reads one of an item's JSON attributes, if it has it.
func decode[T any](item storage.Item, name string, document *T) error {
	err := checkLevel(item)
	text := item.Attr(name).Text
	if err != nil || (text == "" && name != attrDoc) {
		return err
	}
	err = json.Unmarshal([]byte(text), document)
	if err != nil {
		return frame.Unreadable(itemName(item.Key), err)
	}
	return nil
}

// document reads an item that put wrote.
func document[T any](item storage.Item) (T, error) {
	var value T
	err := decode(item, attrDoc, &value)
	return value, err
}

func itemName(key storage.Key) string { return "item " + key.Partition + " " + key.Sort }

// sortable writes a number so that text order is number order.
func sortable[N ~int64](n N) string { return fmt.Sprintf("%016x", int64(n)) }

func unsortable[N ~int64](text string) (N, error) {
	n, err := strconv.ParseInt(text, 16, 64)
	return N(n), err
}

// atRev holds if an item's revision, in the attribute of that name, is rev. Revision 0 stands for no item.
func atRev(name string, rev int64) storage.Cond {
	if rev == 0 {
		return storage.Absent()
	}
	return storage.Is(storage.Int(name, rev))
}

// putNextRev is put in place of the item's revision was, which it moves on by one.
func putNextRev[T any](key storage.Key, document T, name string, was int64) storage.Write {
	w := put(key, document, atRev(name, was))
	w.Set = append(w.Set, storage.Int(name, was+1))
	return w
}
