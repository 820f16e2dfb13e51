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
func (r *Reader) Diff(ctx context.Context, feed string, q api.DiffQuery, list api.ListQuery) (api.Diff, error) {
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.Diff, error) {
		c, entries, more, err := r.diffEntries(ctx, v, q, list)
		if err != nil {
			return api.Diff{}, err
		}
		diff := api.Diff{From: c.from.Commit, To: c.to.Commit, Trimmed: c.trimmed()}
		if more {
			diff.Next = c.token(entries[len(entries)-1].Key)
		}
		schema, err := c.schema(ctx, v)
		if schema != nil {
			entries, err = withoutRespelt(ctx, v, schema, entries)
		}
		if err != nil {
			return api.Diff{}, err
		}
		var states []*api.KeyState
		for _, entry := range entries {
			states = append(states, entry.Before, entry.After)
		}
		diff.Added, diff.Updated, diff.Deleted = byKind(entries, func(e api.DiffEntry) (bool, bool) { return e.Before != nil, e.After != nil })
		return diff, v.ReadFingerprints(ctx, states)
	})
}

// diffEntries returns a page of a diff in key order, and whether there is more. It reads no payloads, so
// the states are still to be completed: see [view.State].
func (r *Reader) diffEntries(
	ctx context.Context, v *view.View, q api.DiffQuery, list api.ListQuery,
) (c comparison, entries []api.DiffEntry, more bool, err error) {
	if err := CheckPrefix(v, "a diff", q.Prefix); err != nil {
		return c, nil, false, err
	}
	if c, err = startComparison(ctx, v, q.From, q.To, list.After); err != nil {
		return c, nil, false, err
	}
	lo, hi := c.bounds()
	if err := v.CheckRange(ctx, lo, hi, r.options.RangeRecords); err != nil {
		return c, nil, false, err
	}
	touched, err := v.Touched(ctx, pack.ByKey, c.start, lo, hi)
	if err != nil {
		return c, nil, false, err
	}
	iter, err := v.NewIter(ctx, pack.ByKey, c.start, hi, view.After(c.last, touched).WithPrefix(q.Prefix))
	if err != nil {
		return c, nil, false, err
	}
	budget := wire.NewPageBudget(list.Limit, 0, wire.ListEnvelope)
	for !more && iter.Next() {
		entry, differs := c.compare(iter)
		if !differs {
			continue
		}
		if more = !budget.Take(wire.KeyEntrySize(entry.Key, entry.Before, entry.After)); !more {
			entries = append(entries, entry)
		}
	}
	return c, entries, more, iter.Err()
}

// byKind sorts a page's entries into its three lists. After a trim or an erasure, a deleted key may have neither side.
func byKind[Entry any](entries []Entry, sides func(Entry) (before, after bool)) (added, updated, deleted []Entry) {
	added, updated, deleted = []Entry{}, []Entry{}, []Entry{}
	for _, entry := range entries {
		switch before, after := sides(entry); {
		case !after:
			deleted = append(deleted, entry)
		case !before:
			added = append(added, entry)
		default:
			updated = append(updated, entry)
		}
	}
	return added, updated, deleted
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
		if err := CheckWinnersKept(v, api.Offset(n[4]), end, after); err != nil {
			return c, err
		}
	}
	return c, nil
}

func (c comparison) bounds() (lo, hi api.Offset) {
	return min(c.from.Offset, c.to.Offset), max(c.from.Offset, c.to.Offset)
}

func (c comparison) trimmed() bool { return c.start > 0 }

// token returns the next of a page that ends with that key.
func (c comparison) token(last string) string {
	numbers := []int64{int64(c.from.Commit), int64(c.from.Offset), int64(c.to.Commit), int64(c.to.Offset), int64(c.start)}
	return cursor.ListPosition{Numbers: numbers, Key: []byte(last)}.Token(cursor.KindDiff, c.feed)
}

// compare returns the entry for the iterator's key, if that differs between the two commits.
func (c comparison) compare(iter *view.MergingIter) (_ api.DiffEntry, differs bool) {
	lo, hi := c.bounds()
	// The later winner outranks the earlier one, so it comes first.
	winner := iter.Winner(hi)
	if winner == nil || winner.Offset < lo {
		return api.DiffEntry{}, false
	}
	later := *winner
	var earlier *pack.Entry
	erased := false
	for e := range iter.Entries {
		if e.Offset < lo {
			earlier = e
			break
		}
		erased = erased || e.Offset < hi && view.TellsOfErasure(e)
	}
	// A tombstone tells of a deletion even if the record that it deleted has been trimmed or erased.
	deletesTrimmed := c.trimmed() && later.Tombstone && earlier == nil && c.from.Offset < c.to.Offset
	if view.SameContent(&later, earlier) && !deletesTrimmed && !erased {
		return api.DiffEntry{}, false
	}
	entry := api.DiffEntry{Key: string(iter.Key), Before: view.State(earlier), After: view.State(&later)}
	if c.from.Offset > c.to.Offset {
		entry.Before, entry.After = entry.After, entry.Before
	}
	return entry, true
}
