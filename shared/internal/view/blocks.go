package view

import (
	"runtime"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// picked is a record that has been taken out of its block ahead of its turn.
type picked struct {
	record api.Record
	commit *record.Commit
}

// openBlocks decompresses the blocks, which is most of a scan's work, on every processor.
func openBlocks(blocks []plannedBlock, scan Scan) error {
	group := workgroup.New()
	workers := min(runtime.GOMAXPROCS(0), len(blocks))
	for first := range workers {
		group.Go(func() (err error) {
			var reused blockBuffers
			for i := first; i < len(blocks) && err == nil; i += workers {
				if b := &blocks[i]; b.sparse {
					err = b.pick(scan, &reused)
				} else {
					err = b.open(new(blockBuffers))
				}
			}
			return err
		})
	}
	return group.Wait()
}

// blockBuffers is the memory that a block is decompressed into.
type blockBuffers struct{ identities, contents []byte }

func (b *plannedBlock) open(buffers *blockBuffers) (err error) {
	block := &b.pack.Blocks[b.index]
	if b.identities, err = frame.OpenIn(&buffers.identities, b.identities); err != nil {
		return b.pack.corrupt(block.Identities, err)
	}
	if b.contents, err = frame.OpenIn(&buffers.contents, b.contents); err != nil {
		return b.pack.corrupt(block.Contents, err)
	}
	return nil
}

// pick copies out a sparse block's records while its bytes are in the processor's cache, and is then done with the room.
func (b *plannedBlock) pick(scan Scan, buffers *blockBuffers) error {
	if err := b.open(buffers); err != nil {
		return err
	}
	block := &b.pack.Blocks[b.index]
	passed, _ := slices.BinarySearch(scan.Only, block.First)
	scan.Only = scan.Only[passed:]
	records := make([]picked, 0, scan.count(block.First, block.Last+1, int64(block.Records)))
	_, err := b.read(&scan, func(r *api.Record, commit *record.Commit) bool {
		records = append(records, picked{*r, commit})
		return true
	})
	b.picked, b.identities, b.contents = records, nil, nil
	return err
}
