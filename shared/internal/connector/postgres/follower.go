package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
)

// follower is a mirror that is taking its table's changes from the stream.
type follower struct {
	*mirror
	relation   *pglogrepl.RelationMessage
	layout     *layout // of relation, once a change has needed it
	awaitsLast bool    // the slot must still replay the transaction stored.Last

	// Of the transaction that is arriving.
	changes        int64 // to this table, that have been applied or skipped
	buffer         rowBuffer
	spilled        bool  // the open commit has rows of it, and of no other transaction
	spilledChanges int64 // how many of its changes those rows, and any earlier commits, stand for
}

// rowBuffer holds the last state of each key that a transaction has changed.
type rowBuffer struct {
	rows  []row
	index map[string]int
	bytes int
}

// put returns by how many bytes the buffer has grown.
func (b *rowBuffer) put(r row) (grown int) {
	const overhead = 100
	if i, ok := b.index[r.key]; ok {
		grown, b.rows[i] = len(r.value)-len(b.rows[i].value), r
	} else {
		if b.index == nil {
			b.index = map[string]int{}
		}
		grown, b.index[r.key] = len(r.key)+len(r.value)+overhead, len(b.rows)
		b.rows = append(b.rows, r)
	}
	b.bytes += grown
	return grown
}

// isDue reports whether the open commit has waited for more transactions as long as the feed's auto streams would.
func (f *follower) isDue() bool {
	if f.open == nil {
		return false
	}
	return time.Since(f.open.opened).Milliseconds() >= f.found.SealAfterMS || f.open.largeBytes >= largeRowCache/2
}

func (f *follower) sealAt(ctx context.Context, p position) error {
	records, err := f.seal(ctx, p, fmt.Sprintf("%s up to %s", f.table.name, p.LSN))
	f.summary.Changes += records
	return err
}

// sealEarlier publishes the transactions before the one that is arriving.
func (a *applier) sealEarlier(ctx context.Context, f *follower) error {
	if f.open == nil {
		return nil
	}
	return f.sealAt(ctx, f.next.advancedTo(a.done))
}

// spillIfFull sends a large transaction's rows to streams before it ends, so that memory stays bounded.
func (a *applier) spillIfFull(ctx context.Context) error {
	if a.buffered < a.limits.bufferBytes {
		return nil
	}
	for _, f := range a.touched {
		if !f.spilled { // It gets a commit to itself.
			if err := a.sealEarlier(ctx, f); err != nil {
				return err
			}
		}
		if err := a.flush(ctx, f); err != nil {
			return err
		}
		f.spilled, f.spilledChanges = true, f.changes
	}
	return nil
}

// flush moves a follower's buffer into its open commit. If that has no room, it is sealed first.
func (a *applier) flush(ctx context.Context, f *follower) (err error) {
	switch {
	case f.fits(f.buffer.rows...):
	case !f.spilled:
		err = a.sealEarlier(ctx, f)
	default:
		a.noticef("Warning: the transaction at %s is too large for one commit, so readers of %s see part of it for a while.",
			a.commit.LSN, f.feed.Name())
		part := f.next
		part.LSN, part.Changes, part.Last = a.commit.LSN, f.spilledChanges, a.commit
		err = f.sealAt(ctx, part)
	}
	if err != nil {
		return err
	}
	for _, r := range f.buffer.rows {
		if err := f.write(ctx, r, f.next.version(a.commit.LSN)); err != nil {
			return err
		}
	}
	a.buffered -= f.buffer.bytes
	f.buffer = rowBuffer{}
	return nil
}

func (a *applier) endTransaction(ctx context.Context, end pglogrepl.LSN) error {
	for _, f := range a.touched {
		if err := a.flush(ctx, f); err != nil {
			return err
		}
		f.next.Last = a.commit
		f.changes, f.spilled, f.spilledChanges = 0, false, 0
	}
	a.inTransaction, a.touched, a.lastCommitEnd = false, a.touched[:0], end
	return a.advance(end)
}
