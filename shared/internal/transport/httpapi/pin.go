package httpapi

import (
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

// takesID reports whether the route is about one feed or one subscription, and so takes the parameter id.
// A merge is about its left feed.
func (r Route) takesID() bool {
	return strings.Contains(r.Path, "{feed}") || strings.HasPrefix(r.Path, "/v1/subscriptions/{name}") || r.Path == "/v1/merge"
}

// outlivesFeed reports whether the route's handler works without looking up its feed.
func (r Route) outlivesFeed() bool {
	return strings.Contains(r.Path, "/snapshots/") || strings.Contains(r.Path, "/restores/")
}

// pinName ties the name in the path to the id in the query, or else to whatever first turns out to have that name.
func (c *call) pinName() error {
	if !c.route.takesID() {
		return nil
	}
	id := c.query.id("id")
	if c.query.err != nil {
		return c.query.err
	}
	c.pin = catalog.NewPin(id)
	switch {
	case c.feed() == "":
		return nil
	case !c.route.outlivesFeed():
		c.pinFeed(c.feed())
	case id != "":
		_, err := c.Engine.Catalog.FeedByID(c.ctx, catalog.Identity{Name: c.feed(), ID: catalog.FeedID(id)})
		return err
	}
	return nil
}

// pinFeed makes the call's pin that of a feed.
func (c *call) pinFeed(name string) { c.ctx = catalog.WithPin(c.ctx, name, c.pin) }

// id reads an id. An empty one is a fault, since a guard must not fall away in silence.
func (p *params) id(name string) string {
	if p.values.Has(name) && p.text(name) == "" {
		p.fail(api.ErrInvalidRequest.Withf("query parameter %s is empty: give an id, or leave it out", name))
	}
	return p.text(name)
}
