package gc

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Wipe deletes a feed's stored filters, and every object from before a time that nothing references, without waiting
// for their epoch to end. After an erasure those are the only places that can still have its records.
func (c *Collector) Wipe(ctx context.Context, id catalog.Identity, before time.Time) error {
	old := func(o storage.Object) bool { return !o.Modified.After(before) }
	filters, err := c.list(ctx, id.ID.FilterPrefix(), old)
	if err := cmp.Or(err, c.delete(ctx, filters)); err != nil {
		return err
	}
	suspects, err := c.listWritten(ctx, id.ID, old)
	if err != nil {
		return err
	}
	for epoch := catalog.Epoch(0); ; {
		f, live, err := c.fence(ctx, id, epoch)
		if errors.Is(err, api.ErrFeedNotFound) {
			return c.WipeGone(ctx, id)
		} else if err != nil {
			return err
		}
		// One that a sealer has deleted meanwhile is no reason to raise the epoch, which may put it ahead of the clock.
		suspects, err = c.listWritten(ctx, id.ID, func(o storage.Object) bool {
			_, listed := slices.BinarySearch(suspects, o.Name)
			written, ours := catalog.EpochOf(o.Name)
			orphan := listed && ours && !live[o.Name]
			if orphan {
				epoch = max(epoch, written+1)
			}
			return orphan
		})
		if err != nil {
			return err
		}
		if epoch <= f.Epoch {
			return c.delete(ctx, suspects)
		}
	}
}

// WipeGone deletes the records of a deleted feed, a released snapshot or a cancelled fork, ahead of its purge.
func (c *Collector) WipeGone(ctx context.Context, id catalog.Identity) error {
	if err := c.purgeManifest(ctx, id); err != nil {
		return err
	}
	return c.purgeObjects(ctx, id)
}

// listWritten returns, in order, the names of those of a feed's packs and WAL objects that pick accepts.
func (c *Collector) listWritten(ctx context.Context, id catalog.FeedID, pick func(storage.Object) bool) ([]string, error) {
	packs, packErr := c.list(ctx, id.PackPrefix(), pick)
	wal, walErr := c.list(ctx, id.WALPrefix(), pick)
	return append(packs, wal...), cmp.Or(packErr, walErr)
}
