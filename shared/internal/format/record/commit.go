package record

import (
	"cmp"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
)

// Micros is a time as it is stored: microseconds since 1970.
type Micros int64

// MicrosOf rounds t down to a stored time.
func MicrosOf(t time.Time) Micros { return Micros(t.UnixMicro()) }

// Time returns the time in UTC.
func (m Micros) Time() time.Time { return time.UnixMicro(int64(m)).UTC() }

// CommitBoundary is a feed as it stands just after a commit. The zero value is the start.
// No field falls from one commit to the next, so boundaries can be searched by any of them.
type CommitBoundary struct {
	Commit api.CommitNum `json:"commit,omitzero"`
	Offset api.Offset    `json:"offset,omitzero"` // of the next record
	Bytes  int64         `json:"bytes,omitzero"`  // of all the commits so far
	Time   Micros        `json:"time,omitzero"`
	Blanks int64         `json:"blanks,omitzero"` // how many of the commits so far were blank
	AsOf   Date          `json:"as_of,omitzero"`  // the newest business date so far
}

// Commit is a sealed stream's place in its feed.
type Commit struct {
	End     CommitBoundary
	Stream  api.StreamNum
	Auto    bool // it was an auto stream
	Records int64
	Bytes   int64
	Message string

	Author, ApprovedBy string

	// Blank says that the commit has no records, and was made for what else it changes. It has one placeholder instead,
	// so that every commit ends at an offset of its own.
	Blank bool
}

// Written is how many records were appended to the commit's stream.
func (c Commit) Written() int64 {
	if c.Blank {
		return 0
	}
	return c.Records
}

// The bits of a commit's flags. Version 1 of a pack or a segment has only the first.
const (
	commitIsAuto = 1 << iota
	commitIsBlank
	commitHasBlanks // the boundary's count follows
	commitHasAuthor // it follows, and then who approved the commit
	commitHasDate   // the boundary's follows
)

// AppendFlags appends the commit's flags, and those of its fields that most commits lack.
func (c *Commit) AppendFlags(b []byte) []byte {
	flags := bitIf(c.Auto, commitIsAuto) | bitIf(c.Blank, commitIsBlank) | bitIf(c.End.Blanks != 0, commitHasBlanks)
	flags |= bitIf(c.Author+c.ApprovedBy != "", commitHasAuthor) | bitIf(c.End.AsOf != 0, commitHasDate)
	b = frame.AppendInt(b, flags)
	if flags&commitHasBlanks != 0 {
		b = frame.AppendInt(b, c.End.Blanks)
	}
	if flags&commitHasAuthor != 0 {
		b = frame.AppendBytes(frame.AppendBytes(b, c.Author), c.ApprovedBy)
	}
	if flags&commitHasDate != 0 {
		b = frame.AppendInt(b, int64(c.End.AsOf))
	}
	return b
}

func bitIf(on bool, bit int64) int64 {
	if on {
		return bit
	}
	return 0
}

// ReadFlags reads what [Commit.AppendFlags] wrote of a commit that is relative to base.
func (c *Commit) ReadFlags(in *frame.Reader, base CommitBoundary) {
	flags := in.Int()
	c.Auto, c.Blank, c.End.Blanks = flags&commitIsAuto != 0, flags&commitIsBlank != 0, base.Blanks
	if flags&commitHasBlanks != 0 {
		c.End.Blanks += in.Int()
	}
	c.Author, c.ApprovedBy = "", ""
	if flags&commitHasAuthor != 0 {
		c.Author, c.ApprovedBy = string(in.Bytes()), string(in.Bytes())
	}
	c.End.AsOf = base.AsOf
	if flags&commitHasDate != 0 {
		c.End.AsOf = Date(in.Int())
	}
}

// First is the offset of the commit's first record.
func (c Commit) First() api.Offset { return c.End.Offset - api.Offset(c.Records) }

// API returns the commit as the log shows it.
func (c Commit) API() api.Commit {
	return api.Commit{
		Commit: c.End.Commit, Stream: c.Stream, FirstOffset: c.First(),
		Records: c.Written(), Bytes: c.Bytes, Time: c.End.Time.Time(), Message: c.Message, Author: c.Author, ApprovedBy: c.ApprovedBy,
		AsOf: c.End.AsOf.API(),
	}
}

// Plus moves a boundary that is relative to base to where it is in the feed.
func (m CommitBoundary) Plus(base CommitBoundary) CommitBoundary {
	return CommitBoundary{
		Commit: m.Commit + base.Commit, Offset: m.Offset + base.Offset, Bytes: m.Bytes + base.Bytes, Time: m.Time + base.Time,
		Blanks: m.Blanks + base.Blanks, AsOf: cmp.Or(m.AsOf, base.AsOf),
	}
}

// API returns the boundary as a backup has it.
func (m CommitBoundary) API() api.Boundary {
	return api.Boundary{Commit: m.Commit, Offset: m.Offset, Bytes: m.Bytes, Time: m.Time.Time(), Blanks: m.Blanks, AsOf: m.AsOf.API()}
}

// BoundaryOf is the inverse of [CommitBoundary.API].
func BoundaryOf(b api.Boundary) CommitBoundary {
	return CommitBoundary{Commit: b.Commit, Offset: b.Offset, Bytes: b.Bytes, Time: MicrosOf(b.Time), Blanks: b.Blanks, AsOf: DateOf(b.AsOf)}
}
