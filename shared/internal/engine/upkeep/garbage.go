package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// filterLife is how long a stored filter is kept at least. A reader that comes back later works it out again.
const filterLife = 24 * time.Hour

// Collect does a [catalog.TaskCollect].
func (k *Keeper) Collect(ctx context.Context, task catalog.Task) error {
	return k.collect(ctx, task.Feed.Family, task.Objects)
}

// collect deletes those of some packs that no feed of the family references. None of them can be
// published any more, so only a fork could come to name one, by copying it from a feed that does.
func (k *Keeper) collect(ctx context.Context, family catalog.FeedID, packs []string) error {
	if len(packs) == 0 {
		return nil
	}
	referenced, err := k.referenced(ctx, family)
	if err != nil {
		return err
	}
	return k.delete(ctx, slices.DeleteFunc(slices.Clone(packs), func(name string) bool { return referenced[name] }))
}

// referenced returns the objects that the feeds of a family reference, having read them all with no fork under way.
func (k *Keeper) referenced(ctx context.Context, id catalog.FeedID) (map[string]bool, error) {
	before, err := k.catalog.Family(ctx, id)
	if err != nil {
		return nil, err
	}
	referenced := map[string]bool{}
	for _, member := range before.Members {
		if member != id {
			if held, err := k.catalog.ForkInProgress(ctx, member); held || err != nil {
				return nil, cmp.Or(err, catalog.ErrUnfinished)
			}
		}
		manifest, err := k.catalog.Manifest(ctx, member)
		if err != nil {
			return nil, err
		}
		for _, name := range manifest.Parts().Objects() {
			referenced[name] = true
		}
	}
	after, err := k.catalog.Family(ctx, id)
	if err == nil && after.Rev != before.Rev {
		err = catalog.ErrUnfinished
	}
	return referenced, err
}

func (k *Keeper) delete(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	if err := k.blobs.Delete(ctx, names); err != nil {
		return fmt.Errorf("delete %s and %d more: %w", names[0], len(names)-1, err)
	}
	return nil
}

// list returns the names under a prefix that pick accepts.
func (k *Keeper) list(ctx context.Context, prefix string, pick func(storage.Object) bool) (names []string, err error) {
	for after := ""; ; {
		page, err := k.blobs.List(ctx, prefix, after)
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
func (k *Keeper) retire(ctx context.Context, id catalog.Identity, packs []string) error {
	at := record.MicrosOf(k.catalog.Now().Add(k.options.Grace))
	for some := range slices.Chunk(packs, storage.MaxListObjects) {
		if err := k.catalog.PutTask(ctx, catalog.Task{Kind: catalog.TaskCollect, At: at, Feed: id, Name: k.catalog.Nonce(), Objects: some}); err != nil {
			return err
		}
	}
	return nil
}

// ExpireFilters deletes old stored filters, on a backend whose bucket has no rule that does.
func (k *Keeper) ExpireFilters(ctx context.Context) error {
	old, err := k.list(ctx, catalog.FilterRoot, func(o storage.Object) bool { return k.catalog.Now().Sub(o.Modified) > filterLife })
	return cmp.Or(err, k.delete(ctx, old))
}

// Purge does a [catalog.TaskPurge].
func (k *Keeper) Purge(ctx context.Context, task catalog.Task) error {
	id := task.Feed
	if err := k.catalog.CancelFork(ctx, id.ID); err != nil {
		return err
	}
	if _, err := k.catalog.FeedByID(ctx, id); !errors.Is(err, api.ErrFeedNotFound) {
		return err // If there is none, it is a fork that appeared after all.
	}
	if err := k.abortStreams(ctx, id); err != nil {
		return err
	}
	if k.options.DropSubscriptions != nil {
		if err := k.options.DropSubscriptions(ctx, id.ID); err != nil {
			return err
		}
	}
	manifest, err := k.catalog.Manifest(ctx, id.ID)
	if err != nil {
		return err
	}
	for _, parts := range manifest.Parts().Batches() {
		if err := k.catalog.DropFromManifest(ctx, id, parts); err != nil {
			return err
		}
	}
	if err := cmp.Or(k.catalog.LeaveFamily(ctx, id), k.catalog.ClearFeed(ctx, id.ID)); err != nil {
		return err
	}
	all := func(storage.Object) bool { return true }
	wal, walErr := k.list(ctx, id.ID.WALPrefix(), all)
	filters, filterErr := k.list(ctx, id.ID.FilterPrefix(), all)
	packs, packErr := k.list(ctx, id.ID.PackPrefix(), all)
	return cmp.Or(walErr, filterErr, packErr, k.delete(ctx, append(wal, filters...)), k.collect(ctx, id.Family, packs))
}
