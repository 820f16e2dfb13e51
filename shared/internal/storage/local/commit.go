package local

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

// request is one caller's part of a commit.
type request struct {
	writes  []storage.Write
	objects []objectChange

	changes []rules.Change
	refusal error
}

// commit is a bbolt transaction that has begun to go to disk.
type commit struct {
	id   int
	done chan struct{}
}

// manyWrites is the size of a transaction that is taken for a crowd of appends' idempotency records. Each of those
// may rewrite another chunk, so compressing them well would take a third of the server's time.
const manyWrites = 12

// errUnchanged ends a transaction that has nothing to commit.
var errUnchanged = errors.New("nothing changed")

func (t *table) submit(r *request) error {
	if slices.ContainsFunc(r.writes, startsAppend) {
		if err := t.reserve.admitAppend(); err != nil {
			return err
		}
	}
	err := t.writers.join(r, func(requests []*request) error {
		if t.stopped {
			return fs.ErrClosed
		}
		return t.update(func(tx *bbolt.Tx) error { return t.apply(tx, requests) })
	})
	if err != nil && !errors.Is(err, errUnchanged) {
		// This hides any refusal, which may rest on a neighbour's write that has now failed.
		return fmt.Errorf("write to %s: %w", tableFile, err)
	}
	return r.refusal
}

// update commits what change does. On a full disk it draws on the reserve, and runs change again.
func (t *table) update(change func(*bbolt.Tx) error) error {
	for {
		err := guard(func() error { return t.tryUpdate(change) })
		if !t.reserve.spend(err) {
			return err
		}
	}
}

func (t *table) tryUpdate(change func(*bbolt.Tx) error) error {
	tx, err := t.db.Begin(true)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // After a commit it does nothing.
	if err := change(tx); err != nil {
		return err
	}
	c := &commit{id: tx.ID(), done: make(chan struct{})}
	defer close(c.done)
	t.latest.Store(c)
	return t.commit(tx)
}

// apply applies the requests in order. Each is planned before any of it is stored, so one that is
// refused leaves nothing to undo.
func (t *table) apply(tx *bbolt.Tx, requests []*request) error {
	b, err := t.buckets(tx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(requests, func(r *request) bool { return len(r.writes) >= manyWrites }) {
		b.expiring.effort = frame.Quick
	}
	changed := 0
	for _, r := range requests {
		for _, object := range r.objects {
			if did, err := object.apply(b.objects); err != nil {
				return err
			} else if did {
				changed++
			}
		}
		r.changes, r.refusal = rules.Plan(r.writes, b.load)
		for _, change := range r.changes {
			if change.Old != nil || change.New != nil {
				changed++
			}
		}
		if err := b.store(r.changes...); err != nil {
			return err
		}
	}
	if changed == 0 {
		return errUnchanged
	}
	// Sweeping in step with the changes keeps up with any load, and costs an idle table nothing.
	t.sweepFrom, err = b.expiring.sweep(t.sweepFrom, changed)
	return err
}
