package view

import (
	"context"
	"errors"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
)

// Stream returns a stream that has not left the log: from its item, or once that has expired, or if
// it came with a fork, from the commit that it made. Such a one has no batches.
func (v *View) Stream(ctx context.Context, n api.StreamNum) (*catalog.Stream, error) {
	s, err := v.store.catalog.Stream(ctx, v.Identity, n)
	switch {
	case err == nil && (s.Commit == 0 || s.Commit > v.Floor.Log.Commit):
		return s, nil
	case err != nil && !errors.Is(err, storage.ErrNotFound):
		return nil, err
	case n < 1 || n > v.Streams:
		return nil, api.ErrStreamNotFound.Withf("feed %q has no stream %d: it has opened %d", v.Name, n, v.Streams)
	}
	sealed, err := v.SealedStreams(ctx, n, n)
	if err != nil {
		return nil, err
	}
	if len(sealed) > 0 {
		return sealed[0], nil
	}
	first, err := v.FirstStream(ctx)
	if err != nil {
		return nil, err
	}
	if s == nil && (n > first || v.Floor.Log.Commit == 0) {
		return nil, api.ErrStreamNotFound.Withf(
			"stream %d has no commit in the log of feed %q, and ended too long ago to be remembered", n, v.Name)
	}
	truncated := api.ErrStreamTruncated.Withf("stream %d has left the log of feed %q; the first that can be read is %d", n, v.Name, first)
	truncated.FirstStream = first
	return nil, truncated
}

// SealedStreams returns the streams numbered first through last that have commits in the log, in commit order.
func (v *View) SealedStreams(ctx context.Context, first, last api.StreamNum) ([]*catalog.Stream, error) {
	var streams []*catalog.Stream
	err := v.commitsOfStreams(ctx, first, last, func(c record.Commit) {
		if n := len(streams); n == 0 || streams[n-1].Number != c.Stream { // A commit may span packs.
			streams = append(streams, &catalog.Stream{
				Feed: v.Identity, Number: c.Stream, Opening: catalog.Opening{Auto: c.Auto}, State: api.StreamSealed,
				Records: c.Written(), Bytes: c.Bytes, Commit: c.End.Commit, First: c.First(),
			})
		}
	})
	return streams, err
}

func (v *View) commitsOfStreams(ctx context.Context, first, last api.StreamNum, each func(record.Commit)) error {
	packSlices, err := v.Between(ctx, v.Floor.Log.Offset, v.Head.Offset)
	if err != nil {
		return err
	}
	packSlices = slices.DeleteFunc(slices.Clone(packSlices), func(p PackSlice) bool { return p.LastStream < first || p.FirstStream > last })
	packs, err := v.Open(ctx, packSlices)
	if err != nil {
		return err
	}
	for i, p := range packs {
		for _, c := range packSlices[i].Own(p) {
			if c.Stream >= first && c.Stream <= last {
				each(c)
			}
		}
	}
	return nil
}

// FirstStream returns the lowest stream that is unfinished or in the log, or else the next to be opened.
func (v *View) FirstStream(ctx context.Context) (api.StreamNum, error) {
	first := v.Streams + 1
	unfinished, err := v.store.catalog.Unfinished(ctx, v.Feed, 0, 1)
	if err != nil {
		return 0, err
	}
	if len(unfinished) > 0 {
		first = unfinished[0].Stream
	}
	packSlices, err := v.Between(ctx, v.Floor.Log.Offset, v.Head.Offset)
	if err != nil || len(packSlices) == 0 {
		return first, err
	}
	// The answer is no higher than the highest stream of any one pack, so few need opening.
	err = v.commitsOfStreams(ctx, 1, packSlices[0].LastStream, func(c record.Commit) { first = min(first, c.Stream) })
	return first, err
}

// NextUnfinished returns the first open or sealing stream numbered n or higher, or nil.
func (v *View) NextUnfinished(ctx context.Context, n api.StreamNum) (*catalog.Stream, error) {
	unfinished, err := v.store.catalog.Unfinished(ctx, v.Feed, n-1, 1)
	if len(unfinished) == 0 {
		return nil, err
	}
	s, err := v.store.catalog.Stream(ctx, v.Identity, unfinished[0].Stream)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, retry.ErrRetry // It has gone since.
	}
	return s, err
}
