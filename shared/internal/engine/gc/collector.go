// Package gc deletes the objects and items that no feed needs any more. There are three kinds of garbage.
//
// A replaced pack is one that maintenance has dropped from a manifest. The transaction that drops it
// also stores a task, which runs after a grace period for readers. Forks share packs, so
// [Collector.Collect] reads the manifests of the whole family, and deletes the pack only if none
// references it. A dropped pack can come back only through a fork that is copying a manifest, so if a
// fork was in progress at any time during that reading, the task waits and tries again.
//
// An orphan is an object whose writer stopped between storing it and referencing it in the table.
// Nothing tells a dead writer from a slow one, so age alone never makes it safe to delete one. Instead
// every object's name has its epoch, the hour in which it was written, and every table write that
// references an object is conditional on that epoch still being accepted. [Collector.Sweep] first
// raises the oldest epoch that the feed and its open streams accept, then reads what is referenced, and
// only then lists objects. An older one that was not referenced by then never can be. A writer that
// wakes up afterwards fails its condition, and stores its object again under a new name.
//
// A deleted feed, or an abandoned fork, is removed by [Collector.Purge]: at once, and again a day later
// for whatever stalled writers have added. Its packs are collected as replaced ones are.
//
// Every task remains stored until it has succeeded, and may run any number of times.
package gc

import (
	"context"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
)

// Options connects a Collector to the other parts of an engine.
type Options struct {
	// FinishDeleting aborts a deleted feed's streams and frees its name.
	FinishDeleting func(context.Context, catalog.Identity) error
	// DropSubscriptions removes all that subscriptions and waiters keep about a deleted feed.
	DropSubscriptions func(context.Context, catalog.FeedID) error
	// DropIceberg removes all but the files of a deleted feed's Iceberg table.
	DropIceberg func(context.Context, catalog.Identity) error

	Grace time.Duration // how long a pack that nothing references is kept for readers
}

// Collector deletes garbage. It is safe for concurrent use.
type Collector struct {
	core.Services
	options Options
}

// New makes a collector.
func New(services core.Services, options Options) *Collector {
	return &Collector{Services: services, options: options}
}
