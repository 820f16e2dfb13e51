package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

func listFeeds(c *call, q api.ListQuery) (reply, error) {
	list, err := c.Engine.Reader.Feeds(c.ctx, q, c.allows(api.ScopeRead))
	for i := range list.Feeds {
		c.hideInFeed(&list.Feeds[i])
	}
	return ok(list, err)
}

func getFeed(c *call) (reply, error) { return c.feedReply(http.StatusOK, c.feed()) }

func createFeed(c *call, settings api.SettingsPatch) (reply, error) {
	created, err := c.Engine.Feeds.Create(c.ctx, c.feed(), settings)
	if err != nil {
		return reply{}, err
	}
	if created {
		return c.feedReply(http.StatusCreated, c.feed())
	}
	return getFeed(c)
}

func updateFeed(c *call, settings api.SettingsPatch) (reply, error) {
	if err := c.Engine.Feeds.Update(c.ctx, c.feed(), settings); err != nil {
		return reply{}, err
	}
	return getFeed(c)
}

func deleteFeed(c *call) (reply, error) { return noContent(c.Engine.Feeds.Delete(c.ctx, c.feed())) }

func (c *call) feedReply(status int, name string) (reply, error) {
	feed, err := c.Engine.Reader.Feed(c.ctx, name)
	c.hideInFeed(&feed)
	return jsonReply(status, feed, err)
}
