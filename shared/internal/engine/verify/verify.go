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

// position is how far a verification has come. It counts in offsets and stream numbers, which maintenance
// does not change, so a feed can be verified while it is in use.
type position struct {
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
	next   position
}

// Step checks the next part of a feed. after is the Next of the step before.
func Step(ctx context.Context, store *view.Store, feed, after string) (api.Verification, error) {
	id := catalog.Identity{Name: feed}
	var p position
	result := api.Verification{Problems: []api.Damage{}}
	for objects, bytes := 0, int64(0); p.phase != phaseDone && objects < stepObjects && bytes < stepBytes; objects++ {
		var u unit
		err := store.ReadByID(ctx, id, func(v *view.View) (err error) {
			if id.ID == "" {
				if p, err = start(v, after); err != nil {
					return err
				}
				id = v.Identity
			}
			u = unit{object: "the layout of feed " + feed, next: position{phase: phaseDone}}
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
		result.Next = cursor.ListPosition{Numbers: []int64{p.phase, p.at, p.part, p.checked, p.end}}.Token(cursor.KindVerify, string(id.ID))
	}
	return result, nil
}

func start(v *view.View, after string) (position, error) {
	if after == "" {
		return position{end: int64(v.Head.Offset)}, nil
	}
	token, err := cursor.ParseListPosition(after, cursor.KindVerify, string(v.ID), 5)
	if err != nil {
		return position{}, err
	}
	n := token.Numbers
	return position{min(n[0], phaseDone), n[1], n[2], n[3], n[4]}, nil
}

func total(ctx context.Context, v *view.View) (size int64, err error) {
	packSlices, err := v.Slices(ctx)
	if err != nil {
		return 0, err
	}
	for _, p := range packSlices {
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

// find returns the unit at a place, or one with nothing to check that leads to the next phase.
func find(ctx context.Context, store *view.Store, v *view.View, p position) (unit, error) {
	skip := unit{next: position{phase: p.phase + 1}}
	switch p.phase {
	case phasePacks:
		packSlices, err := v.Slices(ctx)
		i := slices.IndexFunc(packSlices, func(slice view.PackSlice) bool { return int64(slice.To) > p.at })
		if i < 0 || p.at >= p.end {
			return skip, err
		}
		check := func(ctx context.Context) error { return checkSlice(ctx, v, packSlices, i) }
		return unit{packSlices[i].Object, packSlices[i].Size, check, position{at: int64(packSlices[i].To)}}, nil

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
			next, order := position{phase: phaseRuns, at: int64(run.Lo), part: int64(part) + 1}, pack.ByKey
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
			return unit{next: position{phase: phaseStreams, at: int64(s.Number) + 1}}, nil
		}
		batch := s.Batches[part]
		check := func(ctx context.Context) error {
			_, err := store.ReadBatch(ctx, s, batch)
			return err
		}
		return unit{s.Object(batch), batch.Bytes, check, position{phase: phaseStreams, at: int64(s.Number), part: int64(part) + 1}}, nil
	}
	return unit{next: position{phase: phaseDone}}, nil
}
