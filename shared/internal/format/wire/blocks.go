package wire

import (
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// BlocksType is the media type of a page whose records are still in the blocks of their packs, so that the server neither
// decodes nor compresses them. docs/formats.md gives the layout. A new format of block needs a new version of this.
const BlocksType = "application/vnd.sealfeed.blocks.v1"

// mostDecodedBytes bounds what a page of blocks can cost a client. A real one has far less.
const mostDecodedBytes = 64 << 20

// AppendBlocks appends a page as [BlocksType]. Its records are those that are wanted of the blocks.
func AppendBlocks(b []byte, page *api.Page, blocks []pack.StoredBlock) []byte {
	start := len(b)
	b = frame.AppendInt(appendPageStart(b, page), len(blocks))
	for _, block := range blocks {
		b = append(frame.AppendInt(frame.AppendInt(b, block.First), block.Records), flagIf(block.ByColumn, 1))
		b = frame.AppendInt(b, len(block.Commits))
		for _, c := range block.Commits {
			b = frame.AppendInt(frame.AppendInt(frame.AppendInt(frame.AppendInt(b, c.End.Commit), c.Stream), c.First()), c.Records)
		}
		bitmap := make([]byte, (block.Records+7)/8)
		for _, offset := range block.Wanted {
			bitmap[(offset-block.First)/8] |= 1 << ((offset - block.First) % 8)
		}
		b = frame.AppendBytes(frame.AppendBytes(append(b, bitmap...), block.Identities), block.Contents)
	}
	return frame.AppendChecksum(b, start)
}

// StartBlocks is [StartPage] for what [AppendBlocks] wrote.
func StartBlocks(body []byte) (StartedPage, error) {
	started, err := StartPage(body)
	started.inBlocks = true
	return started, err
}

// readBlocks returns the records of the blocks that end a page.
func readBlocks(in *frame.Reader) ([]api.Record, error) {
	var blocks []pack.StoredBlock
	var offsets []api.Offset
	for count := in.Count(); len(blocks) < count && in.Err() == nil; {
		var block pack.StoredBlock
		offsets = readBlock(in, &block, offsets)
		if blocks = append(blocks, block); len(block.Wanted) == 0 {
			in.Fail()
		}
	}
	if err := in.Close(); err != nil {
		return nil, err
	}
	records := make([]api.Record, len(offsets))
	if err := decodeBlocks(blocks, records); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(records, func(r api.Record) bool { return r.Form == record.Erased }), nil
}

// readBlock adds the offsets that are wanted of the block to those of the blocks before.
func readBlock(in *frame.Reader, block *pack.StoredBlock, offsets []api.Offset) []api.Offset {
	block.First, block.Records, block.ByColumn = api.Offset(in.Int()), int(min(in.Int(), mostDecodedBytes)), in.Byte() != 0
	for count := in.Count(); len(block.Commits) < count && in.Err() == nil; {
		c := record.Commit{End: record.CommitBoundary{Commit: api.CommitNum(in.Int())}, Stream: api.StreamNum(in.Int())}
		c.End.Offset, c.Records = api.Offset(in.Int()), in.Int()
		c.End.Offset += api.Offset(c.Records)
		block.Commits = append(block.Commits, c)
	}
	before := len(offsets)
	bitmap := in.Take(int64(block.Records+7) / 8)
	for i := 0; i < 8*len(bitmap) && len(offsets) <= api.MaxPageRecords; i++ {
		if bitmap[i/8]&(1<<(i%8)) != 0 {
			offsets = append(offsets, block.First+api.Offset(i))
		}
	}
	if len(offsets) > api.MaxPageRecords {
		in.Fail()
	}
	block.Wanted, block.Identities, block.Contents = offsets[before:], in.Bytes(), in.Bytes()
	return offsets
}

// decodeBlocks fills the records on every processor.
func decodeBlocks(blocks []pack.StoredBlock, records []api.Record) error {
	var size atomic.Int64
	group := workgroup.New()
	workers := min(runtime.GOMAXPROCS(0), len(blocks))
	for worker := range workers {
		group.Go(func() error {
			rest := records
			for i := range blocks {
				own := rest[:len(blocks[i].Wanted)]
				if rest = rest[len(own):]; i%workers != worker {
					continue
				}
				n, err := blocks[i].Decode(own)
				if err != nil {
					return err
				} else if size.Add(int64(n)) > mostDecodedBytes {
					return errors.New("its blocks hold too much")
				}
			}
			return nil
		})
	}
	return group.Wait()
}
