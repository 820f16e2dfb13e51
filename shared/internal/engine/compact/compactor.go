// Package compact maintains a feed's packs: it trims and compacts old commits, merges small packs and
// sorted runs, and drops from the manifest what is no longer read. Package gc then deletes the objects.
//
// All of it goes in short steps. A step writes any new object first, and then edits the manifest in one
// transaction, on condition that no other step has been taken since it read the feed. So the work can
// stop anywhere and be taken up by any other process, and two steps never need to be safe together.
package compact

import (
	"cmp"
	"context"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/keylock"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Options tunes a Compactor, and connects it to subscriptions. A zero field takes its default.
type Options struct {
	// Hold returns the lowest offset that a subscription of the feed still needs, if there is one.
	Hold func(context.Context, *view.View) (offset api.Offset, held bool, err error)

	PackBytes int64         // the size that merging aims at; 64 MiB
	Runs      int           // how many runs a lookup may ask about a feed's full packs; 8
	Grace     time.Duration // how long a replaced object is kept for readers; DefaultGrace

	// Thrifty waits for more of the smallest packs before it merges them, where every merge is billed.
	Thrifty bool

	// Watch is shown each feed that has no more work, and returns when it must see that again, or the zero time. It may be nil.
	Watch func(context.Context, *catalog.Feed) (time.Time, error)
}

// DefaultGrace is the longest that a function can run, and so go on reading a pack.
const DefaultGrace = 15 * time.Minute

// Compactor maintains feeds. It is safe for concurrent use.
type Compactor struct {
	core.Services
	options Options
	locks   keylock.Map[catalog.FeedID]
}

// New makes a compactor.
func New(services core.Services, options Options) *Compactor {
	options.PackBytes = cmp.Or(options.PackBytes, 64<<20)
	options.Runs = cmp.Or(options.Runs, 8)
	options.Grace = cmp.Or(options.Grace, DefaultGrace)
	return &Compactor{Services: services, options: options}
}
