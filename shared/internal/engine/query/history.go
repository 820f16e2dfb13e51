package query

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Runs sort a key's entries by version, so finding its newest offsets means reading all of them. For a
// history of more than savedHistoryPages pages that is done once, and the offsets are saved as a filter.
const savedHistoryPages = 4

// History lists the records of a key, newest offset first.
func (r *Reader) History(ctx context.Context, feed, key string, q api.ListQuery) (api.History, error) {
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.History, error) {
		if err := checkKey(v, "history", key); err != nil {
			return api.History{}, err
		}
		at, err := parseHistoryPosition(v, key, q.After)
		if err != nil {
			return api.History{}, err
		}
		builder := newPageBuilder(api.PageQuery{Limit: q.Limit}, wire.ListEnvelope)
		var offsets []api.Offset
		if q.After == "" {
			offsets, err = newestOffsets(ctx, v, key, at.before, builder.limit+1)
		} else {
			offsets, err = r.olderOffsets(ctx, v, &at, builder.limit+1)
		}
		if err != nil {
			return api.History{}, err
		}
		slices.Reverse(offsets)
		if err := v.RecordsInOrder(ctx, offsets, builder.add); err != nil {
			return api.History{}, err
		}
		history := api.History{Records: builder.records}
		if n := len(builder.records); n > 0 && n < len(offsets) {
			at.before = builder.records[n-1].Offset
			history.Next = at.token(v)
		}
		return history, nil
	})
}

// historyPosition is where a page of a key's history starts.
type historyPosition struct {
	key       string
	before    api.Offset
	filterEnd api.Offset // the end of the saved filter of the key's offsets; 0 if there is none
}

func parseHistoryPosition(v *view.View, key, after string) (historyPosition, error) {
	at := historyPosition{key: key, before: v.Head.Offset}
	if after == "" {
		return at, nil
	}
	position, err := cursor.ParseListPosition(after, cursor.KindLongHistory, string(v.ID), 2)
	if err == nil {
		at.filterEnd = min(api.Offset(position.Numbers[1]), v.Head.Offset)
	} else if position, err = cursor.ParseListPosition(after, cursor.KindHistory, string(v.ID), 1); err != nil {
		return at, err
	}
	if string(position.Key) != key {
		return at, api.ErrInvalidCursor.Withf("after continues the history of another key: leave it out to start a new list")
	}
	at.before = min(at.before, api.Offset(position.Numbers[0]))
	return at, nil
}

func (at historyPosition) token(v *view.View) string {
	position, kind := cursor.ListPosition{Numbers: []int64{int64(at.before)}, Key: []byte(at.key)}, cursor.KindHistory
	if at.filterEnd != 0 {
		position.Numbers, kind = append(position.Numbers, int64(at.filterEnd)), cursor.KindLongHistory
	}
	return position.Token(kind, string(v.ID))
}

// olderOffsets returns the last n offsets of a key before a position, in order. If it saves a filter
// for later pages, it notes that in the position.
func (r *Reader) olderOffsets(ctx context.Context, v *view.View, at *historyPosition, n int) ([]api.Offset, error) {
	end := max(at.before, at.filterEnd)
	name := v.KeyFilterName(at.key, end, v.Floor.Gen)
	if at.filterEnd != 0 {
		filter, err := r.store.LoadFilter(ctx, name)
		if err != nil {
			return nil, err
		}
		if filter != nil {
			return filter.TakeBefore(at.before, n), nil
		}
	}
	w, err := seekKey(ctx, v, at.key, v.Floor.Trimmed.Offset, end)
	if err != nil {
		return nil, err
	}
	filter := view.NewOffsetSet()
	for e := range w.Entries {
		filter.Add(e.Offset)
	}
	if w.Err() != nil {
		return nil, w.Err()
	}
	if at.filterEnd = 0; filter.Len() > savedHistoryPages*n {
		r.store.SaveFilter(ctx, name, filter)
		at.filterEnd = end
	}
	return filter.TakeBefore(at.before, n), nil
}

// newestOffsets returns the last n offsets of a key before that one, in order. It looks ever further
// back, so that a page of a busy key's history does not cost all of it.
func newestOffsets(ctx context.Context, v *view.View, key string, before api.Offset, n int) ([]api.Offset, error) {
	var offsets []api.Offset
	for reach := api.Offset(1 << 20); before > v.Floor.Trimmed.Offset && len(offsets) < n; reach *= 16 {
		lo := max(before-reach, v.Floor.Trimmed.Offset)
		w, err := seekKey(ctx, v, key, lo, before)
		if err != nil {
			return nil, err
		}
		newest := func() {
			slices.Sort(offsets)
			offsets = slices.Delete(offsets, 0, max(len(offsets)-n, 0))
		}
		for e := range w.Entries {
			if offsets = append(offsets, e.Offset); len(offsets) >= 4*n {
				newest()
			}
		}
		if newest(); w.Err() != nil {
			return nil, w.Err()
		}
		before = lo
	}
	return offsets, nil
}
