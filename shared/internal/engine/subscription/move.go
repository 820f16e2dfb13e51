package subscription

import (
	"context"
	"errors"
	"maps"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

// maxPropertyBytes bounds a subscription's property names and values together. Every change pays for them.
const maxPropertyBytes = 16 << 10

// Advance moves segments forwards, and never back.
func (m *Manager) Advance(ctx context.Context, ref Ref, req api.AdvanceRequest) (api.Subscription, error) {
	if req.End == "" {
		return api.Subscription{}, api.ErrInvalidRequest.Withf("end is missing: give a page's end, or any position")
	}
	asked, err := parseSegments(req.Segments)
	if err != nil {
		return api.Subscription{}, err
	}
	return m.changeAndDescribe(ctx, ref, m.Catalog.ChangeSubscription, func(s *state) error { return s.advance(ctx, req, asked) })
}

func (m *Manager) changeAndDescribe(ctx context.Context, ref Ref, store Store, edit func(*state) error) (api.Subscription, error) {
	s, err := m.changeWith(ctx, ref, store, edit)
	if err != nil {
		return api.Subscription{}, err
	}
	return m.describe(ctx, s), nil
}

func (s *state) advance(ctx context.Context, req api.AdvanceRequest, moving segments) error {
	if err := s.requirePulled(); err != nil {
		return err
	}
	end, err := s.progress(ctx, req.End)
	if err != nil {
		return err
	}
	if moving.empty() {
		moving = end.segments
	} else if !moving.within(end.segments) {
		return api.ErrInvalidRequest.Withf("the page that ended at this cursor did not cover segments %s, so it cannot advance them",
			moving.without(end.segments))
	}
	if err := s.requireOwner(end.epoch, moving); err != nil || moving.empty() {
		return err
	}
	slowest := s.positions.cohorts(moving)[0].offset
	if err := s.requireExpected(ctx, req.Expect, slowest); err != nil {
		return err
	}
	before := s.positions
	end.moveOn(&s.positions, moving)
	if s.positions == before && end.slowest.offset < slowest {
		return nil // The properties of an older end are older too.
	}
	if err := s.setProperties(req.Properties); err != nil {
		return err
	}
	return s.advanceOverAcks(ctx)
}

func (s *state) requireExpected(ctx context.Context, expect api.Position, at api.Offset) error {
	if expect == "" {
		return nil
	}
	expected, err := s.progress(ctx, expect)
	if errors.Is(err, api.ErrPositionAhead) || err == nil && expected.slowest.offset != at {
		return api.ErrPositionConflict.Withf("the segments stand at offset %d, which is not where expect says: read the subscription again", at)
	}
	return err
}

func (s *state) setProperties(properties map[string]string) error {
	maps.Copy(s.properties, properties)
	size := 0
	for name, value := range s.properties {
		size += len(name) + len(value)
	}
	if size > maxPropertyBytes {
		return api.ErrTooLarge.Withf("the subscription's properties would take %d bytes, and the limit is %d", size, maxPropertyBytes)
	}
	return nil
}

// Seek sets every segment to a position, clears the acknowledgements, and overrules every page given out so far.
func (m *Manager) Seek(ctx context.Context, ref Ref, to api.Position) (api.Subscription, error) {
	if to == "" {
		return api.Subscription{}, api.ErrInvalidRequest.Withf("to is missing: give a position, such as a commit number, earliest or head")
	}
	s, err := m.change(ctx, ref, func(s *state) error {
		s.seeks, s.acks = s.seeks+1, nil
		if push := s.delivery.Push; push != nil {
			push.Batch = catalog.PushBatch{}
			push.Restart()
		}
		return s.moveAll(ctx, to)
	})
	if err != nil {
		return api.Subscription{}, err
	}
	m.notify(ctx, s.view.ID)
	return m.describe(ctx, s), nil
}

// moveAll puts every segment at a position that can be read from, by default the earliest.
func (s *state) moveAll(ctx context.Context, to api.Position) error {
	c, err := s.view.Resolve(ctx, to, api.Earliest)
	if err != nil {
		return err
	}
	if pointOf(c).truncated(s.view) {
		return s.view.Truncated()
	}
	s.positions.set(allSegments, pointOf(c))
	return nil
}
