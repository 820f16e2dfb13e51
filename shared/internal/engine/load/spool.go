package load

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/scratch"
)

// spoolBufferBytes is how much a spool holds before it needs a temporary file.
const spoolBufferBytes = 1 << 20

// row is a record, and its line in the file.
type row struct {
	api.Record
	line     int
	replaces bool // in a file of changes, it follows a delete of its key, so none of the old cells is kept
}

// place is where a row is in a spool. None is at 0.
type place int64

// spool keeps rows until a load needs them again, on disk if there are many.
type spool struct {
	file    *scratch.File
	written int64
	buffer  []byte // what follows the file

	window      []byte // a part of the file
	windowStart int64
	copies      slab
}

const sizeBytes = 4

func (s *spool) add(r *row) (place, error) {
	if len(s.buffer) >= spoolBufferBytes {
		if err := s.spill(); err != nil {
			return 0, err
		}
	}
	start := len(s.buffer)
	mark := int64(r.line) << 2
	if r.HasVersion {
		mark |= 1
	}
	if r.replaces {
		mark |= 2
	}
	s.buffer = frame.AppendInt(append(s.buffer, make([]byte, sizeBytes)...), mark)
	s.buffer = record.AppendContent(record.AppendIdentity(s.buffer, &r.Record), &r.Record)
	binary.LittleEndian.PutUint32(s.buffer[start:], uint32(len(s.buffer)-start-sizeBytes))
	return place(s.written + int64(start) + 1), nil
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = scratch.Create(""); err != nil {
			return err
		}
	}
	if _, err := s.file.Write(s.buffer); err != nil {
		return err
	}
	s.written, s.buffer = s.written+int64(len(s.buffer)), s.buffer[:0]
	return nil
}

// at returns a row, which shares no memory with the spool.
func (s *spool) at(p place) (r row, err error) {
	_, err = s.read(int64(p)-1, &r)
	return r, err
}

// each is the [eachRow] of all the rows.
func (s *spool) each(visit func(*api.Record) error) (err error) {
	var r row
	for start := int64(0); start < s.written+int64(len(s.buffer)) && err == nil; {
		if start, err = s.read(start, &r); err == nil {
			err = visit(&r.Record)
		}
	}
	return err
}

// read reads the row that starts there, and returns where it ends.
func (s *spool) read(start int64, r *row) (end int64, _ error) {
	size, err := s.bytes(start, sizeBytes)
	if err != nil {
		return 0, err
	}
	encoded, err := s.bytes(start+sizeBytes, int(binary.LittleEndian.Uint32(size)))
	if err != nil {
		return 0, err
	}
	in := frame.NewReader(s.copies.clone(encoded))
	mark := in.Int()
	var identity record.Identity
	identity.Read(&in)
	identity.Fill(&r.Record)
	identity.ReadContent(&in, &r.Record)
	r.line, r.replaces, r.HasVersion = int(mark>>2), mark&2 != 0, mark&1 != 0
	return start + sizeBytes + int64(len(encoded)), in.Err()
}

func (s *spool) bytes(start int64, size int) ([]byte, error) {
	if start >= s.written {
		return s.buffer[start-s.written:][:size], nil
	}
	if start < s.windowStart || start+int64(size) > s.windowStart+int64(len(s.window)) {
		want := max(size, s.readAhead(start))
		s.window = slices.Grow(s.window[:0], want)[:want]
		n, err := s.file.ReadAt(s.window, start)
		if s.window, s.windowStart = s.window[:n], start; err != nil && (n < size || !errors.Is(err, io.EOF)) {
			return nil, err
		}
	}
	return s.window[start-s.windowStart:][:size], nil
}

// readAhead is how much to read from there on. It grows for as long as no row is passed over.
func (s *spool) readAhead(start int64) int {
	const least, most = 1 << 10, 256 << 10
	if start < s.windowStart || start > s.windowStart+int64(len(s.window)) {
		return least
	}
	return min(max(2*len(s.window), least), most)
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing more is wanted of it.
	}
}
