package client

import (
	"context"
	"iter"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// Records yields the records of a range, in offset order. A range that runs to the head ends at
// the head as it is when the loop starts. The query's Limit and MaxBytes size the pages, and never
// change the answer. The payloads of a page share its memory: to keep only a few, clone them.
func (f *Feed) Records(ctx context.Context, q api.PageQuery) iter.Seq2[api.Record, error] {
	return flatten(f.Pages(ctx, q), func(page api.Page) []api.Record { return page.Records })
}

// Pages is [Feed.Records] a page at a time. A page's End is the From that resumes after it.
func (f *Feed) Pages(ctx context.Context, q api.PageQuery) iter.Seq2[api.Page, error] {
	f = f.Pin()
	pages := paged(ctx, q, func(ctx context.Context, q *api.PageQuery) (wire.StartedPage, bool, error) {
		if _, isDate := q.To.Date(); isDate { // More commits may come under that date.
			end, err := f.HeadAt(ctx, q.To)
			if err != nil {
				return wire.StartedPage{}, false, err
			}
			q.To = end.Cursor
		}
		started, err := f.client.startPage(ctx, f.route.to("records").get(pageParams(*q)))
		q.From, q.To = started.Page.End, fixEnd(q.To, started.Page.Head)
		return started, started.Page.More, err
	})
	return func(yield func(api.Page, error) bool) {
		for started, err := range pages {
			if page, err := finishPage(started, err); !yield(page, err) || err != nil {
				return
			}
		}
	}
}

// Follow is [Feed.Pages] without an end: at the head it waits for the next commit, until ctx is
// done. It yields no empty pages. The query must have no To.
func (f *Feed) Follow(ctx context.Context, q api.PageQuery) iter.Seq2[api.Page, error] {
	f = f.Pin()
	type place struct {
		query  api.PageQuery
		atHead bool
	}
	return paged(ctx, place{query: q}, func(ctx context.Context, at *place) (page api.Page, more bool, err error) {
		if q.To != "" && !isHead(q.To) {
			return page, false, api.ErrInvalidRequest.Withf("a read that follows a feed cannot have a `to`")
		}
		for err == nil && len(page.Records) == 0 {
			// A backlog is read, not polled: it may need more time than a poll is given.
			if at.atHead {
				page, err = f.Poll(ctx, at.query, f.client.pollWait)
			} else {
				page, err = f.Page(ctx, at.query)
			}
			at.query.From, at.atHead = page.End, !page.More
		}
		return page, true, err
	})
}

// Page reads one page.
func (f *Feed) Page(ctx context.Context, q api.PageQuery) (api.Page, error) {
	return f.client.page(ctx, f.route.to("records").get(pageParams(q)))
}

// Poll is [Feed.Page], but waits up to wait (20 seconds at most) for a commit before it returns an empty page.
func (f *Feed) Poll(ctx context.Context, q api.PageQuery, wait time.Duration) (_ api.Page, err error) {
	f = f.Pin()
	if q.From, err = resolve(ctx, q.From, f.Page); err != nil {
		return api.Page{}, err
	}
	return f.client.page(ctx, f.route.polling(pageParams(q), wait))
}

// Head returns the end of the feed.
func (f *Feed) Head(ctx context.Context) (api.FeedHead, error) {
	return call[api.FeedHead](ctx, f.client, f.route.to("head").get(nil))
}

// HeadAt returns what was the end of the feed at a position. A time means what it does for [Feed.Table], so the
// result's Cursor ends a range of records that make up that table.
func (f *Feed) HeadAt(ctx context.Context, at api.Position) (api.FeedHead, error) {
	return call[api.FeedHead](ctx, f.client, f.route.to("head").get(params{"at": string(at)}))
}

// Log yields the commits after from, oldest first.
func (f *Feed) Log(ctx context.Context, from api.Position) iter.Seq2[api.Commit, error] {
	f = f.Pin()
	return list(ctx, f.client, f.route.to("log").get(params{"from": string(from)}),
		func(l *api.Log) ([]api.Commit, string) { return l.Commits, l.Next })
}

// Record returns the record at an offset.
func (f *Feed) Record(ctx context.Context, offset api.Offset) (api.Record, error) {
	return call[api.Record](ctx, f.client, f.route.to("records").to(number(offset)).get(nil))
}

// Stat is [Feed.Record] without the payload.
func (f *Feed) Stat(ctx context.Context, offset api.Offset) (api.Record, error) {
	return call[api.Record](ctx, f.client, f.route.to("records").to(number(offset)).get(params{"payload": "false"}))
}

// Latest returns the key's winning record at a position, such as [api.Head].
// If the key is absent or deleted there, the error is [api.ErrKeyNotFound].
func (f *Feed) Latest(ctx context.Context, key string, at api.Position) (api.Record, error) {
	return call[api.Record](ctx, f.client, f.route.to("latest").get(params{"key": key, "at": string(at)}))
}

// History yields every record of the key that the feed still holds, newest offset first.
func (f *Feed) History(ctx context.Context, key string) iter.Seq2[api.Record, error] {
	f = f.Pin()
	return list(ctx, f.client, f.route.to("history").get(params{"key": key}),
		func(h *api.History) ([]api.Record, string) { return h.Records, h.Next })
}
