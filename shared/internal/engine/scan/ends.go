package scan

import (
	"context"
	"fmt"
	"math/bits"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// ends has the commit that ended each row of a history. It is an array with a few bits for each offset, kept in the
// sets that filters use, where the rows that have not ended cost nothing. It is in parts, since a page needs only one.
type ends struct {
	lo    api.Offset
	span  api.Offset // of each part
	width api.Offset // of a commit's number, in bits
	parts []*view.OffsetSet
}

// newEnds has no part yet.
func newEnds(r cursor.Range, span int) *ends {
	e := &ends{lo: r.Lo, span: api.Offset(span), width: api.Offset(bits.Len64(uint64(r.HiCommit + 1)))}
	e.parts = make([]*view.OffsetSet, e.partOf(r.Hi)+1)
	return e
}

func (e *ends) partOf(row api.Offset) int { return int((row - e.lo) / e.span) }

func (e *ends) endOfPart(row api.Offset) api.Offset { return e.lo + api.Offset(e.partOf(row)+1)*e.span }

func (e *ends) set(row api.Offset, commit api.CommitNum) {
	part := e.parts[e.partOf(row)]
	for rest := uint64(commit); rest != 0; rest &= rest - 1 {
		part.Add(row*e.width + api.Offset(bits.TrailingZeros64(rest)))
	}
}

// of returns 0 for a row that has not ended.
func (e *ends) of(row api.Offset) (commit api.CommitNum) {
	part := e.parts[e.partOf(row)]
	for bit := range e.width {
		if part.Has(row*e.width + bit) {
			commit |= 1 << bit
		}
	}
	return commit
}

func partName(rows string, part int) string { return fmt.Sprintf("%s-ends-%d", rows, part) }

// save keeps the parts that are in hand beside the set of rows with that name.
func (e *ends) save(ctx context.Context, store *view.Store, rows string) {
	for i, part := range e.parts {
		if part != nil {
			store.SaveFilter(ctx, partName(rows, i), part)
		}
	}
}

func (e *ends) load(ctx context.Context, store *view.Store, rows string, part int) (found bool, err error) {
	e.parts[part], err = store.LoadFilter(ctx, partName(rows, part))
	return e.parts[part] != nil, err
}
