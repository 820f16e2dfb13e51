package client

import (
	"context"
	"fmt"
	"iter"
	"maps"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// paged yields what fetch gives until there is no more, always one page ahead of the caller.
// Fetch moves the query on to the next page. Each loop over the result starts again from first.
func paged[Query, Page any](
	ctx context.Context, first Query, fetch func(context.Context, *Query) (page Page, more bool, err error),
) iter.Seq2[Page, error] {
	type fetched struct {
		page Page
		more bool
		err  error
	}
	return func(yield func(Page, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		query, next := first, make(chan fetched, 1)
		step := func() {
			page, more, err := fetch(ctx, &query)
			next <- fetched{page, more && err == nil, err}
		}
		var got fetched
		defer func() { // No request outlives the loop.
			if cancel(); got.more {
				<-next
			}
		}()
		for step(); ; {
			if got = <-next; got.more {
				go step()
			}
			if !yield(got.page, got.err) || !got.more {
				return
			}
		}
	}
}

// listPages yields the pages of a list that takes `after` and returns `next`.
func listPages[Page any](ctx context.Context, c *Client, req request, next func(*Page) string) iter.Seq2[Page, error] {
	return paged(ctx, "", func(ctx context.Context, after *string) (Page, bool, error) {
		query := params{"after": *after}
		maps.Copy(query, req.query)
		page, err := call[Page](ctx, c, req.with(query))
		*after = next(&page)
		return page, *after != "", err
	})
}

// list yields the items of such a list.
func list[Page, Item any](
	ctx context.Context, c *Client, req request, split func(*Page) (items []Item, next string),
) iter.Seq2[Item, error] {
	pages := listPages(ctx, c, req, func(page *Page) string {
		_, next := split(page)
		return next
	})
	return flatten(pages, func(page Page) []Item {
		items, _ := split(&page)
		return items
	})
}

func flatten[Page, Item any](pages iter.Seq2[Page, error], items func(Page) []Item) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for page, err := range pages {
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			for _, item := range items(page) {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

func (c *Client) page(ctx context.Context, req request) (api.Page, error) {
	return finishPage(c.startPage(ctx, req))
}

func (c *Client) startPage(ctx context.Context, req request) (started wire.StartedPage, err error) {
	req.accept = wire.BlocksType + ", " + wire.PageType + ", application/json"
	err = c.do(ctx, req, func(a answer) (err error) {
		started, err = decodePage(a)
		return err
	})
	return started, err
}

func finishPage(started wire.StartedPage, err error) (api.Page, error) {
	if err != nil {
		return api.Page{}, err
	}
	page, err := started.Finish()
	if err != nil {
		return api.Page{}, fmt.Errorf("the page is not Sealfeed's: %w", err)
	}
	return page, nil
}
