package client

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Scan yields a feed's rows as typed columns, in the order in which they are stored. Each page is an Arrow IPC stream.
// There is always a first page, which fixes the commit.
func (f *Feed) Scan(ctx context.Context, q api.ScanQuery) iter.Seq2[api.ScanPage, error] {
	return f.ScanPart(ctx, q, "")
}

// PlanScan returns a scan's columns and its number of rows, and splits it into at most so many parts.
func (f *Feed) PlanScan(ctx context.Context, q api.ScanQuery, parts int) (plan api.ScanPlan, err error) {
	err = f.Pin().scan(ctx, q, "", max(parts, 1), func(a answer) error { return decodeJSON(a, &plan) })
	return plan, err
}

// ScanPart is [Feed.Scan] for one of the parts that [Feed.PlanScan] gave for that query. Any process may read it.
func (f *Feed) ScanPart(ctx context.Context, q api.ScanQuery, part string) iter.Seq2[api.ScanPage, error] {
	f = f.Pin()
	return paged(ctx, part, func(ctx context.Context, after *string) (page api.ScanPage, more bool, err error) {
		err = f.scan(ctx, q, *after, 0, func(a answer) error {
			commit, err := strconv.ParseInt(a.header.Get(api.CommitHeader), 10, 64)
			if err != nil || a.header.Get("Content-Type") != api.ArrowType {
				return errors.New("it is not a page of a scan")
			}
			page = api.ScanPage{Commit: api.CommitNum(commit), Arrow: a.body, Next: a.header.Get(api.NextHeader)}
			return nil
		})
		*after = page.Next
		return page, page.Next != "", err
	})
}

// scan repeats a request for as long as the server is working out the rows and their types, and then decodes the answer.
func (f *Feed) scan(ctx context.Context, q api.ScanQuery, after string, parts int, decode func(answer) error) error {
	query, err := scanParams(q)
	if err != nil {
		return api.ErrInvalidRequest.Withf("the scan cannot be written as JSON: %v", err)
	}
	query["parts"] = when(parts > 0, number(parts))
	for progress, working := (api.ScanProgress{Next: after}), true; working && err == nil; {
		query["after"] = progress.Next
		err = f.client.do(ctx, f.route.to("scan").get(query), func(a answer) error {
			if working = a.status == http.StatusAccepted; working {
				return decodeJSON(a, &progress)
			}
			return decode(a)
		})
	}
	return err
}

func scanParams(q api.ScanQuery) (params, error) {
	columns, columnsErr := json.Marshal(q.Columns)
	types, typesErr := json.Marshal(q.Types)
	fields, fieldsErr := json.Marshal(q.Fields)
	return params{
		"at": string(q.At), "prefix": q.Prefix, "mode": string(q.Mode), "from": string(q.From), "since": string(q.Since),
		"columns": when(q.Columns != nil, string(columns)),
		"types":   when(len(q.Types) > 0, string(types)),
		"fields":  when(len(q.Fields) > 0, string(fields)),
		"stored":  when(q.Stored, "true"),
		"history": when(q.History, "true"),
		"lasting": when(q.Lasting, "true"),
		"limit":   when(q.Limit != 0, number(q.Limit)),
	}, errors.Join(columnsErr, typesErr, fieldsErr)
}
