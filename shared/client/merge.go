package client

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

var mergeRoute = route{path: "/v1/merge"}

// PreviewMerge yields what a merge would do, a page at a time. There is always a first page, which
// names the base and the tips. The request's OnConflict plays no part.
func (c *Client) PreviewMerge(ctx context.Context, req api.MergeRequest) iter.Seq2[api.MergePreview, error] {
	return listPages(ctx, c, mergeRoute.pinnedTo(c.leftOf(req).route.pin).get(params{"left": req.Left, "right": req.Right, "base": req.Base}),
		func(p *api.MergePreview) string { return p.Next })
}

// Merge publishes what the right tip changed as one commit on the left feed, and waits until that
// is readable. It is not repeated, because a repeat would report that there was nothing to merge.
func (c *Client) Merge(ctx context.Context, req api.MergeRequest) (api.MergeResult, error) {
	left := c.leftOf(req)
	result, err := call[api.MergeResult](ctx, c, send(http.MethodPost, mergeRoute.pinnedTo(left.route.pin), req).atMostOnce())
	if err != nil {
		return result, err
	}
	return left.awaitMerge(ctx, result)
}

func (c *Client) leftOf(req api.MergeRequest) *Feed {
	name, _, _ := strings.Cut(req.Left, "@")
	return c.Feed(name).Pin()
}

// awaitMerge waits for a merge or a revert that the server is still publishing in the feed.
func (f *Feed) awaitMerge(ctx context.Context, result api.MergeResult) (api.MergeResult, error) {
	if result.Stream == 0 {
		return result, nil
	}
	stream, err := f.Stream(result.Stream).wait(ctx)
	if stream.State == api.StreamAborted {
		if _, refusal := f.Stream(result.Stream).Seal(ctx, api.SealRequest{}); errors.Is(refusal, api.ErrInvalidRecord) {
			return api.MergeResult{}, refusal
		}
	}
	switch {
	case errors.Is(err, api.ErrStreamAborted):
		return api.MergeResult{}, api.ErrHeadMoved.Withf("%s changed before the commit was ready, so nothing was written: try again", f.Name())
	case err != nil:
		return result, err
	}
	result.Commit, result.Stream = stream.Commit, 0
	return result, nil
}
