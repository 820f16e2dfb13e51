package merge

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// change is a key whose content differs between the tips, and its winner on each side, or nil.
type change struct {
	key               []byte
	base, left, right *pack.Entry
	take              api.Side
	conflict          bool

	// These are for rows that both sides have changed.
	columns []string // in conflict
	prefer  api.Side // whose cells those are to be
}

func version(e *pack.Entry) int64 {
	if e == nil {
		return -1
	}
	return e.Version
}

// changed reports whether a side's winner is a change from the base's, and not the work of a trim.
// Where nothing shows that a trim took the key's record, a key with no record counts as absent.
func (c *comparison) changed(s side, base, winner *pack.Entry) bool {
	switch {
	case s.trimmed() && version(winner) < version(base) && (s.hasBase || base.Offset < sharedEnd(s, c.base)):
		return false // The side had the base's record, and versions only fall when the winner is trimmed away.
	case c.base.trimmed() && base == nil && winner != nil:
		return true // Even a tombstone: the key may have been there.
	}
	return !view.SameContent(base, winner)
}

func (ch *change) decide(c *comparison) {
	rightChanged := c.changed(c.right, ch.base, ch.right)
	ch.conflict = rightChanged && c.changed(c.left, ch.base, ch.left)
	if ch.take = api.Left; rightChanged && (!ch.conflict || version(ch.right) >= version(ch.left)) {
		ch.take = api.Right
	}
}

// changes yields the changes after a key, in key order, until it returns false. It reads no payloads.
func (m *Merger) changes(ctx context.Context, c *comparison, after []byte, yield func(*change) bool) error {
	only, err := c.touched(ctx)
	if err != nil {
		return err
	}
	var iters [3]sideIter
	for i, s := range []side{c.left, c.right, c.base} {
		start := s.Floor.Trimmed.Offset
		if only == nil {
			if err := s.CheckRange(ctx, start, s.at.Offset, m.rangeRecords); err != nil {
				return err
			}
		}
		w, err := s.NewIter(ctx, pack.ByKey, start, s.at.Offset, view.After(after, only))
		if err != nil {
			return err
		}
		iters[i] = sideIter{MergingIter: w, end: s.at.Offset, more: w.Next()}
	}
	left, right, base := &iters[0], &iters[1], &iters[2]
	var ch change
	for left.more || right.more {
		next := left
		if !left.more || right.more && bytes.Compare(right.Key, left.Key) < 0 {
			next = right
		}
		ch.key = append(ch.key[:0], next.Key...)
		ch.left, ch.right, ch.base = left.take(ch.key), right.take(ch.key), base.take(ch.key)
		if err := cmp.Or(left.Err(), right.Err(), base.Err()); err != nil {
			return err
		}
		if ch.decide(c); !view.SameContent(ch.left, ch.right) && !yield(&ch) {
			return nil
		}
	}
	return cmp.Or(left.Err(), right.Err(), base.Err())
}

type sideIter struct {
	*view.MergingIter
	end    api.Offset
	more   bool
	winner pack.Entry
}

// take returns a key's winner, good until the next call, and moves past the key.
func (w *sideIter) take(key []byte) (winner *pack.Entry) {
	for w.more && bytes.Compare(w.Key, key) <= 0 {
		if e := w.Winner(w.end); e != nil && bytes.Equal(w.Key, key) {
			w.winner, winner = *e, &w.winner
		}
		w.more = w.Next()
	}
	return winner
}

// touched returns the only keys that can differ, if the tips share a history and have added few
// records to it. Otherwise it returns nil.
func (c *comparison) touched(ctx context.Context) ([][]byte, error) {
	parted := sharedEnd(c.left, c.right)
	if c.left.Floor.Trimmed.Offset != c.right.Floor.Trimmed.Offset {
		return nil, nil
	}
	all := [][]byte{}
	for _, s := range []side{c.left, c.right} {
		if parted < s.Floor.Trimmed.Offset {
			return nil, nil
		}
		keys, err := s.Touched(ctx, pack.ByKey, s.Floor.Trimmed.Offset, parted, s.at.Offset)
		if keys == nil || err != nil {
			return nil, err
		}
		all = append(all, keys...)
	}
	slices.SortFunc(all, bytes.Compare)
	return slices.CompactFunc(all, bytes.Equal), nil
}

// sharedEnd returns the offset up to which two sides had the same records, before any trim.
func sharedEnd(a, b side) (offset api.Offset) {
	ends := func(s side) []catalog.Ancestor {
		return append([]catalog.Ancestor{{ID: s.ID, Offset: s.at.Offset}}, s.ancestors...)
	}
	for _, ofA := range ends(a) {
		for _, ofB := range ends(b) {
			if ofA.ID == ofB.ID {
				offset = max(offset, min(ofA.Offset, ofB.Offset, a.at.Offset, b.at.Offset))
			}
		}
	}
	return offset
}
