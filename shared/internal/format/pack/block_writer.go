package pack

import (
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/columns"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// blockBytes trades compression against what a lookup of one record must fetch.
const blockBytes = 128 << 10

// blockWriter collects the records of one block, and then encodes them.
type blockWriter struct {
	Block
	time       record.Micros // of the last record
	identities []byte
	contents   []byte // each record's headers and payload
	rows       []columns.Row

	encoding                    *workgroup.Group // nil unless that is in the background
	contentFrame, identityFrame []byte
	entries                     []indexed
	scratch                     []byte
}

func (b *blockWriter) size() int { return len(b.contents) + len(b.identities) }

func (b *blockWriter) add(r *api.Record, size int64) {
	if b.Records == 0 {
		b.First, b.Last = r.Offset, r.Offset-1
	}
	at := record.MicrosOf(r.Time)
	b.identities = frame.AppendSigned(frame.AppendInt(b.identities, r.Offset-b.Last-1), at-b.time)
	b.identities = record.AppendIdentity(b.identities, r)
	b.contents = append(record.AppendHeaders(b.contents, r), r.Value...)
	b.rows = append(b.rows, columns.Row{Payload: len(b.contents) - len(r.Value), End: len(b.contents)})
	b.Last, b.time = r.Offset, at
	b.Records++
	b.Bytes += size
}

// reset empties the block, and keeps its memory for the next.
func (b *blockWriter) reset() {
	*b = blockWriter{identities: b.identities[:0], contents: b.contents[:0], rows: b.rows[:0], entries: b.entries[:0], scratch: b.scratch}
}

func (b *blockWriter) startEncoding() {
	b.encoding = new(workgroup.New())
	b.encoding.Go(func() error {
		b.encode()
		return nil
	})
}

func (b *blockWriter) awaitEncoding() {
	if b.encoding != nil {
		await(*b.encoding)
	}
}

// encode makes the frames, and what the runs need of each record.
func (b *blockWriter) encode() {
	if b.scratch, b.ByColumn = columns.Append(b.scratch[:0], b.contents, b.rows); b.ByColumn {
		b.contentFrame = frame.Append(make([]byte, 0, len(b.scratch)+frame.PlainOverhead), b.scratch, frame.Plain)
	} else {
		start := 0
		for _, row := range b.rows {
			b.scratch = frame.AppendBytes(append(b.scratch, b.contents[start:row.Payload]...), b.contents[row.Payload:row.End])
			start = row.End
		}
		// On blocks of this size the next level takes almost twice as long, and saves next to nothing.
		b.contentFrame = frame.Append(nil, b.scratch, frame.Fast)
	}
	b.identityFrame = frame.Append(nil, b.identities, frame.Fast)
	b.Contents.Length, b.Identities.Length = int64(len(b.contentFrame)), int64(len(b.identityFrame))

	in, offset := frame.NewReader(b.identities), b.First-1
	b.entries = slices.Grow(b.entries, len(b.rows))[:len(b.rows)]
	for i, row := range b.rows {
		offset += api.Offset(in.Int()) + 1
		in.Signed()
		b.entries[i].read(&in, offset, b.contents[row.Payload:row.End])
	}
}
