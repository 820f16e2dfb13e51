package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/transport/auth"
)

// call is one request on its way to an answer.
type call struct {
	*Config
	ctx     context.Context
	request *http.Request
	header  http.Header // of the response
	control *http.ResponseController

	route    *route
	grant    auth.Grant
	query    params
	pin      *catalog.Pin // of the feed or the subscription that the route is about
	body     []byte       // unpacked
	bodyRead bool

	wire, work share // of the server's memory
	buffers    []*[]byte
	batch      *[api.MaxAppendRecords]api.Record
}

// feed is the feed that the path names, if any.
func (c *call) feed() string { return c.request.PathValue("feed") }

func (c *call) authorize() (err error) {
	if c.route.access == public {
		return nil
	}
	if c.grant, err = c.authenticate(); err != nil {
		return err
	}
	if c.route.Method != http.MethodGet {
		c.ctx = catalog.WithCaller(c.ctx, c.caller())
	}
	switch {
	case c.route.access == anyToken:
		return nil
	case c.route.access == rootOnly:
		return c.grant.RequireRoot()
	case c.feed() == "":
		return c.require()
	}
	if err := api.CheckName("feed", c.feed()); err != nil {
		return err
	}
	return c.require(c.feed())
}

func (c *call) authenticate() (auth.Grant, error) {
	if c.Open {
		return auth.Root(), nil
	}
	scheme, token, _ := strings.Cut(c.request.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return auth.Grant{}, api.ErrUnauthorized.Withf("this server needs a token: send the header Authorization: Bearer <token>")
	}
	return c.Authority.Check(c.ctx, token)
}

// caller is whom the call's commits name as their author. That is nobody on a server with no tokens.
func (c *call) caller() catalog.Caller {
	grant := c.grant
	caller := catalog.Caller{IsAdmin: func(feed string) bool { return grant.Allows(api.ScopeAdmin, feed) }}
	if !c.Open {
		caller.Name = cmp.Or(grant.TokenName(), "root")
	}
	return caller
}

// require refuses the call unless its token has the route's scope on each of the feeds.
func (c *call) require(feeds ...string) error {
	return c.grant.Require(api.Scope(c.route.access), feeds...)
}

// release gives back the memory that the call holds.
func (c *call) release() {
	c.wire.shrink(0)
	c.work.shrink(0)
	for _, buffer := range c.buffers {
		recycle(buffer)
	}
	if c.batch != nil {
		largeBatches.Put(c.batch)
	}
	c.body, c.buffers, c.batch = nil, nil, nil
}

// logAttrs describes the call by its route and names. The query may hold a key, so it stays out.
func (c *call) logAttrs() []slog.Attr {
	attrs := make([]slog.Attr, 0, 10)
	if c.route == nil {
		return attrs
	}
	attrs = append(attrs, slog.String("route", c.route.Method+" "+c.route.Path))
	for _, name := range [...]string{"feed", "name"} {
		if value := c.request.PathValue(name); value != "" && api.CheckName(name, value) == nil {
			attrs = append(attrs, slog.String(name, value))
		}
	}
	if name := c.grant.TokenName(); name != "" {
		attrs = append(attrs, slog.String("token_name", name))
	}
	return attrs
}
