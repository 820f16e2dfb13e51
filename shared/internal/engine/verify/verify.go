// Package verify checks what a feed has stored, a bounded step at a time: that every object it names
// exists and passes its checksums, and that commits, offsets, packs and runs agree.
package verify

import (
	"context"
	"errors"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// A step ends after so many bytes or objects.
const (
	stepBytes   = 32 << 20
	stepObjects = 64
)

// The phases of a verification.
const (
	phasePacks = iota
	phaseRuns
	phaseStreams
	phaseDone
)

// place is how far a verification has come. It counts in offsets and stream numbers, which upkeep
// does not change, so a feed can be verified while it is in use.
type place struct {
	phase   int64
	at      int64 // the next offset, the start of the run, or the stream
	part    int64 // the next shard of that run, or batch of that stream
	checked int64 // bytes
	end     int64 // the head's offset when it began
}

// unit is one object to check.
type unit struct {
	object string
	size   int64
	check  func(context.Context) error
	next   place
}

// Step checks the next part of a feed. after is the Next of the step before.
func Step(ctx context.Context, store *view.Store, feed, after string) (api.Verification, error) {
	var id catalog.FeedID
	var p place
	result := api.Verification{Problems: []api.Damage{}}
	for objects, bytes := 0, int64(0); p.phase != phaseDone && objects < stepObjects && bytes < stepBytes; objects++ {
		var u unit
		err := store.Read(ctx, feed, func(v *view.View) (err error) {
			if id == "" {
				if p, err = start(v, after); err != nil {
					return err
				}
				id = v.ID
			} else if id != v.ID {
				return catalog.ErrNoFeed(feed)
			}
			u = unit{object: "the layout of feed " + feed, next: place{phase: phaseDone}}
			if result.Total, err = total(ctx, v); err != nil {
				return err
			}
			found, err := find(ctx, store, v, p)
			if err != nil {
				return err
			}
			if u = found; u.check == nil {
				return nil
			}
			return u.check(ctx)
		})
		if problem, ok := errors.AsType[*api.Error](err); ok && problem.Code == api.ErrCorrupt && u.object != "" {
			result.Problems = append(result.Problems, api.Damage{Object: u.object, Detail: problem.Detail})
		} else if err != nil {
			return result, err
		}
		u.next.checked, u.next.end = p.checked+u.size, p.end
		p, bytes = u.next, bytes+u.size
	}
	if result.Checked = min(p.checked, result.Total); p.phase == phaseDone {
		result.Checked = result.Total
	} else {
		result.Next = cursor.Place{Numbers: []int64{p.phase, p.at, p.part, p.checked, p.end}}.Token(cursor.KindVerify, string(id))
	}
	return result, nil
}

func start(v *view.View, after string) (place, error) {
	if after == "" {
		return place{end: int64(v.Head.Offset)}, nil
	}
	token, err := cursor.ParsePlace(after, cursor.KindVerify, string(v.ID), 5)
	if err != nil {
		return place{}, err
	}
	n := token.Numbers
	return place{min(n[0], phaseDone), n[1], n[2], n[3], n[4]}, nil
}

func total(ctx context.Context, v *view.View) (size int64, err error) {
	pieces, err := v.Pieces(ctx)
	if err != nil {
		return 0, err
	}
	for _, p := range pieces {
		size += p.Size
	}
	runs, err := v.Runs(ctx)
	for _, run := range runs {
		for _, shard := range slices.Concat(run.Shards[:]...) {
			size += shard.Size
		}
	}
	return size, err
}

// find gives the unit at a place, or one with nothing to check that leads to the next phase.
func find(ctx context.Context, store *view.Store, v *view.View, p place) (unit, error) {
	skip := unit{next: place{phase: p.phase + 1}}
	switch p.phase {
	case phasePacks:
		pieces, err := v.Pieces(ctx)
		i := slices.IndexFunc(pieces, func(piece view.Piece) bool { return int64(piece.To) > p.at })
		if i < 0 || p.at >= p.end {
			return skip, err
		}
		return unit{pieces[i].Object, pieces[i].Size, func(ctx context.Context) error { return checkPiece(ctx, v, pieces, i) }, place{at: int64(pieces[i].To)}}, nil

	case phaseRuns:
		runs, err := v.Runs(ctx)
		for _, run := range runs {
			part, byKey := 0, len(run.Shards[pack.ByKey])
			if int64(run.Lo) == p.at {
				part = int(p.part)
			}
			if int64(run.Lo) < p.at || part >= byKey+len(run.Shards[pack.ByDigest]) {
				continue
			}
			next, order := place{phase: phaseRuns, at: int64(run.Lo), part: int64(part) + 1}, pack.ByKey
			if part >= byKey {
				part, order = part-byKey, pack.ByDigest
			}
			shard := run.Shards[order][part]
			return unit{shard.Object, shard.Size, func(ctx context.Context) error { return checkShard(ctx, v, run, order, part) }, next}, nil
		}
		return skip, err

	case phaseStreams:
		s, err := v.NextUnfinished(ctx, api.StreamNum(max(p.at, 1)))
		if s == nil {
			return skip, err
		}
		part := 0
		if int64(s.Number) == p.at {
			part = int(p.part)
		}
		if part >= len(s.Batches) {
			return unit{next: place{phase: phaseStreams, at: int64(s.Number) + 1}}, nil
		}
		batch := s.Batches[part]
		check := func(ctx context.Context) error { return store.CheckBatch(ctx, s, batch) }
		return unit{s.Object(batch), batch.Bytes, check, place{phase: phaseStreams, at: int64(s.Number), part: int64(part) + 1}}, nil
	}
	return unit{next: place{phase: phaseDone}}, nil
}
