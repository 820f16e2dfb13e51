package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Feed is a handle on a feed, which need not exist yet.
type Feed struct {
	client *Client
	name   string
	route  route
}

var feedsRoute = route{path: "/v1/feeds"}

// Feed returns a handle on the feed of that name.
func (c *Client) Feed(name string) *Feed {
	return &Feed{client: c, name: name, route: feedsRoute.named("feed", name).pinnedTo(c.feedPins.of(name))}
}

// Feeds yields the feeds that the token may see, by name.
func (c *Client) Feeds(ctx context.Context) iter.Seq2[api.Feed, error] {
	return list(ctx, c, feedsRoute.get(nil), func(l *api.FeedList) ([]api.Feed, string) { return l.Feeds, l.Next })
}

// Name is the feed's name.
func (f *Feed) Name() string { return f.name }

// Create makes the feed. If it exists, that is no error unless a setting given here differs.
func (f *Feed) Create(ctx context.Context, settings api.SettingsPatch) (api.Feed, error) {
	return call[api.Feed](ctx, f.client, send(http.MethodPut, f.route, settings))
}

// Describe returns the feed's settings and size.
func (f *Feed) Describe(ctx context.Context) (api.Feed, error) {
	return call[api.Feed](ctx, f.client, f.route.get(nil))
}

// Update changes the settings that the patch names.
func (f *Feed) Update(ctx context.Context, settings api.SettingsPatch) (api.Feed, error) {
	return call[api.Feed](ctx, f.client, send(http.MethodPatch, f.route, settings))
}

// Delete removes the feed, its records and its subscriptions.
// It is not repeated, because a repeat could hit a new feed of the same name.
func (f *Feed) Delete(ctx context.Context) error {
	err := f.client.do(ctx, f.route.request(http.MethodDelete).atMostOnce(), discard)
	if err == nil {
		f.client.feedPins.forget(f.name)
	}
	return err
}

// SealPending publishes every write that the feed has acknowledged, and waits until they are readable.
// Call it before comparing rows with the table, or an older append could commit later and win.
func (f *Feed) SealPending(ctx context.Context) error {
	req := f.Pin().route.to("seal").request(http.MethodPost)
	return until(ctx, func() (done bool, err error) {
		err = f.client.do(ctx, req, func(a answer) error {
			done = a.status != http.StatusAccepted
			return nil
		})
		return done, err
	})
}

// Fork makes a new feed with this one's history through at, by default the head.
// It is not repeated, because a repeat could not tell its own fork from another feed.
func (f *Feed) Fork(ctx context.Context, name string, at api.Position) (api.Feed, error) {
	fork, err := call[api.Feed](ctx, f.client, send(http.MethodPost, f.route.to("fork"), api.ForkRequest{Name: name, At: at}).atMostOnce())
	if err != nil {
		return fork, err
	}
	return fork, f.client.feedPins.of(name).learn(fork.ID)
}

// Trim drops the commits through that one, with their records. It refuses a loaded or mirrored table.
// The head is resolved once, so a retry never drops a commit that came after the first try.
func (f *Feed) Trim(ctx context.Context, through api.Position) (api.Feed, error) {
	return f.Pin().trim(ctx, api.TrimRequest{Through: through})
}

// ForceTrim is [Feed.Trim] for any feed. A table loses the rows that have not changed since that commit.
func (f *Feed) ForceTrim(ctx context.Context, through api.Position) (api.Feed, error) {
	return f.Pin().trim(ctx, api.TrimRequest{Through: through, Force: true})
}

func (f *Feed) trim(ctx context.Context, req api.TrimRequest) (_ api.Feed, err error) {
	if req.Through, err = resolve(ctx, req.Through, f.Page); err != nil {
		return api.Feed{}, err
	}
	return call[api.Feed](ctx, f.client, send(http.MethodPost, f.route.to("trim"), req))
}

// Compact keeps only each key's winner of the commits through that one, and waits until that is done.
func (f *Feed) Compact(ctx context.Context, through api.Position) (api.Feed, error) {
	f = f.Pin()
	through, err := resolve(ctx, through, f.Page)
	if err != nil {
		return api.Feed{}, err
	}
	return f.finish(ctx, send(http.MethodPost, f.route.to("compact"), api.ThroughRequest{Through: through}))
}

// Maintain applies the feed's policies and merges its small packs now, and waits until nothing is left to do.
func (f *Feed) Maintain(ctx context.Context) (api.Feed, error) {
	f = f.Pin()
	return f.finish(ctx, f.route.to("maintain").request(http.MethodPost))
}

// finish repeats a request for maintenance until the server has done it all.
func (f *Feed) finish(ctx context.Context, req request) (feed api.Feed, err error) {
	err = until(ctx, func() (done bool, err error) {
		err = f.client.do(ctx, req, func(a answer) error {
			if done = a.status != http.StatusAccepted; done {
				return decodeJSON(a, &feed)
			}
			return nil
		})
		return done, err
	})
	return feed, err
}

// Verify checks the feed's stored data, and yields each step with the damage that it found.
// The feed is sound if the loop ends with no error and no step had problems.
func (f *Feed) Verify(ctx context.Context) iter.Seq2[api.Verification, error] {
	f = f.Pin()
	return listPages(ctx, f.client, f.route.to("verify").get(nil), func(v *api.Verification) string { return v.Next })
}
