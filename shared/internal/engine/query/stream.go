package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/view"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Stream describes a stream.
func (r *Reader) Stream(ctx context.Context, feed string, n api.StreamNum) (api.Stream, error) {
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.Stream, error) {
		s, err := v.Stream(ctx, n)
		if err != nil {
			return api.Stream{}, err
		}
		stream := s.API()
		if s.Held != nil {
			stream.Held.Schema = s.Held.Seal.Schema
		}
		return stream, nil
	})
}

// mostStreamSteps bounds how many pages' worth of streams one request looks through for those in a state.
const mostStreamSteps = 10

// Streams lists a feed's streams in that state, or in any if it is empty. If few are in that state,
// a page may be short, or empty, and still have a Next.
func (r *Reader) Streams(ctx context.Context, feed string, state api.StreamState, q api.ListQuery) (api.StreamList, error) {
	step := r.anyStreams
	switch state {
	case api.StreamOpen, api.StreamSealing, api.StreamHeld:
		step = r.unfinishedStreams
	case "", api.StreamSealed, api.StreamAborted:
	default:
		return api.StreamList{}, api.ErrInvalidRequest.Withf("unknown state %.40q: use open, held, sealing, sealed or aborted", state)
	}
	start, err := strconv.ParseUint(cmp.Or(q.After, "0"), 10, 62)
	if err != nil {
		return api.StreamList{}, errAfter(q.After)
	}
	limit := min(wire.PageLimit(q.Limit), api.DefaultPageRecords)
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.StreamList, error) {
		list, after := api.StreamList{Streams: []api.Stream{}}, api.StreamNum(start)
		for steps := 0; after < v.Streams && steps < mostStreamSteps; steps++ {
			streams, through, err := step(ctx, v, after, max(limit+1, 100))
			if err != nil {
				return list, err
			}
			for _, s := range streams {
				isHeld := s.Held != nil && s.State == api.StreamOpen
				if state != "" && s.State != state && (state != api.StreamHeld || !isHeld) {
					continue
				}
				if len(list.Streams) == limit {
					list.Next = strconv.FormatInt(int64(s.Number-1), 10)
					return list, nil
				}
				list.Streams = append(list.Streams, s.API())
			}
			after = through
		}
		if after < v.Streams {
			list.Next = strconv.FormatInt(int64(after), 10)
		}
		return list, nil
	})
}

// anyStreams returns, in order, the streams among the next n numbers, and the last number that it looked at.
func (r *Reader) anyStreams(ctx context.Context, v *view.View, after api.StreamNum, n int) ([]*catalog.Stream, api.StreamNum, error) {
	streams, err := r.catalog.Streams(ctx, v.Identity, after, n)
	if err != nil {
		return nil, 0, err
	}
	first, err := v.FirstStream(ctx)
	if err != nil {
		return nil, 0, err
	}
	if len(streams) > 0 {
		first = min(first, streams[0].Number)
	}
	first = max(first, after+1)
	last := first + api.StreamNum(n) - 1
	sealed, err := v.SealedStreams(ctx, first, last)
	streams = slices.DeleteFunc(append(streams, sealed...), func(s *catalog.Stream) bool {
		return s.Number > last || s.Commit != 0 && s.Commit <= v.Floor.Log.Commit
	})
	slices.SortStableFunc(streams, func(a, b *catalog.Stream) int { return cmp.Compare(a.Number, b.Number) })
	return slices.CompactFunc(streams, func(a, b *catalog.Stream) bool { return a.Number == b.Number }), last, err
}

// unfinishedStreams is anyStreams for the next n that are open or sealing.
func (r *Reader) unfinishedStreams(
	ctx context.Context, v *view.View, after api.StreamNum, n int,
) ([]*catalog.Stream, api.StreamNum, error) {
	unfinished, err := r.catalog.Unfinished(ctx, v.Feed, after, n)
	if err != nil {
		return nil, 0, err
	}
	streams := make([]*catalog.Stream, len(unfinished))
	group, ctx := workgroup.WithContext(ctx)
	group.SetLimit(32)
	for i, entry := range unfinished {
		group.Go(func() (err error) {
			if streams[i], err = r.catalog.Stream(ctx, v.Identity, entry.Stream); errors.Is(err, storage.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	through := v.Streams
	if len(unfinished) == n {
		through = unfinished[n-1].Stream
	}
	return slices.DeleteFunc(streams, func(s *catalog.Stream) bool { return s == nil }), through, err
}
