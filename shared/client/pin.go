package client

import (
	"sync"
	"sync/atomic"

	"github.com/sealfeed/sealfeed/shared/api"
)

// pin keeps a handle to one feed or subscription. It takes the id from the first answer, and sends it with each
// later request. A nil pin follows the name.
type pin struct {
	replaced *api.Error // for an answer from another
	id       atomic.Pointer[string]
}

func feedPin(name string) *pin {
	return &pin{replaced: api.ErrFeedNotFound.Withf("feed %q was replaced: another feed now has its name", name)}
}

func subscriptionPin(name string) *pin {
	return &pin{replaced: api.ErrSubscriptionNotFound.Withf("subscription %q was replaced: another now has its name", name)}
}

func (p *pin) known() string {
	if p == nil || p.id.Load() == nil {
		return ""
	}
	return *p.id.Load()
}

// learn notes the id that an answer has. It fails if first requests that were made side by side reached different ones.
func (p *pin) learn(id string) error {
	if p == nil || id == "" || p.id.CompareAndSwap(nil, &id) || p.known() == id {
		return nil
	}
	return p.replaced
}

// pins is what a pinned client knows of the names of one kind. A nil one pins nothing.
type pins struct {
	create func(name string) *pin
	mu     sync.Mutex
	byName map[string]*pin
}

func (ps *pins) of(name string) *pin {
	if ps == nil {
		return nil
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.byName[name] == nil {
		ps.byName[name] = ps.create(name)
	}
	return ps.byName[name]
}

func (ps *pins) forget(name string) {
	if ps == nil {
		return
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	delete(ps.byName, name)
}

// Pin returns a client for one piece of work, which shares this one's connections. In it every name of a feed or a
// subscription is pinned as by [Feed.Pin], for all of its handles and transactions, until it deletes that name itself.
func (c *Client) Pin() *Client {
	if c.feedPins != nil {
		return c
	}
	pinned := *c
	pinned.feedPins = &pins{create: feedPin, byName: map[string]*pin{}}
	pinned.subscriptionPins = &pins{create: subscriptionPin, byName: map[string]*pin{}}
	return &pinned
}

// Pin returns a handle that keeps to the feed which first answers it, at no cost in requests. If that feed is deleted,
// its calls fail with [api.ErrFeedNotFound] even when another has taken the name. A pinned handle returns itself.
//
// Whatever takes several requests, such as an iterator, a stream or a producer, pins its feed by itself.
func (f *Feed) Pin() *Feed {
	if f.route.pin != nil {
		return f
	}
	return f.WithID("")
}

// WithID returns a handle that is pinned to the feed with that id, as [api.Feed] has it.
func (f *Feed) WithID(id string) *Feed {
	pinned := *f
	pinned.route.pin = feedPin(f.name)
	_ = pinned.route.pin.learn(id) // A new pin takes any.
	return &pinned
}

// ID is the id that the handle is pinned to, or "" if there is none yet.
func (f *Feed) ID() string { return f.route.pin.known() }

// Pin is [Feed.Pin] for a subscription. The error is [api.ErrSubscriptionNotFound].
func (s *Subscription) Pin() *Subscription {
	if s.route.pin != nil {
		return s
	}
	return s.WithID("")
}

// WithID returns a handle that is pinned to the subscription with that id, as [api.Subscription] has it.
func (s *Subscription) WithID(id string) *Subscription {
	pinned := *s
	pinned.route.pin = subscriptionPin(s.name)
	_ = pinned.route.pin.learn(id) // A new pin takes any.
	return &pinned
}

// ID is the id that the handle is pinned to, or "" if there is none yet.
func (s *Subscription) ID() string { return s.route.pin.known() }
