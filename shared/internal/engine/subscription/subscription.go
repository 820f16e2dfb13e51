// Package subscription keeps durable positions in a feed: one for each segment, the offsets that are
// acknowledged beyond them, and the leases of a group's members. It also serves long polls.
//
// Each change is one conditional write of the subscription's item. Clocks decide when a lease has
// lapsed, but only such a write hands its segments on, so no clock can give a segment two owners.
package subscription

import (
	"context"
	"errors"
	"slices"

	"github.com/maypok86/otter/v2"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/engine/notify"
	"github.com/sealfeed/sealfeed/shared/internal/engine/query"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/keylock"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Manager serves subscriptions and polls. It is safe for concurrent use.
type Manager struct {
	core.Services
	reader  *query.Reader
	hub     *notify.Hub
	letters *otter.Cache[letterScan, int64]
	locks   keylock.Map[string] // to change the subscription of that name
}

// New makes a manager.
func New(services core.Services, reader *query.Reader, hub *notify.Hub) *Manager {
	return &Manager{Services: services, reader: reader, hub: hub, letters: newLetterCounts()}
}

// Ref names a subscription for a caller.
type Ref struct {
	Name string
	Pin  *catalog.Pin // if set, no other subscription of that name is found
	// Allow, if set, can refuse the caller the subscription's feed. It is asked each time that the
	// subscription is read, since the name may pass to another feed at any moment.
	Allow func(feed string) error
}

func (r Ref) allow(feed string) error {
	if r.Allow == nil {
		return nil
	}
	return r.Allow(feed)
}

// inspect calls do with a stored subscription's state, and again if maintenance overtakes it. A
// subscription whose feed has been deleted is not found.
func (m *Manager) inspect(ctx context.Context, stored *catalog.Subscription, do func(*state) error) error {
	return m.inspectFrom(ctx, stored, nil, do)
}

// inspectFrom is inspect for a caller that may have read the feed since it read the subscription.
func (m *Manager) inspectFrom(ctx context.Context, stored *catalog.Subscription, feed *catalog.Feed, do func(*state) error) error {
	err := m.Store.ReadFrom(ctx, stored.Feed, feed, func(v *view.View) error {
		s, err := newState(stored, v, m.Clock.Now())
		if err != nil {
			return err
		}
		return do(s)
	})
	if errors.Is(err, api.ErrFeedNotFound) {
		return catalog.ErrNoSubscription(stored.Name)
	}
	return err
}

// loader reads a subscription, either whole or as a summary.
type loader func(ctx context.Context, name string) (*catalog.Subscription, error)

// loadWhole reads a subscription with its acks, again if it was caught in the middle of a transaction.
func (m *Manager) loadWhole(ctx context.Context, name string) (s *catalog.Subscription, err error) {
	const mostTornReads = 10 // of one change
	tornReads := map[string]int{}
	err = m.Retry.Do(ctx, func() error {
		s, err = m.Catalog.Subscription(ctx, name)
		torn, ok := errors.AsType[*catalog.TornError](err)
		if !ok {
			return err
		}
		if tornReads[torn.Change]++; tornReads[torn.Change] > mostTornReads {
			return torn.Damage
		}
		return retry.ErrRetry
	})
	return s, err
}

// open is inspect for a subscription that a caller names.
func (m *Manager) open(ctx context.Context, ref Ref, load loader, do func(*state) error) error {
	if err := api.CheckName("subscription", ref.Name); err != nil {
		return err
	}
	stored, err := load(ctx, ref.Name)
	if err != nil {
		return err
	}
	if !ref.Pin.Accepts(stored.ID) {
		return catalog.ErrSubscriptionReplaced(ref.Name)
	}
	refusal := ref.allow(stored.Feed.Name)
	if refusal == nil {
		return m.inspect(ctx, stored, do)
	}
	// A deleted feed's subscription is gone for everyone. Any other error could name the feed, so the refusal replaces it.
	if err := m.inspect(ctx, stored, func(*state) error { return nil }); errors.Is(err, api.ErrSubscriptionNotFound) {
		return err
	}
	return refusal
}

// change edits a subscription and stores the outcome, starting again whenever another change comes first.
func (m *Manager) change(ctx context.Context, ref Ref, edit func(*state) error) (*state, error) {
	return m.changeWith(ctx, ref, m.Catalog.ChangeSubscription, edit)
}

// changeWith is change for a caller that stores the outcome itself.
func (m *Manager) changeWith(ctx context.Context, ref Ref, store Store, edit func(*state) error) (s *state, err error) {
	end, err := m.locks.Lock(ctx, ref.Name)
	if err != nil {
		return nil, err
	}
	defer end()
	id, startsPush := catalog.NewID(m.Rand), false
	err = m.Retry.Do(ctx, func() error {
		var landed bool
		var hold *catalog.Feed
		err := m.open(ctx, ref, m.loadWhole, func(opened *state) error {
			if s, landed = opened, slices.Contains(opened.stored.Changes, id); landed {
				return nil
			}
			needed, held := s.positions.needs(s.view)
			err := edit(s)
			if needs, holds := s.positions.needs(s.view); s.seeks != s.stored.Seeks || holds && (!held || needs < needed) {
				hold = s.view.Feed
			}
			return err
		})
		if err != nil || landed {
			return err
		}
		change := catalog.SubscriptionChange{Old: s.stored, Next: s.edited(), ID: id, Hold: hold}
		s.stored, startsPush = change.Next, change.StartsPush()
		return store(ctx, change)
	})
	if err == nil && startsPush {
		m.Scheduler.Enqueue(ctx, catalog.PushTask(s.stored.Feed, ref.Name))
	}
	return s, err
}

// notify has a feed's parked polls look at their subscriptions again. If it fails, their next polls do.
func (m *Manager) notify(ctx context.Context, feed catalog.FeedID) {
	_, err := m.hub.Notify(ctx, feed)
	telemetry.Ignore(ctx, telemetry.WakeUp, err)
}

// Describe returns a subscription.
func (m *Manager) Describe(ctx context.Context, ref Ref) (out api.Subscription, err error) {
	err = m.open(ctx, ref, m.Catalog.SubscriptionSummary, func(s *state) error {
		out = m.describe(ctx, s)
		return nil
	})
	return out, err
}

// Bind creates a subscription to a feed at a position, unless it is there already.
func (m *Manager) Bind(ctx context.Context, name, feed string, from api.Position) (out api.Subscription, created bool, err error) {
	if err := api.CheckName("subscription", name); err != nil {
		return out, false, err
	}
	if err := api.CheckName("feed", feed); err != nil {
		return out, false, err
	}
	var id string // new for each try, since the last may have landed and been deleted
	err = m.Retry.Do(ctx, func() error {
		s, err := m.holder(ctx, name, feed)
		if err == nil && s == nil {
			id = catalog.NewID(m.Rand)
			s, err = m.create(ctx, &catalog.Subscription{Name: name, ID: id, Created: record.MicrosOf(m.Clock.Now())}, feed, from)
		}
		if err != nil {
			return err
		}
		out, created = m.describe(ctx, s), s.stored.ID == id
		return nil
	})
	return out, created, err
}

// holder returns the subscription that has a name, or nil. It removes one whose feed has been deleted, and
// refuses one of another feed without naming that feed, which the caller may have no right to know.
func (m *Manager) holder(ctx context.Context, name, feed string) (s *state, err error) {
	stored, err := m.Catalog.SubscriptionSummary(ctx, name)
	if errors.Is(err, api.ErrSubscriptionNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = m.inspect(ctx, stored, func(found *state) error {
		s = found
		return nil
	})
	if errors.Is(err, api.ErrSubscriptionNotFound) {
		return nil, m.Catalog.DeleteSubscription(ctx, stored)
	}
	if stored.Feed.Name != feed && (err == nil || errors.Is(err, api.ErrCorrupt)) {
		return nil, api.ErrSubscriptionExists.Withf("subscription %q follows another feed: delete it, or choose another name", name)
	}
	if err == nil && !catalog.PinOf(ctx, feed).Accepts(string(stored.Feed.ID)) {
		return nil, catalog.ErrFeedReplaced(feed)
	}
	return s, err
}

func (m *Manager) create(ctx context.Context, blank *catalog.Subscription, feed string, from api.Position) (*state, error) {
	s, err := view.Query(ctx, m.Store, feed, func(v *view.View) (*state, error) {
		blank.Feed = v.Identity
		s, err := newState(blank, v, m.Clock.Now())
		if err != nil {
			return nil, err
		}
		return s, s.moveAll(ctx, from)
	})
	if err != nil {
		return nil, err
	}
	s.stored = s.edited()
	return s, m.Catalog.CreateSubscription(ctx, s.view.Feed, s.stored)
}

// Delete removes a subscription.
func (m *Manager) Delete(ctx context.Context, ref Ref) error {
	var target *catalog.Subscription
	err := m.Retry.Do(ctx, func() error {
		found, err := m.Summary(ctx, ref)
		if target != nil && (errors.Is(err, api.ErrSubscriptionNotFound) || err == nil && found.ID != target.ID) {
			return nil // The first try won, or another caller's did.
		} else if err != nil {
			return err
		}
		target = found
		return m.Catalog.DeleteSubscription(ctx, found)
	})
	if err == nil {
		m.notify(ctx, target.Feed.ID)
	}
	return err
}
