package subscription

import (
	"cmp"
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// Restore stores a subscription of a feed that is being restored. It appears when the feed does.
func (m *Manager) Restore(ctx context.Context, r *catalog.Restore, image api.SubscriptionImage) error {
	if err := api.CheckName("subscription", image.Name); err != nil {
		return err
	}
	return m.Retry.Do(ctx, func() error {
		s, err := m.restored(r, image)
		if err != nil {
			return err
		}
		if _, err := m.Catalog.Restore(ctx, r.Name, r.Origin); err != nil {
			return err
		}
		switch holder, err := m.holder(ctx, image.Name, r.Name); {
		case err != nil:
			return err
		case holder != nil:
			return api.ErrSubscriptionExists.Withf("subscription %q exists", image.Name)
		}
		return m.Catalog.AddRestoredSubscription(ctx, r, s)
	})
}

// restored checks an image against the feed that it was backed up with, and returns it as it is to be stored.
func (m *Manager) restored(r *catalog.Restore, image api.SubscriptionImage) (*catalog.Subscription, error) {
	blank := &catalog.Subscription{Name: image.Name, ID: catalog.NewID(m.Rand), Feed: r.Identity, Restored: true}
	if !image.Created.IsZero() {
		blank.Created = record.MicrosOf(image.Created)
	}
	if at := image.AdvancedAt; at != nil {
		blank.Advanced = record.MicrosOf(*at)
	}
	if dead := image.DeadLetters; dead != nil && dead.Feed != "" {
		if err := api.CheckName("dead-letter feed", dead.Feed); err != nil {
			return nil, err
		}
		blank.DeadLetters = catalog.DeadLetters{Feed: dead.Feed, Records: dead.Records, Last: record.MicrosOf(dead.LastAt)}
	}
	if push := image.Push; push != nil {
		// It has no secret, and sends nothing until its settings are put again, which checks them.
		if len(push.URL)+len(push.DeadLetter)+len(push.Mode) > 2*api.MaxPushURLBytes {
			return nil, api.ErrTooLarge.Withf("the push settings of subscription %q are longer than any that can be put", image.Name)
		}
		blank.Push = &catalog.Push{Settings: *push, Paused: true}
	}
	s, err := newState(blank, m.Store.View(&catalog.Feed{Identity: r.Identity}), m.Clock.Now())
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.restorePositions(r.Image, image), s.restoreAcks(r.Image, image), s.setProperties(image.Properties)); err != nil {
		return nil, err
	}
	return s.edited(), nil
}

func (s *state) restorePositions(feed api.FeedImage, image api.SubscriptionImage) error {
	missing := allSegments
	for _, at := range image.Segments {
		some, err := parseSegments(at.Segments)
		if err != nil {
			return err
		}
		c, err := cursor.Parse(at.Position, feed.ID)
		if err != nil {
			return err
		}
		if max(c.Offset, c.Range.Hi) > feed.Head.Offset || c.Commit > feed.Head.Commit {
			return api.ErrPositionAhead.Withf("subscription %q is past the head of the backup, which is commit %d", image.Name, feed.Head.Commit)
		}
		s.positions.set(some, pointOf(c))
		missing = missing.without(some)
	}
	if !missing.empty() {
		return api.ErrInvalidRequest.Withf("subscription %q has no position for segments %s", image.Name, missing)
	}
	return nil
}

func (s *state) restoreAcks(feed api.FeedImage, image api.SubscriptionImage) error {
	for _, r := range image.Acks {
		if r[0] < 0 || r[0] > r[1] || r[1] >= feed.Head.Offset {
			return api.ErrInvalidRequest.Withf("subscription %q acknowledges [%d, %d], which the backup does not have", image.Name, r[0], r[1])
		}
	}
	if s.acks = s.acks.with(image.Acks); len(s.acks) > catalog.MaxAckRanges {
		return api.ErrTooLarge.Withf("subscription %q has %d ranges of acknowledgements; the limit is %d",
			image.Name, len(s.acks), catalog.MaxAckRanges)
	}
	return nil
}
