package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"go.etcd.io/bbolt"
)

const (
	shrinkTxBytes = 16 << 20
	sweepBatch    = 1024 // chunks in one transaction
)

// Shrink gives back the space in a folder's table that is free or holds expired items.
// No process may have the folder open. It returns the table's size before and after.
func Shrink(dir string) (before, after int64, err error) {
	path := filepath.Join(dir, tableFile)
	old, err := os.Stat(path)
	if err != nil {
		return 0, 0, fmt.Errorf("%q is not a data folder: %w", dir, err)
	}
	b, err := Open(dir)
	if err != nil {
		return 0, 0, err
	}
	if err := errors.Join(b.shrink(), b.Close()); err != nil {
		return 0, 0, fmt.Errorf("shrink %s: %w", path, err)
	}
	shrunk, err := os.Stat(path)
	if err != nil {
		return 0, 0, err
	}
	return old.Size(), shrunk.Size(), nil
}

// shrink's commit point is the rename. A crash before it leaves a staged file, which the next Open removes.
func (b *Backend) shrink() error {
	t := b.table
	if err := t.sweepAll(); err != nil {
		return err
	}
	// The copy sorts its keys, which would hide a damaged one from the checks that reads make.
	if err := t.view(buckets.check); err != nil {
		return err
	}
	staged := filepath.Join(b.blobs.staging, stagedPrefix+tableFile)
	defer os.Remove(staged)
	if err := guard(func() error { return copyTable(staged, t.db) }); err != nil {
		return err
	}
	if err := t.stop(); err != nil {
		return err
	}
	// Elsewhere the lock must last until the rename. Windows renames over no file that is open, which serves as well.
	if runtime.GOOS == "windows" {
		if err := t.db.Close(); err != nil {
			return err
		}
	}
	if err := os.Rename(staged, filepath.Join(t.dir, tableFile)); err != nil {
		return err
	}
	return syncFolder(t.dir)
}

func (t *table) sweepAll() error {
	for from := []byte{}; from != nil; {
		var next []byte
		err := t.update(func(tx *bbolt.Tx) error {
			b, err := t.buckets(tx)
			if err != nil {
				return err
			}
			next, err = b.expiring.sweep(from, sweepBatch)
			return err
		})
		if err != nil {
			return err
		}
		from = next
	}
	return nil
}

// check tests the checksum of every item.
func (b buckets) check() error {
	if err := b.items.ForEach(checkItem); err != nil {
		return err
	}
	return b.expiring.bucket.ForEach(checkItem)
}

func copyTable(path string, from *bbolt.DB) (err error) {
	to, err := bbolt.Open(path, fileMode, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	to.AllocSize = growBytes
	if err := bbolt.Compact(to, from, shrinkTxBytes); err != nil {
		return err
	}
	return to.Update(func(*bbolt.Tx) error { return nil }) // As at a clean stop, so that either meta page has everything.
}
