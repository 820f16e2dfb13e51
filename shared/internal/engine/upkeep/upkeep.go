// Package upkeep looks after feeds: it creates, forks and deletes them, merges their packs, raises
// their floors, and deletes what nothing references.
//
// All of it goes in short steps, each decided by one conditional write, so it can stop anywhere and
// be taken up by any other process.
package upkeep

import (
	"cmp"
	"context"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/keylock"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Options tunes a Keeper, and connects it to subscriptions. A zero field takes its default.
type Options struct {
	// Hold returns the lowest offset that a subscription of the feed still needs, if there is one.
	Hold func(context.Context, *view.View) (offset api.Offset, held bool, err error)
	// DropSubscriptions removes all that subscriptions and waiters keep about a deleted feed.
	DropSubscriptions func(context.Context, catalog.FeedID) error

	PackBytes int64         // the size that merging aims at; 64 MiB
	Runs      int           // how many runs a lookup may ask about a feed's full packs; 8
	Grace     time.Duration // how long a replaced object is kept for readers; 15 minutes
}

// Keeper looks after feeds. It is safe for concurrent use.
type Keeper struct {
	catalog *catalog.Catalog
	store   *view.Store
	blobs   storage.Blobs
	options Options
	locks   keylock.Map[catalog.FeedID]
}

// New makes a keeper.
func New(cat *catalog.Catalog, store *view.Store, ports storage.Ports, options Options) *Keeper {
	options.PackBytes = cmp.Or(options.PackBytes, 64<<20)
	options.Runs = cmp.Or(options.Runs, 8)
	options.Grace = cmp.Or(options.Grace, 15*time.Minute)
	return &Keeper{catalog: cat, store: store, blobs: ports.Blobs, options: options}
}
