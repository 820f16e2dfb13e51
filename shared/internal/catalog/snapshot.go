package catalog

import (
	"context"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Snapshot is a fork that never appears as a feed. It is a member of its feed's family and has a manifest
// of its own, so the packs that a backup is reading are not collected.
type Snapshot struct {
	Identity                       // with its feed's name
	Head     record.CommitBoundary `json:"head"`
	Floor    Floor                 `json:"floor"`
	Expires  record.Micros         `json:"expires"`
}

func snapshotKey(id FeedID) storage.Key {
	return storage.Key{Partition: "snapshot/" + string(id), Sort: "snapshot"}
}

// Feed returns the snapshot as a feed that can be read.
func (s *Snapshot) Feed() *Feed { return &Feed{Identity: s.Identity, Head: s.Head, Floor: s.Floor} }

func (s *Snapshot) purge(at record.Micros) Task {
	return Task{Kind: TaskPurge, At: at, Feed: s.Identity}
}

// FinishSnapshot is [Catalog.FinishFork] for a snapshot. It puts the purge off until the snapshot expires.
func (c *Catalog) FinishSnapshot(ctx context.Context, s *Snapshot, parts Parts, purge Task) error {
	if err := c.copyToFork(ctx, s.ID, parts, nil); err != nil {
		return err
	}
	return c.transact(ctx,
		put(snapshotKey(s.ID), s), remove(forkMarkerKey(s.ID), storage.Exists()), remove(purge.key()), s.purge(s.Expires).put())
}

// Snapshot returns a snapshot that has not been released.
func (c *Catalog) Snapshot(ctx context.Context, id FeedID) (*Snapshot, error) {
	return getAs[Snapshot](ctx, c, snapshotKey(id), ErrNoSnapshot(id))
}

// ErrNoSnapshot is the error for a snapshot that does not exist.
func ErrNoSnapshot(id FeedID) error {
	return api.ErrSnapshotNotFound.Withf("there is no snapshot %q: it has expired, or was released by its owner or by an erasure", id)
}

// DropSnapshot ends a snapshot, if there is one with that id.
func (c *Catalog) DropSnapshot(ctx context.Context, id FeedID) error {
	return c.apply(ctx, remove(snapshotKey(id)))
}

// ReleaseSnapshot ends a snapshot, and brings its purge forward to now. It returns that task.
func (c *Catalog) ReleaseSnapshot(ctx context.Context, s *Snapshot, now time.Time) (Task, error) {
	purge := s.purge(min(record.MicrosOf(now), s.Expires-1))
	return purge, c.transact(ctx, remove(snapshotKey(s.ID)), remove(s.purge(s.Expires).key()), purge.put())
}
