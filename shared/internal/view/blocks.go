package view

import (
	"runtime"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// picked is a record that has been taken out of its block ahead of its turn.
type picked struct {
	record api.Record
	commit *record.Commit
}

// openBlocks decodes the blocks' frames, which is most of a scan's work, on every processor.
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
					err = b.open(scan, new(blockBuffers))
				}
			}
			return err
		})
	}
	return group.Wait()
}

// blockBuffers is the memory that a block is decoded into.
type blockBuffers struct {
	identities, content []byte
	contents            pack.Contents
}

func (b *plannedBlock) open(scan Scan, buffers *blockBuffers) (err error) {
	block := &b.pack.Blocks[b.index]
	if b.compressed {
		if b.identities, err = frame.OpenIn(&buffers.identities, b.identities); err != nil {
			return b.pack.corrupt(block.Identities, err)
		}
		if b.content, err = frame.OpenIn(&buffers.content, b.content); err != nil {
			return b.pack.corrupt(block.Contents, err)
		}
	}
	scan.skipTo(block.First)
	if err := buffers.contents.Load(block, b.content, func(o api.Offset) bool { return b.takes(&scan, o) }); err != nil {
		return b.pack.corrupt(block.Contents, err)
	}
	b.contents = &buffers.contents
	return nil
}

// pick copies out a sparse block's records while its bytes are in the processor's cache, and is then done with the room.
func (b *plannedBlock) pick(scan Scan, buffers *blockBuffers) error {
	block := &b.pack.Blocks[b.index]
	scan.skipTo(block.First)
	if err := b.open(scan, buffers); err != nil {
		return err
	}
	records := make([]picked, 0, scan.count(block.First, block.Last+1, int64(block.Records)))
	_, err := b.read(&scan, func(r *api.Record, commit *record.Commit) bool {
		records = append(records, picked{*r, commit})
		return true
	})
	b.picked, b.identities, b.content, b.contents = records, nil, nil, nil
	return err
}

// skipTo forgets the offsets that are wanted before that one.
func (s *Scan) skipTo(o api.Offset) {
	passed, _ := slices.BinarySearch(s.Only, o)
	s.Only = s.Only[passed:]
}

// takes reports whether the scan wants a record of the block. It must be asked in offset order.
func (b *plannedBlock) takes(scan *Scan, o api.Offset) bool {
	for len(scan.Only) > 0 && scan.Only[0] < o {
		scan.Only = scan.Only[1:]
	}
	return o >= b.lo && o < b.hi && (scan.Only == nil || (len(scan.Only) > 0 && scan.Only[0] == o))
}
