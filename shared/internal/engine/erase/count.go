package erase

import (
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// count returns how many records an erasure would take from a feed, in its commits and in its unsealed streams.
func (x *Eraser) count(ctx context.Context, e *catalog.Erasure, feed catalog.Identity, keys keySet) (total int64, err error) {
	type counted struct {
		stream  api.StreamNum
		records int64
	}
	var unsealed []counted
	taken := takes(e, keys)
	err = x.Catalog.EachUnfinished(ctx, feed, func(s *catalog.Stream) error {
		var n int64
		err := x.Store.ScanStream(ctx, s, 0, s.Bytes, func(r *api.Record) bool {
			if taken(r) {
				n++
			}
			return true
		})
		if errors.Is(err, retry.ErrRetry) {
			return nil // It has finished meanwhile, so any records are in a commit.
		} else if n > 0 {
			unsealed = append(unsealed, counted{s.Number, n})
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return view.QueryByID(ctx, x.Store, feed, func(v *view.View) (total int64, err error) {
		for _, c := range unsealed {
			s, err := x.Catalog.Stream(ctx, feed, c.stream)
			if err != nil {
				return 0, err
			}
			if s.Commit == 0 || s.Commit > v.Head.Commit {
				total += c.records
			}
		}
		if len(e.LettersOf) > 0 {
			letters, err := countByScan(ctx, v, taken)
			return total + letters, err
		}
		err = eachEntry(ctx, v, keys, v.Head.Offset, func(*pack.Entry) { total++ })
		return total, err
	})
}

// eachEntry calls each with the entries of the keys before an offset, key by key.
func eachEntry(ctx context.Context, v *view.View, keys keySet, before api.Offset, each func(*pack.Entry)) error {
	iter, err := v.NewIter(ctx, pack.ByKey, v.Floor.Trimmed.Offset, before, view.Keys{Only: keys.bytes()})
	if err != nil {
		return err
	}
	for iter.Next() {
		for entry := range iter.Entries {
			each(entry)
		}
	}
	return iter.Err()
}
