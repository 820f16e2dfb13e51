package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Stream is a handle on one of a feed's streams. What is appended to an explicit stream becomes
// visible as one commit when it is sealed, or never.
type Stream struct {
	client *Client
	number api.StreamNum
	route  route
}

// Open opens an explicit stream. Of the options it takes [IdempotencyKey].
func (f *Feed) Open(ctx context.Context, req api.OpenRequest, options ...WriteOption) (*Stream, error) {
	f = f.Pin()
	opened, err := call[api.Stream](ctx, f.client, newWrite(options).apply(send(http.MethodPost, f.route.to("streams"), req)))
	if err != nil {
		return nil, err
	}
	return f.Stream(opened.Stream), nil
}

// Stream returns a handle on the feed's stream of that number. It is pinned: see [Feed.Pin].
func (f *Feed) Stream(n api.StreamNum) *Stream {
	return &Stream{client: f.client, number: n, route: f.Pin().route.to("streams").to(number(n))}
}

// Streams yields the feed's streams in that state, or all if it is empty, by number.
func (f *Feed) Streams(ctx context.Context, state api.StreamState) iter.Seq2[api.Stream, error] {
	f = f.Pin()
	return list(ctx, f.client, f.route.to("streams").get(params{"state": string(state)}),
		func(l *api.StreamList) ([]api.Stream, string) { return l.Streams, l.Next })
}

// Number is the stream's number in its feed.
func (s *Stream) Number() api.StreamNum { return s.number }

// Describe returns the stream's state and size.
func (s *Stream) Describe(ctx context.Context) (api.Stream, error) {
	return call[api.Stream](ctx, s.client, s.route.get(nil))
}

// Append stores records in the stream, all or none. Of the options it takes [IdempotencyKey], [ExpectSeq] and [DeferChecks].
func (s *Stream) Append(ctx context.Context, records []api.Record, options ...WriteOption) (api.Receipt, error) {
	b, err := encodeBatch(records)
	if err != nil {
		return api.Receipt{}, err
	}
	return s.client.append(ctx, s.route, b, newWrite(options))
}

// Seal publishes the stream as one commit, and waits until that is readable.
// The result has no Commit if the stream had no records, or is a load that is held for review.
func (s *Stream) Seal(ctx context.Context, req api.SealRequest) (api.Stream, error) {
	return s.publish(ctx, send(http.MethodPost, s.route.to("seal"), req))
}

func (s *Stream) publish(ctx context.Context, req request) (api.Stream, error) {
	stream, err := call[api.Stream](ctx, s.client, req)
	if err != nil || stream.State != api.StreamSealing {
		return stream, err
	}
	if stream, err = s.wait(ctx); stream.State == api.StreamAborted {
		// Only the seal's own answer says why, such as that the head has moved.
		return call[api.Stream](ctx, s.client, req)
	}
	return stream, err
}

// wait watches a closed stream until it is sealed. It is an error if it ends up aborted.
func (s *Stream) wait(ctx context.Context) (stream api.Stream, err error) {
	err = until(ctx, func() (bool, error) {
		if stream, err = s.Describe(ctx); stream.State == api.StreamAborted {
			return true, api.ErrStreamAborted.Withf("stream %d was aborted while it was being sealed: nothing of it was published", s.number)
		}
		return stream.State == api.StreamSealed, err
	})
	return stream, err
}

// Abort throws away an open explicit stream.
func (s *Stream) Abort(ctx context.Context) error {
	return s.client.do(ctx, s.route.request(http.MethodDelete), discard)
}

// ForceAbort throws away any stream that cannot be sealed, acknowledged records included, so that
// a damaged object stops blocking the feed. It needs the admin scope.
func (s *Stream) ForceAbort(ctx context.Context) error {
	return s.client.do(ctx, s.route.request(http.MethodDelete).with(params{"force": "true"}), discard)
}

// Page reads one page of the stream, sealed or not. The query's From is an earlier page's End.
func (s *Stream) Page(ctx context.Context, q api.PageQuery) (api.StreamPage, error) {
	return call[api.StreamPage](ctx, s.client, s.route.to("records").get(pageParams(q)))
}

// Records yields the stream's records, sealed or not, in seq order.
func (s *Stream) Records(ctx context.Context, q api.PageQuery) iter.Seq2[api.Record, error] {
	pages := paged(ctx, q, func(ctx context.Context, q *api.PageQuery) (api.StreamPage, bool, error) {
		page, err := s.Page(ctx, *q)
		q.From = page.End
		return page, page.More, err
	})
	return flatten(pages, func(page api.StreamPage) []api.Record { return page.Records })
}
