package httpapi

import (
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/erase"
)

func eraseKeys(c *call) (reply, error) {
	req := erase.Request{Feed: c.feed(), Token: c.grant.TokenName(), Allow: c.allows(api.ScopeAdmin)}
	if err := c.decode(&req.EraseRequest); err != nil {
		return reply{}, err
	}
	erasure, err := c.Engine.Eraser.Erase(c.ctx, req)
	if err != nil {
		return reply{}, err
	}
	return jsonReply(okOrAccepted(erasure.State != api.ErasureRunning), erasure)
}

func getErasure(c *call) (reply, error) {
	return ok(c.Engine.Eraser.Describe(c.ctx, c.feed(), c.request.PathValue("id"), c.allows(api.ScopeAdmin)))
}

func listErasures(c *call) (reply, error) {
	q := c.query.list()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	return ok(c.Engine.Eraser.List(c.ctx, c.feed(), q, c.allows(api.ScopeAdmin)))
}

func findSuppressed(c *call) (reply, error) {
	var req api.SuppressedRequest
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
	return ok(c.Engine.Ledgers.Ask(c.ctx, c.feed(), req))
}
