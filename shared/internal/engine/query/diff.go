package query

import (
	"cmp"
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Diff lists the keys whose winners differ between two positions, by default earliest and the head.
func (r *Reader) Diff(ctx context.Context, feed string, from, to api.Position, q api.ListQuery) (api.Diff, error) {
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.Diff, error) {
		if err := v.RequireKeyed("a diff"); err != nil {
			return api.Diff{}, err
		}
		c, err := startComparison(ctx, v, from, to, q.After)
		if err != nil {
			return api.Diff{}, err
		}
		lo, hi := min(c.from.Offset, c.to.Offset), max(c.from.Offset, c.to.Offset)
		if err := v.CheckRange(ctx, lo, hi, r.options.RangeRecords); err != nil {
			return api.Diff{}, err
		}
		touched, err := v.Touched(ctx, pack.ByKey, c.start, lo, hi)
		if err != nil {
			return api.Diff{}, err
		}
		w, err := v.NewIter(ctx, pack.ByKey, c.start, hi, view.After(c.last, touched))
		if err != nil {
			return api.Diff{}, err
		}
		return c.page(w, wire.PageLimit(q.Limit))
	})
}

// comparison is what the first page of a diff fixes, and how far the pages have come.
type comparison struct {
	feed     string
	from, to cursor.Cursor
	start    api.Offset // of all that the feed held; a trim changes the winners
	last     []byte
}

func startComparison(ctx context.Context, v *view.View, from, to api.Position, after string) (c comparison, err error) {
	c = comparison{feed: string(v.ID), start: v.Floor.Trimmed.Offset}
	if after == "" {
		if c.from, err = v.ResolveState(ctx, from, api.Earliest); err == nil {
			c.to, err = v.ResolveState(ctx, to, api.Head)
		}
		return c, err
	}
	position, err := cursor.ParseListPosition(after, cursor.KindDiff, c.feed, 5)
	if err != nil {
		return c, err
	}
	n := position.Numbers
	c.from = cursor.Cursor{Commit: api.CommitNum(n[0]), Offset: api.Offset(n[1])}
	c.to = cursor.Cursor{Commit: api.CommitNum(n[2]), Offset: api.Offset(n[3])}
	c.last = position.Key
	if err := cmp.Or(cursor.CheckFixed("from", from, c.from.Commit), cursor.CheckFixed("to", to, c.to.Commit)); err != nil {
		return c, err
	}
	for _, end := range []api.Offset{c.from.Offset, c.to.Offset} {
		if end > v.Head.Offset {
			return c, errAfter(after)
		}
		if api.Offset(n[4]) != c.start || end != c.start && end < v.Floor.Log.Offset {
			return c, v.Truncated()
		}
	}
	return c, nil
}

func (c comparison) token() string {
	numbers := []int64{int64(c.from.Commit), int64(c.from.Offset), int64(c.to.Commit), int64(c.to.Offset), int64(c.start)}
	return cursor.ListPosition{Numbers: numbers, Key: c.last}.Token(cursor.KindDiff, c.feed)
}

func (c comparison) page(w *view.MergingIter, limit int) (api.Diff, error) {
	diff := api.Diff{
		From: c.from.Commit, To: c.to.Commit, Trimmed: c.start > 0,
		Added: []api.DiffEntry{}, Updated: []api.DiffEntry{}, Deleted: []api.DiffEntry{},
	}
	lo, hi := min(c.from.Offset, c.to.Offset), max(c.from.Offset, c.to.Offset)
	budget := wire.NewPageBudget(limit, 0, wire.ListEnvelope)
	for w.Next() {
		// The later winner outranks the earlier one, so it comes first.
		winner := w.Winner(hi)
		if winner == nil || winner.Offset < lo {
			continue
		}
		later := *winner
		earlier := w.Winner(lo)
		// A tombstone tells of a deletion even if the record that it deleted has been trimmed.
		deletesTrimmed := diff.Trimmed && later.Tombstone && earlier == nil && c.from.Offset < c.to.Offset
		if view.SameContent(&later, earlier) && !deletesTrimmed {
			continue
		}
		entry := api.DiffEntry{Key: string(w.Key), Before: view.State(earlier), After: view.State(&later)}
		if !budget.Take(wire.KeyEntrySize(entry.Key, entry.Before, entry.After)) {
			diff.Next = c.token()
			break
		}
		if c.from.Offset > c.to.Offset {
			entry.Before, entry.After = entry.After, entry.Before
		}
		switch {
		case entry.After == nil:
			diff.Deleted = append(diff.Deleted, entry)
		case entry.Before == nil:
			diff.Added = append(diff.Added, entry)
		default:
			diff.Updated = append(diff.Updated, entry)
		}
		c.last = append(c.last[:0], w.Key...)
	}
	return diff, w.Err()
}
