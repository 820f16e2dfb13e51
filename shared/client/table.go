package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Table yields the winning record of each key that is present at a position, in key order.
//
// Each page reads every stored block that holds one of its rows. Where keys were not written in order,
// that is most of the feed for every page. So for the whole of a large table, [Feed.Scan] is far quicker.
func (f *Feed) Table(ctx context.Context, q api.TableQuery) iter.Seq2[api.Record, error] {
	return flatten(f.TablePages(ctx, q), func(page api.Table) []api.Record { return page.Records })
}

// TablePages is [Feed.Table] a page at a time. There is always a first page, which fixes the commit.
func (f *Feed) TablePages(ctx context.Context, q api.TableQuery) iter.Seq2[api.Table, error] {
	f = f.Pin()
	query := params{
		"at": string(q.At), "prefix": q.Prefix, "payload": when(q.NoPayload, "false"), "limit": when(q.Limit != 0, number(q.Limit)),
	}
	return listPages(ctx, f.client, f.route.to("table").get(query), func(page *api.Table) string { return page.Next })
}

// Diff yields the keys that differ between two commits, in key order. A deleted key has no After. An added key has
// no Before, and nor has a deleted one whose earlier records were trimmed: [Feed.DiffPages] reports a trim.
func (f *Feed) Diff(ctx context.Context, from, to api.Position) iter.Seq2[api.DiffEntry, error] {
	return flatten(f.DiffPages(ctx, api.DiffQuery{From: from, To: to}), api.Diff.Entries)
}

// DiffPages is [Feed.Diff] a page at a time. There is always a first page.
func (f *Feed) DiffPages(ctx context.Context, q api.DiffQuery) iter.Seq2[api.Diff, error] {
	f = f.Pin()
	return listPages(ctx, f.client, f.route.to("diff").get(diffParams(q, false)), func(page *api.Diff) string { return page.Next })
}

func diffParams(q api.DiffQuery, values bool) params {
	return params{
		"from": string(q.From), "to": string(q.To), "stream": when(q.Stream != 0, number(q.Stream)), "prefix": q.Prefix,
		"values": when(values, "true"),
	}
}

// Changes is [Feed.Diff] with the payloads before and after, and the names of the fields that differ.
func (f *Feed) Changes(ctx context.Context, q api.DiffQuery) iter.Seq2[api.Change, error] {
	return flatten(f.ChangePages(ctx, q), api.ValueDiff.Changes)
}

// ChangePages is [Feed.Changes] a page at a time. There is always a first page.
func (f *Feed) ChangePages(ctx context.Context, q api.DiffQuery) iter.Seq2[api.ValueDiff, error] {
	f = f.Pin()
	pages := listPages(ctx, f.client, f.route.to("diff").get(diffParams(q, true)), func(page *api.ValueDiff) string { return page.Next })
	return func(yield func(api.ValueDiff, error) bool) {
		for page, err := range pages {
			for i := 0; i < len(page.Updated) && err == nil; i++ {
				err = f.fetchOmitted(ctx, &page.Updated[i])
			}
			if !yield(page, err) || err != nil {
				return
			}
		}
	}
}

// fetchOmitted reads the two payloads of a change for which its page had no room.
func (f *Feed) fetchOmitted(ctx context.Context, change *api.Change) error {
	if !change.Omitted {
		return nil
	}
	for _, side := range []*api.KeyValue{change.Before, change.After} {
		record, err := f.Record(ctx, side.Offset)
		if err != nil {
			return err
		}
		side.Form, side.Value = record.Form, record.Value
	}
	if change.Omitted = false; change.Fields == nil { // The page had no room for those either.
		change.Fields = api.ChangedFields(change.Before, change.After)
	}
	return nil
}

// Revert adds one commit that undoes earlier ones, and waits until that is readable. It is not
// repeated, because a repeat could also undo commits that came in between.
func (f *Feed) Revert(ctx context.Context, req api.RevertRequest) (api.MergeResult, error) {
	f = f.Pin()
	result, err := call[api.MergeResult](ctx, f.client, send(http.MethodPost, f.route.to("revert"), req).atMostOnce())
	if err != nil {
		return result, err
	}
	return f.awaitMerge(ctx, result)
}
