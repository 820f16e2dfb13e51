package pack

import (
	"fmt"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// StoredBlock is a block with no gaps, taken out of its pack for another process to decode.
type StoredBlock struct {
	First    api.Offset
	Records  int
	ByColumn bool
	Commits  []record.Commit // of its records; only their numbers, streams and offsets matter
	Wanted   []api.Offset    // in order

	Identities, Contents []byte // the frames
}

// Stored returns block i, as yet without its frames.
func (d *Directory) Stored(i int, wanted []api.Offset) StoredBlock {
	block := &d.Blocks[i]
	commits := d.Commits[d.CommitAt(block.First):min(d.CommitAt(block.Last)+1, len(d.Commits))]
	return StoredBlock{First: block.First, Records: block.Records, ByColumn: block.ByColumn, Commits: commits, Wanted: wanted}
}

// CommitOf returns the commit of one of the block's records.
func (b *StoredBlock) CommitOf(o api.Offset) *record.Commit {
	d := Directory{Commits: b.Commits}
	return &b.Commits[d.CommitAt(o)]
}

// Decode fills a record for each offset that is wanted, and returns about how many bytes that has taken.
func (b *StoredBlock) Decode(records []api.Record) (size int, _ error) {
	identities, err := frame.Open(b.Identities)
	if err != nil {
		return 0, err
	}
	content, err := frame.Open(b.Contents)
	if err != nil {
		return 0, err
	}
	block := Block{First: b.First, Last: b.First + api.Offset(b.Records) - 1, Records: b.Records, ByColumn: b.ByColumn}
	var contents Contents
	left := b.Wanted
	wants := func(o api.Offset) bool {
		if len(left) == 0 || left[0] != o {
			return false
		}
		left = left[1:]
		return true
	}
	if err := contents.Load(&block, content, wants); err != nil {
		return 0, err
	}
	d := Directory{Commits: b.Commits, Blocks: []Block{block}}
	in := d.ReadBlock(0, identities, &contents)
	for left = b.Wanted; in.Next(); {
		if i := len(b.Wanted) - len(left); wants(in.Offset) && in.Record(&records[i]) != nil {
			break
		}
	}
	if in.Err() == nil && len(left) > 0 {
		return 0, fmt.Errorf("a block lacks offset %d", left[0])
	}
	return len(identities) + len(content) + cap(contents.byColumn.Data), in.Err()
}
