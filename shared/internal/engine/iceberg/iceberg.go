// Package iceberg keeps a feed as an Iceberg table, which any engine can read with no code of ours.
//
// This package names the tables, says when each is due, and answers questions about them. Package refresh writes the files,
// and is apart because only the janitor should carry the libraries for that.
package iceberg

import (
	"cmp"
	"context"
	"sync"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// Refresher writes tables.
type Refresher interface {
	// Handle does a [catalog.TaskIceberg].
	Handle(ctx context.Context, task catalog.Task) error
	// Refresh brings a table up to date as of a time, however long that takes. It notes a failure in the table's item.
	Refresh(ctx context.Context, feed catalog.Identity, since record.Micros) error
	// Withdraw takes all of a table's snapshots away, and deletes its files.
	Withdraw(ctx context.Context, feed catalog.Identity) error
	// Unregister takes a table out of any other catalog.
	Unregister(ctx context.Context, feed catalog.Identity) error
}

// DefaultBucket is the bucket in the paths of a table's files, where the backend has none of its own.
const DefaultBucket = "iceberg-files"

// Tables is safe for concurrent use.
type Tables struct {
	core.Services
	Bucket string
	// Refresher is nil in a process that leaves the writing to the janitor. It is set, if at all, before the first call.
	Refresher Refresher

	mu        sync.Mutex
	scheduled map[catalog.FeedID]record.Micros // the last refresh that this process has asked for
}

// New makes the tables of a backend.
func New(services core.Services, bucket string) *Tables {
	return &Tables{Services: services, Bucket: cmp.Or(bucket, DefaultBucket), scheduled: make(map[catalog.FeedID]record.Micros)}
}

// Location returns the path by which readers know an object.
func (t *Tables) Location(object string) string { return "s3://" + t.Bucket + "/" + object }
