package query

import (
	"context"
	"unicode/utf8"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Record returns the record at an offset, with or without its payload.
func (r *Reader) Record(ctx context.Context, feed string, offset api.Offset, payload bool) (api.Record, error) {
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.Record, error) {
		if offset < 0 || offset >= v.Head.Offset {
			return api.Record{}, api.ErrRecordNotFound.Withf("feed %q has no record at offset %d: its next offset is %d",
				feed, offset, v.Head.Offset)
		}
		return recordAt(ctx, v, offset, payload)
	})
}

func recordAt(ctx context.Context, v *view.View, offset api.Offset, payload bool) (api.Record, error) {
	found, err := v.Record(ctx, offset)
	if err == nil {
		record.Describe(&found, payload)
	}
	return found, err
}

// seekKey starts an iterator of one key's entries in [lo, hi), and moves it to the key.
func seekKey(ctx context.Context, v *view.View, key string, lo, hi api.Offset) (*view.MergingIter, error) {
	w, err := v.NewIter(ctx, pack.ByKey, lo, hi, view.Keys{Only: [][]byte{[]byte(key)}})
	if err != nil {
		return nil, err
	}
	w.Next()
	return w, w.Err()
}

func checkKey(v *view.View, what, key string) error {
	switch {
	case key == "" || !utf8.ValidString(key):
		return api.ErrInvalidRequest.Withf("%s needs a key, in UTF-8", what)
	case len(key) > api.MaxKeyBytes:
		return api.ErrTooLarge.Withf("the key has %d bytes; the limit is %d", len(key), api.MaxKeyBytes)
	}
	return v.RequireKeyed(what)
}

// Latest returns a key's winning record at a position, by default the head.
func (r *Reader) Latest(ctx context.Context, feed, key string, at api.Position) (api.Record, error) {
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.Record, error) {
		if err := checkKey(v, "latest", key); err != nil {
			return api.Record{}, err
		}
		end, err := v.StateAt(ctx, at)
		if err != nil {
			return api.Record{}, err
		}
		w, err := seekKey(ctx, v, key, v.Floor.Trimmed.Offset, end.Offset)
		if err != nil {
			return api.Record{}, err
		}
		switch winner := w.Winner(end.Offset); {
		case w.Err() != nil:
			return api.Record{}, w.Err()
		case winner == nil:
			return api.Record{}, api.ErrKeyNotFound.Withf("feed %q has no record with key %.200q as of commit %d", feed, key, end.Commit)
		case winner.Tombstone:
			return api.Record{}, api.ErrKeyNotFound.Withf("key %.200q of feed %q was deleted at version %d, offset %d",
				key, feed, winner.Version, winner.Offset)
		default:
			return recordAt(ctx, v, winner.Offset, true)
		}
	})
}
