package erase

import (
	"context"
	"errors"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/tasks"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
)

// keySet is an erasure's keys, in order.
type keySet []string

func (k keySet) has(key string) bool {
	_, found := slices.BinarySearch(k, key)
	return found
}

func (k keySet) bytes() [][]byte {
	keys := make([][]byte, len(k))
	for i, key := range k {
		keys[i] = []byte(key)
	}
	return keys
}

// Handle does a [catalog.TaskErase].
func (x *Eraser) Handle(ctx context.Context, task catalog.Task) error {
	return x.finish(ctx, task.Feed.Family, task.Name)
}

// finish does what remains of an erasure.
func (x *Eraser) finish(ctx context.Context, family catalog.FeedID, id string) error {
	if err := x.cleanFamily(ctx, family, id); err != nil {
		return err
	}
	return x.untilDone(ctx, family, id, x.conclude)
}

func (x *Eraser) cleanFamily(ctx context.Context, family catalog.FeedID, id string) error {
	unlock, err := x.locks.Lock(ctx, family)
	if err != nil {
		return err
	}
	defer unlock()
	return x.untilDone(ctx, family, id, x.takeSteps)
}

// untilDone does some of an erasure's work. It reads the erasure again whenever another worker has taken a step.
func (x *Eraser) untilDone(
	ctx context.Context, family catalog.FeedID, id string, work func(context.Context, *catalog.Erasure, keySet) error,
) error {
	return x.Retry.Do(ctx, func() error {
		e, err := x.Catalog.Erasure(ctx, family, id)
		if errors.Is(err, api.ErrErasureNotFound) {
			return nil // All its feeds have been deleted.
		} else if err != nil || e.Finished != 0 {
			return err
		}
		keys, err := x.Catalog.ErasureKeys(ctx, e)
		if err != nil {
			return err
		}
		if err = work(ctx, e, keys); errors.Is(err, catalog.ErrUnfinished) {
			return retry.ErrRetry
		}
		return err
	})
}

func (x *Eraser) takeSteps(ctx context.Context, e *catalog.Erasure, keys keySet) error {
	phases := []func(context.Context, *catalog.Erasure, catalog.Identity, keySet) error{x.pause, x.cut, x.writeTombstones, x.rewrite}
	for e.Step < len(phases)*len(e.Feeds) {
		phase, feed := phases[e.Step/len(e.Feeds)], e.Feeds[e.Step%len(e.Feeds)]
		if err := phase(ctx, e, feed, keys); err != nil && !errors.Is(err, api.ErrFeedNotFound) {
			return err
		}
		e.Step, e.Stream = e.Step+1, 0
		if err := x.Catalog.SaveErasure(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// conclude follows an erasure beyond its family, and marks it as done.
func (x *Eraser) conclude(ctx context.Context, e *catalog.Erasure, keys keySet) error {
	if len(e.LettersOf) == 0 {
		if err := x.follow(ctx, e, keys); err != nil {
			return err
		}
	}
	for _, feed := range e.Feeds {
		if err := x.Iceberg.Erase(ctx, feed, e.Requested.Time()); err != nil {
			return err
		}
	}
	now := x.Clock.Now()
	e.Finished = record.MicrosOf(now)
	wipe := catalog.Task{Kind: catalog.TaskWipe, At: record.MicrosOf(now.Add(x.Grace)), Feed: e.Feeds[0], Name: e.ID}
	if err := x.Catalog.FinishErasure(ctx, e, wipe); err != nil {
		return err
	}
	if x.Grace < tasks.ScheduleInterval {
		x.Scheduler.Enqueue(ctx, wipe)
	}
	return nil
}

func (x *Eraser) pause(ctx context.Context, e *catalog.Erasure, feed catalog.Identity, keys keySet) error {
	if e.Step == 0 {
		if err := x.releaseSnapshots(ctx, e); err != nil {
			return err
		}
	}
	if err := x.Compactor.Pause(ctx, e, feed); err != nil {
		return err
	}
	n, err := x.count(ctx, e, feed, keys)
	e.Records += n
	return err
}

func (x *Eraser) cut(ctx context.Context, e *catalog.Erasure, feed catalog.Identity, keys keySet) error {
	open, err := x.Sealer.FinishPending(ctx, feed)
	if err != nil {
		return err
	}
	for _, stream := range open {
		if err := x.eraseFromStream(ctx, e, stream, keys); err != nil {
			return err
		}
	}
	return x.Compactor.Cut(ctx, e, feed)
}

func (x *Eraser) rewrite(ctx context.Context, e *catalog.Erasure, feed catalog.Identity, keys keySet) error {
	if err := x.Catalog.DropErasedVersions(ctx, e, feed.ID); err != nil {
		return err
	}
	if err := x.Compactor.Erase(ctx, e, feed, keys.bytes(), takes(e, keys)); err != nil {
		return err
	}
	if e.KeyToo { // The failure of a merge may have named one of the keys.
		if err := x.Catalog.SetLastError(ctx, feed, ""); err != nil {
			return err
		}
	}
	return x.Subscriptions.PassErased(ctx, feed.ID)
}

// HandleWipe does a [catalog.TaskWipe].
func (x *Eraser) HandleWipe(ctx context.Context, task catalog.Task) error {
	e, err := x.Catalog.Erasure(ctx, task.Feed.Family, task.Name)
	if errors.Is(err, api.ErrErasureNotFound) {
		e = new(catalog.Erasure) // All its feeds have been deleted.
	} else if err != nil {
		return err
	}
	if err := x.wipeOthers(ctx, e); err != nil {
		return err
	}
	// Newer objects are those of writers that are still at work.
	before := x.Clock.Now().Add(-x.Grace / 2)
	for _, feed := range e.Feeds {
		if err := x.Collector.Wipe(ctx, feed, before); err != nil {
			return err
		}
	}
	if x.WipeTable == nil {
		return nil
	}
	return x.WipeTable(ctx)
}

// wipeOthers empties the snapshots, deleted feeds and cancelled forks that still had the records. Their purges
// may come later than the wipe, and would then leave the records in the table's free space.
func (x *Eraser) wipeOthers(ctx context.Context, e *catalog.Erasure) error {
	live, err := x.findFeeds(ctx, e.Others) // The list of feeds may have lagged behind a new fork.
	if err != nil {
		return err
	}
	for _, id := range e.Others {
		if slices.ContainsFunc(live, func(feed *catalog.Feed) bool { return feed.ID == id }) {
			continue
		}
		if err := x.Collector.WipeGone(ctx, catalog.Identity{ID: id, Family: e.Family}); err != nil {
			return err
		}
	}
	return nil
}
