package view

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

// Piece is a pack and the offsets [From, To) that a view takes from it.
type Piece struct {
	catalog.Pack
	From, To api.Offset
}

// arrangement is a feed's layout, put in order. It never changes, so views share it.
type arrangement struct {
	rev    int64
	pieces []Piece // without gap or overlap from Floor.Trimmed to end: what compaction kept, then the log
	end    api.Offset
	runs   []catalog.Run
	spare  catalog.Parts // in the layout, but of no use to a reader
}

func (a *arrangement) weight() int {
	weight := 300 * (len(a.pieces) + a.spare.Len())
	for _, run := range a.runs {
		weight += 300 * (len(run.Shards[0]) + len(run.Shards[1]))
	}
	return weight
}

func arrange(f *catalog.Feed, layout catalog.Layout) *arrangement {
	a := &arrangement{rev: f.LayoutRev, end: f.Floor.Trimmed.Offset}
	for _, p := range layout.Kept {
		if p.Compaction != f.Floor.Kept.ID || !a.take(p) {
			a.spare.Packs = append(a.spare.Packs, p)
		}
	}
	for _, p := range layout.Log {
		// A pack of the log may reach below the floor, where it must not stand in for what compaction kept.
		if a.end < f.Floor.Log.Offset || !a.take(p) {
			a.spare.Packs = append(a.spare.Packs, p)
		}
	}
	for _, run := range layout.Runs {
		if run.Pending == 0 && run.Hi > f.Floor.Log.Offset {
			a.runs = append(a.runs, run)
		} else {
			a.spare.Runs = append(a.spare.Runs, run)
		}
	}
	return a
}

// take adds a pack if it has the next offset.
func (a *arrangement) take(p catalog.Pack) bool {
	if p.Lo > a.end || p.Hi <= a.end {
		return false
	}
	a.pieces, a.end = append(a.pieces, Piece{Pack: p, From: a.end, To: p.Hi}), p.Hi
	return true
}

// Pieces gives the packs that hold the feed, in offset order. The caller must not change them.
func (v *View) Pieces(ctx context.Context) ([]Piece, error) {
	if v.layout != nil {
		return v.pieces, nil
	}
	layout, err := v.readLayout(ctx)
	if err != nil {
		return nil, err
	}
	if layout.end < v.Head.Offset {
		v.store.layouts.Invalidate(v.ID)
		return nil, &movedError{v.ID, "the layout of feed " + v.Name, fmt.Errorf("no pack holds offset %d", layout.end)}
	}
	// The layout was read after the feed, and may go past the view's head.
	pieces := layout.pieces[:sort.Search(len(layout.pieces), func(i int) bool { return layout.pieces[i].From >= v.Head.Offset })]
	if n := len(pieces); n > 0 && pieces[n-1].To > v.Head.Offset {
		pieces = slices.Clone(pieces)
		pieces[n-1].To = v.Head.Offset
	}
	v.layout, v.pieces = layout, pieces
	return pieces, nil
}

func (v *View) readLayout(ctx context.Context) (*arrangement, error) {
	cached, ok := v.store.layouts.GetIfPresent(v.ID)
	if !ok || v.fresh || cached.rev != v.LayoutRev {
		layout, err := v.store.catalog.Layout(ctx, v.ID)
		if err != nil {
			return nil, err
		}
		cached = arrange(v.Feed, layout)
		v.store.layouts.Set(v.ID, cached)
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
	longer.pieces = slices.Clip(longer.pieces)
	for _, p := range added {
		longer.take(p)
	}
	v.store.layouts.Set(v.ID, &longer)
	return &longer, nil
}

// Distrust drops the feed's cached layout. A query may lag a transaction that the feed's item already
// shows, so the cache can hold replaced packs. That does a reader no harm, but one who would copy or
// change them needs better.
func (v *View) Distrust() {
	v.store.layouts.Invalidate(v.ID)
	v.layout, v.fresh = nil, true
}

// Runs gives the merged runs that a reader uses, by their first offsets.
func (v *View) Runs(ctx context.Context) ([]catalog.Run, error) {
	if _, err := v.Pieces(ctx); err != nil {
		return nil, err
	}
	return v.layout.runs, nil
}

// Spare gives what is in the layout that a reader does not use: packs and runs below the floor, and
// those of work under way.
func (v *View) Spare(ctx context.Context) (catalog.Parts, error) {
	if _, err := v.Pieces(ctx); err != nil {
		return catalog.Parts{}, err
	}
	return v.layout.spare, nil
}

// Between gives the pieces that have offsets in [lo, hi).
func (v *View) Between(ctx context.Context, lo, hi api.Offset) ([]Piece, error) {
	if lo >= hi {
		return nil, nil
	}
	pieces, err := v.Pieces(ctx)
	if err != nil {
		return nil, err
	}
	pieces = pieces[sort.Search(len(pieces), func(i int) bool { return pieces[i].To > lo }):]
	return pieces[:sort.Search(len(pieces), func(i int) bool { return pieces[i].From >= hi })], nil
}
