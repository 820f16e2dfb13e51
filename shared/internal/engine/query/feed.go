package query

import (
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/view"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Describing a feed takes three reads, so a page of them is shorter than other pages.
const (
	defaultFeeds = 100
	mostFeeds    = 1000
)

// Feed describes a feed.
func (r *Reader) Feed(ctx context.Context, name string) (api.Feed, error) {
	f, err := r.catalog.Feed(ctx, name)
	if err != nil {
		return api.Feed{}, err
	}
	out := api.Feed{
		Name: f.Name, ID: string(f.ID), Settings: f.Settings,
		Head: f.Head.Commit, Floor: f.Floor.Log.Commit, LastError: f.LastError, Source: f.Source,
		Records: f.RecordCount(), Schema: f.Schema, AsOf: f.Head.AsOf.API(),
		Bytes: f.Head.Bytes - f.Floor.Log.Bytes + f.Floor.Kept.Bytes,

		Erasures:          f.Floor.Erased.Count,
		Erased:            f.Floor.Erased.API(),
		Erasing:           f.Floor.Erased.Running,
		TrimmedThrough:    f.Floor.Trimmed.Commit,
		RetentionCompacts: f.IsTable() && f.Settings.Retention != api.Retention{},
	}
	out.LastRefusal, out.EndsLine = f.Arrivals.Refusal, f.Arrivals.EndsLine
	if f.Settings.ExpectEveryS > 0 {
		out.LastArrival = f.LastArrival()
	}
	if len(f.Lineage) > 0 {
		out.ForkedFrom = api.ForkPoint{Feed: f.Lineage[0].Name, Commit: f.Lineage[0].Commit}
	}
	oldest, err := r.catalog.Unfinished(ctx, f, 0, 1)
	if len(oldest) > 0 {
		out.OldestUnsealed = oldest[0].Opened.Time()
	}
	return out, err
}

// Feeds lists the feeds whose names are visible; all of them if that is nil.
func (r *Reader) Feeds(ctx context.Context, q api.ListQuery, visible func(name string) bool) (api.FeedList, error) {
	limit := defaultFeeds
	if q.Limit > 0 {
		limit = min(q.Limit, mostFeeds)
	}
	names, err := r.VisibleNames(ctx, q.After, limit+1, visible)
	if err != nil {
		return api.FeedList{}, err
	}
	var list api.FeedList
	if len(names) > limit {
		names, list.Next = names[:limit], names[limit-1]
	}
	list.Feeds = make([]api.Feed, len(names))
	group, ctx := workgroup.WithContext(ctx)
	group.SetLimit(32)
	for i, name := range names {
		group.Go(func() (err error) {
			if list.Feeds[i], err = r.Feed(ctx, name); errors.Is(err, api.ErrFeedNotFound) {
				return nil // It is being deleted.
			}
			return err
		})
	}
	err = group.Wait()
	list.Feeds = slices.DeleteFunc(list.Feeds, func(f api.Feed) bool { return f.Name == "" })
	return fitFeeds(list), err
}

// fitFeeds ends a page early if its feeds' import rules, which may list many columns, would make it too large.
func fitFeeds(list api.FeedList) api.FeedList {
	budget := wire.NewPageBudget(mostFeeds, 0, wire.ListEnvelope)
	for i, feed := range list.Feeds {
		encoded, _ := json.Marshal(feed) // What cannot be encoded fails the response.
		if !budget.Take(len(encoded)) {
			return api.FeedList{Feeds: list.Feeds[:i], Next: list.Feeds[i-1].Name}
		}
	}
	return list
}

// VisibleNames returns at least n of the visible names that sort after after, or all if there are fewer.
func (r *Reader) VisibleNames(ctx context.Context, after string, n int, visible func(string) bool) ([]string, error) {
	if after != "" && api.CheckName("feed", after) != nil {
		return nil, errAfter(after)
	}
	var names []string
	for step := n; ; step = mostFeeds {
		page, err := r.catalog.FeedNames(ctx, after, step)
		if err != nil {
			return nil, err
		}
		for _, after = range page {
			if visible == nil || visible(after) {
				names = append(names, after)
			}
		}
		if len(page) < step || len(names) >= n {
			return names, nil
		}
	}
}

func errAfter(after string) error {
	return api.ErrInvalidCursor.Withf("after=%.80q is not the next of an earlier page of this list", after)
}

// Head returns the end of a feed.
func (r *Reader) Head(ctx context.Context, feed string) (api.FeedHead, error) {
	return r.HeadAt(ctx, feed, api.Head)
}

// HeadAt returns what was the end of a feed at a position that names one state, as the `at` of a table does.
func (r *Reader) HeadAt(ctx context.Context, feed string, at api.Position) (api.FeedHead, error) {
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.FeedHead, error) {
		end, err := v.StateAt(ctx, at)
		if err != nil {
			return api.FeedHead{}, err
		}
		return api.FeedHead{
			Commit: end.Commit, Cursor: v.Cursor(end.Commit, end.Offset).Position(), NextOffset: end.Offset, Floor: v.Floor.Log.Commit,
		}, nil
	})
}

// Log lists the commits after from, by default after the floor.
func (r *Reader) Log(ctx context.Context, feed string, from api.Position, q api.ListQuery) (api.Log, error) {
	if q.After != "" {
		from = api.Position(q.After)
	}
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.Log, error) {
		start, err := v.Resolve(ctx, from, api.Earliest)
		if err != nil {
			return api.Log{}, err
		}
		if !v.Readable(start) {
			return api.Log{}, v.Truncated()
		}
		return readLog(ctx, v, max(start.Commit, v.Floor.Log.Commit), max(start.Offset, v.Floor.Log.Offset), wire.PageLimit(q.Limit))
	})
}

// readLog lists the commits after one, which ends at or before that offset.
func readLog(ctx context.Context, v *view.View, after api.CommitNum, offset api.Offset, limit int) (api.Log, error) {
	packSlices, err := v.Between(ctx, offset, v.Head.Offset)
	if err != nil {
		return api.Log{}, err
	}
	last := min(after+api.CommitNum(limit), v.Head.Commit)
	packSlices = packSlices[:slices.IndexFunc(packSlices, func(p view.PackSlice) bool { return p.End.Commit >= last })+1]
	packs, err := v.Open(ctx, packSlices)
	if err != nil {
		return api.Log{}, err
	}
	log, budget := api.Log{Commits: []api.Commit{}}, wire.NewPageBudget(limit, 0, wire.ListEnvelope)
	for i, p := range packs {
		for _, commit := range packSlices[i].Own(p) {
			if commit.End.Commit != after+1 || after == last {
				continue
			}
			if budget.Take(wire.CommitSize(commit.Message)) {
				log.Commits, after = append(log.Commits, commit.API()), after+1
			}
		}
	}
	if after < v.Head.Commit {
		log.Next = string(api.AtCommit(after))
	}
	return log, nil
}
