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
	wal, walErr := c.list(ctx, id.ID.WALPrefix(), old)
	packs, packErr := c.list(ctx, id.ID.PackPrefix(), old)
	filters, filterErr := c.list(ctx, id.ID.FilterPrefix(), old)
	if err := cmp.Or(walErr, packErr, filterErr, c.delete(ctx, filters)); err != nil {
		return err
	}
	orphans := append(wal, packs...)
	for raise := catalog.Epoch(0); ; {
		f, live, err := c.fence(ctx, id, raise)
		if errors.Is(err, api.ErrFeedNotFound) {
			return nil // Its purge deletes them.
		} else if err != nil {
			return err
		}
		orphans = slices.DeleteFunc(orphans, func(name string) bool {
			epoch, ours := catalog.EpochOf(name)
			if ours && !live[name] {
				raise = max(raise, epoch+1)
			}
			return !ours || live[name]
		})
		if raise <= f.Epoch {
			return c.delete(ctx, orphans)
		}
	}
}
