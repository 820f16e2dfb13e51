package local

import (
	"bytes"

	"go.etcd.io/bbolt"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

// oldExpiryBucket is the first release's index of expiring items, which it kept with the others.
var oldExpiryBucket = []byte("expiry")

const upgradeBatch = 2048 // items in one transaction

// upgrade moves the expiring items of a first release's table into chunks. It deletes the old index
// last, so after a crash the next start carries on. Without that index the first release refuses the
// table, where it would otherwise miss the idempotency keys.
func (t *table) upgrade() error {
	for from := []byte{}; from != nil; {
		var next []byte
		err := t.update(func(tx *bbolt.Tx) error {
			if _, err := tx.CreateBucketIfNotExists(expiringBucket); err != nil {
				return err
			}
			b, err := t.buckets(tx)
			if err != nil {
				return err
			}
			if next, err = b.moveExpiring(from); err != nil || next != nil {
				return err
			}
			return tx.DeleteBucket(oldExpiryBucket)
		})
		if err != nil {
			return err
		}
		from = next
	}
	return nil
}

// moveExpiring moves one batch, and returns the key at which the next starts, or nil after the last.
func (b buckets) moveExpiring(from []byte) (next []byte, err error) {
	var batch []*storage.Item
	cursor := b.items.Cursor()
	key, value := cursor.Seek(from)
	for ; key != nil && len(batch) < upgradeBatch; key, value = cursor.Next() {
		attrs, err := decodeAttrs(key, value)
		if err != nil {
			continue // It stays where it is, and its readers report it.
		}
		if item := (&storage.Item{Key: decodeKey(key), Attrs: attrs}); rules.Expiry(item) != 0 {
			batch = append(batch, item)
		}
	}
	next = bytes.Clone(key)
	for _, item := range batch {
		if err := b.store(rules.Change{Key: item.Key, New: item}); err != nil {
			return nil, err
		}
	}
	return next, nil
}
