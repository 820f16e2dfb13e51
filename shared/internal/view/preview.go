package view

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// Preview returns the view that the feed would have if a stream's new packs were its next commit.
func (v *View) Preview(ctx context.Context, packs []catalog.Pack) (*View, error) {
	packSlices, err := v.Slices(ctx)
	if err != nil {
		return nil, err
	}
	feed := *v.Feed
	packs, feed.Head = v.Place(packs, v.Head.Time.Time())
	preview := &View{Feed: &feed, store: v.store, packSlices: slices.Clip(packSlices), unpublished: make(map[string]*Pack)}
	// A merged run may be newer than the view, and have other records at the new offsets.
	manifest := *v.manifest
	manifest.runs = slices.DeleteFunc(slices.Clone(manifest.runs), func(run catalog.Run) bool { return run.Hi > v.Head.Offset })
	preview.manifest = &manifest
	for _, p := range packs {
		// Their places may turn out to be others, so their directories stay out of the store's cache.
		if preview.unpublished[p.Object], err = v.readDirectory(ctx, p.Blob, p.Base); err != nil {
			return nil, err
		}
		preview.packSlices = append(preview.packSlices, PackSlice{Pack: p, From: p.Lo, To: p.Hi})
	}
	return preview, nil
}

// Winners calls yield with those records of the offsets [lo, hi) that are their keys' winners at the head, in offset order,
// until it returns false. Tombstones are among them, and records with no key are not.
func (v *View) Winners(ctx context.Context, lo, hi api.Offset, yield func(*api.Record) bool) error {
	start := v.Floor.Trimmed.Offset
	if lo = max(lo, start); lo >= hi {
		return nil
	}
	kept, err := v.Select(ctx, cursor.Range{Mode: api.Latest, Since: start, Lo: lo, Hi: v.Head.Offset})
	if err != nil {
		return err
	}
	const offsetsAtOnce = 100_000
	for more := true; more && err == nil && lo < hi; {
		offsets := kept.Take(lo, offsetsAtOnce)
		if len(offsets) == 0 {
			break
		}
		scan := Scan{Lo: offsets[0], Hi: min(offsets[len(offsets)-1]+1, hi), Only: offsets}
		err = v.Scan(ctx, scan, func(r *api.Record, _ *record.Commit) bool {
			more = r.Key == "" || yield(r)
			return more
		})
		lo = scan.Hi
	}
	return err
}
