package erase

import (
	"context"
	"errors"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// family is a family as of one read of its item, and what its members are.
type family struct {
	catalog.Family
	feeds   []catalog.Identity // that are live; the one that was asked about first
	forking []catalog.FeedID   // forks and snapshots that are being made

	lastCommit record.Micros // the time of the newest commit of any of those feeds
}

// readFamily finds the feeds that are related to one by forks, and refuses a token that lacks admin on any.
func (x *Eraser) readFamily(ctx context.Context, feed catalog.Identity, allow func(string) bool) (f family, err error) {
	asked, err := x.Catalog.FeedByID(ctx, feed)
	if err != nil {
		return f, err
	}
	if f.Family, err = x.Catalog.Family(ctx, feed.Family); err != nil {
		return f, err
	}
	// A fork loses its marker as it appears, so one that has none now is either in the list of feeds or never will be.
	var unnamed []catalog.FeedID
	for _, id := range f.Members {
		if id == feed.ID {
			continue
		}
		if forking, err := x.Catalog.ForkInProgress(ctx, id); err != nil {
			return f, err
		} else if forking {
			f.forking = append(f.forking, id)
		} else {
			unnamed = append(unnamed, id)
		}
	}
	relatives, err := x.findFeeds(ctx, unnamed)
	if slices.ContainsFunc(relatives, func(relative *catalog.Feed) bool { return !allow(relative.Name) }) {
		// It goes unnamed, since the token has no right to know of it.
		return f, api.ErrForbidden.Withf("an erasure reaches every feed that is related to %q by forks, and the token lacks admin on some",
			feed.Name)
	}
	for _, member := range append([]*catalog.Feed{asked}, relatives...) {
		f.feeds = append(f.feeds, member.Identity)
		f.lastCommit = max(f.lastCommit, member.Head.Time)
	}
	return f, err
}

// findFeeds returns the live feeds that have those ids. A family lists no names, so it reads through all feeds.
func (x *Eraser) findFeeds(ctx context.Context, ids []catalog.FeedID) (found []*catalog.Feed, err error) {
	const atOnce = 64
	for after := ""; len(found) < len(ids); {
		names, err := x.Catalog.FeedNames(ctx, after, atOnce)
		if err != nil || len(names) == 0 {
			return found, err
		}
		feeds := make([]*catalog.Feed, len(names))
		err = workgroup.Each(ctx, names, atOnce, func(ctx context.Context, i int, name string) (err error) {
			if feeds[i], err = x.Catalog.Feed(ctx, name); errors.Is(err, api.ErrFeedNotFound) {
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, f := range feeds {
			if f != nil && slices.Contains(ids, f.ID) {
				found = append(found, f)
			}
		}
		after = names[len(names)-1]
	}
	return found, nil
}

// releaseSnapshots ends the family's snapshots, which hold the packs as they were.
func (x *Eraser) releaseSnapshots(ctx context.Context, e *catalog.Erasure) error {
	f, err := x.Catalog.Family(ctx, e.Family)
	if err != nil || f.Erasure != e.ID {
		return err
	}
	for _, id := range f.Members {
		if e.Covers(id) {
			continue
		}
		snapshot, err := x.Catalog.Snapshot(ctx, id)
		if errors.Is(err, api.ErrSnapshotNotFound) {
			continue // It is being purged.
		} else if err != nil {
			return err
		}
		purge, err := x.Catalog.ReleaseSnapshot(ctx, snapshot, x.Clock.Now())
		if err != nil {
			return err
		}
		x.Scheduler.Enqueue(ctx, purge)
	}
	return nil
}
