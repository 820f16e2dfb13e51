package mirror

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// Source is what a connector's feeds share. A point is made by sealing every feed that has changed under one [Source.NextDate],
// and then reporting that date.
type Source struct {
	ID string
	// Last is the last report.
	Last api.SourceState

	server *client.Client
	awake  bool // it has reported

	mu     sync.Mutex
	latest time.Time // of the dates that points and commits have been given
	floor  time.Time // no new date is earlier
}

// OpenSource reads a source's last report.
func OpenSource(ctx context.Context, server *client.Client, id string) (*Source, error) {
	last, err := server.Source(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("read the source %s: %w", id, err)
	}
	s := &Source{ID: id, Last: last, server: server}
	s.Pass(last.Point)
	return s, nil
}

// Pass keeps all new dates after one that a feed already has.
func (s *Source) Pass(date api.Date) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t, err := date.Time(); err == nil && t.After(s.latest) {
		s.latest = t
	}
}

// NextDate returns the date for a state that the database had at a time by its own clock. Dates rise even if that clock does not.
// It is safe for concurrent use.
func (s *Source) NextDate(at time.Time) api.Date {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = s.latest.Add(time.Microsecond)
	for _, t := range []time.Time{at, s.floor} {
		if t = t.Truncate(time.Microsecond); t.After(s.latest) {
			s.latest = t
		}
	}
	return api.Instant(s.latest)
}

// NextPoint returns the date of a point at which every commit so far is complete. That is the last commit's, if there has been
// any since the last point.
func (s *Source) NextPoint(at time.Time) api.Date {
	s.mu.Lock()
	latest := api.Instant(s.latest)
	s.mu.Unlock()
	if s.Last.Point.Before(latest) {
		return latest
	}
	return s.NextDate(at)
}

// Reached returns the position that was last reported for a feed, or that its backup had. It is empty if the feed has been sealed since.
func (s *Source) Reached(f *Feed) string {
	if s.Covers(f) {
		return s.Last.Position
	}
	return f.Info.Source.Reached
}

// Covers reports whether the last report is of the feed as it is now.
func (s *Source) Covers(f *Feed) bool {
	member, ok := s.Last.Feed(f.Info.ID)
	return ok && member.Revision == f.Info.Source.Revision
}

// Report stores the next report. It fails if another run has stored one meanwhile.
func (s *Source) Report(ctx context.Context, next api.SourceState) error {
	next.Revision = s.Last.Revision + 1
	stored, err := s.server.ReportSource(ctx, s.ID, next)
	if err != nil {
		return fmt.Errorf("report on the source %s: %w", s.ID, err)
	}
	s.Last = stored
	if !s.awake { // While the source was at rest, readers were given its last point for every date up to now.
		s.mu.Lock()
		defer s.mu.Unlock()
		s.awake, s.floor = true, stored.Reported
	}
	return nil
}

// Stop reports only that the connector is no longer running. It does nothing if another run has taken over.
func (s *Source) Stop(ctx context.Context) error {
	last, err := s.server.Source(ctx, s.ID)
	if err != nil || last.Revision == 0 || last.Revision > s.Last.Revision+1 { // One more may be a report whose answer was lost.
		return err
	}
	s.Last, last.Activity = last, api.SourceStopped
	return s.Report(ctx, last)
}

// End reports that the connector will not run again, with the heads at which it has left its feeds to others.
func (s *Source) End(ctx context.Context, feeds []*Feed) error {
	last := s.Last
	if last.Revision == 0 || last.Activity == api.SourceEnded {
		return nil
	}
	last.Activity, last.Feeds = api.SourceEnded, slices.Clone(last.Feeds)
	for i, member := range last.Feeds {
		if at := slices.IndexFunc(feeds, func(f *Feed) bool { return f.Info.ID == member.ID }); at >= 0 {
			last.Feeds[i].Released = feeds[at].Info.Head
		}
	}
	return s.Report(ctx, last)
}
