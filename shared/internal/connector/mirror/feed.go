package mirror

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// Feed is a feed that a connector fills. It is for one goroutine at a time.
type Feed struct {
	*client.Feed
	// Info is the feed as it was found, or the zero value if there was none. Its Source and AsOf are kept current.
	Info api.Feed
	// MostRecords limits one commit.
	MostRecords int64

	open  *openCommit
	types *Types // nil until they are needed
}

// OpenFeed looks for the feed that has a name now.
func OpenFeed(ctx context.Context, server *client.Client, name string) (*Feed, error) {
	f := &Feed{Feed: server.Feed(name).WithID(""), MostRecords: api.MaxStreamRecords}
	info, err := f.Describe(ctx)
	if errors.Is(err, api.ErrFeedNotFound) {
		return f, nil
	}
	f.Info = info
	return f, err
}

// Exists reports whether the feed was found, or has been made since.
func (f *Feed) Exists() bool { return f.Info.ID != "" }

// Ensure makes the feed if there was none.
func (f *Feed) Ensure(ctx context.Context) (err error) {
	if f.Exists() {
		return nil
	}
	if f.Info, err = f.Create(ctx, api.SettingsPatch{RequireVersion: new(true)}); err != nil {
		return fmt.Errorf("make the feed %s: %w", f.Name(), err)
	}
	return nil
}

// openCommit is the explicit stream that will be a feed's next commit.
type openCommit struct {
	stream   *client.Stream
	producer *client.Producer
	stop     context.CancelFunc // ends the producer
	opened   time.Time
	size     Size

	waiting      []api.Record // that are counted in size, until it is known whether their keys have been erased
	waitingBytes int
	suppressed   int64
}

// abandonedAfter is when the server aborts the stream of a connector that was killed.
const abandonedAfter = 24 * time.Hour

// Size is how much of a commit's limits some records use, at most.
type Size struct {
	records, bytes           int64
	fullAppends              int64
	batchRecords, batchBytes int // of the append that is being filled
}

// Add counts a record whose key, value and headers have so many bytes, as a [client.Producer] would batch it.
func (s *Size) Add(bytes int) {
	const framing = 24 // flags, lengths and the version
	if s.batchRecords == api.MaxAppendRecords || s.batchBytes+bytes+framing > api.MaxAppendWireBytes {
		s.fullAppends, s.batchRecords, s.batchBytes = s.fullAppends+1, 0, 0
	}
	s.records, s.bytes = s.records+1, s.bytes+int64(bytes)
	s.batchRecords, s.batchBytes = s.batchRecords+1, s.batchBytes+bytes+framing
}

// Size returns that of the open commit.
func (f *Feed) Size() Size {
	if f.open == nil {
		return Size{}
	}
	return f.open.size
}

// Holds reports whether one commit can have that size.
func (f *Feed) Holds(size Size) bool {
	return size.records <= f.MostRecords && size.bytes <= api.MaxStreamBytes && size.fullAppends < api.MaxStreamAppends
}

// IsOpen reports whether records have been written since the last seal.
func (f *Feed) IsOpen() bool { return f.open != nil }

// IsDue reports whether the open commit has waited for more records as long as the feed's auto streams would.
func (f *Feed) IsDue() bool {
	return f.open != nil && time.Since(f.open.opened).Milliseconds() >= f.Info.SealAfterMS
}

func (f *Feed) begin(ctx context.Context) error {
	if f.open != nil {
		return nil
	}
	stream, err := f.Open(ctx, api.OpenRequest{TTLS: int64(abandonedAfter.Seconds())})
	if err != nil {
		return fmt.Errorf("open a stream in the feed %s: %w", f.Name(), err)
	}
	producing, stop := context.WithCancel(ctx)
	producer := stream.Producer(producing, client.ProducerOptions{DeferChecks: true})
	f.open = &openCommit{stream: stream, producer: producer, stop: stop, opened: time.Now()}
	return nil
}

// Write adds a record to the open commit, which it begins if need be, unless its key has been erased. It may keep the record.
func (f *Feed) Write(ctx context.Context, record api.Record) error {
	if err := f.begin(ctx); err != nil {
		return err
	}
	bytes := len(record.Key) + len(record.Value)
	for name, value := range record.Headers {
		bytes += len(name) + len(value)
	}
	f.open.size.Add(bytes)
	return f.send(ctx, record)
}

// Commit is what a seal stores beside the records.
type Commit struct {
	Source  api.Source // but for its revision
	Date    api.Date   // may be empty if there are no records
	Message string
	Partial bool // the feed is in the middle of a copy, so it has rows of the table's old columns and of its new ones
}

// Sealed counts the records of a commit.
type Sealed struct{ Written, Suppressed int64 }

// Seal publishes the open commit together with the connector's position, and with the schema that its rows need. It fails if
// another run has stored a position since the feed was opened. With no records and no date, it stores only the position.
func (f *Feed) Seal(ctx context.Context, commit Commit) (_ Sealed, err error) {
	request := api.SealRequest{Message: commit.Message, Source: commit.Source, AsOf: commit.Date, IfErasures: &f.Info.Erasures}
	request.Source.Revision = f.Info.Source.Revision + 1
	if commit.Date != "" {
		if request.Schema, err = f.nextSchema(ctx, commit.Partial); err != nil {
			return Sealed{}, err
		}
	}
	if err := f.begin(ctx); err != nil {
		return Sealed{}, err
	}
	if err := f.sendWaiting(ctx); err != nil {
		return Sealed{}, err
	}
	c := f.open
	if err = c.producer.Close(ctx); err == nil {
		_, err = c.stream.Seal(ctx, request)
	}
	if err != nil {
		return Sealed{}, fmt.Errorf("commit to the feed %s: %w", f.Name(), err)
	}
	c.stop()
	f.open, f.Info.Source = nil, request.Source
	if commit.Date != "" {
		f.Info.AsOf = commit.Date
	}
	if commit.Date != "" && !commit.Partial && f.types != nil {
		f.types.changed = false
	}
	return Sealed{Written: c.size.records - c.suppressed, Suppressed: c.suppressed}, nil
}

// Discard throws away the open commit, if there is one.
func (f *Feed) Discard(ctx context.Context) {
	if f.open != nil {
		f.open.stop()
		_ = f.open.stream.Abort(ctx) // If this fails, the stream expires.
		f.open = nil
	}
}

// Winners yields the winner of each key that the feed has, without its payload.
func (f *Feed) Winners(ctx context.Context) iter.Seq2[api.Record, error] {
	return func(yield func(api.Record, error) bool) {
		for winner, err := range f.Records(ctx, api.PageQuery{Mode: api.Latest, NoPayload: true, Limit: api.MaxPageRecords}) {
			if errors.Is(err, api.ErrTooLarge) {
				err = Refusef("the feed %s has too long a history to list its keys: `sealfeed compact` shortens it (%w)", f.Name(), err)
			}
			if (err != nil || winner.Key != "") && !yield(winner, err) {
				return
			}
		}
	}
}
