package erase

import (
	"cmp"
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

// mostListed is the longest page of erasures. Each may name a thousand feeds.
const mostListed = 25

// describe returns an erasure as users see it, with the feeds that the token may administer.
func describe(e *catalog.Erasure, allow func(string) bool) api.Erasure {
	out := api.Erasure{
		ID: e.ID, State: api.ErasureRunning, Records: e.Records, Keys: e.Keys, KeyToo: e.KeyToo, Allow: e.Allow, Token: e.Token,
		Time: e.Requested.Time(),
	}
	if e.Finished != 0 {
		out.State, out.Finished = api.ErasureDone, e.Finished.Time()
	}
	for _, feed := range e.Feeds {
		if allow(feed.Name) {
			out.Feeds = append(out.Feeds, feed.Name)
		}
	}
	out.DeadLetters = e.DeadLetters
	for _, name := range e.Outputs {
		if allow(name) {
			out.Outputs = append(out.Outputs, name)
		} else {
			out.OtherOutputs++
		}
	}
	return out
}

// Describe returns an erasure of a feed, or of one that it is related to.
func (x *Eraser) Describe(ctx context.Context, feed, id string, allow func(string) bool) (api.Erasure, error) {
	if err := api.CheckName("erasure", id); err != nil {
		return api.Erasure{}, err
	}
	f, err := x.Catalog.Feed(ctx, feed)
	if err != nil {
		return api.Erasure{}, err
	}
	e, err := x.Catalog.Erasure(ctx, f.Family, id)
	if err != nil {
		return api.Erasure{}, err
	}
	return describe(e, allow), nil
}

// List lists the erasures of a feed and of those that it is related to, oldest first.
func (x *Eraser) List(ctx context.Context, feed string, q api.ListQuery, allow func(string) bool) (list api.ErasureList, err error) {
	if q.After != "" && api.CheckName("erasure", q.After) != nil {
		return list, api.ErrInvalidCursor.Withf("after must be the next of an earlier page of erasures, not %.140q", q.After)
	}
	f, err := x.Catalog.Feed(ctx, feed)
	if err != nil {
		return list, err
	}
	limit := min(cmp.Or(q.Limit, mostListed), mostListed)
	erasures, err := x.Catalog.Erasures(ctx, f.Family, q.After, limit+1)
	if len(erasures) > limit {
		erasures, list.Next = erasures[:limit], erasures[limit-1].ID
	}
	for i := range erasures {
		list.Erasures = append(list.Erasures, describe(&erasures[i], allow))
	}
	return list, err
}
