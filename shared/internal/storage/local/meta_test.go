package local

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// editTable changes the bytes of a folder's table in place.
func editTable(t *testing.T, dir string, edit func(data []byte)) {
	file, err := os.OpenFile(filepath.Join(dir, tableFile), os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	data, err := os.ReadFile(file.Name())
	must(t, err)
	edit(data)
	_, err = file.WriteAt(data, 0)
	must(t, err)
}

func metaPage(data []byte, page int) []byte {
	return data[page*os.Getpagesize()+pageHeaderBytes:][:metaBytes+8]
}

func newestMetaPage(data []byte) []byte {
	txid := func(page int) uint64 { return binary.NativeEndian.Uint64(metaPage(data, page)[metaBytes-8:]) }
	if txid(0) > txid(1) {
		return metaPage(data, 0)
	}
	return metaPage(data, 1)
}

func TestADamagedMetaPageAfterACleanStopIsRefused(t *testing.T) {
	dir := t.TempDir()
	b := mustOpen(t, dir)
	put(t, b, "last")
	must(t, b.Close())
	for page := range 2 {
		for i := range metaBytes + 8 {
			flip := func(data []byte) { metaPage(data, page)[i] ^= 1 << (i % 8) }
			editTable(t, dir, flip)
			_, err := Open(dir)
			if !errors.Is(err, storage.ErrDamaged) || !strings.Contains(err.Error(), "delete "+filepath.Join(dir, stoppedFile)) {
				t.Fatalf("with byte %d of meta page %d damaged, opening gave %v", i, page, err)
			}
			editTable(t, dir, flip)
		}
	}

	// The cure that the message gives loses nothing.
	editTable(t, dir, func(data []byte) { newestMetaPage(data)[20] ^= 1 })
	must(t, os.Remove(filepath.Join(dir, stoppedFile)))
	_, err := mustOpen(t, dir).table.Get(t.Context(), key("last"))
	must(t, err)
}

func TestATornMetaPageAfterACrashStartsWithAWarning(t *testing.T) {
	dir, crashed := t.TempDir(), t.TempDir()
	must(t, mustOpen(t, dir).Close()) // An earlier clean stop must not count.
	b := mustOpen(t, dir)
	put(t, b, "acknowledged")
	put(t, b, "torn")
	must(t, os.CopyFS(crashed, os.DirFS(dir)))
	editTable(t, crashed, func(data []byte) { clear(newestMetaPage(data)[32:]) })

	after := mustOpen(t, crashed)
	page, err := after.table.Query(t.Context(), storage.Query{Partition: "p"})
	if err != nil || len(page.Items) != 1 || page.Items[0].Sort != "acknowledged" {
		t.Errorf("the table has %v, %v", page.Items, err)
	}
	if b.Warning() != "" || after.Warning() == "" {
		t.Errorf("the warnings are %q for the sound folder and %q for the torn one", b.Warning(), after.Warning())
	}
}

func TestDamageIsNotReportedAsABug(t *testing.T) {
	for name, damage := range map[string]func(data []byte){
		"a bucket's name": func(data []byte) { copy(data, bytes.ReplaceAll(data, itemsBucket, []byte("itemS"))) },
		"where the buckets' names are": func(data []byte) {
			root := int(binary.NativeEndian.Uint64(newestMetaPage(data)[16:])) * os.Getpagesize()
			for element := range 3 {
				binary.NativeEndian.PutUint32(data[root+pageHeaderBytes+16*element+4:], 1<<29)
			}
		},
	} {
		dir := t.TempDir()
		b, err := Open(dir)
		must(t, err)
		put(t, b, "k")
		editTable(t, dir, damage)
		_, getErr := b.table.Get(t.Context(), key("k"))
		_, queryErr := b.table.Query(t.Context(), storage.Query{Partition: "p"})
		_, writeErr := b.table.Write(t.Context(), storage.Write{Op: storage.Put, Key: key("k")})
		must(t, b.table.release())
		_, openErr := Open(dir)
		for _, err := range []error{getErr, queryErr, writeErr, openErr} {
			if !errors.Is(err, storage.ErrDamaged) || strings.Contains(err.Error(), "nil pointer") ||
				strings.Contains(err.Error(), "runtime error") {
				t.Errorf("damage to %s gave %v", name, err)
			}
		}
	}
}
