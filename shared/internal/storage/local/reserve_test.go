package local

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// smallDisk holds the reserve. Each commit of the table needs a new page of it, which is the worst case.
type smallDisk struct {
	spaceHolder
	free, held int64
}

var errNoSpace = &fs.PathError{Op: "write", Path: "disk", Err: syscall.ENOSPC}

func (d *smallDisk) WriteAt(data []byte, at int64) (int, error) {
	if end := at + int64(len(data)); end-d.held <= d.free {
		return len(data), d.Truncate(end)
	}
	return 0, errNoSpace
}

func (d *smallDisk) Truncate(size int64) error {
	d.free, d.held = d.free+d.held-size, size
	return nil
}

func (d *smallDisk) commit(tx *bbolt.Tx) error {
	const page = 4096
	if d.free < page {
		return errNoSpace
	}
	d.free -= page
	return tx.Commit()
}

func TestAFullDiskRefusesAppendsButNotDeletes(t *testing.T) {
	b := mustOpen(t, t.TempDir())
	ctx, ports := t.Context(), b.Ports()
	disk := &smallDisk{spaceHolder: b.table.reserve.file, free: 20 << 10, held: reserveBytes}
	b.table.reserve.file, b.table.commit = disk, disk.commit

	var stored []string
	for i := range 100 {
		name := fmt.Sprint("feeds/f/wal/", i)
		if err := ports.Blobs.Put(ctx, name, []byte("small")); err == nil {
			stored = append(stored, name)
		} else if !errors.Is(err, errDiskFull) {
			t.Fatal(err)
		}
	}
	// Five fit, and the sixth was under way when the disk filled.
	if len(stored) != 6 || !b.DiskFull() {
		t.Fatalf("%d objects were stored, and DiskFull is %v", len(stored), b.DiskFull())
	}
	for _, partition := range []string{"pin/f", "stream/f"} {
		_, err := ports.Table.Write(ctx, storage.Write{Op: storage.Put, Key: storage.Key{Partition: partition, Sort: "1"}})
		if !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("a new item in %s gave %v", partition, err)
		}
	}

	for _, name := range stored {
		disk.free = 0 // Another program takes whatever is freed.
		must(t, ports.Blobs.Delete(ctx, []string{name}))
		disk.free = 0
		put(t, b, "a floor")
	}

	disk.free = reserveBytes + resumeBytes
	must(t, ports.Blobs.Put(ctx, "feeds/f/wal/again", []byte("small")))
	if b.DiskFull() || disk.held != reserveBytes {
		t.Errorf("with room again, DiskFull is %v and the reserve has %d bytes", b.DiskFull(), disk.held)
	}
}
