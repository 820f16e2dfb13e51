package local

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"

	"go.etcd.io/bbolt"
)

// Wipe overwrites the table's free pages with zeros. bbolt leaves a deleted item's bytes in its file until it needs
// the page again, which is not good enough after an erasure. Reads and writes wait meanwhile.
func (b *Backend) Wipe(context.Context) error {
	t := b.table
	t.writers.running.Lock()
	defer t.writers.running.Unlock()
	t.readers.Lock() // A read that began earlier may be using a page that has been freed since.
	defer t.readers.Unlock()
	if t.stopped {
		return fs.ErrClosed
	}
	// After one empty commit the older meta page refers to no freed data, and after the second to no wiped page.
	err := t.update(func(*bbolt.Tx) error { return nil })
	if err == nil {
		err = t.update(t.wipeFreePages)
	}
	if err != nil {
		return fmt.Errorf("wipe the free pages of %s: %w", tableFile, err)
	}
	return nil
}

// wipeFreePages also wipes the end of the file, which only a commit that failed can have written to.
func (t *table) wipeFreePages(tx *bbolt.Tx) error {
	info, err := t.file.Stat()
	if err != nil {
		return err
	}
	size := t.db.Info().PageSize
	page, zeros := make([]byte, size), make([]byte, size)
	for id := range int(info.Size()) / size {
		state, err := tx.Page(id)
		if err != nil {
			return err
		}
		if state != nil && state.Type != "free" {
			continue
		}
		at := int64(id) * int64(size)
		if _, err = t.file.ReadAt(page, at); err == nil && !bytes.Equal(page, zeros) {
			_, err = t.file.WriteAt(zeros, at)
		}
		if err != nil {
			return err
		}
	}
	return t.file.Sync()
}
