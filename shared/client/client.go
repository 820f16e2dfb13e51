// Package client is the Go client of Sealfeed.
//
// A [Client] hands out handles, which cost nothing to make: a [Feed] to write and read, a [Stream]
// to publish many appends as one commit, and a [Subscription] to keep a consumer's place. All are
// safe for concurrent use.
//
// A refusal is an [*api.Error]: test for its code with errors.Is(err, api.ErrFeedNotFound), and
// reach its details with errors.As. A call that meets a broken connection or a busy server is tried
// again, unless its comment says that a repeat could do harm.
//
// Long answers are iterators that page by themselves. They fetch the next page while the loop's
// body works on this one, and an error is always the last thing that they yield.
package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Client talks to one Sealfeed server or deployed stack.
type Client struct {
	base     string
	token    string
	retries  int
	pollWait time.Duration
	loopback bool // Bytes cost less than compressing them would.
	calls    *http.Client
	polls    *http.Client // Parked polls never hold a connection that another call could use.

	groups *groups

	feedPins, subscriptionPins *pins // nil unless it comes from Pin
}

// Option changes a default of [New].
type Option func(*Client)

// WithToken sends a bearer token with every request.
func WithToken(token string) Option { return func(c *Client) { c.token = token } }

// WithHTTPClient sends every request, polls included, through h. The client sets its own deadlines,
// so h needs no Timeout.
func WithHTTPClient(h *http.Client) Option { return func(c *Client) { c.calls, c.polls = h, h } }

// WithRetries sets how often a failed request is repeated. The default is 10, which rides out
// about ten seconds of failures.
func WithRetries(n int) Option { return func(c *Client) { c.retries = n } }

// WithPollWait sets how long each poll waits when the client follows a feed or a subscription.
// The default is 5 seconds.
func WithPollWait(d time.Duration) Option { return func(c *Client) { c.pollWait = d } }

// New makes a client for a URL such as "http://127.0.0.1:7480". It makes no request.
func New(baseURL string, options ...Option) (*Client, error) {
	u, err := url.Parse(baseURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(baseURL, "?#") {
		return nil, fmt.Errorf("%.200q is not a server's URL, such as http://127.0.0.1:7480", baseURL)
	}
	c := &Client{
		base:     strings.TrimRight(u.String(), "/"),
		retries:  10,
		pollWait: api.MaxWaitMS * time.Millisecond,
		loopback: u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback(),
		calls:    newPool(),
		polls:    newPool(),
		groups:   &groups{lanes: map[destination]*lane{}},
	}
	for _, option := range options {
		option(c)
	}
	switch {
	case hasControl(c.token):
		return nil, errors.New("the token has a line break or another control character in it")
	case c.pollWait < time.Millisecond:
		return nil, fmt.Errorf("the poll wait is %v; it must be at least 1ms", c.pollWait)
	}
	return c, nil
}

func newPool() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 128,
			IdleConnTimeout:     time.Minute,
			DisableCompression:  true,
		},
		// A redirect turns a POST into a GET, whose answer would pass for a receipt.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Close frees the client's idle connections. It interrupts nothing.
func (c *Client) Close() {
	c.calls.CloseIdleConnections()
	c.polls.CloseIdleConnections()
}

// Info describes the server: its version, backend, limits and capabilities.
func (c *Client) Info(ctx context.Context) (api.Info, error) {
	return call[api.Info](ctx, c, route{path: "/v1/info"}.get(nil))
}

// Ping reports whether the server answers. It needs no token.
func (c *Client) Ping(ctx context.Context) error {
	return c.do(ctx, route{path: "/healthz"}.get(nil), discard)
}
