// Package pack is the format of a pack: an immutable object that holds a stretch of a feed.
// docs/formats.md gives the layout.
//
// A pack has its records in blocks, the commits that they belong to, and two sorted runs, by key
// and by fingerprint. A directory at its tail says where each part is. The package does no I/O:
// a reader fetches the spans that the directory names.
package pack

import (
	"encoding/binary"
	"errors"
	"sort"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

var stamp = frame.Stamp{Letters: "SFPK", Format: format.Pack}

// columnsVersion is the first version of a pack whose blocks may be stored by column, and whose runs are terse.
const columnsVersion = 4

// footerSize covers the directory's length and the stamp.
const footerSize = 4 + frame.StampSize

// Span is where one frame lies in a pack.
type Span struct {
	Offset, Length int64
}

// End is the offset just past the frame.
func (s Span) End() int64 { return s.Offset + s.Length }

// Block is some neighbouring records, as two frames.
type Block struct {
	First, Last api.Offset // compaction leaves gaps between them
	Records     int
	Bytes       int64 // as record.Bytes counts them
	ByColumn    bool  // its contents are stored by package columns
	Identities  Span
	Contents    Span
}

// Order names one of a pack's two runs.
type Order int

// The orders. Each run has an entry for every record; one that lacks what the run is sorted by
// goes under the empty key.
const (
	ByKey    Order = iota // the record's key
	ByDigest              // the Digest of its fingerprint
)

// RunBlock is a frame of neighbouring entries of a run.
type RunBlock struct {
	First     []byte // the first entry's key
	Continues bool   // the block before has entries of that key too
	Span      Span
}

// Directory says what a pack holds and where. Its offsets and commit boundaries are the feed's.
type Directory struct {
	Commits []record.Commit
	Blocks  []Block
	Runs    [2][]RunBlock // by Order
	shift   api.Offset    // from stored offsets to the feed's
	version byte
}

// appendTail appends the directory and the footer.
func (d *Directory) appendTail(b []byte) []byte {
	content := frame.AppendInt(nil, len(d.Commits))
	var before record.Commit
	for _, c := range d.Commits {
		content = frame.AppendInt(content, c.End.Commit-before.End.Commit)
		content = frame.AppendInt(content, c.First()-before.End.Offset)
		content = frame.AppendInt(content, c.Records)
		content = frame.AppendInt(content, c.End.Bytes-c.Bytes-before.End.Bytes)
		content = frame.AppendInt(content, c.Bytes)
		content = frame.AppendSigned(content, c.End.Time-before.End.Time)
		content = frame.AppendSigned(content, c.Stream-before.Stream)
		content = frame.AppendBytes(c.AppendFlags(content), c.Message)
		before = c
	}
	content = frame.AppendInt(content, len(d.Blocks))
	var next api.Offset
	for _, block := range d.Blocks {
		content = frame.AppendInt(content, block.First-next)
		content = frame.AppendInt(content, block.Last-block.First)
		content = frame.AppendInt(content, int64(block.Records)<<1|bit(block.ByColumn))
		content = frame.AppendInt(content, block.Bytes)
		content = frame.AppendInt(content, block.Contents.Length)
		content = frame.AppendInt(content, block.Identities.Length)
		next = block.Last + 1
	}
	for _, run := range d.Runs {
		content = frame.AppendInt(content, len(run))
		for _, block := range run {
			content = frame.AppendInt(frame.AppendBytes(content, block.First), block.Span.Length<<1|bit(block.Continues))
		}
	}
	start := len(b)
	b = frame.Append(b, content, frame.Small)
	return stamp.Append(binary.LittleEndian.AppendUint32(b, uint32(len(b)-start)))
}

func bit(on bool) int64 {
	if on {
		return 1
	}
	return 0
}

// ReadDirectory decodes the directory from the last bytes of a pack of that size, which must reach
// back to the directory's start. A new pack is written before its place in the feed is known, so
// its commit boundaries and offsets are relative to base.
func ReadDirectory(tail []byte, size int64, base record.CommitBoundary) (*Directory, error) {
	end := len(tail) - footerSize
	if end < 0 {
		return nil, errors.New("it is too short for a pack")
	}
	if _, err := stamp.Cut(tail[end+4:]); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail[end:]))
	if length > int64(end) {
		return nil, errors.New("the directory's length is wrong")
	}
	content, err := frame.Open(tail[int64(end)-length : end])
	if err != nil {
		return nil, err
	}
	in := frame.NewReader(content)
	d := &Directory{shift: base.Offset, version: tail[len(tail)-1]}
	d.readCommits(&in, base)
	d.readBlocks(&in)
	d.readRuns(&in)
	if err := in.Close(); err != nil {
		return nil, err
	}
	if d.place(size) != size-footerSize-length {
		return nil, errors.New("the directory does not add up to the pack's size")
	}
	return d, nil
}

func (d *Directory) readCommits(in *frame.Reader, base record.CommitBoundary) {
	d.Commits = make([]record.Commit, in.Count())
	c := record.Commit{End: base}
	for i := range d.Commits {
		c.End.Commit += api.CommitNum(in.Int())
		c.End.Offset += api.Offset(in.Int())
		c.Records = in.Int()
		c.End.Offset += api.Offset(c.Records)
		c.End.Bytes += in.Int()
		c.Bytes = in.Int()
		c.End.Bytes += c.Bytes
		c.End.Time += record.Micros(in.Signed())
		c.Stream += api.StreamNum(in.Signed())
		c.ReadFlags(in, base)
		c.Message = string(in.Bytes())
		d.Commits[i] = c
	}
}

func (d *Directory) readBlocks(in *frame.Reader) {
	d.Blocks = make([]Block, in.Count())
	next := d.shift
	for i := range d.Blocks {
		b := &d.Blocks[i]
		b.First = next + api.Offset(in.Int())
		b.Last = b.First + api.Offset(in.Int())
		b.Records, b.Bytes = int(in.Int()), in.Int()
		if d.version >= columnsVersion {
			b.Records, b.ByColumn = b.Records>>1, b.Records&1 != 0
		}
		b.Contents.Length, b.Identities.Length = in.Int(), in.Int()
		next = b.Last + 1
	}
}

func (d *Directory) readRuns(in *frame.Reader) {
	for order := range d.Runs {
		d.Runs[order] = make([]RunBlock, in.Count())
		for i := range d.Runs[order] {
			first, length := in.Bytes(), in.Int()
			d.Runs[order][i] = RunBlock{First: first, Continues: length&1 != 0, Span: Span{Length: length >> 1}}
		}
	}
}

// Spans returns every frame before the directory, in the order in which they are stored.
func (d *Directory) Spans(yield func(*Span) bool) {
	for i := range d.Blocks {
		if !yield(&d.Blocks[i].Contents) {
			return
		}
	}
	for i := range d.Blocks {
		if !yield(&d.Blocks[i].Identities) {
			return
		}
	}
	for _, run := range d.Runs {
		for i := range run {
			if !yield(&run[i].Span) {
				return
			}
		}
	}
}

// place works out each frame's offset from the lengths. It returns where they end, or -1 if that is past size.
func (d *Directory) place(size int64) int64 {
	var at int64
	for span := range d.Spans {
		if span.Length > size-at {
			return -1
		}
		span.Offset = at
		at = span.End()
	}
	return at
}

// CommitAt returns the index of the first commit that ends after that offset, or len(d.Commits).
func (d *Directory) CommitAt(o api.Offset) int {
	return sort.Search(len(d.Commits), func(i int) bool { return d.Commits[i].End.Offset > o })
}

// BlockAt returns the index of the first block that reaches that offset, or len(d.Blocks).
func (d *Directory) BlockAt(o api.Offset) int {
	return sort.Search(len(d.Blocks), func(i int) bool { return d.Blocks[i].Last >= o })
}
