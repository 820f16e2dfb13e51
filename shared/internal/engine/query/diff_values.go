package query

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// DiffValues is [Reader.Diff] with each side's payload. It reads only the blocks that hold those.
func (r *Reader) DiffValues(ctx context.Context, feed string, q api.DiffQuery, list api.ListQuery) (api.ValueDiff, error) {
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.ValueDiff, error) {
		c, entries, more, err := r.diffEntries(ctx, v, q, list)
		if err != nil {
			return api.ValueDiff{}, err
		}
		schema, err := c.schema(ctx, v)
		if err != nil {
			return api.ValueDiff{}, err
		}
		changes, err := withValues(ctx, v, schema, entries, list.Limit)
		if err != nil {
			return api.ValueDiff{}, err
		}
		diff := api.ValueDiff{From: c.from.Commit, To: c.to.Commit, Trimmed: c.trimmed()}
		if more || len(changes) < len(entries) {
			diff.Next = c.token(changes[len(changes)-1].Key)
		}
		if schema != nil {
			changes = slices.DeleteFunc(changes, isRespelt)
		}
		diff.Added, diff.Updated, diff.Deleted = byKind(changes, func(c api.Change) (bool, bool) { return c.Before != nil, c.After != nil })
		return diff, nil
	})
}

// withValues returns the first entries with their payloads, as many as fit on a page.
func withValues(ctx context.Context, v *view.View, schema *table.Schema, entries []api.DiffEntry, limit int) ([]api.Change, error) {
	var sides []*api.KeyValue // whose payloads are still to come
	var offsets []api.Offset
	side := func(state *api.KeyState) *api.KeyValue {
		if state == nil {
			return nil
		}
		value := &api.KeyValue{KeyState: *state, Form: api.Omitted}
		sides, offsets = append(sides, value), append(offsets, state.Offset)
		return value
	}
	changes := make([]api.Change, len(entries))
	for i, entry := range entries {
		changes[i] = api.Change{Key: entry.Key, Before: side(entry.Before), After: side(entry.After)}
	}

	budget, taken, full := wire.NewPageBudget(limit, 0, wire.ListEnvelope), 0, false
	takeComplete := func() {
		for !full && taken < len(changes) && !lacksPayload(&changes[taken]) {
			if full = !budget.Take(fitOnPage(&changes[taken], schema)); !full {
				taken++
			}
		}
	}
	takeComplete()
	err := v.RecordsInOrder(ctx, offsets, func(r *api.Record) bool {
		sides[0].Form, sides[0].Value = r.Form, r.Value
		view.SetFingerprint(&sides[0].KeyState, r)
		sides = sides[1:]
		takeComplete()
		return !full
	})
	return changes[:taken], err
}

func lacksPayload(c *api.Change) bool {
	return (c.Before != nil && c.Before.Form == api.Omitted) || (c.After != nil && c.After.Form == api.Omitted)
}

// fitOnPage fills in a change's fields, and leaves out what even an empty page has no room for: first
// the payloads, and then the fields. It returns the size of what is left.
func fitOnPage(c *api.Change, schema *table.Schema) int {
	const most = api.MaxPageBytes - wire.ListEnvelope
	c.Fields = schema.ChangedFields(c.Before, c.After)
	if size := wire.ChangeSize(c); size <= most {
		return size
	}
	c.Omitted = true // One payload always fits, so there are two.
	c.Before = &api.KeyValue{KeyState: c.Before.KeyState, Form: api.Omitted}
	c.After = &api.KeyValue{KeyState: c.After.KeyState, Form: api.Omitted}
	if wire.ChangeSize(c) > most {
		c.Fields = nil
	}
	return wire.ChangeSize(c)
}
