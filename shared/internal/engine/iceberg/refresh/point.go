package refresh

import (
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// errNoPoint means that the table must wait for its source's next point.
var errNoPoint = errors.New("the feed has no point to be refreshed to")

// target returns the commit to refresh to: the head, or for a feed that shares a source, its commit at the point that they all go to.
func (r *run) target(ctx context.Context, v *view.View) (record.CommitBoundary, error) {
	source, err := v.SourceState(ctx)
	if err != nil {
		return record.CommitBoundary{}, err
	}
	var point api.Date
	if _, isMember := source.Feed(string(v.ID)); isMember {
		if point, err = r.sharedPoint(ctx, v.Source.ID, source); err != nil {
			return record.CommitBoundary{}, err
		}
	}
	end, err := iceberg.EndAt(ctx, v, source, point)
	// The feed may have joined after the point, or have compacted it.
	if errors.Is(err, api.ErrPositionAhead) || errors.Is(err, api.ErrInvalidRequest) || errors.Is(err, api.ErrCommitTruncated) {
		err = errNoPoint
	}
	return end, err
}

// sharedPoint returns the point for all of a source's tables. The first of them to be due moves it on, and has the others follow.
func (r *run) sharedPoint(ctx context.Context, id string, source api.SourceState) (api.Date, error) {
	shared, err := r.Catalog.IcebergPoint(ctx, id)
	if err != nil {
		return "", err
	}
	if source.Point.Before(shared.Point) {
		return "", retry.ErrRetry // Another has read a later report.
	}
	if r.since > shared.Chosen && shared.Point != source.Point {
		shared.Point, shared.Chosen, shared.Spread = source.Point, max(r.now(), r.since), false
		if err := r.Catalog.SaveIcebergPoint(ctx, id, &shared); err != nil {
			return "", err
		}
	}
	if shared.Spread || shared.Rev == 0 {
		return shared.Point, nil
	}
	if err := r.spread(ctx, source, shared); err != nil {
		return "", err
	}
	shared.Spread = true
	return shared.Point, r.Catalog.SaveIcebergPoint(ctx, id, &shared)
}

// spread gives each of a source's other tables a task. Its time is that of the point, so that it does not move the point again.
func (r *run) spread(ctx context.Context, source api.SourceState, shared catalog.IcebergPoint) error {
	claims, err := r.Catalog.IcebergClaims(ctx)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if _, isMember := source.Feed(string(claim.Feed.ID)); !isMember || claim.Feed.ID == r.feed.ID {
			continue
		}
		if err := r.tables.Schedule(ctx, r.tables.Task(claim.Feed, shared.Chosen)); err != nil {
			return err
		}
	}
	return nil
}
