package scan

import (
	"cmp"
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Layout returns the columns that a scan gives a table with that schema, with no rows.
func Layout(schema *table.Schema) arrow.Batch {
	j := job{schema: schema, view: &view.View{Feed: new(catalog.Feed)}}
	return j.newBuilder(j.ownColumns()).batch
}

// Batches yields the records at some offsets, which are in order and fit the schema, in the columns of [Layout].
// It stops when yield returns false, and returns how many rows it has yielded. An error names no key or value.
func Batches(ctx context.Context, v *view.View, schema *table.Schema, offsets []api.Offset, yield func(arrow.Batch) bool) (int, error) {
	j := job{schema: schema, view: v}
	columns := j.ownColumns()
	b, count, more := j.newBuilder(columns), 0, true
	flush := func() {
		count += b.batch.Len()
		more = yield(b.batch)
		b = j.newBuilder(columns)
	}
	var failure error
	err := v.Records(ctx, offsets, func(r *api.Record, _ *record.Commit) bool {
		if !b.hasRoomFor(r) {
			if flush(); !more {
				return false
			}
		}
		if b.add(r) != nil {
			failure = misfit(b.batch, r.Offset)
		}
		return failure == nil
	})
	if err = cmp.Or(failure, err); err == nil && b.batch.Len() > 0 {
		flush()
	}
	return count, err
}

// misfit describes the row that a batch has only a part of.
func misfit(batch arrow.Batch, offset api.Offset) error {
	i := 0
	for batch[i:].Len() > batch[len(batch)-1:].Len() {
		i++
	}
	return api.ErrInvalidRecord.Withf("the record at offset %d has a value that the column %.80q cannot hold as %s: "+
		"change the row, or the column's type", offset, batch[i].Name, batch[i].Type)
}
