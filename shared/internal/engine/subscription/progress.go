package subscription

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
)

// progress is how far a reader has got. As a cursor it is the place of the slowest segment, and a
// note with the rest. Any other position counts as progress of every segment, by no member.
type progress struct {
	segments segments // that were read
	epoch    int64    // of the member that read them; 0 for none
	slowest  point
	ahead    []cohort // those that were read further than both that and their saved positions
	began    digest   // of where the segments were when the page began; 0 if the cursor does not say
}

// moveOn moves those of some segments that the reader has got ahead of.
func (p progress) moveOn(ps *positions, some segments) {
	some = some.among(p.segments)
	for _, c := range p.ahead {
		ps.advance(some.among(c.segments), c.point)
	}
	ps.advance(some, p.slowest)
}

// token returns progress as a cursor.
func (s *state) token(p progress) api.Position {
	c := p.slowest.cursor(s.view.ID)
	c.SubscriptionState = frame.AppendInt(frame.AppendInt(frame.AppendBytes(nil, s.stored.ID), s.seeks), p.epoch)
	c.SubscriptionState = append(c.SubscriptionState, p.segments[:]...)
	for _, other := range p.ahead {
		c.SubscriptionState = cursor.AppendPoint(append(c.SubscriptionState, other.segments[:]...), other.cursor(s.view.ID))
	}
	// The digest takes the form of a cohort with no segments.
	var none segments
	c.SubscriptionState = cursor.AppendPoint(append(c.SubscriptionState, none[:]...), cursor.Cursor{Gen: int64(p.began)})
	return c.Position()
}

// progress reads a position. If it is the end of one of the subscription's pages, it must not have
// been overruled: by a seek, or by its member's losing its lease.
func (s *state) progress(ctx context.Context, position api.Position) (progress, error) {
	c, err := s.view.Resolve(ctx, position, "")
	p := progress{segments: allSegments, slowest: pointOf(c)}
	if err != nil || len(c.SubscriptionState) == 0 {
		return p, err
	}
	in := frame.NewReader(c.SubscriptionState)
	id, seeks := string(in.Bytes()), in.Int()
	p.epoch = in.Int()
	copy(p.segments[:], in.Take(int64(len(p.segments))))
	for in.More() {
		var other cohort
		copy(other.segments[:], in.Take(int64(len(other.segments))))
		other.point = pointOf(cursor.ReadPoint(&in))
		if other.segments.empty() {
			p.began = digest(other.gen)
			continue
		}
		if len(p.ahead) == api.SegmentCount || max(other.offset, other.span.Hi) > s.view.Head.Offset {
			in.Fail()
		}
		p.ahead = append(p.ahead, other)
	}
	switch {
	case in.Err() != nil:
		return p, api.ErrInvalidCursor.Withf("the cursor cannot be read: %v", in.Err())
	case id != s.stored.ID:
		return p, api.ErrInvalidCursor.Withf(
			"the cursor belongs to another subscription, or to a deleted one of this name: read again without it")
	case seeks != s.seeks:
		return p, api.ErrPositionConflict.Withf(
			"subscription %q has had a seek since the cursor was given out: read again from the saved position", s.stored.Name)
	case p.epoch != 0 && s.memberOf(p.epoch) == nil:
		return p, api.ErrLeaseLost.Withf("the member that read this page has lapsed or left: join again, and read from the saved position")
	}
	return p, nil
}
