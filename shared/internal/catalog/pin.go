package catalog

import (
	"context"
	"sync/atomic"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Pin ties a name to one id for the length of a request: the id that the caller gave, or else the first that is found.
// A nil Pin accepts every id. It is safe for concurrent use.
type Pin struct{ id atomic.Pointer[string] }

// NewPin returns a pin on that id, or if it is empty on the first that it is offered.
func NewPin(id string) *Pin {
	p := new(Pin)
	if id != "" {
		p.id.Store(&id)
	}
	return p
}

// ID returns the id, or "" while there is none.
func (p *Pin) ID() string {
	if p == nil || p.id.Load() == nil {
		return ""
	}
	return *p.id.Load()
}

// Accepts reports whether id is the pin's, which it becomes if there is none yet.
func (p *Pin) Accepts(id string) bool {
	return p == nil || p.id.CompareAndSwap(nil, &id) || p.ID() == id
}

type pinKey struct{ feed string }

// WithPin returns a context in which looking up that name finds the pinned feed or none.
// So no operation has to carry the id itself, and none can forget to.
func WithPin(ctx context.Context, feed string, pin *Pin) context.Context {
	return context.WithValue(ctx, pinKey{feed}, pin)
}

// PinOf returns the context's pin on a feed's name, or nil.
func PinOf(ctx context.Context, feed string) *Pin {
	pin, _ := ctx.Value(pinKey{feed}).(*Pin)
	return pin
}

// ErrFeedReplaced is the error for a feed whose name has passed to another.
func ErrFeedReplaced(name string) error {
	return api.ErrFeedNotFound.Withf("feed %q was replaced: it has been deleted, and another feed now has its name", name)
}

// ErrSubscriptionReplaced is the error for a subscription whose name has passed to another.
func ErrSubscriptionReplaced(name string) error {
	return api.ErrSubscriptionNotFound.Withf("subscription %q was replaced: it has been deleted, and another now has its name", name)
}
