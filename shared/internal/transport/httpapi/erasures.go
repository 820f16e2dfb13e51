package httpapi

import (
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/erase"
)

func eraseKeys(c *call, given api.EraseRequest) (reply, error) {
	req := erase.Request{EraseRequest: given, Feed: c.feed(), Token: c.grant.TokenName(), Allow: c.allows(api.ScopeAdmin)}
	erasure, err := c.Engine.Eraser.Erase(c.ctx, req)
	return jsonReply(okOrAccepted(erasure.State != api.ErasureRunning), erasure, err)
}

func getErasure(c *call) (reply, error) {
	return ok(c.Engine.Eraser.Describe(c.ctx, c.feed(), c.request.PathValue("id"), c.allows(api.ScopeAdmin)))
}

func listErasures(c *call, q api.ListQuery) (reply, error) {
	return ok(c.Engine.Eraser.List(c.ctx, c.feed(), q, c.allows(api.ScopeAdmin)))
}

func findSuppressed(c *call, req api.SuppressedRequest) (reply, error) {
	return ok(c.Engine.Ledgers.Ask(c.ctx, c.feed(), req))
}
