package view

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// PackSlice is a pack and the offsets [From, To) that a view takes from it.
type PackSlice struct {
	catalog.Pack
	From, To api.Offset
}

// sortedManifest is a feed's manifest, put in order. It never changes, so views share it.
type sortedManifest struct {
	rev          int64
	packSlices   []PackSlice // without gap or overlap from Floor.Trimmed to end: what compaction kept, then the log
	end          api.Offset
	erased       int64 // the highest Erased of its packs
	runs         []catalog.Run
	unreferenced catalog.Parts // in the manifest, but of no use to a reader
}

func (a *sortedManifest) weight() int {
	weight := 300 * (len(a.packSlices) + a.unreferenced.Len())
	for i := range a.packSlices {
		weight += len(a.packSlices[i].Inline)
	}
	for _, run := range a.runs {
		weight += 300 * (len(run.Shards[0]) + len(run.Shards[1]))
	}
	return weight
}

func sortManifest(f *catalog.Feed, manifest catalog.Manifest) *sortedManifest {
	a := &sortedManifest{rev: f.ManifestRev, end: f.Floor.Trimmed.Offset}
	for _, p := range manifest.Kept {
		if p.Compaction != f.Floor.Kept.ID || !a.take(p) {
			a.unreferenced.Packs = append(a.unreferenced.Packs, p)
		}
	}
	for _, p := range manifest.Log {
		// A pack of the log may reach below the floor, where it must not stand in for what compaction kept.
		if a.end < f.Floor.Log.Offset || !a.take(p) {
			a.unreferenced.Packs = append(a.unreferenced.Packs, p)
		}
	}
	for _, run := range manifest.Runs {
		if run.Pending == 0 && run.Hi > f.Floor.Log.Offset {
			a.runs = append(a.runs, run)
		} else {
			a.unreferenced.Runs = append(a.unreferenced.Runs, run)
		}
	}
	return a
}

// take adds a pack if it has the next offset.
func (a *sortedManifest) take(p catalog.Pack) bool {
	if p.Lo > a.end || p.Hi <= a.end {
		return false
	}
	a.packSlices, a.end = append(a.packSlices, PackSlice{Pack: p, From: a.end, To: p.Hi}), p.Hi
	a.erased = max(a.erased, p.Erased)
	return true
}

// Slices returns the packs that hold the feed, in offset order. The caller must not change them.
func (v *View) Slices(ctx context.Context) ([]PackSlice, error) {
	if v.manifest != nil {
		return v.packSlices, nil
	}
	manifest, err := v.readManifest(ctx)
	if err != nil {
		return nil, err
	}
	if manifest.erased > v.Floor.Erased.Rev {
		return nil, &movedError{v.ID, "the layout of feed " + v.Name, errors.New("it has had an erasure that the feed does not know of")}
	}
	if manifest.end < v.Head.Offset {
		v.store.manifests.Invalidate(v.ID)
		return nil, &movedError{v.ID, "the layout of feed " + v.Name, fmt.Errorf("no pack holds offset %d", manifest.end)}
	}
	// The manifest was read after the feed, and may go past the view's head.
	packSlices := manifest.packSlices[:sort.Search(len(manifest.packSlices),
		func(i int) bool { return manifest.packSlices[i].From >= v.Head.Offset })]
	if n := len(packSlices); n > 0 && packSlices[n-1].To > v.Head.Offset {
		packSlices = slices.Clone(packSlices)
		packSlices[n-1].To = v.Head.Offset
	}
	v.manifest, v.packSlices = manifest, packSlices
	return packSlices, nil
}

func (v *View) readManifest(ctx context.Context) (*sortedManifest, error) {
	cached, ok := v.store.manifests.GetIfPresent(v.ID)
	if !ok || v.fresh || cached.rev != v.ManifestRev {
		manifest, err := v.store.catalog.Manifest(ctx, v.ID)
		if err != nil {
			return nil, err
		}
		cached = sortManifest(v.Feed, manifest)
		v.store.manifests.Set(v.ID, cached)
		return cached, nil
	}
	if cached.end >= v.Head.Offset {
		return cached, nil
	}
	// Nothing but commits has happened, and they only add packs at the end.
	added, err := v.store.catalog.LogFrom(ctx, v.ID, cached.end)
	if err != nil {
		return nil, err
	}
	longer := *cached
	longer.packSlices = slices.Clip(longer.packSlices)
	for _, p := range added {
		longer.take(p)
	}
	v.store.manifests.Set(v.ID, &longer)
	return &longer, nil
}

// Invalidate drops the feed's cached manifest. A query may lag a transaction that the feed's item already
// shows, so the cache can hold replaced packs. That does a reader no harm, but one who would copy or
// change them needs better.
func (v *View) Invalidate() {
	v.store.manifests.Invalidate(v.ID)
	v.manifest, v.fresh = nil, true
}

// Runs returns the merged runs that a reader uses, by their first offsets.
func (v *View) Runs(ctx context.Context) ([]catalog.Run, error) {
	if _, err := v.Slices(ctx); err != nil {
		return nil, err
	}
	return v.manifest.runs, nil
}

// Unreferenced returns what is in the manifest that a reader does not use: packs and runs below the floor, and
// those of work under way.
func (v *View) Unreferenced(ctx context.Context) (catalog.Parts, error) {
	if _, err := v.Slices(ctx); err != nil {
		return catalog.Parts{}, err
	}
	return v.manifest.unreferenced, nil
}

// Between returns the pack slices that have offsets in [lo, hi).
func (v *View) Between(ctx context.Context, lo, hi api.Offset) ([]PackSlice, error) {
	if lo >= hi {
		return nil, nil
	}
	packSlices, err := v.Slices(ctx)
	if err != nil {
		return nil, err
	}
	packSlices = packSlices[sort.Search(len(packSlices), func(i int) bool { return packSlices[i].To > lo }):]
	return packSlices[:sort.Search(len(packSlices), func(i int) bool { return packSlices[i].From >= hi })], nil
}

// PartsThrough returns the view's packs and runs, cut off at a commit boundary.
func (v *View) PartsThrough(ctx context.Context, end record.CommitBoundary) (parts catalog.Parts, err error) {
	packSlices, err := v.Between(ctx, v.Floor.Trimmed.Offset, end.Offset)
	if err != nil {
		return parts, err
	}
	for _, p := range packSlices {
		if p.Hi > end.Offset {
			p.Hi, p.End = end.Offset, end
		}
		parts.Packs = append(parts.Packs, p.Pack)
	}
	runs, err := v.Runs(ctx)
	for _, run := range runs {
		if run.Hi = min(run.Hi, end.Offset); v.RunStart(run) < run.Hi {
			parts.Runs = append(parts.Runs, run)
		}
	}
	return parts, err
}
