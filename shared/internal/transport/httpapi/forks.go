package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/merge"
)

func fork(c *call) (reply, error) {
	var req api.ForkRequest
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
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
	c.pinFeed(merge.Feeds(req)[0])
	return ok(c.Engine.Merger.Preview(c.ctx, req, q))
}

func applyMerge(c *call) (reply, error) {
	var req api.MergeRequest
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
	if err := c.require(merge.Feeds(req)...); err != nil {
		return reply{}, err
	}
	c.pinFeed(merge.Feeds(req)[0])
	return mergeReply(c.Engine.Merger.Apply(c.ctx, req))
}

func mergeReply(result api.MergeResult, err error) (reply, error) {
	if err != nil {
		return reply{}, err
	}
	return jsonReply(okOrAccepted(result.Stream == 0), result)
}
