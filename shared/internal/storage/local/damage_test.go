package local

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// The table has a branch page and several leaves. bbolt maps its file, so it sees each change at once.
func TestADamagedKeyIsNeverTakenForAbsence(t *testing.T) {
	dir := t.TempDir()
	b := mustOpen(t, dir)
	var writes []storage.Write
	for i := range 24 {
		writes = append(writes, storage.Write{
			Op: storage.Put, Key: key(fmt.Sprintf("item-%02d", i)), Set: []storage.Attr{storage.Bytes("b", make([]byte, 400))},
		})
	}
	must(t, b.table.Transact(t.Context(), writes))
	file, err := os.OpenFile(filepath.Join(dir, tableFile), os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	data, err := os.ReadFile(file.Name())
	must(t, err)

	copies := 0
	for at := range data {
		if !bytes.HasPrefix(data[at:], []byte("\x00\x01pitem-")) {
			continue
		}
		copies++
		for i := at; i < at+len(encodeKey(writes[0].Key)); i++ {
			for _, bit := range []byte{1, 2, 0x20} {
				_, err = file.WriteAt([]byte{data[i] ^ bit}, int64(i))
				must(t, err)
				if err := findAll(t, b, writes); err != nil {
					t.Fatalf("with bit %#x of byte %d flipped: %v", bit, i, err)
				}
			}
			_, err = file.WriteAt(data[i:i+1], int64(i))
			must(t, err)
		}
	}
	if copies <= len(writes) {
		t.Errorf("the file has %d keys, so none is in a branch page", copies)
	}
}

// findAll returns an error unless each read finds all that it should, or reports damage.
func findAll(t *testing.T, b *Backend, writes []storage.Write) error {
	for i, w := range writes {
		if _, err := b.table.Get(t.Context(), w.Key); err != nil && !errors.Is(err, storage.ErrDamaged) {
			return err
		}
		want := writes[i:min(i+3, len(writes))]
		page, err := b.table.Query(t.Context(), storage.Query{Partition: "p", From: w.Key.Sort, To: want[len(want)-1].Key.Sort})
		whole := slices.EqualFunc(page.Items, want, func(item storage.Item, w storage.Write) bool { return item.Key == w.Key })
		if !whole && !errors.Is(err, storage.ErrDamaged) {
			return fmt.Errorf("a query from %s gave %d items and error %w", w.Key.Sort, len(page.Items), err)
		}
	}
	return nil
}
