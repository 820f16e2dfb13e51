package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/status"
)

func loadStream(c *call, n api.StreamNum) (reply, error) {
	// Its result tells how the rows compare with the table's.
	if err := c.grant.Require(api.ScopeRead, c.feed()); err != nil {
		return reply{}, err
	}
	var req api.LoadRequest
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
	result, err := c.Engine.Uploads.Load(c.ctx, c.feed(), n, req)
	if err == nil && result == nil {
		return reply{status: http.StatusAccepted}, nil
	}
	return ok(result, err)
}

func reportLoad(c *call, report api.LoadReport) (reply, error) {
	return noContent(c.Engine.Status.Report(c.ctx, catalog.Identity{Name: c.feed()}, report))
}

func getStatus(c *call) (reply, error) {
	sight := status.Sight{Feed: c.allows(api.ScopeRead), Subscriptions: c.allows(api.ScopeConsume)}
	return ok(c.Engine.Status.List(c.ctx, c.query.text("after"), sight))
}
