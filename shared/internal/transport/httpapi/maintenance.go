package httpapi

import (
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/verify"
)

func trim(c *call, req api.TrimRequest) (reply, error) {
	drop := c.Engine.Compactor.Trim
	if req.Force {
		drop = c.Engine.Compactor.ForceTrim
	}
	if err := drop(c.ctx, c.feed(), req.Through); err != nil {
		return reply{}, err
	}
	return getFeed(c)
}

func compact(c *call, req api.ThroughRequest) (reply, error) {
	done, err := c.Engine.Compactor.Compact(c.ctx, c.feed(), req.Through)
	if err != nil {
		return reply{}, err
	}
	return c.feedReply(okOrAccepted(done), c.feed())
}

func maintain(c *call) (reply, error) {
	done, err := c.Engine.Compactor.Maintain(c.ctx, c.feed())
	if err != nil {
		return reply{}, err
	}
	return c.feedReply(okOrAccepted(done), c.feed())
}

func verifyFeed(c *call) (reply, error) {
	return ok(verify.Step(c.ctx, c.Engine.Store, c.feed(), c.query.text("after")))
}
