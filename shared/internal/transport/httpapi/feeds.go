package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

func listFeeds(c *call) (reply, error) {
	q := c.query.list()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	list, err := c.Engine.Reader.Feeds(c.ctx, q, c.allows(api.ScopeRead))
	for i := range list.Feeds {
		c.hideInFeed(&list.Feeds[i])
	}
	return ok(list, err)
}

func getFeed(c *call) (reply, error) { return c.feedReply(http.StatusOK, c.feed()) }

func createFeed(c *call) (reply, error) {
	var settings api.SettingsPatch
	if err := c.decode(&settings); err != nil {
		return reply{}, err
	}
	created, err := c.Engine.Feeds.Create(c.ctx, c.feed(), settings)
	if err != nil {
		return reply{}, err
	}
	if created {
		return c.feedReply(http.StatusCreated, c.feed())
	}
	return getFeed(c)
}

func updateFeed(c *call) (reply, error) {
	var settings api.SettingsPatch
	if err := c.decode(&settings); err != nil {
		return reply{}, err
	}
	if err := c.Engine.Feeds.Update(c.ctx, c.feed(), settings); err != nil {
		return reply{}, err
	}
	return getFeed(c)
}

func deleteFeed(c *call) (reply, error) { return noContent(c.Engine.Feeds.Delete(c.ctx, c.feed())) }

func (c *call) feedReply(status int, name string) (reply, error) {
	feed, err := c.Engine.Reader.Feed(c.ctx, name)
	if err != nil {
		return reply{}, err
	}
	c.hideInFeed(&feed)
	return jsonReply(status, feed)
}
