package gc

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

const (
	// recheckName is the name of the sweep that lists a feed's objects from the start.
	recheckName  = "recheck"
	recheckEvery = 24 * time.Hour
	// recheckTimeout bounds its listing of one prefix, which on a busy feed has days of delete markers.
	recheckTimeout = 30 * time.Second
)

// Sweep does a [catalog.TaskSweep]. First it makes the feed refuse objects of old epochs; after that,
// those of them that nothing references never will be, however long their writers have stalled.
//
// Every deleted object leaves a marker in a versioned bucket, and markers slow a listing down, so a
// sweep starts where the last one ended. A stalled writer can still put an object behind that place,
// and die before it deletes it. A daily recheck looks for those.
func (c *Collector) Sweep(ctx context.Context, task catalog.Task) error {
	f, live, err := c.fence(ctx, task.Feed, catalog.EpochAt(c.Clock.Now())-1)
	if errors.Is(err, api.ErrFeedNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	s := &sweep{collector: c, feed: f, live: live}
	if task.Name == recheckName {
		return s.recheck(ctx)
	}
	return s.resume(ctx)
}

// fence makes a feed refuse objects from before an epoch. It returns the feed, and the objects that are referenced after that.
func (c *Collector) fence(ctx context.Context, id catalog.Identity, epoch catalog.Epoch) (*catalog.Feed, map[string]bool, error) {
	if err := c.Catalog.RaiseEpoch(ctx, id, epoch); err != nil {
		return nil, nil, err
	}
	// If the manifest has a gap, a pack that it should name would look like an orphan.
	f, err := view.QueryByID(ctx, c.Store, id, func(v *view.View) (*catalog.Feed, error) {
		_, err := v.Slices(ctx)
		return v.Feed, err
	})
	if err != nil {
		return nil, nil, err
	}
	live, err := c.liveObjects(ctx, f)
	return f, live, err
}

// liveObjects fences a feed's open streams, and returns the objects that they and the feed's family reference.
func (c *Collector) liveObjects(ctx context.Context, f *catalog.Feed) (map[string]bool, error) {
	live, err := c.referenced(ctx, f.Family)
	if err != nil {
		return nil, err
	}
	err = c.Catalog.EachUnfinished(ctx, f.Identity, func(s *catalog.Stream) error {
		s, err := c.Catalog.Fence(ctx, f, s)
		if err != nil {
			return err
		}
		for _, name := range s.Objects() {
			live[name] = true
		}
		return nil
	})
	return live, err
}

// sweep is one search for a feed's orphans.
type sweep struct {
	collector  *Collector
	feed       *catalog.Feed
	live       map[string]bool
	progress   catalog.SweepProgress
	checkpoint bool // save the progress after each page
	tooRecent  bool // an unreferenced object may still become live, so another sweep is needed
}

// sweptPrefix is one kind of object.
type sweptPrefix struct {
	name     string
	position *string // in the sweep's progress
	remove   func(ctx context.Context, orphans []string) error
}

func (s *sweep) prefixes() []sweptPrefix {
	retire := func(ctx context.Context, packs []string) error {
		return s.collector.retire(ctx, s.feed.Identity, packs)
	}
	return []sweptPrefix{
		{s.feed.ID.PackPrefix(), &s.progress.Packs, retire},
		{s.feed.ID.WALPrefix(), &s.progress.WAL, s.collector.delete},
	}
}

// resume searches what earlier sweeps have not.
func (s *sweep) resume(ctx context.Context) error {
	s.progress, s.checkpoint = s.feed.Swept, true
	var failures error
	for _, prefix := range s.prefixes() {
		failures = errors.Join(failures, s.search(ctx, prefix))
	}
	if failures != nil {
		return failures
	}
	if s.tooRecent {
		if err := s.collector.Scheduler.ScheduleSweep(ctx, s.feed.Identity); err != nil {
			return err
		}
	}
	at := record.MicrosOf(s.collector.Clock.Now().Truncate(recheckEvery).Add(recheckEvery))
	return s.collector.Scheduler.Schedule(ctx, catalog.Task{Kind: catalog.TaskSweep, At: at, Feed: s.feed.Identity, Name: recheckName})
}

// recheck searches from the start. To run out of time is no failure: another try would do the same.
func (s *sweep) recheck(ctx context.Context) error {
	for _, prefix := range s.prefixes() {
		limited, cancel := context.WithTimeout(ctx, recheckTimeout)
		err := s.search(limited, prefix)
		outOfTime := limited.Err() != nil && ctx.Err() == nil
		cancel()
		if err != nil && !outOfTime {
			return err
		}
		telemetry.Ignore(ctx, telemetry.Cleanup, err)
	}
	return nil
}

// search removes the orphans under a prefix, a page at a time. A crash repeats at most one page.
func (s *sweep) search(ctx context.Context, prefix sweptPrefix) error {
	// This sorts after the names of all earlier epochs, and before those of the feed's own.
	end := strconv.FormatInt(int64(s.feed.Epoch), 10)
	for after := *prefix.position; ; {
		page, err := s.collector.Blobs.List(ctx, prefix.name, prefix.name+after)
		if err != nil {
			return fmt.Errorf("list %s: %w", prefix.name, err)
		}
		if len(page) == 0 {
			return s.advance(ctx, prefix, end)
		}
		var orphans []string
		for _, object := range page {
			switch epoch, ours := catalog.EpochOf(object.Name); {
			case !ours || s.live[object.Name]:
			case epoch < s.feed.Epoch:
				orphans = append(orphans, object.Name)
			default:
				s.tooRecent = true
			}
		}
		if err := prefix.remove(ctx, orphans); err != nil {
			return err
		}
		after = strings.TrimPrefix(page[len(page)-1].Name, prefix.name)
		if err := s.advance(ctx, prefix, min(after, end)); err != nil {
			return err
		}
		if after >= end && s.tooRecent {
			return nil // The rest is for the next sweep.
		}
	}
}

// advance records that a prefix has no orphan up to a position.
func (s *sweep) advance(ctx context.Context, prefix sweptPrefix, position string) error {
	if !s.checkpoint || position <= *prefix.position {
		return nil
	}
	*prefix.position = position
	return s.collector.Catalog.SetSwept(ctx, s.feed.Identity, s.progress)
}
