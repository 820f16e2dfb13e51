package load

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// eachRow calls visit with each of some rows. It can be called again for the same ones.
type eachRow func(visit func(*api.Record) error) error

// Pager is the part of a [Target] that reads its records.
type Pager interface {
	Page(ctx context.Context, query api.PageQuery) (api.Page, error)
}

// winners returns the winning record of each key at a commit, tombstones included. It fetches a page while the last is visited.
func winners(ctx context.Context, target Pager, head api.CommitNum) eachRow {
	return func(visit func(*api.Record) error) error {
		if head == 0 {
			return nil
		}
		query := winnersQuery(head)
		page, err := target.Page(ctx, query)
		for ; err == nil; page, err = fetchWhileVisiting(ctx, target, query, page, visit) {
			if !page.More {
				return visitKeyed(page, visit)
			}
		}
		return err
	}
}

func winnersQuery(head api.CommitNum) api.PageQuery {
	return api.PageQuery{To: api.AtCommit(head), Mode: api.Latest, Limit: api.MaxPageRecords}
}

// headStart is a [Pager] that has asked for the first page of [winners] ahead of time. To answer that, a server goes through every key.
type headStart struct {
	Pager
	fetching workgroup.Group
	first    api.Page
}

// startWinners returns a pager for the winners at that commit, and a function that ends its request.
func startWinners(ctx context.Context, target Pager, head api.CommitNum) (_ Pager, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	h := &headStart{Pager: target, fetching: workgroup.New()}
	if head > 0 {
		h.fetching.Go(func() (err error) {
			h.first, err = target.Page(ctx, winnersQuery(head))
			return err
		})
	}
	return h, func() {
		cancel()
		_ = h.fetching.Wait() // Page has returned the error, if it matters.
	}
}

func (h *headStart) Page(ctx context.Context, query api.PageQuery) (api.Page, error) {
	if query.From != "" {
		return h.Pager.Page(ctx, query)
	}
	err := h.fetching.Wait()
	return h.first, err
}

func visitKeyed(page api.Page, visit func(*api.Record) error) error {
	for i := range page.Records {
		if r := &page.Records[i]; r.Key != "" {
			if err := visit(r); err != nil {
				return err
			}
		}
	}
	return nil
}

func fetchWhileVisiting(
	ctx context.Context, target Pager, query api.PageQuery, page api.Page, visit func(*api.Record) error,
) (next api.Page, err error) {
	query.From = page.End
	group := workgroup.New()
	group.Go(func() error { return visitKeyed(page, visit) })
	if next, err = target.Page(ctx, query); err != nil {
		err = fmt.Errorf("reading the feed's rows: %w", err)
	}
	return next, cmp.Or(group.Wait(), err)
}
