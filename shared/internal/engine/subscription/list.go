package subscription

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/view"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// A subscription takes two reads to describe and can be 100 KB long, so a page of them is short.
const (
	mostListed  = 100
	readsAtOnce = 16
)

// List lists the subscriptions to a feed, or to any if that is empty, whose feeds are visible.
func (m *Manager) List(ctx context.Context, feed string, q api.ListQuery, visible func(feed string) bool) (api.SubscriptionList, error) {
	var of catalog.FeedID
	if feed != "" {
		f, err := m.Catalog.Feed(ctx, feed)
		if err != nil {
			return api.SubscriptionList{}, err
		}
		of = f.ID
	}
	if q.After != "" && api.CheckName("subscription", q.After) != nil {
		return api.SubscriptionList{}, api.ErrInvalidCursor.Withf(
			"after must be the next of an earlier page of subscriptions, not %.140q", q.After)
	}
	limit := min(cmp.Or(max(q.Limit, 0), mostListed), mostListed)
	found := []api.Subscription{}
	for after, more := q.After, true; more && len(found) <= limit; {
		entries, err := m.Catalog.Subscriptions(ctx, of, after, limit+1)
		if err != nil {
			return api.SubscriptionList{}, err
		}
		if more = len(entries) > limit; more {
			after = entries[limit].Name
		}
		entries = slices.DeleteFunc(entries, func(e catalog.SubscriptionEntry) bool { return !visible(e.Feed.Name) })
		some := make([]api.Subscription, len(entries))
		err = m.each(ctx, entries, func(i int, stored *catalog.Subscription) error {
			return m.inspect(ctx, stored, func(s *state) error {
				some[i] = m.describe(ctx, s)
				return nil
			})
		})
		if err != nil {
			return api.SubscriptionList{}, err
		}
		found = append(found, slices.DeleteFunc(some, func(s api.Subscription) bool { return s.Name == "" })...)
	}
	if len(found) > limit {
		return api.SubscriptionList{Subscriptions: found[:limit], Next: found[limit-1].Name}, nil
	}
	return api.SubscriptionList{Subscriptions: found}, nil
}

// each calls do, side by side, with the summary of each listed subscription that is still there.
func (m *Manager) each(ctx context.Context, entries []catalog.SubscriptionEntry, do func(i int, stored *catalog.Subscription) error) error {
	reads := workgroup.New()
	reads.SetLimit(readsAtOnce)
	for i, entry := range entries {
		reads.Go(func() error {
			err := m.Retry.Do(ctx, func() error {
				stored, err := m.Catalog.SubscriptionSummary(ctx, entry.Name)
				if err != nil || stored.Feed.ID != entry.Feed.ID {
					return err
				}
				return do(i, stored)
			})
			if errors.Is(err, api.ErrSubscriptionNotFound) {
				return nil
			}
			return err
		})
	}
	return reads.Wait()
}

// Hold returns the lowest offset that any of a feed's subscriptions still needs, leaving out those that
// are truncated already. Whatever lowers that after the view was taken also moves the feed's HoldRev.
func (m *Manager) Hold(ctx context.Context, v *view.View) (lowest api.Offset, held bool, err error) {
	entries, err := m.Catalog.Subscriptions(ctx, v.ID, "", 0)
	if err != nil {
		return 0, false, err
	}
	needs := slices.Repeat([]api.Offset{-1}, len(entries))
	err = m.each(ctx, entries, func(i int, stored *catalog.Subscription) error {
		s, err := newState(stored, v, m.Clock.Now())
		if err != nil {
			return err
		}
		if need, holds := s.positions.needs(v); holds {
			needs[i] = need
		}
		return nil
	})
	needs = slices.DeleteFunc(needs, func(need api.Offset) bool { return need < 0 })
	if err != nil || len(needs) == 0 {
		return 0, false, err
	}
	return slices.Min(needs), true, nil
}

// Drop removes every item of a deleted feed's subscriptions and waiters, and lets its parked polls know.
func (m *Manager) Drop(ctx context.Context, feed catalog.FeedID) error {
	entries, err := m.Catalog.Subscriptions(ctx, feed, "", 0)
	if err == nil {
		err = m.each(ctx, entries, func(_ int, stored *catalog.Subscription) error { return m.Catalog.DeleteSubscription(ctx, stored) })
	}
	if err != nil {
		return err
	}
	m.notify(ctx, feed)
	return m.Catalog.ClearWaiters(ctx, feed)
}
