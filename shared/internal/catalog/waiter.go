package catalog

import (
	"context"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Waiter is a process's request to be told of a feed's commits.
type Waiter struct {
	Queue   string          `json:"queue"` // the name of its wake-up queue
	Address storage.Address `json:"address"`
	Expires int64           `json:"expires"` // Unix seconds
}

func waiterPartition(id FeedID) string { return "waiter/" + string(id) }

func (w Waiter) key(id FeedID) storage.Key {
	return storage.Key{Partition: waiterPartition(id), Sort: w.Queue}
}

// Register stores a waiter, or makes it last longer.
func (c *Catalog) Register(ctx context.Context, id FeedID, w Waiter) error {
	write := put(w.key(id), w)
	write.Set = append(write.Set, storage.Int(storage.ExpiresAttr, w.Expires))
	return c.apply(ctx, write)
}

// Waiters returns a feed's waiters, with any expired ones that the table has yet to drop.
func (c *Catalog) Waiters(ctx context.Context, id FeedID) ([]Waiter, error) {
	return queryAs(ctx, c, storage.Query{Partition: waiterPartition(id)}, document[Waiter])
}

// Unregister removes a waiter, unless it has been made to last longer since it was read.
func (c *Catalog) Unregister(ctx context.Context, id FeedID, w Waiter) error {
	return ignoreConditionFailure(c.apply(ctx, remove(w.key(id), storage.Is(storage.Int(storage.ExpiresAttr, w.Expires)))))
}

// ClearWaiters removes all of a feed's waiters.
func (c *Catalog) ClearWaiters(ctx context.Context, id FeedID) error {
	return c.clear(ctx, waiterPartition(id))
}

// KeepQueue has the janitor delete a wake-up queue at until, and not at was, which is zero for a new queue.
func (c *Catalog) KeepQueue(ctx context.Context, name string, was, until time.Time) error {
	task := func(at time.Time) Task { return Task{Kind: TaskQueue, At: record.MicrosOf(at), Name: name} }
	if was.IsZero() {
		return c.PutTask(ctx, task(until))
	}
	return c.transact(ctx, task(until).put(), remove(task(was).key()))
}
