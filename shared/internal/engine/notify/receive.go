package notify

import (
	"context"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

const (
	// SQS waits whole seconds. A poll runs over by this much rather than wait a second less, and
	// spends what is left of its last second in naps of this length.
	slack = 250 * time.Millisecond

	settling     = 2 * time.Second // for which a new queue may seem not to exist
	afterFailure = time.Second
)

// Run receives for all of the process's polls until ctx ends. Once none is parked and the queue has
// gone quiet, it makes no calls. The queue is left for the janitor.
func (h *Hub) Run(ctx context.Context) {
	for !h.setReceiving(true) { // A poll came first.
		if h.Clock.Sleep(ctx, slack) != nil {
			return
		}
	}
	defer h.setReceiving(false)
	for heard := false; ctx.Err() == nil; {
		if !heard && !h.awaited() {
			select {
			case <-h.work:
			case <-ctx.Done():
			}
			continue
		}
		var err error
		if heard, err = h.receive(ctx, storage.MaxReceiveWait); err != nil {
			_ = h.Clock.Sleep(ctx, afterFailure)
		}
	}
}

// setReceiving takes or gives up the right to receive, and reports whether that changed anything.
func (h *Hub) setReceiving(to bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	was := h.receiving
	h.receiving = to
	h.wakeAll()
	return was != to
}

// awaited reports whether any poll is waiting for the queue's next message.
func (h *Hub) awaited() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.sleepers) > 0 && h.queue.address != ""
}

// receiveInTurn receives once, for about as long as the poll has left at most. It never cancels the
// receive, which on SQS would live on and swallow the next wake-up.
func (h *Hub) receiveInTurn(ctx context.Context, left time.Duration) {
	wait := (left + slack).Truncate(time.Second)
	if wait == 0 && (h.Clock.Sleep(ctx, min(left, slack)) != nil || left <= slack) {
		return
	}
	if _, err := h.receive(context.WithoutCancel(ctx), wait); err != nil && wait > 0 {
		_ = h.Clock.Sleep(ctx, min(left, afterFailure))
	}
}

// receive marks as changed the feeds that the next messages name. It forgets a queue that is gone, so that the
// polls make another, and returns any other failure.
func (h *Hub) receive(ctx context.Context, wait time.Duration) (heard bool, err error) {
	h.mu.Lock()
	from := h.queue
	h.mu.Unlock()
	if from.address == "" {
		return false, nil
	}
	feeds, err := h.Queue.Receive(ctx, from.address, wait)
	gone := errors.Is(err, storage.ErrNotFound) && h.Clock.Now().Sub(from.made) >= settling

	h.mu.Lock()
	defer h.mu.Unlock()
	for _, feed := range feeds {
		h.markChanged(catalog.FeedID(feed))
	}
	if !errors.Is(err, storage.ErrNotFound) {
		telemetry.Ignore(ctx, telemetry.WakeUp, err)
	}
	if !gone {
		return len(feeds) > 0, err
	}
	if h.queue.name == from.name {
		h.queue = queue{}
		h.wakeAll()
	}
	return false, nil
}
