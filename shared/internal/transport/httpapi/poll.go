package httpapi

import (
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
)

// wait reads how long a poll may wait. While it is parked it holds no memory, so it holds up no other request.
func (c *call) wait() subscription.Wait {
	return subscription.Wait{
		For: time.Duration(c.query.capped("wait", 0, api.MaxWaitMS)) * time.Millisecond,
		Parked: func(parked bool) error {
			if parked {
				return c.hold(0)
			}
			return c.hold(c.route.memory)
		},
	}
}

func pollFeed(c *call) (reply, error) {
	q, wait := c.query.page(), c.wait()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	return c.pageReply(c.Engine.Subscriptions.PollFeed(c.ctx, c.feed(), q, wait))
}

func pollSubscription(c *call) (reply, error) {
	q, wait := c.query.subscription(), c.wait()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	return c.pageReply(c.Engine.Subscriptions.Poll(c.ctx, c.subscription(), q, wait))
}
