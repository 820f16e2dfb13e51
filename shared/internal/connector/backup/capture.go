package backup

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
)

// capture is a feed that is held for copying.
type capture struct {
	feed          *client.Feed
	floor         api.CommitNum // before its subscriptions were read
	previous      *Feed         // in its last backup; nil if it has none
	subscriptions []api.SubscriptionImage
	snapshot      api.Snapshot
	err           error // why it cannot be backed up
}

// captureAll reads every feed's subscriptions, and only then takes the snapshots. So after a restore a consumer
// that writes to another feed may handle a record again, but never misses one. It returns the time between the two.
func captureAll(ctx context.Context, server *client.Client, captures []*capture) time.Time {
	forEach(captures, func(c *capture) error { return c.readSubscriptions(ctx, server) })
	between := time.Now().UTC()
	forEach(captures, func(c *capture) (err error) {
		var since string
		if c.previous != nil {
			since = c.previous.Version
		}
		c.snapshot, err = c.feed.Snapshot(ctx, since)
		c.subscriptions = slices.DeleteFunc(c.subscriptions, func(s api.SubscriptionImage) bool {
			_, err := cursor.Parse(s.Segments[0].Position, c.snapshot.Feed.ID)
			return err != nil // It followed an earlier feed of this name.
		})
		return err
	})
	sharePoints(captures)
	return between
}

// sharePoints gives the feeds of each source the newest point that all their snapshots have.
func sharePoints(captures []*capture) {
	common := map[string]api.Date{}
	for _, c := range captures {
		if source := c.snapshot.Feed.Source; source.Point != "" && (common[source.ID] == "" || source.Point.Before(common[source.ID])) {
			common[source.ID] = source.Point
		}
	}
	for _, c := range captures {
		if source := &c.snapshot.Feed.Source; source.Point != "" {
			source.Point = common[source.ID]
		}
	}
}

// forEach calls do, side by side, for the captures that have not failed yet.
func forEach(captures []*capture, do func(*capture) error) {
	var group errgroup.Group
	group.SetLimit(2 * parallel)
	for _, c := range captures {
		if c.err == nil {
			group.Go(func() error {
				c.err = do(c)
				return nil
			})
		}
	}
	_ = group.Wait() // Each capture has its own error.
}

func (c *capture) readSubscriptions(ctx context.Context, server *client.Client) error {
	for listed, err := range server.Subscriptions(ctx, c.feed.Name()) {
		if err != nil {
			return err
		}
		image, err := imageOf(ctx, server.Subscription(listed.Name).WithID(listed.ID), listed)
		if errors.Is(err, api.ErrSubscriptionNotFound) {
			continue
		} else if err != nil {
			return err
		}
		c.subscriptions = append(c.subscriptions, image)
	}
	return nil
}

func imageOf(ctx context.Context, handle *client.Subscription, s api.Subscription) (api.SubscriptionImage, error) {
	image := api.SubscriptionImage{
		Name: s.Name, ID: s.ID, Segments: s.Segments, Properties: s.Properties, AdvancedAt: s.AdvancedAt, DeadLetters: s.DeadLetters,
		Created: s.Created,
	}
	if s.Push != nil {
		push, err := handle.Push(ctx)
		if err == nil {
			image.Push = &push.PushSettings
		} else if !errors.Is(err, api.ErrPushNotFound) {
			return image, err
		}
	}
	if s.Acked == 0 {
		return image, nil
	}
	for acked, err := range handle.Acks(ctx) {
		if err != nil {
			return image, err
		}
		image.Acks = append(image.Acks, acked)
	}
	return image, nil
}

// overtaken reports whether the floor may have passed a subscription between the two looks. Its consumer had
// probably moved on, and it would be restored as truncated.
func (c *capture) overtaken() bool {
	floor := c.snapshot.Feed.Floor
	return c.err == nil && floor.Commit != c.floor && slices.ContainsFunc(c.subscriptions, func(s api.SubscriptionImage) bool {
		return slices.ContainsFunc(s.Segments, func(at api.SegmentPosition) bool { return at.NextOffset < floor.Offset })
	})
}

// releaseAll ends the snapshots, even if the backup was interrupted. One that stays expires by itself.
func releaseAll(ctx context.Context, captures []*capture) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second+time.Duration(len(captures))*50*time.Millisecond)
	defer cancel()
	for _, c := range captures {
		if c.snapshot.ID != "" {
			_ = c.feed.ReleaseSnapshot(ctx, c.snapshot.ID)
		}
	}
}
