package client

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// pageReader reads one page of a feed, directly or through a subscription.
type pageReader func(context.Context, api.PageQuery) (api.Page, error)

// resolve replaces a position that moves on with each commit by a cursor at the present head. A request
// that is repeated after a lost reply would otherwise also cover the commits that came in between.
//
// Those positions are "head", "head~N" and any time or date from the last commit's on. Only the server can tell which
// those are, so resolve asks for the range from the head to the position, which is refused for an earlier one.
func resolve(ctx context.Context, position api.Position, read pageReader) (api.Position, error) {
	if back, _ := position.BeforeHead(); back > 0 {
		page, err := read(ctx, api.PageQuery{From: api.Head})
		if err == nil && back > page.Head {
			err = api.ErrInvalidRequest.Withf("%s is before the start of the feed, whose head is commit %d", position, page.Head)
		}
		return api.AtCommit(page.Head - back), err
	}
	_, isTime := parseTime(position)
	if _, isDate := position.Date(); !isTime && !isDate && !isHead(position) {
		return position, nil
	}
	page, err := read(ctx, api.PageQuery{From: api.Head, To: position})
	if !isHead(position) && (errors.Is(err, api.ErrInvalidRequest) || errors.Is(err, api.ErrCommitTruncated)) {
		return position, nil // Times and dates never go back, so no later commit can fall before this one.
	}
	return page.End, err
}

// fixEnd returns where the end of a range was when the feed had that head, if it moves on with each commit.
func fixEnd(to api.Position, head api.CommitNum) api.Position {
	back, relative := to.BeforeHead()
	t, isTime := parseTime(to)
	if to == "" || relative || (isTime && t.After(time.Now())) {
		return api.AtCommit(head - back)
	}
	return to
}

// isHead accepts any letter case, as the server does.
func isHead(position api.Position) bool {
	back, relative := position.BeforeHead()
	return relative && back == 0
}

func parseTime(position api.Position) (_ time.Time, ok bool) {
	t, err := time.Parse(time.RFC3339Nano, strings.ToUpper(string(position)))
	return t, err == nil
}
