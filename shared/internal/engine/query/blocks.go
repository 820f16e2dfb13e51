package query

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// BlockPage is a page that may have blocks in place of its records.
type BlockPage struct {
	api.Page
	Blocks []pack.StoredBlock
}

// BlockPage is [Reader.Page] for a client that can decode blocks. It gives those where it would otherwise decode them nearly whole.
// Their size as JSON is not known, so a page that its bytes limit may end at another record.
func (r *Reader) BlockPage(ctx context.Context, feed string, q api.PageQuery) (BlockPage, error) {
	return view.Query(ctx, r.store, feed, func(v *view.View) (BlockPage, error) {
		from, err := v.Resolve(ctx, q.From, api.Earliest)
		if err != nil {
			return BlockPage{}, err
		}
		p := pager{Reader: r, view: v, query: q, at: from, mayUseBlocks: q.MaxBytes == 0 && !q.NoPayload}
		page, err := p.read(ctx, 0)
		return BlockPage{page, p.blocks}, err
	})
}

// takeBlocks is [pager.takeRecords] with blocks. It takes none if that would not pay.
func (p *pager) takeBlocks(ctx context.Context, filter *view.OffsetSet, end cursor.Cursor) (_ cursor.Cursor, err error) {
	if filter == nil {
		filter = view.AllOffsets(p.at.Offset, end.Offset)
	}
	offsets := filter.Take(p.at.Offset, p.builder.limit+1)
	if p.blocks, err = p.view.StoredBlocks(ctx, offsets, int64(api.MaxPageBytes-p.envelope())); err != nil || len(p.blocks) == 0 {
		return end, err
	}
	last := p.blocks[len(p.blocks)-1]
	next := last.Wanted[len(last.Wanted)-1] // the first record of the next page, unless this one has them all
	if next == offsets[len(offsets)-1] && len(offsets) <= p.builder.limit {
		return end, nil
	}
	commit := last.CommitOf(next)
	if commit.First() > offsets[0] { // A page ends with a commit if it can.
		next = commit.First()
	}
	p.blocks = slices.DeleteFunc(p.blocks, func(b pack.StoredBlock) bool { return b.Wanted[0] >= next })
	block := &p.blocks[len(p.blocks)-1]
	kept, _ := slices.BinarySearch(block.Wanted, next)
	block.Wanted = block.Wanted[:kept]
	return cursor.Cursor{Commit: commit.End.Commit - 1, Offset: next}, nil
}
