package notify

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

const (
	sendsAtOnce = 16
	// The table may keep an expired waiter for days, and every commit would pay to read it.
	mostUnregistered = 4
)

// Notify wakes a feed's parked polls, in every process, and returns the number of messages that it
// sent. Call it after the change that they are to see. One queue's failure holds up no other.
func (h *Hub) Notify(ctx context.Context, feed catalog.FeedID) (int, error) {
	waiters, err := h.Catalog.Waiters(ctx, feed)
	if err != nil {
		return 0, err
	}
	var (
		calls   = workgroup.New()
		sent    atomic.Int64
		expired int
	)
	calls.SetLimit(sendsAtOnce)
	now := h.Clock.Now().Unix()
	for _, w := range waiters {
		if w.Expires > now {
			calls.Go(func() error {
				err := h.Queue.Send(ctx, w.Address, string(feed), 0)
				if err == nil {
					sent.Add(1)
				} else if errors.Is(err, storage.ErrNotFound) {
					return nil // Its owner finds that out too, and makes another.
				}
				return err
			})
		} else if expired++; expired <= mostUnregistered {
			calls.Go(func() error { return h.Catalog.Unregister(ctx, feed, w) })
		}
	}
	err = calls.Wait()
	return int(sent.Load()), err
}

// DeleteQueue does a [catalog.TaskQueue]: it deletes a queue whose owner has stopped putting that off.
// It does so again a day later, since an owner that stalled may only now be making the queue.
func (h *Hub) DeleteQueue(ctx context.Context, task catalog.Task) error {
	const again = "/again"
	name, last := strings.CutSuffix(task.Name, again)
	if err := h.Queue.Delete(ctx, name); err != nil || last {
		return err
	}
	task.Name, task.At = name+again, record.MicrosOf(task.At.Time().Add(catalog.IdempotencyWindow))
	return h.Scheduler.Schedule(ctx, task)
}
