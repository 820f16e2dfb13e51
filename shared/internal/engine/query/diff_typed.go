package query

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// schema returns the one under which a diff compares rows, which is that of its later end, or nil.
func (c comparison) schema(ctx context.Context, v *view.View) (*table.Schema, error) {
	later := c.to
	if c.from.Offset > c.to.Offset {
		later = c.from
	}
	return v.SchemaOfState(ctx, later)
}

// isRespelt reports whether a change's two rows differ only in how their cells are written.
func isRespelt(c api.Change) bool { return c.Fields != nil && len(c.Fields) == 0 }

// withoutRespelt leaves out the keys whose rows are equal by type.
func withoutRespelt(ctx context.Context, v *view.View, schema *table.Schema, entries []api.DiffEntry) ([]api.DiffEntry, error) {
	var offsets []api.Offset
	var states []*api.KeyState
	for _, entry := range entries {
		if entry.Before != nil && entry.After != nil {
			offsets, states = append(offsets, entry.Before.Offset, entry.After.Offset), append(states, entry.Before, entry.After)
		}
	}
	respelt := make(map[string]bool)
	var before *api.KeyValue
	err := v.RecordsInOrder(ctx, offsets, func(r *api.Record) bool {
		view.SetFingerprint(states[0], r)
		states = states[1:]
		side := &api.KeyValue{Form: r.Form, Value: r.Value}
		if before == nil {
			before = side
			return true
		}
		respelt[r.Key], before = isRespelt(api.Change{Fields: schema.ChangedFields(before, side)}), nil
		return true
	})
	return slices.DeleteFunc(entries, func(entry api.DiffEntry) bool { return respelt[entry.Key] }), err
}
