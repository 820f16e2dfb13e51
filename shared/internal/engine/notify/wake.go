// Package notify parks polls until their feed has a commit.
//
// A process has one queue. A poll registers that queue for its feed, then looks at the feed, then
// parks. The sealer commits, then reads the registrations, then sends. So either the poll sees the
// commit or the sealer sees the poll. A wake-up is only a hint: a poll also looks every [Recheck],
// which is all that it does while its queue or its registration fails.
package notify

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

// Recheck is the longest that a poll stays parked without looking at its feed.
const Recheck = 5 * time.Second

// Hub is one process's parked polls. It is safe for concurrent use.
//
// A long-lived process calls [Hub.Run]. In any other the polls take turns to receive, so that nothing
// runs once they have answered.
type Hub struct {
	core.Services

	mu        sync.Mutex // never held across a call to a port
	queue     queue
	feeds     map[catalog.FeedID]*interest
	changes   uint64     // counts the reasons that any poll has had to look again
	sleepers  []*sleeper // in order of arrival
	renewing  bool       // a poll is making the queue, or putting off its deletion
	receiving bool       // a poll is, or Run
	released  bool
	work      chan struct{} // tells Run that a poll has parked
}

// interest is what the process knows of a feed that it polls.
type interest struct {
	queue       string    // that is registered for it
	until       time.Time // when that registration ends
	registering bool
	changed     uint64 // Hub.changes, when its polls last had a reason to look again
}

type sleeper struct {
	feed catalog.FeedID
	wake context.CancelFunc
}

// New makes a hub. It makes no queue until a poll parks.
func New(services core.Services) *Hub {
	return &Hub{Services: services, feeds: map[catalog.FeedID]*interest{}, work: make(chan struct{}, 1)}
}

// Cause is why [Watch.Park] returned.
type Cause int

// The causes.
const (
	Woken    Cause = iota + 1 // something may have changed
	Routine                   // it is time for the re-check
	Timeout                   // the deadline has come
	Released                  // the process is shutting down
)

// Watch is one poll's place in the hub. It holds nothing, so it needs no closing.
type Watch struct {
	hub  *Hub
	seen uint64 // Hub.changes, from before the poll last looked
}

// Watch starts a poll. Call it before the first look at the feed.
func (h *Hub) Watch() *Watch {
	h.mu.Lock()
	defer h.mu.Unlock()
	return &Watch{hub: h, seen: h.changes}
}

// Park waits until the poll should look at its feed again. A look that came before the registration
// does not count, so Park returns at once if it had to register. Its only error is ctx's.
func (w *Watch) Park(ctx context.Context, feed catalog.FeedID, deadline time.Time) (Cause, error) {
	h := w.hub
	until, then := h.Clock.Now().Add(Recheck), Routine
	if !until.Before(deadline) {
		until, then = deadline, Timeout
	}
	for healthy := true; ctx.Err() == nil; {
		if healthy { // After a failure, the next try waits for the re-check.
			err := h.ensureRegistered(ctx, feed)
			telemetry.Ignore(ctx, telemetry.WakeUp, err)
			healthy = err == nil
		}
		if cause := w.pause(ctx, feed, until.Sub(h.Clock.Now()), then); cause != 0 {
			return cause, nil
		}
	}
	return 0, ctx.Err()
}

// pause returns the cause to look again if there is one. Otherwise it receives or sleeps, for no longer
// than is left, and returns 0.
func (w *Watch) pause(ctx context.Context, feed catalog.FeedID, left time.Duration, then Cause) Cause {
	h := w.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	switch in := h.feeds[feed]; {
	case h.released:
		return Released
	case in != nil && in.changed > w.seen:
		w.seen = h.changes
		return Woken
	case left <= 0:
		return then
	case !h.receiving && h.queue.address != "":
		h.receiving = true
		h.unlocked(func() { h.receiveInTurn(ctx, left) })
		h.receiving = false
		h.wakeAll() // for one of them to take over
	default:
		h.sleep(ctx, feed, left)
	}
	return 0
}

// unlocked gives up the lock while do runs.
func (h *Hub) unlocked(do func()) {
	h.mu.Unlock()
	defer h.mu.Lock()
	do()
}

// sleep gives up the lock until d has passed, ctx ends or the poll is woken.
func (h *Hub) sleep(ctx context.Context, feed catalog.FeedID, d time.Duration) {
	ctx, wake := context.WithCancel(ctx)
	defer wake()
	self := &sleeper{feed, wake}
	h.sleepers = append(h.sleepers, self)
	select {
	case h.work <- struct{}{}:
	default:
	}
	h.unlocked(func() { _ = h.Clock.Sleep(ctx, d) }) // The caller works out what ended it.
	if i := slices.Index(h.sleepers, self); i >= 0 {
		h.sleepers = slices.Delete(h.sleepers, i, i+1)
	}
}

// markChanged makes a feed's polls look again, both those that are parked and those that are about to.
func (h *Hub) markChanged(feed catalog.FeedID) {
	in := h.feeds[feed]
	if in == nil {
		return
	}
	h.changes++
	in.changed = h.changes
	h.sleepers = slices.DeleteFunc(h.sleepers, func(s *sleeper) bool {
		if s.feed == feed {
			s.wake()
		}
		return s.feed == feed
	})
}

// wakeAll makes the sleeping polls think again about how to wait. It costs them no look at their feeds.
func (h *Hub) wakeAll() {
	for _, s := range h.sleepers {
		s.wake()
	}
	h.sleepers = nil
}

// Parked returns the number of polls that are waiting for another to receive, or for [Hub.Run].
func (h *Hub) Parked() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.sleepers)
}

// Release makes every poll, parked or still to come, answer without waiting.
func (h *Hub) Release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.released = true
	h.wakeAll()
}
