package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pglogrepl"
	"github.com/zeebo/xxh3"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
)

// follower is a live feed, in one reading of the stream.
type follower struct {
	*mirrored
	oid        uint32
	relation   *pglogrepl.RelationMessage
	layout     *layout  // of relation, once a change has needed it
	partitions []uint32 // that have had changes since the last checkpoint

	// Of the transaction that is arriving.
	changes        int64 // to this table, that have been applied or skipped
	buffer         rowBuffer
	spilled        bool  // the open commit has rows of it, and of no other transaction
	spilledChanges int64 // how many of its changes those rows, and any earlier commits, stand for

	// No lookup by key can find the open commit's records yet, so this is enough of them to fill in unchanged columns.
	keyHashes  roaring.Bitmap
	large      map[string]api.Record
	largeBytes int
}

// largeRowCache bounds the memory of [follower.large].
const largeRowCache = 16 << 20

func keyHash(key string) uint32 { return uint32(xxh3.HashString(key)) }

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

// reset empties the buffer. A small one keeps its memory, since most transactions are small.
func (b *rowBuffer) reset() {
	const small = 256
	if len(b.rows) > small {
		*b = rowBuffer{}
	}
	clear(b.rows)
	clear(b.index)
	b.rows, b.bytes = b.rows[:0], 0
}

func (f *follower) isDue(done pglogrepl.LSN, follow bool) bool {
	return f.feed.IsDue() || f.largeBytes >= largeRowCache/2 || f.mustRetire(done, follow)
}

// fits reports whether the feed's open commit, if there is one, has room for some rows.
func fits(feed *mirror.Feed, rows ...row) bool {
	size := feed.Size()
	for _, r := range rows {
		size.Add(r.size())
	}
	return !feed.IsOpen() || feed.Holds(size)
}

// write adds a row to the open commit.
func (f *follower) write(ctx context.Context, r row, version int64) error {
	record := r.record(version)
	delete(f.large, r.key)
	if record.Headers != nil && f.largeBytes < largeRowCache {
		if f.large == nil {
			f.large = map[string]api.Record{}
		}
		f.large[r.key], f.largeBytes = record, f.largeBytes+len(r.value)
	}
	if f.layout.mayOmit {
		f.keyHashes.Add(keyHash(r.key))
	}
	return f.feed.Write(ctx, record)
}

func (f *follower) forgetOpenCommit() {
	f.keyHashes.Clear()
	f.large, f.largeBytes = nil, 0
}

// dateCommits gives the commits up to the next checkpoint their date, unless they have one.
func (a *applier) dateCommits(at time.Time) {
	if a.date == "" {
		a.date = a.source.NextDate(at)
	}
}

// sealAt seals a feed with a position. Any records have been dated.
func (a *applier) sealAt(ctx context.Context, m *mirrored, p position) error {
	var commit mirror.Commit
	if m.feed.IsOpen() {
		commit.Date, commit.Message = a.date, fmt.Sprintf("%s up to %s", m.name, max(p.LSN, a.done))
	}
	records, err := m.seal(ctx, p, commit)
	if m.summary.Changes += records; records > 0 {
		a.runner.Progressed()
	}
	return err
}

// sealEarly seals a feed while a transaction is arriving. A checkpoint follows that transaction, under the same date.
func (a *applier) sealEarly(ctx context.Context, f *follower, p position) error {
	if !f.feed.IsOpen() {
		return nil
	}
	a.dateCommits(time.UnixMicro(a.commit.Micros))
	f.forgetOpenCommit()
	return a.sealAt(ctx, f.mirrored, p)
}

// sealEarlier publishes the transactions before the one that is arriving.
func (a *applier) sealEarlier(ctx context.Context, f *follower) error {
	return a.sealEarly(ctx, f, f.next.advancedTo(a.done))
}

// dropTransaction forgets what the transaction that is arriving has done to a table.
func (a *applier) dropTransaction(ctx context.Context, f *follower) {
	a.buffered -= f.buffer.bytes
	f.buffer.reset()
	if f.spilled {
		f.feed.Discard(ctx)
		f.forgetOpenCommit()
	}
}

// halt takes no more changes for a feed, whose table must be copied again.
func (a *applier) halt(ctx context.Context, f *follower, reason string) {
	a.dropTransaction(ctx, f)
	if f.halted = true; !f.outdated {
		a.noticef("%s %s, so it will be copied again.", f.name, reason)
	}
}

// checkPartitions halts a feed that has had rows of a partition which came and went between two surveys.
func (a *applier) checkPartitions(ctx context.Context, f *follower) {
	if f.isUsable() && !f.halted && len(f.partitions) > 0 {
		present := f.table.partitions()
		isGone := func(oid uint32) bool {
			return !slices.ContainsFunc(present, func(r *relation) bool { return r.OID == oid })
		}
		if slices.ContainsFunc(f.partitions, isGone) {
			a.halt(ctx, f, "has had a partition detached or dropped")
		}
	}
	f.partitions = nil
}

// spillIfFull sends a large transaction's rows to streams before it ends, so that memory stays bounded.
func (a *applier) spillIfFull(ctx context.Context) error {
	if a.buffered < a.limits.bufferBytes {
		return nil
	}
	for _, f := range a.touched {
		if f.halted {
			continue
		}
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
	case fits(f.feed, f.buffer.rows...):
	case !f.spilled:
		err = a.sealEarlier(ctx, f)
	default:
		a.noticef("Warning: the transaction at %s is too large for one commit, so readers of %s see part of it for a while.",
			a.commit.LSN, f.feed.Name())
		part := f.next
		part.LSN, part.Changes, part.Last = a.commit.LSN, f.spilledChanges, a.commit
		err = a.sealEarly(ctx, f, part)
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
	f.buffer.reset()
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
	if at := time.UnixMicro(a.commit.Micros); at.After(a.doneAt) {
		a.doneAt = at
	}
	return a.advance(end)
}
