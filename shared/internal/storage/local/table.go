package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

const (
	// lockWait lets a process that was just killed finish dying.
	lockWait = 500 * time.Millisecond
	// growBytes is how much the file grows at a time. bbolt would double it, and then add 16 MiB.
	growBytes = 256 << 10
)

type table struct {
	dir     string
	db      *bbolt.DB
	file    *os.File // db's own
	clock   storage.Clock
	reserve *reserve
	warning string                // what opening found, if anything
	commit  func(*bbolt.Tx) error // tests replace it to fill the disk
	latest  atomic.Pointer[commit]

	readers   sync.RWMutex // each read holds it for reading
	writers   group[*request]
	sweepFrom []byte // guarded by writers
	stopped   bool   // guarded by writers
}

func openTable(dir string, clock storage.Clock) (*table, error) {
	t := &table{dir: dir, clock: clock, commit: (*bbolt.Tx).Commit}
	err := guard(t.open)
	if err == nil {
		return t, nil
	}
	err = errors.Join(err, t.release())
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, ErrInUse
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum), errors.Is(err, bolterrors.ErrVersionMismatch):
		return nil, fmt.Errorf("%w: neither meta page of %s is sound (%w): restore the folder from a backup", storage.ErrDamaged, tableFile, err)
	}
	return nil, err
}

func (t *table) open() (err error) {
	if err := t.lock(); err != nil {
		return err
	}
	if err := t.checkMetaPages(); err != nil {
		return err
	}
	if t.reserve, err = openReserve(filepath.Join(t.dir, reserveFile)); err != nil {
		return err
	}
	var old bool
	err = t.update(func(tx *bbolt.Tx) error {
		if err := prepare(tx); err != nil {
			return err
		}
		if old = tx.Bucket(oldExpiryBucket) != nil; old {
			return nil
		}
		_, err := t.buckets(tx)
		return err
	})
	if err == nil && old {
		err = t.upgrade()
	}
	if err != nil {
		return err
	}
	// This makes the reserve of a new folder. A full disk is no reason not to start: the cure is to delete something.
	if err := t.reserve.admitAppend(); !isDiskFull(err) {
		return err
	}
	return nil
}

// lock opens the database, and writes nothing to one that exists.
func (t *table) lock() (err error) {
	path := filepath.Join(t.dir, tableFile)
	t.db, err = bbolt.Open(path, fileMode, &bbolt.Options{
		Timeout: lockWait, FreelistType: bbolt.FreelistMapType,
		OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
			t.file, err = os.OpenFile(name, flag, mode)
			return t.file, err
		},
	})
	if err != nil {
		return err
	}
	t.db.AllocSize = growBytes
	locked, err := t.file.Stat()
	if err != nil {
		return err
	}
	named, err := os.Stat(path)
	if err == nil && !os.SameFile(locked, named) {
		return ErrInUse // Shrink replaced the file while this process waited for its lock.
	}
	return err
}

// prepare makes the buckets of a new database, and checks that the file of an old one is all there.
func prepare(tx *bbolt.Tx) error {
	info, err := os.Stat(tx.DB().Path())
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return fmt.Errorf("%w: %s has %d bytes of %d", storage.ErrDamaged, tableFile, info.Size(), tx.Size())
	}
	if first, _ := tx.Cursor().First(); first != nil {
		return nil
	}
	for _, name := range [][]byte{itemsBucket, expiringBucket, objectsBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return nil
}

// stop waits for writes in progress, refuses later ones, and records a clean stop.
func (t *table) stop() error {
	t.writers.running.Lock()
	defer t.writers.running.Unlock()
	if t.stopped {
		return nil
	}
	t.stopped = true
	if err := t.markStopped(); err != nil {
		return fmt.Errorf("record a clean stop: %w", err)
	}
	return nil
}

// release closes the files that are open, which frees the folder.
func (t *table) release() error {
	if t.reserve != nil {
		_ = t.reserve.file.Close() // It holds no data.
	}
	if t.db != nil {
		return t.db.Close()
	}
	return nil
}

// guard turns bbolt's ways of meeting a damaged page, a panic or a memory fault, into an error.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if _, ok := cause.(runtime.Error); ok {
			cause = "it refers to bytes that are not there" // Go's own words, such as "nil pointer", would suggest a bug.
		}
		if cause != nil {
			err = fmt.Errorf("%w: a page of %s is malformed (%v): restore the folder from a backup", storage.ErrDamaged, tableFile, cause)
		}
	}()
	return use()
}

// view reads the database. bbolt shows a commit just before its last sync ends, so view then waits
// for that: nobody may act on what a power cut could still undo.
func (t *table) view(read func(buckets) error) error {
	var seen int
	err := guard(func() error {
		t.readers.RLock()
		defer t.readers.RUnlock()
		return t.db.View(func(tx *bbolt.Tx) error {
			seen = tx.ID()
			b, err := t.buckets(tx)
			if err != nil {
				return err
			}
			return read(b)
		})
	})
	if c := t.latest.Load(); c != nil && c.id == seen {
		<-c.done
	}
	return err
}

func (t *table) Get(ctx context.Context, key storage.Key) (storage.Item, error) {
	if err := cmp.Or(rules.CheckKey(key), ctx.Err()); err != nil {
		return storage.Item{}, err
	}
	var item *storage.Item
	err := t.view(func(b buckets) (err error) {
		item, err = b.load(key)
		return err
	})
	if err != nil || item == nil {
		return storage.Item{}, fmt.Errorf("get item %q: %w", key, cmp.Or(err, storage.ErrNotFound))
	}
	return *item, nil
}

func (t *table) Query(ctx context.Context, q storage.Query) (page storage.Page, err error) {
	if err := cmp.Or(rules.CheckQuery(q), ctx.Err()); err != nil {
		return storage.Page{}, err
	}
	err = t.view(func(b buckets) (err error) {
		page, err = rules.Page(q, b.scan(storage.Key{Partition: q.Partition, Sort: rules.Start(q)}))
		return err
	})
	if err != nil {
		return storage.Page{}, fmt.Errorf("query partition %q: %w", q.Partition, err)
	}
	return page, nil
}

func (t *table) Write(ctx context.Context, w storage.Write) (storage.Item, error) {
	if err := cmp.Or(rules.CheckWrite(w), ctx.Err()); err != nil {
		return storage.Item{}, err
	}
	r := &request{writes: []storage.Write{w}}
	if err := t.submit(r); err != nil || w.Op != storage.Update {
		return storage.Item{}, err
	}
	return *r.changes[0].New, nil
}

func (t *table) Transact(ctx context.Context, writes []storage.Write) error {
	if err := cmp.Or(rules.CheckTransaction(writes), ctx.Err()); err != nil {
		return err
	}
	return t.submit(&request{writes: writes})
}
