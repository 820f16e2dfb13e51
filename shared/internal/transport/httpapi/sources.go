package httpapi

import (
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
)

// getSource shows a token that may read only some of a source's feeds just those, and their point.
func getSource(c *call) (reply, error) {
	id := c.request.PathValue("id")
	state, err := c.Engine.Sources.Get(c.ctx, id)
	if err != nil {
		return reply{}, err
	}
	mayRead, all := c.allows(api.ScopeRead), len(state.Feeds)
	state.Feeds = slices.DeleteFunc(state.Feeds, func(f api.SourceFeed) bool { return !mayRead(f.Name) })
	state.Problems = slices.DeleteFunc(state.Problems, func(p api.SourceProblem) bool { return !mayRead(p.Feed) })
	if all > 0 && len(state.Feeds) == 0 {
		return reply{}, api.ErrForbidden.Withf("the token may read none of the feeds of source %q", id)
	}
	if len(state.Feeds) < all {
		state.Position, state.Config = "", ""
	}
	return ok(state, nil)
}

func reportSource(c *call, state api.SourceState) (reply, error) {
	return ok(c.Engine.Sources.Report(c.ctx, c.request.PathValue("id"), state, c.require))
}
