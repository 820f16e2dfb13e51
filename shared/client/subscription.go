package client

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Subscription is a handle on a durable, named position in a feed. Reading moves nothing: the
// position moves when it is advanced, so each record is delivered at least once.
type Subscription struct {
	client *Client
	name   string
	route  route
	feed   *Feed // nil if the handle cannot create the subscription
	from   api.Position
	bound  *atomic.Bool // shared with the handles that Pin makes of it
}

var subscriptionsRoute = route{path: "/v1/subscriptions"}

// Subscription returns a handle on a subscription to this feed. On first use it is created at from
// (by default the earliest record), unless it exists.
func (f *Feed) Subscription(name string, from api.Position) *Subscription {
	s := f.client.Subscription(name)
	if f.route.err != nil {
		s.route.err = f.route.err
	}
	s.feed, s.from, s.bound = f, from, new(atomic.Bool)
	return s
}

// Subscription returns a handle on a subscription that exists.
func (c *Client) Subscription(name string) *Subscription {
	return &Subscription{client: c, name: name, route: subscriptionsRoute.named("subscription", name).pinnedTo(c.subscriptionPins.of(name))}
}

// Subscriptions yields the subscriptions to a feed, or to any if feed is empty, by name.
func (c *Client) Subscriptions(ctx context.Context, feed string) iter.Seq2[api.Subscription, error] {
	return list(ctx, c, subscriptionsRoute.get(params{"feed": feed}),
		func(l *api.SubscriptionList) ([]api.Subscription, string) { return l.Subscriptions, l.Next })
}

// bind creates the subscription on first use. Once bound it never does so again: a subscription
// that was deleted must be an error, not a quiet new start. Its position needs no
// resolving, since a repeat finds the subscription there and does not move it.
func (s *Subscription) bind(ctx context.Context) error {
	if s.feed == nil || s.bound.Load() {
		return nil
	}
	query := params{"feed": s.feed.name, "feed_id": s.feed.ID(), "from": string(s.from)}
	bound, err := call[api.Subscription](ctx, s.client, s.route.request(http.MethodPut).with(query))
	if err != nil {
		return err
	}
	s.bound.Store(true)
	return s.feed.route.pin.learn(bound.FeedID)
}

// state makes a request that gives the subscription.
func (s *Subscription) state(ctx context.Context, req request) (api.Subscription, error) {
	if err := s.bind(ctx); err != nil {
		return api.Subscription{}, err
	}
	return call[api.Subscription](ctx, s.client, req)
}

// Describe returns the subscription's positions, backlog, members and properties.
func (s *Subscription) Describe(ctx context.Context) (api.Subscription, error) {
	return s.state(ctx, s.route.get(nil))
}

// Page reads one page from the saved position, without the records that are acknowledged.
// It may be empty although More is true.
func (s *Subscription) Page(ctx context.Context, q api.SubscriptionQuery) (api.Page, error) {
	return s.page(ctx, s.route.to("records").get(subscriptionParams(q)))
}

// Poll is [Subscription.Page], but waits up to wait (20 seconds at most) for a commit.
func (s *Subscription) Poll(ctx context.Context, q api.SubscriptionQuery, wait time.Duration) (api.Page, error) {
	return s.AdvanceAndPoll(ctx, "", q, wait)
}

// AdvanceAndPoll is [Subscription.Advance] to end, unless that is empty, and then [Subscription.Poll], in one request.
// After an error the subscription may or may not have been advanced.
func (s *Subscription) AdvanceAndPoll(
	ctx context.Context, end api.Position, q api.SubscriptionQuery, wait time.Duration,
) (_ api.Page, err error) {
	s = s.Pin()
	if end, err = s.resolve(ctx, end); err != nil {
		return api.Page{}, err
	}
	if q.From, err = s.resolve(ctx, q.From); err != nil {
		return api.Page{}, err
	}
	query := subscriptionParams(q)
	query["advance"] = string(end)
	return s.page(ctx, s.route.polling(query, wait))
}

func (s *Subscription) page(ctx context.Context, req request) (api.Page, error) {
	if err := s.bind(ctx); err != nil {
		return api.Page{}, err
	}
	return s.client.page(ctx, req)
}

// resolve fixes a position that moves with the head. It reads through the subscription, which needs only the consume scope.
func (s *Subscription) resolve(ctx context.Context, position api.Position) (api.Position, error) {
	return resolve(ctx, position, func(ctx context.Context, q api.PageQuery) (api.Page, error) {
		return s.Page(ctx, api.SubscriptionQuery{PageQuery: q})
	})
}

func subscriptionParams(q api.SubscriptionQuery) params {
	p := pageParams(q.PageQuery)
	p["segments"], p["member"] = q.Segments, q.Member
	return p
}

// Advance moves the subscription forwards, usually to a page's End. With Expect it is not repeated,
// because a repeat would conflict with its own first try.
func (s *Subscription) Advance(ctx context.Context, advance api.AdvanceRequest) (_ api.Subscription, err error) {
	s = s.Pin()
	if advance.End, err = s.resolve(ctx, advance.End); err != nil {
		return api.Subscription{}, err
	}
	req := send(http.MethodPost, s.route.to("advance"), advance)
	req.once = advance.Expect != ""
	return s.state(ctx, req)
}

// Ack acknowledges single records, in any order.
func (s *Subscription) Ack(ctx context.Context, req api.AckRequest) (api.Subscription, error) {
	return s.state(ctx, send(http.MethodPost, s.route.to("ack"), req))
}

// Acks yields the offsets that are acknowledged singly, in order.
func (s *Subscription) Acks(ctx context.Context) iter.Seq2[api.OffsetRange, error] {
	s = s.Pin()
	return func(yield func(api.OffsetRange, error) bool) {
		if err := s.bind(ctx); err != nil {
			yield(api.OffsetRange{}, err)
			return
		}
		list(ctx, s.client, s.route.to("acks").get(nil),
			func(l *api.AckList) ([]api.OffsetRange, string) { return l.Ranges, l.Next })(yield)
	}
}

// Seek sets every segment to a position, forwards or back, and clears the acknowledgements.
// The head is resolved once, so a retry never skips a commit that came after the first try.
func (s *Subscription) Seek(ctx context.Context, to api.Position) (api.Subscription, error) {
	s = s.Pin()
	to, err := s.resolve(ctx, to)
	if err != nil {
		return api.Subscription{}, err
	}
	return s.state(ctx, send(http.MethodPost, s.route.to("seek"), api.SeekRequest{To: to}))
}

// Join adds a member to the subscription's group, or renews its lease. A lease of 0 is the
// server's default, 30 seconds. [Subscription.Consume] does this for you.
func (s *Subscription) Join(ctx context.Context, member string, lease time.Duration) (api.Lease, error) {
	if err := s.bind(ctx); err != nil {
		return api.Lease{}, err
	}
	return call[api.Lease](ctx, s.client, send(http.MethodPut, s.member(member), api.JoinRequest{LeaseMS: lease.Milliseconds()}))
}

// Leave returns a member's segments to the others.
func (s *Subscription) Leave(ctx context.Context, member string) error {
	return s.client.do(ctx, s.member(member).request(http.MethodDelete), discard)
}

func (s *Subscription) member(id string) route { return s.route.to("members").named("member", id) }

// Delete removes the subscription. It is not repeated, because a repeat could remove a new subscription of
// the same name. After a lost reply it succeeds if the subscription is gone.
func (s *Subscription) Delete(ctx context.Context) error {
	err := s.client.do(ctx, s.route.request(http.MethodDelete).atMostOnce(), discard)
	if err != nil && transient(err) && !neverSent(err) && errors.Is(s.client.do(ctx, s.route.get(nil), discard), api.ErrSubscriptionNotFound) {
		err = nil
	}
	if err == nil {
		s.client.subscriptionPins.forget(s.name)
	}
	return err
}
