package local

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t *testing.T, dir string) *Backend {
	b, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	return b
}

func key(sort string) storage.Key { return storage.Key{Partition: "p", Sort: sort} }

func put(t *testing.T, b *Backend, sort string, set ...storage.Attr) {
	_, err := b.table.Write(t.Context(), storage.Write{Op: storage.Put, Key: key(sort), Set: set})
	must(t, err)
}

func TestConformance(t *testing.T) { storagetest.Run(t, mustOpen(t, t.TempDir()).Ports()) }

func TestConformanceWithEverySmallObjectInline(t *testing.T) {
	b := mustOpen(t, t.TempDir())
	ports := b.Ports()
	ports.Blobs = inlineBlobs{files: b.blobs, table: b.table, shortLived: func(string) bool { return true }}
	storagetest.Run(t, ports)
}

func TestAnObjectIsReplacedWhereverItIsKept(t *testing.T) {
	const name = "feeds/f/wal/w"
	b := mustOpen(t, t.TempDir())
	ctx, objects := t.Context(), b.Ports().Blobs
	for _, size := range []int{1, inlineBytes + 1, inlineBytes, inlineBytes + 2} {
		want := bytes.Repeat([]byte{byte(size)}, size)
		must(t, objects.Put(ctx, name, want))
		got, err := objects.Get(ctx, name, 0, storage.ToEnd)
		must(t, err)
		listed, err := objects.List(ctx, "feeds/", "")
		must(t, err)
		_, err = os.Stat(b.blobs.path(name))
		if !bytes.Equal(got, want) || len(listed) != 1 || listed[0].Size != int64(size) || isAbsent(err) != (size <= inlineBytes) {
			t.Errorf("after a put of %d bytes: %d read, %v listed, and its file: %v", size, len(got), listed, err)
		}
	}
	must(t, objects.Delete(ctx, []string{name}))
	if _, err := objects.Get(ctx, name, 0, storage.ToEnd); !errors.Is(err, storage.ErrNotFound) {
		t.Errorf("after a delete: %v", err)
	}
}

func TestReopening(t *testing.T) {
	dir := t.TempDir()
	b := mustOpen(t, dir)
	put(t, b, "sound")
	put(t, b, "damaged", storage.Text("s", "as written"))
	must(t, b.blobs.Put(t.Context(), "a/b/c", nil))
	if _, err := Open(dir); !errors.Is(err, ErrInUse) {
		t.Errorf("second open: %v", err)
	}
	must(t, b.Close())
	table, staged := filepath.Join(dir, tableFile), filepath.Join(dir, stagingFolder, stagedPrefix+"1")
	data, err := os.ReadFile(table)
	must(t, err)
	must(t, os.Remove(table))
	if _, err := Open(dir); !errors.Is(err, storage.ErrDamaged) {
		t.Fatalf("open without the table: %v", err)
	}
	must(t, os.WriteFile(table, bytes.ReplaceAll(data, []byte("as written"), []byte("as writteN")), fileMode))
	must(t, os.WriteFile(staged, nil, fileMode))

	b = mustOpen(t, dir)
	_, err = b.table.Get(t.Context(), key("sound"))
	must(t, err)
	if _, err := b.table.Get(t.Context(), key("damaged")); !errors.Is(err, storage.ErrDamaged) {
		t.Errorf("damaged item: %v", err)
	}
	must(t, b.blobs.Delete(t.Context(), []string{"a/b/c"}))
	for _, path := range []string{staged, b.blobs.path("a")} {
		if _, err := os.Stat(path); !isAbsent(err) {
			t.Errorf("%s is still there: %v", path, err)
		}
	}
}

func TestWritesSweepExpiredItems(t *testing.T) {
	b := mustOpen(t, t.TempDir())
	put(t, b, "later", storage.Int(storage.ExpiresAttr, 1<<40))
	put(t, b, "past", storage.Int(storage.ExpiresAttr, 1))
	put(t, b, "never")
	page, err := b.table.Query(t.Context(), storage.Query{Partition: "p"})
	if err != nil || len(page.Items) != 2 || page.Items[1].Sort != "never" {
		t.Errorf("left %v, %v", page.Items, err)
	}
}
