package query

import (
	"context"
	"unicode/utf8"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// mostAbsentKeys is how many deleted keys a page of a table passes over before it ends, to keep a request short.
const mostAbsentKeys = 2_000_000

// Table returns a page of the keys that are present at a position, in key order, with their winners.
// After is the Next of the page before, if any.
func (r *Reader) Table(ctx context.Context, feed string, q api.TableQuery, after string) (api.Table, error) {
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.Table, error) {
		if err := CheckPrefix(v, "a table", q.Prefix); err != nil {
			return api.Table{}, err
		}
		at, err := startTable(ctx, v, q.At, after)
		if err != nil {
			return api.Table{}, err
		}
		builder := newPageBuilder(api.PageQuery{Limit: q.Limit, NoPayload: q.NoPayload}, wire.ListEnvelope)
		offsets, stoppedAt, err := presentKeys(ctx, v, at, q.Prefix, builder.limit+1)
		if err != nil {
			return api.Table{}, err
		}
		if err := v.RecordsInOrder(ctx, offsets[:min(len(offsets), builder.limit)], builder.add); err != nil {
			return api.Table{}, err
		}
		table := api.Table{Commit: at.end.Commit, Records: builder.records}
		if n := len(table.Records); n < len(offsets) {
			table.Next = at.token(v, []byte(table.Records[n-1].Key))
		} else if stoppedAt != nil {
			table.Next = at.token(v, stoppedAt)
		}
		return table, nil
	})
}

// CheckPrefix refuses a prefix that no key could have, and what, such as "a table", on a feed that is not keyed.
func CheckPrefix(v *view.View, what, prefix string) error {
	if len(prefix) > api.MaxKeyBytes || !utf8.ValidString(prefix) {
		return api.ErrInvalidRequest.Withf("prefix must be the start of a key: UTF-8, of at most %d bytes", api.MaxKeyBytes)
	}
	return v.RequireKeyed(what)
}

// tablePosition is what the first page of a table fixes, and the last key that the pages have passed.
type tablePosition struct {
	end  cursor.Cursor
	last []byte
}

func startTable(ctx context.Context, v *view.View, at api.Position, after string) (tablePosition, error) {
	if after == "" {
		end, err := v.StateAt(ctx, at)
		return tablePosition{end: end}, err
	}
	position, err := cursor.ParseListPosition(after, cursor.KindTable, string(v.ID), 3)
	if err != nil {
		return tablePosition{}, err
	}
	end := cursor.Cursor{Commit: api.CommitNum(position.Numbers[0]), Offset: api.Offset(position.Numbers[1])}
	if err := cursor.CheckFixed("at", at, end.Commit); err != nil {
		return tablePosition{}, err
	}
	return tablePosition{end, position.Key}, CheckWinnersKept(v, api.Offset(position.Numbers[2]), end.Offset, after)
}

func (at tablePosition) token(v *view.View, last []byte) string {
	numbers := []int64{int64(at.end.Commit), int64(at.end.Offset), int64(v.Floor.Trimmed.Offset)}
	return cursor.ListPosition{Numbers: numbers, Key: last}.Token(cursor.KindTable, string(v.ID))
}

// CheckWinnersKept refuses a later page of a list of the winners in [start, end), if a trim or a
// compaction since the first page would change them.
func CheckWinnersKept(v *view.View, start, end api.Offset, after string) error {
	if end > v.Head.Offset {
		return errAfter(after)
	}
	if start != v.Floor.Trimmed.Offset || (end != start && end < v.Floor.Log.Offset) {
		return v.Truncated()
	}
	return nil
}

// presentKeys returns the offsets of the next n present keys' winners. If it gives up before it has
// that many, it also returns the last key that it looked at.
func presentKeys(ctx context.Context, v *view.View, at tablePosition, prefix string, n int) ([]api.Offset, []byte, error) {
	iter, err := v.NewIter(ctx, pack.ByKey, v.Floor.Trimmed.Offset, at.end.Offset, view.After(at.last, nil).WithPrefix(prefix))
	if err != nil {
		return nil, nil, err
	}
	var offsets []api.Offset
	for absent := 0; len(offsets) < n && iter.Next(); {
		if winner := iter.Winner(at.end.Offset); view.Present(winner) {
			offsets = append(offsets, winner.Offset)
		} else if absent++; absent == mostAbsentKeys {
			return offsets, iter.Key, iter.Err()
		}
	}
	return offsets, nil, iter.Err()
}
