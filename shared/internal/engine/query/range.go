package query

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Range checks a read as its first page would, and returns the offsets that all its pages cover.
func (r *Reader) Range(ctx context.Context, v *view.View, q api.PageQuery) (cursor.Range, error) {
	from, err := v.Resolve(ctx, q.From, api.Earliest)
	if err != nil {
		return cursor.Range{}, err
	}
	if from.InRange() {
		return cursor.Range{}, api.ErrInvalidCursor.Withf("from is in the middle of a %s range: finish the range first", from.Range.Mode)
	}
	p := pager{Reader: r, view: v, query: q, at: from}
	if err := p.start(ctx); err != nil {
		return cursor.Range{}, err
	}
	return p.wholeRange(), nil
}
