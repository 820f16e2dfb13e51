// Package segment is the format of a backup segment: a feed's commits and records for a range of offsets.
// Unlike a pack it has no index, and does not change when maintenance rewrites the feed.
// docs/formats.md gives the layout.
package segment

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

var stamp = frame.Stamp{Letters: "SFSG", Format: format.Segment}

const (
	// FullBytes is the size at which a segment ends. With the largest record on top, it still fits a request.
	FullBytes  = 2816 << 10
	maxContent = api.MaxAppendWireBytes

	rangeFrameSize = 1 + 16 + 4 // a plain frame of two offsets
)

// Writer builds a segment in memory.
type Writer struct {
	lo      api.Offset
	next    api.Offset
	commit  api.CommitNum
	time    record.Micros
	content []byte
}

// NewWriter starts a segment at an offset.
func NewWriter(lo api.Offset) *Writer { return &Writer{lo: lo, next: lo} }

// Add appends a record of that commit. Offsets must rise.
func (w *Writer) Add(r *api.Record, commit *record.Commit) {
	gap := int64(r.Offset-w.next) << 1
	if commit.End.Commit == w.commit {
		w.content = frame.AppendInt(w.content, gap)
	} else {
		w.content = appendCommit(frame.AppendInt(w.content, gap|1), commit)
	}
	at := record.MicrosOf(r.Time)
	w.content = record.AppendContent(record.AppendIdentity(frame.AppendSigned(w.content, at-w.time), r), r)
	w.next, w.commit, w.time = r.Offset+1, commit.End.Commit, at
}

func appendCommit(b []byte, c *record.Commit) []byte {
	for _, n := range []int64{int64(c.End.Commit), int64(c.End.Offset), c.End.Bytes, c.Records, c.Bytes, int64(c.Stream)} {
		b = frame.AppendInt(b, n)
	}
	return frame.AppendBytes(frame.AppendSigned(c.AppendFlags(b), c.End.Time), c.Message)
}

func readCommit(in *frame.Reader) record.Commit {
	var c record.Commit
	c.End = record.CommitBoundary{Commit: api.CommitNum(in.Int()), Offset: api.Offset(in.Int()), Bytes: in.Int()}
	c.Records, c.Bytes, c.Stream = in.Int(), in.Int(), api.StreamNum(in.Int())
	c.ReadFlags(in, record.CommitBoundary{})
	c.End.Time, c.Message = record.Micros(in.Signed()), string(in.Bytes())
	return c
}

// Size is how large the segment is before compression.
func (w *Writer) Size() int64 { return int64(len(w.content)) }

// Finish returns the segment, which holds all that the feed has from its first offset up to hi.
func (w *Writer) Finish(hi api.Offset) []byte {
	offsets := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(w.lo)), uint64(hi))
	b := frame.Append(stamp.Append(make([]byte, 0, len(w.content)/2)), offsets, frame.Plain)
	return frame.Append(b, w.content, frame.Fast)
}

// Segment is a segment whose checksums are sound. It holds what a feed had of the offsets [Lo, Hi).
type Segment struct {
	Lo, Hi  api.Offset
	records []byte // a frame
}

// Open checks a segment's checksums and reads its range. It does not decompress the records.
func Open(data []byte) (Segment, error) {
	body, err := stamp.Cut(data)
	if err != nil {
		return Segment{}, err
	}
	if len(body) < rangeFrameSize {
		return Segment{}, errors.New("it is too short for a segment")
	}
	offsets, err := frame.Open(body[:rangeFrameSize])
	if err != nil {
		return Segment{}, err
	}
	if len(offsets) != 16 {
		return Segment{}, errors.New("its range of offsets is malformed")
	}
	lo, hi := binary.LittleEndian.Uint64(offsets), binary.LittleEndian.Uint64(offsets[8:])
	if lo >= hi || hi > math.MaxInt64 {
		return Segment{}, fmt.Errorf("%d to %d is not a range of offsets", lo, hi)
	}
	_, err = frame.CutChecksum(body[rangeFrameSize:])
	return Segment{Lo: api.Offset(lo), Hi: api.Offset(hi), records: body[rangeFrameSize:]}, err
}

// Records calls each with every record and its commit, in offset order. The next call overwrites both.
// It makes sure that each record lies within the segment and within its commit.
func (s Segment) Records(each func(*api.Record, *record.Commit) error) error {
	content, err := frame.Open(s.records)
	if err != nil {
		return err
	}
	if len(content) > maxContent {
		return fmt.Errorf("it unpacks to %d bytes, and the limit is %d", len(content), maxContent)
	}
	var (
		commit   record.Commit
		identity record.Identity
		r        api.Record
		at       record.Micros
	)
	in := frame.NewReader(content)
	for next := s.Lo; in.More(); next = r.Offset + 1 {
		head := in.Int()
		if head&1 != 0 {
			commit = readCommit(&in)
		}
		at += record.Micros(in.Signed())
		identity.Read(&in)
		identity.Fill(&r)
		identity.ReadContent(&in, &r)
		if err := in.Err(); err != nil {
			return err
		}
		r.Offset, r.Commit, r.Time = next+api.Offset(head>>1), commit.End.Commit, at.Time()
		if r.Offset < max(next, commit.First()) || r.Offset >= min(s.Hi, commit.End.Offset) {
			return fmt.Errorf("offset %d lies outside the segment, or outside commit %d", r.Offset, r.Commit)
		}
		if err := each(&r, &commit); err != nil {
			return err
		}
	}
	return nil
}
