package record

import (
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Micros is a time as it is stored: microseconds since 1970.
type Micros int64

// MicrosOf rounds t down to a stored time.
func MicrosOf(t time.Time) Micros { return Micros(t.UnixMicro()) }

// Time returns the time in UTC.
func (m Micros) Time() time.Time { return time.UnixMicro(int64(m)).UTC() }

// CommitBoundary is a feed as it stands just after a commit. The zero value is the start.
// Every field grows from one commit to the next, so boundaries can be searched by any of them.
type CommitBoundary struct {
	Commit api.CommitNum `json:"commit,omitzero"`
	Offset api.Offset    `json:"offset,omitzero"` // of the next record
	Bytes  int64         `json:"bytes,omitzero"`  // of all the commits so far
	Time   Micros        `json:"time,omitzero"`
}

// Commit is a sealed stream's place in its feed.
type Commit struct {
	End     CommitBoundary
	Stream  api.StreamNum
	Auto    bool // it was an auto stream
	Records int64
	Bytes   int64
	Message string
}

// First is the offset of the commit's first record.
func (c Commit) First() api.Offset { return c.End.Offset - api.Offset(c.Records) }

// API returns the commit as the log shows it.
func (c Commit) API() api.Commit {
	return api.Commit{
		Commit: c.End.Commit, Stream: c.Stream, FirstOffset: c.First(),
		Records: c.Records, Bytes: c.Bytes, Time: c.End.Time.Time(), Message: c.Message,
	}
}

// Plus moves a boundary that is relative to base to where it is in the feed.
func (m CommitBoundary) Plus(base CommitBoundary) CommitBoundary {
	return CommitBoundary{
		Commit: m.Commit + base.Commit, Offset: m.Offset + base.Offset, Bytes: m.Bytes + base.Bytes, Time: m.Time + base.Time,
	}
}

// API returns the boundary as a backup has it.
func (m CommitBoundary) API() api.Boundary {
	return api.Boundary{Commit: m.Commit, Offset: m.Offset, Bytes: m.Bytes, Time: m.Time.Time()}
}

// BoundaryOf is the inverse of [CommitBoundary.API].
func BoundaryOf(b api.Boundary) CommitBoundary {
	return CommitBoundary{Commit: b.Commit, Offset: b.Offset, Bytes: b.Bytes, Time: MicrosOf(b.Time)}
}
