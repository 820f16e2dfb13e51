package gc

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Purge does a [catalog.TaskPurge].
func (c *Collector) Purge(ctx context.Context, task catalog.Task) error {
	id := task.Feed
	if err := c.Catalog.CancelFork(ctx, id.ID); err != nil {
		return err
	}
	if err := c.dropSnapshot(ctx, task); err != nil {
		return err
	}
	if _, err := c.Catalog.FeedByID(ctx, id); !errors.Is(err, api.ErrFeedNotFound) {
		return err // If there is none, it is a fork that appeared after all.
	}
	if err := c.options.FinishDeleting(ctx, id); err != nil {
		return err
	}
	if err := c.options.DropSubscriptions(ctx, id.ID); err != nil {
		return err
	}
	if err := c.purgeItems(ctx, id); err != nil {
		return err
	}
	return errors.Join(c.purgeObjects(ctx, id), c.options.DropIceberg(ctx, id))
}

// dropSnapshot ends the task's snapshot, if there is one, unless the task is a stale one from before it appeared.
// A task with no time comes from the request that made the snapshot, and has failed.
func (c *Collector) dropSnapshot(ctx context.Context, task catalog.Task) error {
	snapshot, err := c.Catalog.Snapshot(ctx, task.Feed.ID)
	switch {
	case errors.Is(err, api.ErrSnapshotNotFound):
		return nil
	case err != nil:
		return err
	case task.At != 0 && c.Clock.Now().Before(snapshot.Expires.Time()):
		return catalog.ErrUnfinished
	}
	return c.Catalog.DropSnapshot(ctx, snapshot.ID)
}

func (c *Collector) purgeObjects(ctx context.Context, id catalog.Identity) error {
	all := func(storage.Object) bool { return true }
	wal, walErr := c.list(ctx, id.ID.WALPrefix(), all)
	filters, filterErr := c.list(ctx, id.ID.FilterPrefix(), all)
	packs, packErr := c.list(ctx, id.ID.PackPrefix(), all)
	tableFiles, tableErr := c.list(ctx, id.ID.IcebergPrefix(), all)
	// What could be listed goes, even if the rest could not be.
	deleteErr := c.delete(ctx, slices.Concat(wal, filters, tableFiles))
	collectErr := c.collect(ctx, id.Family, packs)
	return cmp.Or(walErr, filterErr, packErr, tableErr, deleteErr, collectErr)
}

func (c *Collector) purgeManifest(ctx context.Context, id catalog.Identity) error {
	manifest, err := c.Catalog.Manifest(ctx, id.ID)
	if err != nil {
		return err
	}
	for _, parts := range manifest.Parts().Batches() {
		if err := c.Catalog.DropFromManifest(ctx, id.ID, parts, c.Scheduler.Collection(id, parts.Objects(), 0)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Collector) purgeItems(ctx context.Context, id catalog.Identity) error {
	if err := c.purgeManifest(ctx, id); err != nil {
		return err
	}
	if err := c.Retry.Do(ctx, func() error { return c.Catalog.LeaveFamily(ctx, id) }); err != nil {
		return err
	}
	if err := c.Catalog.ClearRestoring(ctx, id.ID); err != nil {
		return err
	}
	return cmp.Or(c.Catalog.ClearErasures(ctx, id.Family), c.Catalog.ClearFeed(ctx, id.ID))
}
