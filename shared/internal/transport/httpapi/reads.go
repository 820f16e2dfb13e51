package httpapi

import (
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

func getHead(c *call) (reply, error) {
	return ok(c.Engine.Reader.HeadAt(c.ctx, c.feed(), c.query.position("at")))
}

func getLog(c *call, q api.ListQuery) (reply, error) {
	from := c.query.position("from")
	log, err := c.Engine.Reader.Log(c.ctx, c.feed(), from, q)
	for i := range log.Commits {
		log.Commits[i].Message = c.hideMerged(log.Commits[i].Message)
	}
	return ok(log, err)
}

func readPage(c *call) (reply, error) {
	q := c.query.page()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	if prefers(c.request.Header, wire.BlocksType) {
		return c.blocksReply(c.Engine.Reader.BlockPage(c.ctx, c.feed(), q))
	}
	return c.pageReply(c.Engine.Reader.Page(c.ctx, c.feed(), q))
}

func getRecord(c *call) (reply, error) {
	offset, payload := c.query.number("the offset", c.request.PathValue("offset"), 0), c.query.flag("payload", true)
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	return recordReply(c.Engine.Reader.Record(c.ctx, c.feed(), api.Offset(offset), payload))
}

func getLatest(c *call) (reply, error) {
	key, at := c.query.required("key"), c.query.position("at")
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	return recordReply(c.Engine.Reader.Latest(c.ctx, c.feed(), key, at))
}

func getHistory(c *call) (reply, error) {
	key, q := c.query.required("key"), c.query.list()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	history, err := c.Engine.Reader.History(c.ctx, c.feed(), key, q)
	if err != nil {
		return reply{}, err
	}
	return c.recordsReply(history.Records, struct {
		Next string `json:"next,omitzero"`
	}{history.Next})
}

func listStreams(c *call, q api.ListQuery) (reply, error) {
	state := api.StreamState(c.query.text("state"))
	return ok(c.Engine.Reader.Streams(c.ctx, c.feed(), state, q))
}

func getStream(c *call, n api.StreamNum) (reply, error) {
	return ok(c.Engine.Reader.Stream(c.ctx, c.feed(), n))
}

func readStream(c *call) (reply, error) {
	n, q := c.stream(), c.query.page()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	page, err := c.Engine.Reader.StreamPage(c.ctx, c.feed(), n, q)
	if err != nil {
		return reply{}, err
	}
	return c.recordsReply(page.Records, struct {
		End   api.Position    `json:"end"`
		More  bool            `json:"more"`
		State api.StreamState `json:"state"`
	}{page.End, page.More, page.State})
}
