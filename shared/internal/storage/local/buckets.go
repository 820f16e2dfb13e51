package local

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"

	"go.etcd.io/bbolt"

	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

var (
	itemsBucket    = []byte("items")
	expiringBucket = []byte("expiring")
	objectsBucket  = []byte("objects")
)

// buckets is the database in one transaction. An item is in expiring if it has a time to live, and
// otherwise in items.
type buckets struct {
	items    *bbolt.Bucket
	expiring expiring
	objects  *bbolt.Bucket
}

func (t *table) buckets(tx *bbolt.Tx) (buckets, error) {
	b := buckets{
		items:    tx.Bucket(itemsBucket),
		expiring: expiring{bucket: tx.Bucket(expiringBucket), now: t.clock.Now().Unix(), effort: frame.Fast},
		objects:  tx.Bucket(objectsBucket),
	}
	if b.items == nil || b.expiring.bucket == nil || b.objects == nil {
		return buckets{}, fmt.Errorf("%w: %s does not hold a whole Sealfeed table", storage.ErrDamaged, tableFile)
	}
	return b, nil
}

// load returns an item, or nil if there is none.
func (b buckets) load(key storage.Key) (*storage.Item, error) {
	stored := encodeKey(key)
	value := b.items.Get(stored)
	if value == nil {
		// Where a damaged branch page sends Get to the leaf before the right one, a cursor goes on to it.
		if found, _ := b.items.Cursor().Seek(stored); bytes.Equal(found, stored) {
			return nil, fmt.Errorf("%w: item %q of %s is not where it should be", storage.ErrDamaged, stored, tableFile)
		}
		if err := checkSeek(b.items, stored); err != nil {
			return nil, err
		}
		return b.expiring.load(key)
	}
	attrs, err := decodeAttrs(stored, value)
	if err != nil {
		return nil, err
	}
	return &storage.Item{Key: key, Attrs: attrs}, nil
}

// checkSeek makes sure that a search for key has not been misled, since bbolt's pages have no
// checksums. It must end between two sound values, of which the first sorts before key and the second does not.
func checkSeek(bucket *bbolt.Bucket, key []byte) error {
	cursor := bucket.Cursor()
	next, nextValue := cursor.Seek(key)
	previous, previousValue := cursor.Prev()
	if (next != nil && bytes.Compare(next, key) < 0) || (previous != nil && bytes.Compare(previous, key) >= 0) {
		return fmt.Errorf("%w: the keys of %s are out of order near %q", storage.ErrDamaged, tableFile, key)
	}
	return cmp.Or(checkItem(next, nextValue), checkItem(previous, previousValue))
}

// store makes some changes, each to another item.
func (b buckets) store(changes ...rules.Change) (err error) {
	var toExpire []*storage.Item
	for _, change := range changes {
		key := encodeKey(change.Key)
		wasExpiring, isExpiring := rules.Expiry(change.Old) != 0, rules.Expiry(change.New) != 0
		if isExpiring {
			toExpire = append(toExpire, change.New)
		}
		switch {
		case change.New != nil && !isExpiring:
			err = b.items.Put(key, encodeItem(key, *change.New))
		case change.Old != nil || isExpiring:
			err = b.items.Delete(key)
		}
		if err == nil && wasExpiring && !isExpiring {
			err = b.expiring.delete(change.Key)
		}
		if err != nil {
			return err
		}
	}
	return b.expiring.put(toExpire)
}

// scan yields the items of start's partition in order, from start on, whichever bucket has them.
func (b buckets) scan(start storage.Key) iter.Seq2[storage.Item, error] {
	return func(yield func(storage.Item, error) bool) {
		from, prefix := encodeKey(start), partitionPrefix(start.Partition)
		if err := checkSeek(b.items, from); err != nil {
			yield(storage.Item{}, err)
			return
		}
		cursor := b.items.Cursor()
		key, value := cursor.Seek(from)

		// yieldUpTo yields the permanent items that sort before end, or all that are left if end is nil.
		yieldUpTo := func(end []byte) bool {
			for ; bytes.HasPrefix(key, prefix) && (end == nil || bytes.Compare(key, end) < 0); key, value = cursor.Next() {
				attrs, err := decodeAttrs(key, value)
				if !yield(storage.Item{Key: decodeKey(key), Attrs: attrs}, err) {
					return false
				}
			}
			// A damaged key must not pass for the end of the range.
			if err := checkItem(key, value); err != nil {
				return yield(storage.Item{}, err)
			}
			return true
		}
		for item, err := range b.expiring.scan(start) {
			if err == nil && !yieldUpTo(encodeKey(item.Key)) {
				return
			}
			if !yield(item, err) {
				return
			}
		}
		yieldUpTo(nil)
	}
}
