package view

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

const (
	smallPack    = 256 << 10 // fetched whole, with its directory
	largestGap   = 8 << 10   // between two frames that one GET fetches
	largestGet   = 2 << 20   // beyond this, a second connection is faster
	parallelGets = 64
)

// Pack is a pack whose directory has been read.
type Pack struct {
	*pack.Directory
	object string
	whole  []byte // if it is small
}

func (p *Pack) weight() int {
	weight := len(p.whole) + 80*(len(p.Commits)+len(p.Blocks))
	for _, commit := range p.Commits {
		weight += len(commit.Message)
	}
	for _, run := range p.Runs {
		for _, block := range run {
			weight += 56 + len(block.First)
		}
	}
	return weight
}

// Open reads the slices' directories, side by side.
func (v *View) Open(ctx context.Context, packSlices []PackSlice) ([]*Pack, error) {
	return v.open(ctx, len(packSlices), func(i int) (catalog.Blob, record.CommitBoundary) { return packSlices[i].Blob, packSlices[i].Base })
}

func (v *View) open(ctx context.Context, n int, name func(int) (catalog.Blob, record.CommitBoundary)) ([]*Pack, error) {
	packs := make([]*Pack, n)
	group, ctx := workgroup.WithContext(ctx)
	group.SetLimit(parallelGets)
	for i := range packs {
		blob, base := name(i)
		if packs[i] = v.unpublished[blob.Object]; packs[i] != nil {
			continue
		}
		if packs[i], _ = v.store.packs.GetIfPresent(blob.Object); packs[i] == nil {
			group.Go(func() (err error) {
				if packs[i], err = v.readDirectory(ctx, blob, base); err == nil {
					v.store.packs.Set(blob.Object, packs[i])
				}
				return err
			})
		}
	}
	return packs, group.Wait()
}

func (v *View) readDirectory(ctx context.Context, blob catalog.Blob, base record.CommitBoundary) (*Pack, error) {
	length := blob.Tail
	if blob.Size <= smallPack {
		length = blob.Size
	}
	data, err := v.Get(ctx, blob, pack.Span{Offset: blob.Size - length, Length: length})
	if err != nil {
		return nil, err
	}
	p := &Pack{object: blob.Object}
	if p.Directory, err = pack.ReadDirectory(data, blob.Size, base); err != nil {
		return nil, frame.Unreadable(blob.Object, err)
	}
	if length == blob.Size {
		p.whole = data
	}
	return p, nil
}

// Get reads a span of one of the view's packs, whole, and from storage rather than any cache of packs.
func (v *View) Get(ctx context.Context, blob catalog.Blob, span pack.Span) ([]byte, error) {
	switch {
	case blob.Inline == "":
		return v.getObject(ctx, blob.Object, span)
	case int64(len(blob.Inline)) != blob.Size:
		return nil, frame.Unreadable(blob.Object, fmt.Errorf("its item has %d bytes of it, not %d", len(blob.Inline), blob.Size))
	}
	return []byte(blob.Inline[span.Offset:span.End()]), nil
}

func (v *View) getObject(ctx context.Context, object string, span pack.Span) ([]byte, error) {
	data, err := v.store.blobs.Get(ctx, object, span.Offset, span.Length)
	switch {
	case errors.Is(err, storage.ErrNotFound):
		return nil, &movedError{v.ID, object, errors.New("the object is missing")}
	case err != nil:
		return nil, fmt.Errorf("read %s at byte %d: %w", object, span.Offset, err)
	case int64(len(data)) != span.Length:
		return nil, frame.Unreadable(object, fmt.Errorf("it ends before byte %d", span.End()))
	}
	return data, nil
}

type frameName struct {
	object string
	offset int64
}

// wanted is a frame to fetch, and where to put its content.
type wanted struct {
	pack       *Pack
	span       pack.Span
	into       *[]byte
	compressed bool // put the frame itself there, for the caller to open
}

// fetch reads and opens frames, side by side. Neighbours in the list that are neighbours in their
// pack share a GET. A lookup keeps its frames in the cache; a scan would only flush it.
func (v *View) fetch(ctx context.Context, frames []wanted, keep bool) error {
	missing := frames[:0]
	for _, w := range frames {
		if !w.compressed {
			*w.into, _ = v.store.frames.GetIfPresent(frameName{w.pack.object, w.span.Offset})
		}
		if *w.into == nil {
			missing = append(missing, w)
		}
	}
	group, ctx := workgroup.WithContext(ctx)
	group.SetLimit(parallelGets)
	for len(missing) > 0 {
		n := 1
		for ; n < len(missing); n++ {
			gap := missing[n].span.Offset - missing[n-1].span.End()
			if missing[n].pack != missing[0].pack || gap < 0 || gap > largestGap || missing[n].span.End()-missing[0].span.Offset > largestGet {
				break
			}
		}
		neighbours := missing[:n]
		missing = missing[n:]
		group.Go(func() error { return v.fetchNeighbours(ctx, neighbours, keep) })
	}
	return group.Wait()
}

func (v *View) fetchNeighbours(ctx context.Context, frames []wanted, keep bool) (err error) {
	p := frames[0].pack
	data, start := p.whole, int64(0)
	if data == nil {
		start = frames[0].span.Offset
		if data, err = v.getObject(ctx, p.object, pack.Span{Offset: start, Length: frames[len(frames)-1].span.End() - start}); err != nil {
			return err
		}
	}
	for _, w := range frames {
		if *w.into = data[w.span.Offset-start:][:w.span.Length]; w.compressed {
			continue
		}
		if *w.into, err = frame.Open(*w.into); err != nil {
			return p.corrupt(w.span, err)
		}
		if keep && p.whole == nil {
			v.store.frames.Set(frameName{p.object, w.span.Offset}, bytes.Clone(*w.into))
		}
	}
	return ctx.Err() // Work on cached packs makes no call that would notice a deadline.
}

func (p *Pack) corrupt(span pack.Span, cause error) error {
	return frame.Unreadable(p.object, fmt.Errorf("at byte %d: %w", span.Offset, cause))
}
