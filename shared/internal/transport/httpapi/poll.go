package httpapi

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// wait reads how long a poll may wait. While it is parked it holds no memory, so it holds up no other request.
func (c *call) wait() subscription.Wait {
	wait := subscription.Wait{
		For: time.Duration(c.query.capped("wait", 0, api.MaxWaitMS)) * time.Millisecond,
		Parked: func(parked bool) error {
			if parked {
				return c.hold(0)
			}
			return c.hold(c.route.memory)
		},
	}
	if c.Reader != nil {
		wait.Relay = c.relay
	}
	return wait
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
	if wait.Advance = c.query.position("advance"); c.query.err != nil {
		return reply{}, c.query.err
	}
	return c.pageReply(c.Engine.Subscriptions.Poll(c.ctx, c.subscription(), q, wait))
}

// relay is a [subscription.Relay]. It makes the read that goes with the poll, under the caller's own token.
func (c *call) relay(ctx context.Context, from, since api.Position) (api.Page, error) {
	query := url.Values{}
	maps.Copy(query, c.query.values)
	query.Del("wait")
	query.Del("advance")
	if id := c.pin.ID(); id != "" {
		query.Set("id", id)
	}
	query.Set("from", string(from))
	query.Set("since", string(since))
	request := &http.Request{
		Method: http.MethodGet, Host: c.request.Host,
		URL:    &url.URL{Path: path.Dir(c.request.URL.Path) + "/records", RawQuery: query.Encode()},
		Header: http.Header{"Accept": {wire.PageType}, "Authorization": c.request.Header.Values("Authorization")},
	}
	response, err := c.Reader.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return api.Page{}, fmt.Errorf("have a poll's page read: %w", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return api.Page{}, fmt.Errorf("receive a poll's page: %w", err)
	}
	if response.StatusCode == http.StatusOK {
		return wire.ParsePage(body)
	}
	problem := new(api.Error)
	if err := json.Unmarshal(body, problem); err != nil || problem.Code == "" {
		return api.Page{}, fmt.Errorf("the read of a poll's page gave HTTP %d: %.200q", response.StatusCode, body)
	}
	return api.Page{}, problem
}
