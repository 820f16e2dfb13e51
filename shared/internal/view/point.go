package view

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
)

// SourceState returns the last report of the source that the feed shares with others, or the zero value. The view has all of
// that report's point: if the report is newer than the view, the error is [retry.ErrRetry]. A feed that the source has lost is left out.
func (v *View) SourceState(ctx context.Context) (api.SourceState, error) {
	state, err := v.store.catalog.SourceState(ctx, v.Source.ID)
	if member, ok := state.Feed(string(v.ID)); ok && member.Revision > v.Source.Revision {
		return state, retry.ErrRetry
	}
	if state.HasLost(string(v.ID), v.Head.Commit) {
		state.Feeds = slices.DeleteFunc(slices.Clone(state.Feeds), func(f api.SourceFeed) bool { return f.ID == string(v.ID) })
	}
	return state, err
}

// lastOfPoint returns the last date whose commits belong to the state at a date. For a feed that shares a source it refuses
// a date which would not give the same state in all the source's feeds, now and at any later time.
func (v *View) lastOfPoint(ctx context.Context, date api.Date) (record.Date, error) {
	last := record.DateOf(date).Last()
	if v.Source.ID == "" {
		return last, nil
	}
	state, err := v.SourceState(ctx)
	if err != nil {
		return 0, err
	}
	member, isMember := state.Feed(string(v.ID))
	newest := state.PointOf(string(v.ID), v.Source)
	// When a connector wakes, it dates its points after that moment, so the dates that have passed keep their meaning.
	isAtRest := state.Activity == api.SourceIdle || state.Activity == api.SourceEnded
	switch {
	case !isMember && newest == "" && state.Activity == api.SourceEnded: // Its gaps stay.
	case !isMember && newest == "":
		return last, nil
	case last <= record.DateOf(newest):
	case isMember && (state.InGap || member.Until != ""):
		return 0, v.errGap(date, api.Gap{After: newest})
	case isMember && !isAtRest:
		return 0, api.ErrPositionAhead.Withf("the source of feed %q has not reached %s: its newest point is %s", v.Name, date, api.AsOf(newest))
	default:
		return record.DateOf(newest), nil
	}
	gaps, err := v.store.catalog.Gaps(ctx, v.Feed, last, 1)
	for _, gap := range gaps {
		if record.DateOf(gap.After) < last {
			return 0, v.errGap(date, gap)
		}
	}
	return last, err
}

func (v *View) errGap(date api.Date, gap api.Gap) error {
	var cure string
	switch {
	case gap.After == "" && gap.Before == "":
		cure = "wait for its first point"
	case gap.After == "":
		cure = "its first point is " + string(api.AsOf(gap.Before))
	case gap.Before == "":
		cure = "use " + string(api.AsOf(gap.After)) + ", or wait for the next point"
	default:
		cure = "use " + string(api.AsOf(gap.After)) + " or " + string(api.AsOf(gap.Before))
	}
	return api.ErrInvalidRequest.Withf("the source of feed %q has no point at %s, when its feeds were not all complete, as during a copy: %s",
		v.Name, date, cure)
}
