package subscription

import (
	"context"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Delivery is the part of a subscription that belongs to package push.
type Delivery struct {
	Push        *catalog.Push // nil if the subscription is pulled
	Redrive     catalog.Redrive
	DeadLetters catalog.DeadLetters
}

// requirePulled keeps a consumer from moving past records that the subscription's webhook would then never get.
func (s *state) requirePulled() error {
	if s.delivery.Push == nil {
		return nil
	}
	return api.ErrInvalidRequest.Withf("subscription %q is pushed to a webhook, so only a seek can move it: "+
		"consume under another name, or stop the push", s.stored.Name)
}

// Editor is a subscription in the middle of a change. What is done to its Delivery is stored.
type Editor struct {
	*Delivery
	Stored *catalog.Subscription // as it was read
	View   *view.View
	Now    time.Time

	manager *Manager
	state   *state
}

// Edit changes a subscription, and returns it as it is then stored. It calls edit again whenever another
// change comes first. Store may be nil.
func (m *Manager) Edit(ctx context.Context, ref Ref, store Store, edit func(*Editor) error) (*catalog.Subscription, error) {
	if store == nil {
		store = m.Catalog.ChangeSubscription
	}
	s, err := m.changeWith(ctx, ref, store, func(s *state) error {
		return edit(&Editor{Delivery: &s.delivery, Stored: s.stored, View: s.view, Now: s.now, manager: m, state: s})
	})
	if err != nil {
		return nil, err
	}
	return s.stored, nil
}

// Page reads a page from the saved positions.
func (e *Editor) Page(ctx context.Context, q api.PageQuery) (api.Page, error) {
	return e.manager.page(ctx, e.state, api.SubscriptionQuery{PageQuery: q}, "")
}

// Pass moves past a page, unless the subscription is no longer where that began.
func (e *Editor) Pass(ctx context.Context, end api.Position) error {
	return e.state.passPage(ctx, end, false)
}

// CountDeadLetters notes the dead letters among records that are appended in the same write.
func (e *Editor) CountDeadLetters(appended api.Append) { e.state.countDeadLetters(appended) }

// Summary returns a subscription as it is stored, without its acknowledgements.
func (m *Manager) Summary(ctx context.Context, ref Ref) (stored *catalog.Subscription, err error) {
	err = m.open(ctx, ref, m.Catalog.SubscriptionSummary, func(s *state) error {
		stored = s.stored
		return nil
	})
	return stored, err
}
