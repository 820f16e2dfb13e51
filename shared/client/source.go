package client

import (
	"context"
	"net/http"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
)

var sourcesRoute = route{path: "/v1/sources"}

// Source returns the last report of the source whose id some feeds' [api.Source] has. Its Revision is 0 if there has been none.
func (c *Client) Source(ctx context.Context, id string) (api.SourceState, error) {
	return call[api.SourceState](ctx, c, sourcesRoute.named("source", id).get(nil))
}

// ReportSource stores a connector's report on all its feeds. Unless its Revision is the next, the error is [api.ErrPositionConflict].
func (c *Client) ReportSource(ctx context.Context, id string, state api.SourceState) (api.SourceState, error) {
	return call[api.SourceState](ctx, c, send(http.MethodPut, sourcesRoute.named("source", id), state))
}

// NewestPoints returns, by name, the positions at which some feeds agree: for those of one source, the newest point that they
// all have. It leaves out a feed that shares no source. If a source has had no point yet, the error is [api.ErrUnavailable].
func (c *Client) NewestPoints(ctx context.Context, feeds ...api.Feed) (map[string]api.Position, error) {
	bySource := map[string][]api.Feed{}
	for _, f := range feeds {
		if f.Source.ID != "" {
			bySource[f.Source.ID] = append(bySource[f.Source.ID], f)
		}
	}
	positions := map[string]api.Position{}
	for id, feeds := range bySource {
		state, err := c.Source(ctx, id)
		if err != nil {
			return nil, err
		}
		feeds = slices.DeleteFunc(feeds, func(f api.Feed) bool { return state.HasLost(f.ID, f.Head) })
		point, ok := state.CommonPoint(feeds)
		if !ok {
			return nil, api.ErrUnavailable.Withf("the source of feed %q has no complete point yet: wait for its first copy to end", feeds[0].Name)
		}
		for _, f := range feeds {
			if state.PointOf(f.ID, f.Source) != "" {
				positions[f.Name] = api.AsOf(point)
			}
		}
	}
	return positions, nil
}
