package httpapi

import "github.com/sealfeed/sealfeed/shared/api"

func approveLoad(c *call, n api.StreamNum) (reply, error) {
	return sealReply(c.Engine.Writer.Approve(c.ctx, c.feed(), n))
}

func rejectLoad(c *call, n api.StreamNum) (reply, error) {
	return noContent(c.Engine.Writer.Reject(c.ctx, c.feed(), n))
}

func getHeldDiff(c *call, q api.DiffQuery, list api.ListQuery, values bool) (reply, error) {
	diff, err := c.Engine.Reader.HeldDiff(c.ctx, c.feed(), q, list)
	if err != nil || !values {
		return ok(diff.WithoutValues(), err)
	}
	return valueDiffReply(diff)
}
