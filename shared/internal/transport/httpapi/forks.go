package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/merge"
)

func fork(c *call, req api.ForkRequest) (reply, error) {
	if err := api.CheckName("feed", req.Name); err != nil {
		return reply{}, err
	}
	if err := c.require(req.Name); err != nil {
		return reply{}, err
	}
	if err := c.Engine.Feeds.Fork(c.ctx, c.feed(), req); err != nil {
		return reply{}, err
	}
	return c.feedReply(http.StatusCreated, req.Name)
}

func previewMerge(c *call) (reply, error) {
	req := api.MergeRequest{Left: c.query.required("left"), Right: c.query.required("right"), Base: c.query.text("base")}
	q := c.query.list()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	if err := c.require(merge.Feeds(req)...); err != nil {
		return reply{}, err
	}
	c.pinMerged(req)
	return ok(c.Engine.Merger.Preview(c.ctx, req, q))
}

func applyMerge(c *call, req api.MergeRequest) (reply, error) {
	if err := c.require(merge.Feeds(req)...); err != nil {
		return reply{}, err
	}
	c.pinMerged(req)
	return mergeReply(c.Engine.Merger.Apply(c.ctx, req))
}

// pinMerged pins each feed of a merge. The call's own pin is that of the left.
func (c *call) pinMerged(req api.MergeRequest) {
	names := merge.Feeds(req)
	for _, name := range names[1:] {
		c.ctx = catalog.WithPin(c.ctx, name, catalog.NewPin(""))
	}
	c.pinFeed(names[0])
}

func mergeReply(result api.MergeResult, err error) (reply, error) {
	return jsonReply(okOrAccepted(result.Stream == 0), result, err)
}
