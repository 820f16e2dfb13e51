package view

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// fewestStored is the least number of records for which it pays to hand out whole blocks.
const fewestStored = 500

// StoredBlocks returns the blocks that hold the first of some offsets, which are in order, for a client to decode. They have
// at most so many bytes, stored or decoded. There are none if that would not pay.
//
// A client can read all of a block, so each lies wholly within the feed: none reaches below a trim, or past a fork's parting.
func (v *View) StoredBlocks(ctx context.Context, offsets []api.Offset, bytes int64) ([]pack.StoredBlock, error) {
	if len(offsets) < fewestStored || v.Floor.Erased.Rev != 0 { // Placeholders would leave a page short.
		return nil, nil
	}
	scan := Scan{Lo: offsets[0], Hi: offsets[len(offsets)-1] + 1, Only: offsets, Records: len(offsets), Bytes: bytes}
	planned, _, err := v.planWave(ctx, &scan)
	if err != nil {
		return nil, err
	}
	var blocks []pack.StoredBlock
	taken, held := 0, 0
	for _, b := range planned {
		block := &b.pack.Blocks[b.index]
		n, _ := slices.BinarySearch(offsets[taken:], block.Last+1)
		stored := b.pack.Stored(b.index, offsets[taken:taken+n])
		bytes -= max(block.Bytes, block.Identities.Length+block.Contents.Length) + RecordOverhead*int64(block.Records)
		hasGaps := offsets[taken] < block.First || block.Last-block.First >= api.Offset(block.Records)
		if bytes < 0 {
			break
		}
		if hasGaps || !b.isWhole || slices.ContainsFunc(stored.Commits, func(c record.Commit) bool { return c.Blank }) {
			return nil, nil
		}
		blocks, taken, held = append(blocks, stored), taken+n, held+block.Records
	}
	if taken < fewestStored || 2*taken < held {
		return nil, nil
	}
	return blocks, v.fetchStored(ctx, planned, blocks)
}

// fetchStored gives the blocks their frames. It checks those, since it is the server that must tell of damage.
func (v *View) fetchStored(ctx context.Context, planned []plannedBlock, blocks []pack.StoredBlock) error {
	frames := make([]wanted, 2*len(blocks))
	for i, b := range planned[:len(blocks)] {
		block := &b.pack.Blocks[b.index]
		frames[i] = wanted{pack: b.pack, span: block.Identities, into: &blocks[i].Identities, compressed: true}
		frames[len(blocks)+i] = wanted{pack: b.pack, span: block.Contents, into: &blocks[i].Contents, compressed: true}
	}
	if err := v.fetch(ctx, slices.Clone(frames), false); err != nil {
		return err
	}
	for _, w := range frames {
		if _, err := frame.CutChecksum(*w.into); err != nil {
			return w.pack.corrupt(w.span, err)
		}
	}
	return nil
}
