// Package local is the embedded backend: objects are files, the table is a bbolt database, and
// queues are in memory. One process at a time uses a folder, which holds
//
//	table.db   the table, and the smallest WAL objects; a lock on this file is the lock on the folder
//	stopped    empty; it is there from a clean stop until the next start
//	reserve    holds space for deleting and trimming on a full disk
//	objects/   one file for each other object, under its name
//	staging/   objects that are being written
package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/memqueue"
)

const (
	tableFile     = "table.db"
	stoppedFile   = "stopped"
	reserveFile   = "reserve"
	objectsFolder = "objects"
	stagingFolder = "staging"

	folderMode = 0o700
	fileMode   = 0o600
)

// ErrInUse means that a folder is already open.
var ErrInUse = errors.New("another sealfeed process is using it")

// Backend is an open folder.
type Backend struct {
	blobs *blobs
	table *table
	queue storage.Queue
}

// Open opens the backend in dir, and makes it first if there is none.
func Open(dir string) (*Backend, error) {
	backend, err := open(dir)
	if err != nil {
		return nil, fmt.Errorf("open data folder %q: %w", dir, err)
	}
	return backend, nil
}

func open(dir string) (*Backend, error) {
	if dir == "" {
		return nil, errors.New("the name is empty")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := makeFolder(dir); err != nil {
		return nil, err
	}
	if err := checkTableIsThere(dir); err != nil {
		return nil, err
	}
	table, err := openTable(dir, storage.SystemClock{})
	if err != nil {
		return nil, err
	}
	// Only the holder of the lock may clear the staging folder.
	blobs, err := openBlobs(dir)
	if err == nil {
		err = syncFolder(dir)
	}
	if err != nil {
		return nil, errors.Join(err, table.release())
	}
	return &Backend{blobs: blobs, table: table, queue: NewQueue()}, nil
}

// checkTableIsThere keeps a lost table from passing for an empty store.
func checkTableIsThere(dir string) error {
	info, err := os.Stat(filepath.Join(dir, tableFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() > 0 {
		return err
	}
	if objects, _ := os.ReadDir(filepath.Join(dir, objectsFolder)); len(objects) > 0 {
		return fmt.Errorf("%w: there are files in %s/, but %s is missing or empty", storage.ErrDamaged, objectsFolder, tableFile)
	}
	return nil
}

// Ports returns the backend as the logic sees it, with the system's clock and randomness.
func (b *Backend) Ports() storage.Ports {
	blobs := inlineBlobs{files: b.blobs, table: b.table, shortLived: isWAL}
	return storage.Ports{Blobs: blobs, Table: b.table, Queue: b.queue, Clock: storage.SystemClock{}, Rand: storage.SystemRand{}}
}

// Close waits for writes in progress, and then frees the folder. Later writes fail.
func (b *Backend) Close() error {
	b.blobs.close()
	return errors.Join(b.table.stop(), b.table.release())
}

// Warning returns what an operator should know about the state in which the folder was found, or "".
func (b *Backend) Warning() string { return b.table.warning }

// DiskFull reports whether appends are being refused for lack of room.
func (b *Backend) DiskFull() bool { return b.table.reserve.admitAppend() != nil }

// NewQueue returns queues that need no folder. They keep delays exactly, and end with the process.
func NewQueue() storage.Queue { return memqueue.New(storage.SystemClock{}) }
