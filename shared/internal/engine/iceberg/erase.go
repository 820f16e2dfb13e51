package iceberg

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

// erasurePatience is how long an erasure waits for a refresh that neither ends nor fails.
const erasurePatience = time.Hour

// Erase sees to it that a feed's table has nothing of the records which an erasure has taken out of the feed.
// If no refresh can do that, it withdraws the table's snapshots. Only the janitor can do either.
//
// A refresh reads the table's item before it reads the feed. So one that has seen those records has an item, which it is
// conditional on, and which this changes.
func (t *Tables) Erase(ctx context.Context, feed catalog.Identity, requested time.Time) error {
	if clean, err := t.isClean(ctx, feed); clean || err != nil {
		return err
	}
	if t.Refresher == nil {
		return fmt.Errorf("the Iceberg table of feed %s is left to the janitor", feed.Name)
	}
	if t.Clock.Now().Sub(requested) < erasurePatience {
		// If it has lost to another refresh, that one may yet succeed. Any other failure is in the status.
		if err := t.Refresher.Refresh(ctx, feed, t.now()); errors.Is(err, catalog.ErrUnfinished) {
			return err
		}
		if clean, err := t.isClean(ctx, feed); clean || err != nil {
			return err
		}
	}
	if err := t.Refresher.Withdraw(ctx, feed); err != nil {
		return err
	}
	return t.Schedule(ctx, t.Task(feed, t.now()))
}

func (t *Tables) isClean(ctx context.Context, feed catalog.Identity) (bool, error) {
	state, err := t.Catalog.IcebergTable(ctx, feed.ID)
	if err != nil || state.Rev == 0 {
		return err == nil, err
	}
	f, err := t.Catalog.FeedByID(ctx, feed)
	if errors.Is(err, api.ErrFeedNotFound) {
		return true, nil // No reader is let in any more, and its purge deletes the files.
	}
	return err == nil && !state.Dirty && (state.Off || state.Erased == f.Floor.Erased.Rev), err
}

// Drop removes the table of a feed that has been deleted, once its files are gone.
func (t *Tables) Drop(ctx context.Context, feed catalog.Identity) error {
	if feed.Name == "" { // A snapshot.
		return nil
	}
	state, err := t.Catalog.IcebergTable(ctx, feed.ID)
	if err == nil {
		err = t.Release(ctx, feed)
	}
	if err != nil || state.Rev == 0 {
		return err
	}
	if t.Refresher != nil {
		if err := t.Refresher.Unregister(ctx, feed); err != nil {
			return err
		}
	}
	return t.Catalog.DeleteIcebergTable(ctx, feed.ID)
}
