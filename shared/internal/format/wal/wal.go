// Package wal is the format of a WAL object: one append's records, kept until their stream is
// sealed. docs/formats.md gives the layout.
package wal

import (
	"crypto/sha256"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

var stamp = frame.Stamp{Letters: "SFWL", Format: format.WAL}

// Batch is an append, encoded but not yet compressed.
type Batch struct {
	content []byte
	records int // where the records start in content
}

// NewBatch encodes normalized records that were appended at that time.
func NewBatch(at record.Micros, records []api.Record) Batch {
	size := 32
	for i := range records {
		size += int(record.Bytes(&records[i])) + 16
	}
	b := Batch{content: frame.AppendSigned(make([]byte, 0, size), at)}
	b.records = len(b.content)
	b.content = frame.AppendInt(b.content, len(records))
	for i := range records {
		b.content = record.AppendContent(record.AppendIdentity(b.content, &records[i]), &records[i])
	}
	return b
}

// Digest identifies the batch's records, whenever and in whatever encoding they were sent.
func (b Batch) Digest() [sha256.Size]byte { return sha256.Sum256(b.content[b.records:]) }

// Object returns the bytes to store.
func (b Batch) Object() []byte { return b.object(len(b.content)/2, frame.Fast) }

// PlainObject is Object without compression.
func (b Batch) PlainObject() []byte { return b.object(len(b.content), frame.Plain) }

func (b Batch) object(size int, effort frame.Effort) []byte {
	return frame.Append(stamp.Append(make([]byte, 0, size+64)), b.content, effort)
}

// Decode returns an object's records, with their times. They may share the object's memory.
func Decode(object []byte) ([]api.Record, error) {
	body, err := stamp.Cut(object)
	if err != nil {
		return nil, err
	}
	content, err := frame.Open(body)
	if err != nil {
		return nil, err
	}
	in := frame.NewReader(content)
	at := record.Micros(in.Signed()).Time()
	records := make([]api.Record, min(in.Count(), api.MaxAppendRecords))
	var id record.Identity
	for i := range records {
		id.Read(&in)
		records[i] = id.Record()
		id.ReadContent(&in, &records[i])
		records[i].Time = at
	}
	if err := in.Close(); err != nil {
		return nil, err
	}
	return records, nil
}
