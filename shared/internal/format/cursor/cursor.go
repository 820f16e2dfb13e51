// Package cursor is the format of the opaque tokens that a server gives out: positions in a feed or
// a stream, and places in a list. docs/formats.md gives the layout.
//
// A token is checksummed, not signed. It grants nothing, and whoever decodes one checks its numbers
// against the feed.
package cursor

import (
	"encoding/base64"
	"slices"
	"strconv"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
)

// Kind keeps a token of one route from being taken for another's.
type Kind byte

// The kinds of token. The numbers are stored.
const (
	KindFeed Kind = iota + 1
	KindStream
	KindDiff
	KindHistory
	KindMerge
	KindVerify
	KindLongHistory
	KindTable
	KindSnapshot
	KindScan
)

// modes gives each mode its stored number. RAW has no ranges, so 0 means none.
var modes = []api.Mode{api.Raw, api.Dedup, api.Latest, api.Changes}

// Cursor is a position in a feed.
type Cursor struct {
	Feed   string        // the feed's id, which a new feed of the same name does not share
	Commit api.CommitNum // the last that lies wholly before Offset
	Offset api.Offset    // of the next record
	// Gen is the floor's generation, for a cursor inside a range or among compacted records, whose
	// meaning depends on what the feed held when it was made. Otherwise it is 0.
	Gen               int64
	Range             Range  // zero, unless the cursor is in the middle of one
	SubscriptionState []byte // what a subscription adds to its pages' cursors; a feed read ignores it
}

// Range is what the first page of a read in a mode other than RAW fixed.
type Range struct {
	Mode     api.Mode
	Since    api.Offset // the records in [Since, Lo) compete, but are not returned
	Lo, Hi   api.Offset
	HiCommit api.CommitNum // the last that lies wholly before Hi
}

// InRange reports whether the cursor is in the middle of a range.
func (c Cursor) InRange() bool { return c.Range.Mode != "" }

// Position returns the cursor as a token.
func (c Cursor) Position() api.Position {
	return api.Position(finish(append(AppendPoint(start(KindFeed, c.Feed), c), c.SubscriptionState...)))
}

// AppendPoint appends all of a cursor but its Feed and SubscriptionState.
func AppendPoint(b []byte, c Cursor) []byte {
	return c.Range.append(frame.AppendInt(frame.AppendInt(frame.AppendInt(b, c.Commit), c.Offset), c.Gen))
}

// ReadPoint reads what [AppendPoint] wrote.
func ReadPoint(in *frame.Reader) Cursor {
	c := Cursor{Commit: api.CommitNum(in.Int()), Offset: api.Offset(in.Int()), Gen: in.Int()}
	c.Range = readRange(in, c.Offset)
	return c
}

// Parse reads a cursor of the feed with that id.
func Parse(token api.Position, feed string) (Cursor, error) {
	in, err := open(string(token), KindFeed, feed)
	if err != nil {
		return Cursor{}, err
	}
	c := ReadPoint(&in)
	c.Feed = feed
	if in.More() {
		c.SubscriptionState = in.Rest()
	}
	return c, closeToken(&in)
}

// Stream is a position in one stream. Its range counts in seqs, so it holds across the seal.
type Stream struct {
	Feed   string
	Stream api.StreamNum
	Seq    api.Seq
	Range  Range
}

// Position returns the cursor as a token.
func (s Stream) Position() api.Position {
	b := frame.AppendInt(frame.AppendInt(start(KindStream, s.Feed), s.Stream), s.Seq)
	return api.Position(finish(s.Range.append(b)))
}

// ParseStream reads a cursor of that stream of the feed with that id.
func ParseStream(token api.Position, feed string, n api.StreamNum) (Stream, error) {
	in, err := open(string(token), KindStream, feed)
	if err != nil {
		return Stream{}, err
	}
	s := Stream{Feed: feed, Stream: api.StreamNum(in.Int()), Seq: api.Seq(in.Int())}
	s.Range = readRange(&in, api.Offset(s.Seq))
	if in.Err() == nil && s.Stream != n {
		return Stream{}, api.ErrInvalidCursor.Withf("the cursor belongs to stream %d, not %d", s.Stream, n)
	}
	return s, closeToken(&in)
}

// ListPosition is where a paged list goes on: the numbers that its first page fixed, and the last key given.
type ListPosition struct {
	Numbers []int64
	Key     []byte
}

// Token returns the place as the "next" of a list of that kind, in the feed with that id.
func (p ListPosition) Token(kind Kind, feed string) string {
	b := start(kind, feed)
	for _, n := range p.Numbers {
		b = frame.AppendInt(b, n)
	}
	return finish(append(b, p.Key...))
}

// ParseListPosition reads what [ListPosition.Token] wrote for a place with that many numbers.
func ParseListPosition(token string, kind Kind, feed string, numbers int) (ListPosition, error) {
	in, err := open(token, kind, feed)
	if err != nil {
		return ListPosition{}, err
	}
	p := ListPosition{Numbers: make([]int64, numbers)}
	for i := range p.Numbers {
		p.Numbers[i] = in.Int()
	}
	p.Key = in.Rest()
	return p, closeToken(&in)
}

// CheckFixed refuses a position that is a commit number, but not the one that a list's first page fixed.
// Any other position passes, since one such as the head may have moved.
func CheckFixed(name string, position api.Position, fixed api.CommitNum) error {
	if n, err := strconv.ParseInt(string(position), 10, 64); err == nil && api.CommitNum(n) != fixed {
		return api.ErrInvalidCursor.Withf(
			"after continues a list whose %s is commit %d, not %d: leave it out to start a new list", name, fixed, n)
	}
	return nil
}

func (r Range) append(b []byte) []byte {
	if r.Mode == "" {
		return append(b, 0)
	}
	b = append(b, byte(slices.Index(modes, r.Mode)))
	return frame.AppendInt(frame.AppendInt(frame.AppendInt(frame.AppendInt(b, r.Since), r.Lo), r.Hi), r.HiCommit)
}

func readRange(in *frame.Reader, at api.Offset) Range {
	mode := int(in.Byte())
	if mode == 0 {
		return Range{}
	}
	r := Range{Since: api.Offset(in.Int()), Lo: api.Offset(in.Int()), Hi: api.Offset(in.Int()), HiCommit: api.CommitNum(in.Int())}
	if mode >= len(modes) || r.Since > r.Lo || r.Lo > at || at >= r.Hi {
		in.Fail()
		return Range{}
	}
	r.Mode = modes[mode]
	return r
}

func start(kind Kind, feed string) []byte {
	return frame.AppendBytes([]byte{format.First, byte(kind)}, feed)
}

func finish(b []byte) string { return base64.RawURLEncoding.EncodeToString(frame.AppendChecksum(b, 0)) }

func open(token string, kind Kind, feed string) (frame.Reader, error) {
	b, err := base64.RawURLEncoding.Strict().DecodeString(token)
	if err == nil {
		b, err = frame.CutChecksum(b)
	}
	if err != nil {
		return frame.Reader{}, api.ErrInvalidCursor.Withf(
			"%.80q is not a cursor that this server gave out, or it was changed or cut short", token)
	}
	in := frame.NewReader(b)
	if err := format.Cursor.Check(int64(in.Byte())); err != nil {
		return in, api.ErrInvalidCursor.Withf("the cursor cannot be read: %v", err)
	}
	if Kind(in.Byte()) != kind {
		return in, api.ErrInvalidCursor.Withf("the cursor was given out by another route, and works only there")
	}
	if string(in.Bytes()) != feed {
		return in, api.ErrInvalidCursor.Withf(
			"the cursor belongs to another feed, or to a deleted feed of this name: start again from a commit number or earliest")
	}
	return in, nil
}

func closeToken(in *frame.Reader) error {
	if err := in.Close(); err != nil {
		return api.ErrInvalidCursor.Withf("the cursor cannot be read: %v", err)
	}
	return nil
}
