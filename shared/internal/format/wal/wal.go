// Package wal is the format of a WAL object: one append's records, kept until their stream is
// sealed. docs/formats.md gives the layout.
package wal

import (
	"crypto/sha256"
	"time"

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

// Reader steps through an object's records.
type Reader struct {
	Left int // how many are still to be read

	in frame.Reader
	at time.Time
}

// NewReader checks an object.
func NewReader(object []byte) (*Reader, error) {
	body, err := stamp.Cut(object)
	if err != nil {
		return nil, err
	}
	content, err := frame.Open(body)
	if err != nil {
		return nil, err
	}
	r := &Reader{in: frame.NewReader(content)}
	r.at = record.Micros(r.in.Signed()).Time()
	r.Left = min(r.in.Count(), api.MaxAppendRecords)
	return r, r.err()
}

// Read decodes the next record, with its time. It may share the object's memory.
func (r *Reader) Read(into *api.Record) error {
	var id record.Identity
	id.Read(&r.in)
	id.Fill(into)
	id.ReadContent(&r.in, into)
	into.Time = r.at
	r.Left--
	return r.err()
}

func (r *Reader) err() error {
	if r.Left == 0 {
		return r.in.Close()
	}
	return r.in.Err()
}

// ReadAll returns the records that are left.
func (r *Reader) ReadAll() ([]api.Record, error) {
	records := make([]api.Record, r.Left)
	for i := range records {
		if err := r.Read(&records[i]); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// Decode returns all of an object's records.
func Decode(object []byte) ([]api.Record, error) {
	r, err := NewReader(object)
	if err != nil {
		return nil, err
	}
	return r.ReadAll()
}
