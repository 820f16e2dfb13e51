package notify

import (
	"context"
	"maps"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

const (
	// A registration serves many polls, and goes on costing a message a commit after the last of them.
	registrationLife = time.Minute
	// It is renewed while it has this long to go: a re-check, and room for the sealer's clock to be ahead.
	registrationMargin = Recheck + 10*time.Second

	queueLife = time.Hour // after which the janitor deletes a queue, unless its owner has put that off

	registerTimeout = 3 * time.Second
)

// queue is the process's wake-up queue. It has no address until it has been made.
type queue struct {
	name    string
	address storage.Address
	made    time.Time
	until   time.Time // when the janitor deletes it
}

// ensureRegistered makes sure that the process has a queue, registered for the feed. If another poll is doing
// either, it leaves that to the other, which wakes the rest when it is done.
func (h *Hub) ensureRegistered(ctx context.Context, feed catalog.FeedID) error {
	now := h.Clock.Now()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released {
		return nil
	}
	if !h.renewing && (h.queue.address == "" || h.queue.until.Sub(now) < queueLife/2) {
		if err := h.renewQueue(ctx, now); err != nil {
			return err
		}
	}
	if h.queue.address == "" {
		return nil
	}
	in := h.feeds[feed]
	if in == nil {
		maps.DeleteFunc(h.feeds, func(_ catalog.FeedID, old *interest) bool { return !old.registering && old.until.Before(now) })
		in = &interest{}
		h.feeds[feed] = in
	}
	if in.registering || in.queue == h.queue.name && in.until.Sub(now) >= registrationMargin {
		return nil
	}
	return h.register(ctx, feed, in, now)
}

// onBehalf makes calls that other polls depend on, so the caller's client does not end them by
// hanging up. It gives up the lock meanwhile.
func (h *Hub) onBehalf(ctx context.Context, calls func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), registerTimeout)
	defer cancel()
	h.unlocked(func() { err = calls(ctx) })
	return err
}

func (h *Hub) register(ctx context.Context, feed catalog.FeedID, in *interest, now time.Time) error {
	waiter := catalog.Waiter{Queue: h.queue.name, Address: h.queue.address, Expires: now.Add(registrationLife).Unix()}
	in.registering = true
	err := h.onBehalf(ctx, func(ctx context.Context) error { return h.Catalog.Register(ctx, feed, waiter) })
	in.registering = false
	if err != nil {
		return err
	}
	// A commit may have gone by unannounced, unless this only lengthened a registration that was in force.
	if in.queue != waiter.Queue || in.until.Sub(now) <= registerTimeout {
		h.markChanged(feed)
	}
	in.queue, in.until = waiter.Queue, time.Unix(waiter.Expires, 0)
	return nil
}

// renewQueue makes the queue, or puts off its deletion. The deletion is scheduled first, so that no
// crash leaves a queue behind.
func (h *Hub) renewQueue(ctx context.Context, now time.Time) error {
	q := h.queue
	if !now.Before(q.until) {
		q = queue{} // SQS keeps a deleted name blocked for a while, so none is used twice.
	}
	h.renewing = true
	err := h.onBehalf(ctx, func(ctx context.Context) (err error) {
		if q.name == "" {
			q.name = catalog.NewID(h.Rand)
		}
		if q.until.Sub(now) < queueLife/2 {
			if err := h.Catalog.KeepQueue(ctx, q.name, q.until, now.Add(queueLife)); err != nil {
				return err
			}
			q.until = now.Add(queueLife)
		}
		if q.address == "" {
			q.address, err = h.Queue.Create(ctx, q.name)
			q.made = h.Clock.Now()
		}
		return err
	})
	h.renewing = false
	if q.address != h.queue.address {
		h.wakeAll()
	}
	h.queue = q
	return err
}
