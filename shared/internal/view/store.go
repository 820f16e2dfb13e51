// Package view reads a feed out of its packs. A [View] finds positions, scans records, walks the
// sorted runs as if they were one, and works out which records a read mode keeps.
package view

import (
	"context"
	"errors"
	"fmt"

	"github.com/maypok86/otter/v2"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// Store returns views of feeds, and caches what does not change. It is safe for concurrent use.
type Store struct {
	catalog *catalog.Catalog
	rand    storage.Rand
	retry   retry.Loop
	blobs   storage.Blobs
	inTable bool

	manifests *otter.Cache[catalog.FeedID, *sortedManifest]
	packs     *otter.Cache[string, *Pack]
	frames    *otter.Cache[frameName, []byte]
	schemas   *otter.Cache[schemaName, *table.Schema]
	filters   *otter.Cache[string, *OffsetSet]
}

// NewStore makes a store whose caches hold about cacheBytes in all. With inTable it keeps the smallest new packs in their items.
func NewStore(cat *catalog.Catalog, ports storage.Ports, cacheBytes int64, inTable bool) *Store {
	return &Store{
		catalog: cat, blobs: ports.Blobs, rand: ports.Rand, retry: retry.New(ports), inTable: inTable,
		manifests: newCache[catalog.FeedID](cacheBytes/8, (*sortedManifest).weight),
		packs:     newCache[string](cacheBytes/2, (*Pack).weight),
		frames:    newCache[frameName](cacheBytes/4, func(b []byte) int { return len(b) }),
		schemas:   newCache[schemaName](cacheBytes/16, schemaWeight),
		filters:   newCache[string](cacheBytes/8, (*OffsetSet).weight),
	}
}

func newCache[K comparable, V any](bytes int64, weight func(V) int) *otter.Cache[K, V] {
	const entryOverhead = 200
	return otter.Must(&otter.Options[K, V]{
		MaximumWeight: uint64(max(bytes, 1)),
		Weigher:       func(_ K, value V) uint32 { return uint32(weight(value) + entryOverhead) },
		Executor:      func(task func()) { task() }, // A function is frozen once it has answered.
	})
}

// View is a feed as of one read of its item. It is for one goroutine.
type View struct {
	*catalog.Feed
	store      *Store
	manifest   *sortedManifest // once it is needed
	packSlices []PackSlice     // of manifest, up to the head
	fresh      bool            // do not trust a cached manifest

	unpublished map[string]*Pack // by object, in a preview
}

// View returns a view of a feed that the caller has read. [Store.Read] is the way to use one that
// maintenance may overtake.
func (s *Store) View(f *catalog.Feed) *View { return &View{Feed: f, store: s} }

// movedError is a pack that a view needs and cannot find. Maintenance has replaced it, or it is lost.
type movedError struct {
	feed   catalog.FeedID
	object string
	cause  error
}

func (e *movedError) Error() string { return fmt.Sprintf("%s: %v", e.object, e.cause) }

// Read calls read with a view of the named feed, and again with a new one whenever maintenance takes
// away a pack that it needs. Reads may nest, each on its own feed.
func (s *Store) Read(ctx context.Context, name string, read func(*View) error) error {
	return s.ReadByID(ctx, catalog.Identity{Name: name}, read)
}

// ReadByID is [Store.Read] for one particular feed. All of its views are of the same feed: if that is
// deleted meanwhile it is not found, even if a new feed has its name.
func (s *Store) ReadByID(ctx context.Context, id catalog.Identity, read func(*View) error) error {
	return s.ReadFrom(ctx, id, nil, read)
}

// ReadFrom is [Store.ReadByID] whose first view is of known, which the caller has just read, unless that is nil.
func (s *Store) ReadFrom(ctx context.Context, id catalog.Identity, known *catalog.Feed, read func(*View) error) error {
	misses := 0
	return s.retry.Do(ctx, func() (err error) {
		f := known
		if known = nil; f == nil {
			if f, err = s.catalog.FeedByID(ctx, id); err != nil {
				return err
			}
		}
		id = f.Identity
		view := &View{Feed: f, store: s, fresh: misses > 0}
		err = read(view)
		moved, ok := errors.AsType[*movedError](err)
		if !ok || moved.feed != f.ID {
			return err
		}
		// It is damage only if nothing changed from before a fresh look at the manifest until after it.
		// The first few looks may have caught a transaction half-way.
		if misses++; misses > 3 {
			now, err := s.catalog.FeedByID(ctx, f.Identity)
			if err != nil {
				return err
			}
			if now.ManifestRev == f.ManifestRev {
				return frame.Unreadable(moved.object, moved.cause)
			}
		}
		return retry.ErrRetry
	})
}

// ReadSnapshot calls read with a view of a snapshot of the named feed.
func (s *Store) ReadSnapshot(ctx context.Context, feed string, id catalog.FeedID, read func(*View) error) error {
	snapshot, err := s.catalog.Snapshot(ctx, id)
	if err != nil {
		return err
	}
	if snapshot.Name != feed {
		return catalog.ErrNoSnapshot(id)
	}
	err = read(s.View(snapshot.Feed()))
	moved, ok := errors.AsType[*movedError](err)
	if !ok {
		return err
	}
	if _, err := s.catalog.Snapshot(ctx, id); err != nil {
		return err // It has been released meanwhile.
	}
	return frame.Unreadable(moved.object, moved.cause)
}

// Query is [Store.Read] for a read that gives a value.
func Query[T any](ctx context.Context, s *Store, name string, read func(*View) (T, error)) (T, error) {
	return QueryByID(ctx, s, catalog.Identity{Name: name}, read)
}

// QueryByID is [Store.ReadByID] for a read that returns a value.
func QueryByID[T any](ctx context.Context, s *Store, id catalog.Identity, read func(*View) (T, error)) (value T, err error) {
	err = s.ReadByID(ctx, id, func(v *View) error {
		value, err = read(v)
		return err
	})
	return value, err
}

// RequireKeyed refuses what, such as "a diff", on a feed that is not keyed.
func (v *View) RequireKeyed(what string) error {
	if v.Settings.Keyed {
		return nil
	}
	return api.ErrFeedNotKeyed.Withf("%s needs a keyed feed, and %q was created with keyed: false; read it as RAW or DEDUP", what, v.Name)
}
