package view

import (
	"context"
	"fmt"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
)

// PutBlob stores a pack under a fresh name. Nothing reads it until a table write references it; if none
// does, the sweep deletes it once its epoch is no longer accepted.
func (s *Store) PutBlob(ctx context.Context, feed catalog.FeedID, epoch catalog.Epoch, object pack.Object) (catalog.Blob, error) {
	blob := s.newBlob(feed, epoch, object)
	if err := s.blobs.Put(ctx, blob.Object, object.Data); err != nil {
		return blob, fmt.Errorf("write %s: %w", blob.Object, err)
	}
	return blob, nil
}

func (s *Store) newBlob(feed catalog.FeedID, epoch catalog.Epoch, object pack.Object) catalog.Blob {
	return catalog.Blob{Object: feed.PackPrefix() + catalog.NewBaseName(s.rand, epoch), Size: int64(len(object.Data)), Tail: object.Tail}
}

// PutPack is [Store.PutBlob] for a pack that holds all there is of offsets [lo, hi).
func (s *Store) PutPack(
	ctx context.Context, feed catalog.FeedID, epoch catalog.Epoch, object pack.Object, lo, hi api.Offset,
) (catalog.Pack, error) {
	blob, err := s.PutBlob(ctx, feed, epoch, object)
	return describePack(blob, object, lo, hi), err
}

// maxInlinePack is the largest pack that costs less in its item than in a bucket.
const maxInlinePack = 2600

// PutCommitPack is [Store.PutPack] for a new commit, whose pack may need no object.
func (s *Store) PutCommitPack(
	ctx context.Context, feed catalog.FeedID, epoch catalog.Epoch, object pack.Object, lo, hi api.Offset,
) (catalog.Pack, error) {
	if p, ok := s.PackWithoutObject(feed, epoch, object, lo, hi); ok {
		return p, nil
	}
	return s.PutPack(ctx, feed, epoch, object, lo, hi)
}

// PackWithoutObject returns a reference that holds the pack itself, and so stores it, if the pack is small enough for that.
func (s *Store) PackWithoutObject(feed catalog.FeedID, epoch catalog.Epoch, object pack.Object, lo, hi api.Offset) (catalog.Pack, bool) {
	if !s.inTable || len(object.Data) > maxInlinePack {
		return catalog.Pack{}, false
	}
	blob := s.newBlob(feed, epoch, object)
	blob.Inline = string(object.Data)
	return describePack(blob, object, lo, hi), true
}

func describePack(blob catalog.Blob, object pack.Object, lo, hi api.Offset) catalog.Pack {
	p := catalog.Pack{Blob: blob, Lo: lo, Hi: hi, Commits: len(object.Commits), Records: object.Records, Bytes: object.Bytes}
	for i, c := range object.Commits {
		if i == 0 || c.Stream < p.FirstStream {
			p.FirstStream = c.Stream
		}
		p.LastStream, p.End = max(p.LastStream, c.Stream), c.End
	}
	return p
}
