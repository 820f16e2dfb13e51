package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
)

// subscription is the one that the path names. The token needs the route's scope on its feed.
func (c *call) subscription() subscription.Ref {
	ref := c.subscriptionRef(c.request.PathValue("name"), api.Scope(c.route.access))
	ref.Pin = c.pin
	return ref
}

// subscriptionRef refers to a subscription on whose feed the token needs a scope.
func (c *call) subscriptionRef(name string, scope api.Scope) subscription.Ref {
	return subscription.Ref{Name: name, Allow: func(feed string) error {
		if c.grant.Allows(scope, feed) {
			return nil
		}
		// The usual refusal names the feed, which this caller did not supply and must not learn.
		return api.ErrForbidden.Withf("token %q does not cover the feed of subscription %q: use a token with the %s scope on it",
			c.grant.TokenName(), name, scope)
	}}
}

func (p *params) subscription() api.SubscriptionQuery {
	return api.SubscriptionQuery{PageQuery: p.page(), Segments: p.text("segments"), Member: p.text("member")}
}

func listSubscriptions(c *call, q api.ListQuery) (reply, error) {
	feed := c.query.text("feed")
	visible := c.allows(api.ScopeConsume)
	if feed != "" && !visible(feed) {
		return ok(api.SubscriptionList{Subscriptions: []api.Subscription{}}, api.CheckName("feed", feed))
	}
	list, err := c.Engine.Subscriptions.List(c.ctx, feed, q, visible)
	for i := range list.Subscriptions {
		c.hideInSubscription(&list.Subscriptions[i])
	}
	return ok(list, err)
}

func bindSubscription(c *call) (reply, error) {
	feed, feedID, from := c.query.required("feed"), c.query.id("feed_id"), c.query.position("from")
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	if err := c.require(feed); err != nil {
		return reply{}, err
	}
	if c.pin.ID() != "" { // A new subscription cannot have that id, so there is nothing to create.
		sub, err := c.Engine.Subscriptions.Describe(c.ctx, c.subscription())
		if err == nil && (sub.Feed != feed || (feedID != "" && sub.FeedID != feedID)) {
			err = api.ErrSubscriptionExists.Withf("subscription %q follows another feed: delete it, or choose another name", sub.Name)
		}
		return c.subscriptionReply(sub, err)
	}
	ctx := catalog.WithPin(c.ctx, feed, catalog.NewPin(feedID))
	sub, created, err := c.Engine.Subscriptions.Bind(ctx, c.subscription().Name, feed, from)
	c.pin = catalog.NewPin(sub.ID)
	if err == nil && created {
		return jsonReply(http.StatusCreated, sub, nil)
	}
	return c.subscriptionReply(sub, err)
}

func getSubscription(c *call) (reply, error) {
	return c.subscriptionReply(c.Engine.Subscriptions.Describe(c.ctx, c.subscription()))
}

func deleteSubscription(c *call) (reply, error) {
	return noContent(c.Engine.Subscriptions.Delete(c.ctx, c.subscription()))
}

func readSubscription(c *call) (reply, error) {
	q := c.query.subscription()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	return c.pageReply(c.Engine.Subscriptions.Page(c.ctx, c.subscription(), q))
}

func listAcks(c *call, q api.ListQuery) (reply, error) {
	return ok(c.Engine.Subscriptions.Acks(c.ctx, c.subscription(), q))
}

func advance(c *call, req api.AdvanceRequest) (reply, error) {
	return c.subscriptionReply(c.Engine.Subscriptions.Advance(c.ctx, c.subscription(), req))
}

func ack(c *call, req api.AckRequest) (reply, error) {
	return c.subscriptionReply(c.Engine.Subscriptions.Ack(c.ctx, c.subscription(), req))
}

func seek(c *call, req api.SeekRequest) (reply, error) {
	return c.subscriptionReply(c.Engine.Subscriptions.Seek(c.ctx, c.subscription(), req.To))
}

func join(c *call, req api.JoinRequest) (reply, error) {
	return ok(c.Engine.Subscriptions.Join(c.ctx, c.subscription(), c.request.PathValue("id"), req))
}

func leave(c *call) (reply, error) {
	return noContent(c.Engine.Subscriptions.Leave(c.ctx, c.subscription(), c.request.PathValue("id")))
}
