package subscription

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// state is a copy of a subscription to read or edit, beside a view of its feed that is no older.
type state struct {
	stored *catalog.Subscription // as it was read
	view   *view.View
	now    time.Time
	relay  Relay // of the poll that reads it, if any

	seeks, joins int64
	positions    positions
	members      []member // by id, without those that have lapsed
	acks         acks     // shared with stored, so replaced and never edited
	properties   map[string]string
	delivery     Delivery

	began positions // as they were read
}

func newState(stored *catalog.Subscription, v *view.View, now time.Time) (*state, error) {
	s := &state{
		stored: stored, view: v, now: now, seeks: stored.Seeks, joins: stored.Joins, acks: stored.Acks, properties: map[string]string{},
	}
	maps.Copy(s.properties, stored.Properties)
	s.delivery = Delivery{Redrive: stored.Redrive, DeadLetters: stored.DeadLetters}
	if stored.Push != nil {
		s.delivery.Push = new(*stored.Push)
	}
	damaged := func(err error) (*state, error) { return nil, frame.Unreadable("subscription "+stored.Name, err) }
	for _, at := range stored.Positions {
		some, err := parseSegments(at.Segments)
		if err != nil {
			return damaged(err)
		}
		c, err := cursor.Parse(at.Position, string(v.ID))
		if err != nil {
			return damaged(err)
		}
		s.positions.set(some, pointOf(c))
	}
	s.began = s.positions
	for _, m := range stored.Members {
		owned, err := parseSegments(m.Segments)
		if err != nil {
			return damaged(err)
		}
		if now.Before(m.Expires.Time()) {
			s.members = append(s.members, member{m.ID, m.Epoch, time.Duration(m.LeaseMS) * time.Millisecond, m.Expires.Time(), owned})
		}
	}
	return s, nil
}

// edited returns the subscription as it is to be stored.
func (s *state) edited() *catalog.Subscription {
	next := *s.stored
	next.Seeks, next.Joins, next.Acks, next.Properties = s.seeks, s.joins, s.acks, s.properties
	next.Push, next.Redrive, next.DeadLetters = s.delivery.Push, s.delivery.Redrive, s.delivery.DeadLetters
	if len(s.stored.Positions) > 0 && s.seeks == s.stored.Seeks && s.positions != s.began {
		next.Advanced = record.MicrosOf(s.now)
	}
	next.Positions, next.Members = nil, nil
	for _, c := range s.positions.cohorts(allSegments) {
		next.Positions = append(next.Positions, catalog.SegmentsAt{Segments: c.segments.String(), Position: c.cursor(s.view.ID).Position()})
	}
	for _, m := range s.members {
		next.Members = append(next.Members, catalog.Member{
			ID: m.id, Epoch: m.epoch, LeaseMS: m.lease.Milliseconds(), Expires: record.MicrosOf(m.expires), Segments: m.segments.String(),
		})
	}
	return &next
}

// describe returns the subscription as users see it. It needs no more than a summary.
func (m *Manager) describe(ctx context.Context, s *state) api.Subscription {
	cohorts := s.positions.cohorts(allSegments)
	slowest := cohorts[0]
	out := api.Subscription{
		Name: s.stored.Name, ID: s.stored.ID, Feed: s.view.Name, FeedID: string(s.view.ID),
		Position: slowest.cursor(s.view.ID).Position(), Commit: slowest.commit, NextOffset: slowest.offset,
		Acked: s.stored.Acked, Members: []api.Member{}, Properties: s.properties, Push: s.stored.PushStatus(),
		Truncated: slices.ContainsFunc(cohorts, func(c cohort) bool { return c.truncated(s.view) }),
	}
	out.Backlog, out.BacklogIsBound = s.backlog(slowest.offset, cohorts[len(cohorts)-1].offset)
	if out.Backlog > 0 {
		out.LagS = s.lagSeconds(ctx, slowest.point)
	}
	if at := s.stored.Advanced; at != 0 {
		out.AdvancedAt = new(at.Time())
	}
	if at := s.stored.Created; at != 0 {
		out.Created = at.Time()
	}
	if dead := s.stored.DeadLetters; dead.Feed != "" {
		out.DeadLetters = &api.DeadLetters{Feed: dead.Feed, Records: m.deadLettersLeft(ctx, s.stored), LastAt: dead.Last.Time()}
		if redrive := s.stored.Redrive; redrive.Feed.ID == dead.FeedID {
			out.DeadLetters.FirstOffset = redrive.End
		}
	}
	if out.Push != nil && out.Push.Redriving {
		out.Push.Waiting = m.lettersWaiting(ctx, s.stored)
	}
	slices.SortFunc(cohorts, func(a, b cohort) int { return a.segments.first() - b.segments.first() })
	for _, c := range cohorts {
		out.Segments = append(out.Segments, api.SegmentPosition{
			Segments: c.segments.String(), Position: c.cursor(s.view.ID).Position(), NextOffset: c.offset,
		})
	}
	for _, one := range s.members {
		out.Members = append(out.Members, api.Member{ID: one.id, Lease: one.describe(), SeenAt: one.expires.Add(-one.lease)})
	}
	return out
}

// backlog counts the records left to deliver, given the offsets of the slowest and fastest segments. The count is only an
// upper bound if some segments are ahead or some offsets have no record any more: to know, it would have to read the keys.
func (s *state) backlog(slowest, fastest api.Offset) (count int64, isBound bool) {
	head, floor := s.view.Head.Offset, s.view.Floor
	count = min(int64(head-slowest)-s.stored.Acked, s.view.RecordCount())
	isBound = fastest > slowest || s.view.Head.Blanks > floor.Log.Blanks
	return count, count > 0 && (isBound || slowest < max(floor.Log.Offset, floor.Erased.Before))
}

// lagSeconds returns the age of the first commit that lies beyond a position, and at least 1. The log has
// no times before its floor, so there it is the age of the floor.
func (s *state) lagSeconds(ctx context.Context, at point) int64 {
	oldest := s.view.Floor.Log
	if at.offset >= oldest.Offset {
		var err error
		oldest, err = s.view.Search(ctx, func(end record.CommitBoundary) bool { return end.Commit <= at.commit+1 })
		if err != nil { // A damaged pack must not keep anyone from listing or moving subscriptions.
			telemetry.Ignore(ctx, telemetry.LagLookup, err)
			oldest = s.view.Head
		}
	}
	return max(int64(math.Ceil(s.now.Sub(oldest.Time.Time()).Seconds())), 1)
}
