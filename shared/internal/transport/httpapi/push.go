package httpapi

import "github.com/sealfeed/sealfeed/shared/api"

func putPush(c *call, req api.PushRequest) (reply, error) {
	if req.DeadLetter != "" {
		if err := api.CheckName("dead-letter feed", req.DeadLetter); err != nil {
			return reply{}, err
		}
		if err := c.require(req.DeadLetter); err != nil {
			return reply{}, err
		}
	}
	return ok(c.Engine.Pushes.Put(c.ctx, c.subscription(), req))
}

func getPush(c *call) (reply, error) { return ok(c.Engine.Pushes.Describe(c.ctx, c.subscription())) }

func deletePush(c *call) (reply, error) {
	return noContent(c.Engine.Pushes.Delete(c.ctx, c.subscription()))
}

func redrive(c *call) (reply, error) { return ok(c.Engine.Pushes.Redrive(c.ctx, c.subscription())) }
