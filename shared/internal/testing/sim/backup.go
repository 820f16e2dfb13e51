package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/backup"
	"github.com/sealfeed/sealfeed/shared/internal/format/segment"
)

// sidePrefix starts the names of the feeds that the model does not follow, since they have checks of their own.
const sidePrefix = "x."

// copied is a backup of a feed.
type copied struct {
	api.Snapshot
	segments []copiedSegment // in order
	records  []api.Record    // that the feed had then
}

type copiedSegment struct {
	lo, hi api.Offset
	data   []byte
}

// backUp copies what is new of a feed, in short segments, and then restores the whole under another name.
func (a *actor) backUp() {
	feed := a.someFeed()
	previous := a.model.backups[feed]
	acknowledged := a.model.plainAppends(feed)
	snapshot, err := ask(a, "take a snapshot of "+feed, func(ctx context.Context, e *engine.Engine) (api.Snapshot, error) {
		return e.Backups.Snapshot(ctx, feed, api.SnapshotRequest{Since: previous.Version}, nil)
	})
	if err != nil {
		return
	}
	moments, image := a.model.moments(feed, a.began), snapshot.Feed
	i := slices.IndexFunc(moments, func(m moment) bool {
		return string(m.ID) == image.ID && m.head == image.Head.Commit && m.floor.Gen == image.Generation
	})
	if !a.require(i >= 0, "feed %s was never as its snapshot says: %+v", feed, image) {
		return
	}
	for _, b := range acknowledged {
		first, placed := moments[i].placed[b]
		a.require(placed && first.Commit <= image.Head.Commit || a.model.mayBeLost(b) || b.again, "a snapshot of feed %s lacks batch %s", feed,
			b.name)
	}
	taken := copied{Snapshot: snapshot, records: moments[i].held}
	if !a.copySegments(&taken, previous) {
		return
	}
	a.model.backups[feed] = taken
	if a.chance(0.8) {
		_ = tell(a, "release "+snapshot.ID, func(ctx context.Context, e *engine.Engine) error {
			return e.Backups.Release(ctx, feed, catalog.FeedID(snapshot.ID))
		})
	}
	ref := backup.Ref{Feed: fmt.Sprint(sidePrefix, "restored", a.id), ID: "r"}
	if a.chance(0.3) {
		a.spawn(a.upTo(100*time.Millisecond), func(twin *actor) { twin.restore(ref, taken) })
	}
	a.restore(ref, taken)
}

// plainAppends returns the batches that a feed has acknowledged so far, outside explicit streams.
func (m *model) plainAppends(feed string) (batches []*batch) {
	for _, name := range slices.Sorted(maps.Keys(m.batches)) {
		if b := m.batches[name]; b.feed == feed && b.stream == 0 && len(b.acks) > 0 {
			batches = append(batches, b)
		}
	}
	return batches
}

func (a *actor) copySegments(taken *copied, previous copied) bool {
	image := taken.Feed
	reused := slices.DeleteFunc(slices.Clone(previous.segments), func(s copiedSegment) bool {
		return !slices.ContainsFunc(taken.Unchanged, func(r api.OffsetRange) bool { return r[0] <= s.lo && s.hi-1 <= r[1] })
	})
	for lo := image.Trimmed.Offset; lo < image.Head.Offset; lo = taken.segments[len(taken.segments)-1].hi {
		if len(reused) > 0 && reused[0].lo == lo {
			a.count("a backup reuses a segment")
			taken.segments, reused = append(taken.segments, reused[0]), reused[1:]
			continue
		}
		to := image.Head.Offset
		if len(reused) > 0 {
			to = reused[0].lo
		}
		if lo >= image.Floor.Offset {
			to = min(to, lo+pick[api.Offset](a.dice, 3, 10, 1000))
		}
		a.sleep(a.upTo(pick(a.dice, 0, 0, a.plan.span)))
		data, err := insist(a, fmt.Sprint("copy ", taken.ID, " from ", lo), func(ctx context.Context, e *engine.Engine) ([]byte, error) {
			return e.Backups.Segment(ctx, image.Name, catalog.FeedID(taken.ID), lo, to)
		})
		if err != nil {
			a.require(unknown(err) || a.plan.outage, "snapshot %s cannot be read: %v", taken.ID, err)
			return false
		}
		s, err := segment.Open(data)
		if !a.require(err == nil, "a segment of snapshot %s: %v", taken.ID, err) {
			return false
		}
		taken.segments = append(taken.segments, copiedSegment{s.Lo, s.Hi, data})
	}
	return true
}

func (a *actor) restore(ref backup.Ref, from copied) {
	a.model.restores[ref.Feed] = from
	image := from.Feed
	image.Settings.Retention, image.Settings.Compaction = api.Retention{}, api.Compaction{} // so that it stays as it was
	steps := []func(context.Context, *engine.Engine) error{func(ctx context.Context, e *engine.Engine) error {
		_, err := e.Backups.BeginRestore(ctx, ref, image)
		return err
	}}
	for _, s := range from.segments {
		steps = append(steps, func(ctx context.Context, e *engine.Engine) error { return e.Backups.AddSegment(ctx, ref, s.data) })
	}
	abort := a.chance(0.15)
	steps = append(steps, func(ctx context.Context, e *engine.Engine) error {
		if abort {
			return e.Backups.AbortRestore(ctx, ref)
		}
		return e.Backups.FinishRestore(ctx, ref, api.FinishRestoreRequest{Lineage: from.Lineage})
	})
	for i, step := range steps {
		_, err := insist(a, fmt.Sprint("restore ", ref.Feed, ", step ", i), func(ctx context.Context, e *engine.Engine) (struct{}, error) {
			return struct{}{}, step(ctx, e)
		})
		if err != nil {
			return
		}
	}
}

// observeRestore checks, in the instant in which a restored feed appears and at any time after, that it is whole.
func (m *model) observeRestore(name string) {
	from, ok := m.restores[name]
	if !ok {
		return
	}
	page, err := m.observer().Reader.Page(always, name, api.PageQuery{})
	if errors.Is(err, api.ErrFeedNotFound) {
		return
	}
	m.count("a restored feed is whole")
	m.require(err == nil && page.Head == from.Feed.Head.Commit && slices.EqualFunc(page.Records, from.records, sameRecord),
		"feed %s is restored as %v, not %v: %v", name, offsets(page.Records), offsets(from.records), err)
}

// sideFeeds returns the names of the feeds that the model does not follow.
func (m *model) sideFeeds() []string {
	names, err := m.eye.Catalog.FeedNames(always, sidePrefix, 0)
	m.require(err == nil, "list the feeds: %v", err)
	return names
}
