// Package source keeps what a connector says of all the feeds that it fills: how far they have come, and their points.
//
// A connector seals a point's commits one feed at a time, all under one date, and then reports that date. The report is the
// point's commit point. Until then no reader is given the date, so a crash leaves only commits that the next point takes in.
// Package view holds asof: to the points.
package source

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
)

// Registry is safe for concurrent use.
type Registry struct {
	core.Services
}

// New makes a registry.
func New(services core.Services) *Registry {
	return &Registry{Services: services}
}

// Get returns a source's last report. Its revision is 0 if there has been none.
func (r *Registry) Get(ctx context.Context, id string) (api.SourceState, error) {
	if err := api.CheckName("source", id); err != nil {
		return api.SourceState{}, err
	}
	return r.Catalog.SourceState(ctx, id)
}

// Report stores a source's next report, and returns it with its time. Allow is asked about the feeds of this report and of the last.
func (r *Registry) Report(
	ctx context.Context, id string, next api.SourceState, allow func(feeds ...string) error,
) (api.SourceState, error) {
	if err := allow(names(next)...); err != nil {
		return next, err
	}
	if err := check(next); err != nil {
		return next, err
	}
	err := r.Retry.Do(ctx, func() error {
		last, err := r.Get(ctx, id)
		if err != nil {
			return err
		}
		if allow(names(last)...) != nil { // Its own error would name a feed.
			return api.ErrForbidden.Withf("source %q fills feeds on which the token lacks the append scope", id)
		}
		if next.Reported = last.Reported; same(next, last) {
			return nil // This is a repeat, or its own first try has won.
		}
		switch {
		case next.Revision != last.Revision+1:
			return api.ErrPositionConflict.Withf("source %q is at revision %d, so the next is not %d: read it again, and resume from there",
				id, last.Revision, next.Revision)
		case next.Point.Before(last.Point):
			return api.ErrInvalidRequest.Withf("source %q has reached the point %s, and points never go back", id, last.Point)
		case last.InGap && !next.InGap && !last.Point.Before(next.Point):
			return api.ErrInvalidRequest.Withf("source %q is in a gap, which only a new point ends", id)
		}
		next.Reported = r.Clock.Now().UTC().Truncate(time.Microsecond)
		return r.store(ctx, id, last, next)
	})
	return next, err
}

// store keeps the gaps that a report ends, and then the report. A crash between the two only refuses dates that are refused already.
func (r *Registry) store(ctx context.Context, id string, last, next api.SourceState) error {
	for _, was := range last.Feeds {
		if was.Until == "" {
			continue
		}
		if now, ok := next.Feed(was.ID); ok && now.Until == "" {
			if err := r.addGap(ctx, was, api.Gap{After: was.Until, Before: next.Point}); err != nil {
				return err
			}
		}
	}
	var ended *api.Gap
	if last.InGap && last.Point.Before(next.Point) {
		ended = &api.Gap{After: last.Point, Before: next.Point}
	}
	return r.Catalog.PutSourceState(ctx, id, next, ended)
}

// addGap looks the feed up first, since the caller's scope was checked on its name, and not on its id.
func (r *Registry) addGap(ctx context.Context, feed api.SourceFeed, gap api.Gap) error {
	f, err := r.Catalog.FeedByID(ctx, catalog.Identity{Name: feed.Name, ID: catalog.FeedID(feed.ID)})
	if errors.Is(err, api.ErrFeedNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return r.Catalog.AddGaps(ctx, f.ID, gap)
}

func names(state api.SourceState) (feeds []string) {
	for _, f := range state.Feeds {
		feeds = append(feeds, f.Name)
	}
	return feeds
}

func same(a, b api.SourceState) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errors.Join(errA, errB) == nil && slices.Equal(textA, textB)
}

func check(state api.SourceState) error {
	text, err := json.Marshal(state)
	activities := []api.SourceActivity{api.SourceRunning, api.SourceIdle, api.SourceStopped, api.SourceEnded}
	switch {
	case err != nil:
		return api.ErrInvalidRequest.Withf("the report cannot be stored: %v", err)
	case len(text) > api.MaxSourceStateBytes || len(state.Feeds) > api.MaxSourceFeeds || len(state.Position) > api.MaxSourceBytes:
		return api.ErrTooLarge.Withf("a source's report is limited to %d feeds and %d bytes, of which %d may be its position",
			api.MaxSourceFeeds, api.MaxSourceStateBytes, api.MaxSourceBytes)
	case state.Revision < 1 || state.Name == "":
		return api.ErrInvalidRequest.Withf("a source's report needs a name, and a revision: 1 for the first, and then one more each time")
	case !slices.Contains(activities, state.Activity):
		return api.ErrInvalidRequest.Withf("a source's activity is one of %v, not %.40q", activities, state.Activity)
	case state.Point.IsDay():
		return api.ErrInvalidRequest.Withf("a point is an instant such as 2025-03-03T17:00:00Z, and not a day")
	case min(state.LagS, state.HeldBytes, state.ExpectEveryS) < 0 || max(state.LagS, state.ExpectEveryS) > mostSeconds:
		return api.ErrInvalidRequest.Withf("lag_s, held_bytes and expect_every_s cannot be negative, nor a time more than ten years")
	}
	for _, f := range state.Feeds {
		if err := errors.Join(api.CheckName("feed", f.Name), api.CheckName("feed id", f.ID), f.Until.Check()); err != nil {
			return err
		}
	}
	return state.Point.Check()
}

const mostSeconds = 10 * 365 * 24 * 3600
