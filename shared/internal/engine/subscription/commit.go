package subscription

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
)

// Store writes a subscription's change, with whatever else must be stored at the same time.
// It returns [catalog.ErrConditionFailed] to have the change worked out afresh.
type Store func(context.Context, catalog.SubscriptionChange) error

// PageCommit moves a subscription past one of its pages.
type PageCommit struct {
	End        api.Position
	Properties map[string]string
	Appends    []api.Append // that are stored in the same write
}

// CommitPage is [Manager.Advance] for a transaction: it is refused unless the page's segments are still
// where the page began, so at most one commit of a page ever succeeds.
func (m *Manager) CommitPage(ctx context.Context, ref Ref, page PageCommit, store Store) (api.Subscription, error) {
	return m.changeAndDescribe(ctx, ref, store, func(s *state) error {
		if err := s.requirePulled(); err != nil {
			return err
		}
		if len(s.acks) > 0 {
			return api.ErrInvalidRequest.Withf(
				"subscription %q has records that are acknowledged singly, which a transaction cannot move past: advance past them, or seek",
				ref.Name)
		}
		if err := s.passPage(ctx, page.End, len(page.Appends) > 0); err != nil {
			return err
		}
		for _, appended := range page.Appends {
			s.countDeadLetters(appended)
		}
		return s.setProperties(page.Properties)
	})
}

// passPage moves a page's segments from where it began to its end.
func (s *state) passPage(ctx context.Context, position api.Position, mustMove bool) error {
	end, err := s.pageEnd(ctx, position)
	if err != nil {
		return err
	}
	if err := s.requireOwner(end.epoch, end.segments); err != nil {
		return err
	}
	if s.positions.digest(end.segments) != end.began {
		return api.ErrPositionConflict.Withf(
			"subscription %q is not where this page began, so nothing was stored: read again from the saved position", s.stored.Name)
	}
	before := s.positions
	end.moveOn(&s.positions, end.segments)
	if mustMove && s.positions == before {
		return api.ErrInvalidRequest.Withf("end does not move the subscription, so it could not keep these records from being appended twice")
	}
	return s.advanceOverAcks(ctx)
}

// pageEnd reads a position that must be the end of one of the subscription's pages.
func (s *state) pageEnd(ctx context.Context, position api.Position) (progress, error) {
	notAnEnd := api.ErrInvalidCursor.Withf("%.80q does not say where a page began: give the end of a page of subscription %q",
		position, s.stored.Name)
	if c, err := cursor.Parse(position, string(s.view.ID)); err != nil || len(c.SubscriptionState) == 0 {
		return progress{}, notAnEnd
	}
	end, err := s.progress(ctx, position)
	if err == nil && end.began == 0 {
		return progress{}, notAnEnd
	}
	return end, err
}
