package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

// HeldLoads yields the loads that wait for a review, oldest first. [api.DiffQuery.Stream] shows what one would change.
func (f *Feed) HeldLoads(ctx context.Context) iter.Seq2[api.Stream, error] {
	return f.Streams(ctx, api.StreamHeld)
}

// Approve publishes a held load, and waits until that is readable. If the feed has had a commit since the load was compared
// with it, the load is dropped, and the error is [api.ErrHeadMoved]. It needs the admin scope.
func (s *Stream) Approve(ctx context.Context) (api.Stream, error) {
	return s.publish(ctx, s.route.to("approve").request(http.MethodPost))
}

// Reject drops a held load. It needs the admin scope.
func (s *Stream) Reject(ctx context.Context) error {
	return s.client.do(ctx, s.route.to("reject").request(http.MethodPost), discard)
}

// Status yields what needs attention among the feeds and the subscriptions that the token may see.
func (c *Client) Status(ctx context.Context) iter.Seq2[api.Attention, error] {
	return list(ctx, c, route{path: "/v1/status"}.get(params{}), func(s *api.Status) ([]api.Attention, string) { return s.Items, s.Next })
}
