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
	plain   []byte // the object with no compression, so that there is nothing to copy if that is the one to store
	content []byte // the part of it that is in its frame
	records int    // where the records start in content
}

// NewBatch encodes normalized records that were appended at that time.
func NewBatch(at record.Micros, records []api.Record) Batch {
	size := 64
	for i := range records {
		size += int(record.Bytes(&records[i])) + 16
	}
	b := frame.StartPlain(stamp.Append(make([]byte, 0, size)))
	start := len(b)
	b = frame.AppendSigned(b, at)
	first := len(b)
	b = frame.AppendInt(b, len(records))
	for i := range records {
		b = record.AppendContent(record.AppendIdentity(b, &records[i]), &records[i])
	}
	plain := frame.AppendChecksum(b, frame.StampSize)
	return Batch{plain: plain, content: plain[start:len(b)], records: first - start}
}

// Digest identifies the batch's records, whenever and in whatever encoding they were sent.
func (b Batch) Digest() [sha256.Size]byte { return sha256.Sum256(b.content[b.records:]) }

// Object returns the bytes to store.
func (b Batch) Object() []byte {
	return frame.Append(stamp.Append(make([]byte, 0, len(b.content)/2+64)), b.content, frame.Fast)
}

// PlainObject is Object without compression. The caller must not change it.
func (b Batch) PlainObject() []byte { return b.plain }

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
