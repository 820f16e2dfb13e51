package merge

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// schemaToTakeBack returns the schema that goes with the rows which a revert brings back, or nil if the present one stays.
func (r *revert) schemaToTakeBack(ctx context.Context, c *comparison, taken []mergedRecord) (*api.Schema, error) {
	v := c.left.View
	present, err := v.Schema(ctx)
	if present == nil || c.right.at.Commit == 0 {
		return nil, err // A feed whose schema was dropped takes any row, and an empty table fits any schema.
	}
	earlier, err := v.SchemaAt(ctx, c.right.at.Commit)
	switch {
	case err != nil:
		return nil, err
	case r.request.To == "" && present.Commit != c.base.at.Commit:
		return nil, nil // The one commit to undo did not make the present schema.
	case earlier == nil && len(present.Checks) > 0:
		return nil, nil // The old rows must pass them.
	case earlier == nil:
		return noneUnlessFit(ctx, c.right, present, taken)
	}
	schema := table.KeepChecks(earlier.Schema, present.Checks) // Only a change of the schema takes a check away.
	if table.Same(schema, present.Schema) || (r.request.To == "" && table.Widens(schema, present.Schema)) {
		return nil, nil // Later commits may have needed the wider types too.
	}
	schema.Version = 0
	return &schema, nil
}

// noneUnlessFit is for a revert to before the feed had a schema. That stays if the old rows fit it, and otherwise
// ends until the next load.
func noneUnlessFit(ctx context.Context, right side, present *table.Schema, taken []mergedRecord) (*api.Schema, error) {
	var offsets []api.Offset
	for _, t := range taken {
		if t.offset >= 0 {
			offsets = append(offsets, t.offset)
		}
	}
	checker, fit := present.NewChecker(), true
	err := right.Records(ctx, offsets, func(r *api.Record, _ *record.Commit) bool {
		fit = checker.Stored(*r) == nil
		return fit
	})
	if err != nil || fit {
		return nil, err
	}
	return &api.Schema{}, nil
}
