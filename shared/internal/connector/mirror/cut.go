package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// Bookmark says which state of a feed a table has. It is stored in the transaction that has the rows.
type Bookmark struct {
	FeedID string        `json:"feed_id"`
	Commit api.CommitNum `json:"commit"`

	// An erasure and a trim can take rows away with no tombstones.
	Erasures int64         `json:"erasures,omitzero"` // that had finished
	Trimmed  api.CommitNum `json:"trimmed,omitzero"`

	Layout string `json:"layout,omitzero"` // see [Layout.signature]
}

// isAt reports whether two bookmarks are of the same rows.
func (b Bookmark) isAt(other Bookmark) bool {
	b.Layout = other.Layout
	return b == other
}

// leadsTo reports whether the records between two bookmarks are all that differs.
func (b Bookmark) leadsTo(next Bookmark) bool {
	later := b
	later.Commit = next.Commit
	return later == next && b.Commit <= next.Commit
}

// replica is a feed that is kept in a table.
type replica struct {
	Synced
	feed    *client.Feed // pinned to the feed that info describes
	info    api.Feed
	looked  time.Time // when that was read
	sighted string    // what the source said of the feed just before

	stored Bookmark // as the database was last seen to have it
	wanted Bookmark // the zero value while the feed's source has no point for it
}

func (r *replica) isBehind() bool { return r.wanted != Bookmark{} && !r.stored.isAt(r.wanted) }

// relookAfter is how long a source's word that a feed has not changed is taken. The source does not know of erasures.
const relookAfter = 10 * time.Second

// cut chooses the state that each table should have: for the feeds of one source their newest point, and for any other its head.
func (s *syncer) cut(ctx context.Context) error {
	groups := map[string][]*replica{}
	for _, r := range s.replicas {
		groups[r.info.Source.ID] = append(groups[r.info.Source.ID], r)
	}
	s.delays = nil
	for _, id := range slices.Sorted(maps.Keys(groups)) {
		if err := s.cutSource(ctx, id, groups[id]); err != nil {
			return err
		}
	}
	return nil
}

var errRegrouped = errors.New("a feed has another source than before")

func (s *syncer) cutSource(ctx context.Context, id string, replicas []*replica) (err error) {
	var state api.SourceState
	if id != "" { // It is read before the feeds, so that they have all of its point.
		if state, err = s.server.Source(ctx, id); err != nil {
			return err
		}
	}
	if err := Each(replicas, func(r *replica) error { return s.look(ctx, r, state) }); err != nil {
		return err
	}
	var held []*replica
	for _, r := range replicas {
		switch {
		case r.info.Source.ID != id:
			return errRegrouped
		case !state.HasLost(r.info.ID, r.info.Head):
			held = append(held, r)
		default:
			r.wantHead()
		}
	}
	if len(held) == 0 {
		return nil
	}
	return s.cutAtPoint(ctx, id, state, held)
}

// cutAtPoint aims some feeds of a source at the newest point that they all have.
func (s *syncer) cutAtPoint(ctx context.Context, id string, state api.SourceState, replicas []*replica) (err error) {
	var feeds []api.Feed
	for _, r := range replicas {
		feeds = append(feeds, r.info)
	}
	point, _ := state.CommonPoint(feeds)
	lacksPoint := func(f api.Feed) bool { return id != "" && (f.AsOf == "" || state.PointOf(f.ID, f.Source) == "") }
	isReady := !slices.ContainsFunc(feeds, lacksPoint)
	if isReady {
		err = Each(replicas, func(r *replica) error { return r.want(ctx, point) })
		// A feed that has joined since has nothing at that point, and a compaction may have passed it.
		if isReady = err == nil; err != nil && !errors.Is(err, api.ErrInvalidRequest) && !errors.Is(err, api.ErrCommitTruncated) {
			return err
		}
	}
	for _, r := range replicas {
		if !isReady || (s.Follow && r.info.Head == 0) { // A feed that has just been made again is still to be loaded.
			r.wanted = Bookmark{}
		}
	}
	s.noteDelay(state, feeds, isReady)
	return nil
}

// look describes a feed again, unless its source says that it is as it was.
func (s *syncer) look(ctx context.Context, r *replica, state api.SourceState) (err error) {
	sighted := ""
	if member, ok := state.Feed(r.info.ID); ok && state.Activity != api.SourceEnded {
		sighted = fmt.Sprint(member)
	}
	if sighted != "" && sighted == r.sighted && time.Since(r.looked) < relookAfter {
		return nil
	}
	feed := s.server.Feed(r.Feed).WithID("")
	info, err := feed.Describe(ctx)
	if err != nil {
		return err
	}
	r.feed, r.info, r.looked, r.sighted = feed, info, time.Now(), sighted
	return nil
}

func (r *replica) wantHead() {
	r.wanted = Bookmark{FeedID: r.info.ID, Commit: r.info.Head, Erasures: r.info.Erasures, Trimmed: r.info.TrimmedThrough}
	if r.info.Erasing {
		r.wanted.Erasures--
	}
}

// want aims at the feed's state at a point, or at its head if that is empty.
func (r *replica) want(ctx context.Context, point api.Date) error {
	r.wantHead()
	if point == "" || !point.Before(r.info.AsOf) {
		return nil
	}
	end, err := r.feed.HeadAt(ctx, api.AsOf(point))
	r.wanted.Commit = end.Commit
	return err
}

// delay is why some tables cannot be brought up to date yet.
type delay struct {
	reason   string
	isActive bool // the connector is working on it
}

func (s *syncer) noteDelay(state api.SourceState, feeds []api.Feed, isReady bool) {
	isActive := state.Activity == api.SourceRunning
	if silence := time.Since(s.heard[feeds[0].Source.ID].at); s.heard[feeds[0].Source.ID].revision != state.Revision {
		s.heard[feeds[0].Source.ID] = hearing{state.Revision, time.Now()}
	} else if silence.Seconds() > float64(state.ExpectEveryS) {
		isActive = false
	}
	hasMember := false
	for _, f := range feeds {
		member, isMember := state.Feed(f.ID)
		if hasMember = hasMember || isMember; member.Until != "" && !state.InGap {
			reason := fmt.Sprintf("the connector has had to leave the feed %s at %s, as `sealfeed status` explains", f.Name, member.Until)
			s.delays = append(s.delays, delay{reason: reason})
			return
		}
	}
	if !isReady || (hasMember && state.InGap && state.Activity != api.SourceEnded) {
		reason := fmt.Sprintf("the source of the feed %s has no new point until its connector has finished copying", feeds[0].Name)
		s.delays = append(s.delays, delay{reason, isActive})
	}
}

// hearing is when a source's report was first seen, by this machine's clock.
type hearing struct {
	revision int64
	at       time.Time
}
