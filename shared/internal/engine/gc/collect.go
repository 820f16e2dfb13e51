package gc

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// filterLife is how long a stored filter is kept at least. A reader that comes back later works it out again.
const filterLife = 24 * time.Hour

// Collect does a [catalog.TaskCollect].
func (c *Collector) Collect(ctx context.Context, task catalog.Task) error {
	return c.collect(ctx, task.Feed.Family, task.Objects)
}

// collect deletes those of some packs that no feed of the family references. None of them can be
// published any more, so only a fork could come to name one, by copying it from a feed that does.
func (c *Collector) collect(ctx context.Context, family catalog.FeedID, packs []string) error {
	if len(packs) == 0 {
		return nil
	}
	referenced, err := c.referenced(ctx, family)
	if err != nil {
		return err
	}
	return c.delete(ctx, slices.DeleteFunc(slices.Clone(packs), func(name string) bool { return referenced[name] }))
}

// referenced returns the objects that the feeds of a family reference, having read them all with no fork under way.
func (c *Collector) referenced(ctx context.Context, id catalog.FeedID) (map[string]bool, error) {
	before, err := c.Catalog.Family(ctx, id)
	if err != nil {
		return nil, err
	}
	referenced := map[string]bool{}
	for _, member := range before.Members {
		if member != id {
			if held, err := c.Catalog.ForkInProgress(ctx, member); held || err != nil {
				return nil, cmp.Or(err, catalog.ErrUnfinished)
			}
		}
		manifest, err := c.Catalog.Manifest(ctx, member)
		if err != nil {
			return nil, err
		}
		for _, name := range manifest.Parts().Objects() {
			referenced[name] = true
		}
	}
	after, err := c.Catalog.Family(ctx, id)
	if err == nil && after.Rev != before.Rev {
		err = catalog.ErrUnfinished
	}
	return referenced, err
}

func (c *Collector) delete(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	if err := c.Blobs.Delete(ctx, names); err != nil {
		return fmt.Errorf("delete %s and %d more: %w", names[0], len(names)-1, err)
	}
	return nil
}

// list returns the names under a prefix that pick accepts.
func (c *Collector) list(ctx context.Context, prefix string, pick func(storage.Object) bool) (names []string, err error) {
	for after := ""; ; {
		page, err := c.Blobs.List(ctx, prefix, after)
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", prefix, err)
		}
		if len(page) == 0 {
			return names, nil
		}
		for _, object := range page {
			if after = object.Name; pick(object) {
				names = append(names, object.Name)
			}
		}
	}
}

// retire has packs collected after the grace period, since some may have been replaced only just now.
func (c *Collector) retire(ctx context.Context, id catalog.Identity, packs []string) error {
	for some := range slices.Chunk(packs, storage.MaxListObjects) {
		if err := c.Scheduler.Schedule(ctx, c.Scheduler.Collection(id, some, c.options.Grace)); err != nil {
			return err
		}
	}
	return nil
}

// ExpireFilters deletes old stored filters, on a backend whose bucket has no rule that does.
func (c *Collector) ExpireFilters(ctx context.Context) error {
	old, err := c.list(ctx, catalog.FilterRoot, func(o storage.Object) bool { return c.Clock.Now().Sub(o.Modified) > filterLife })
	return cmp.Or(err, c.delete(ctx, old))
}
