package compact

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// These are an erasure's changes to one feed's manifest; package erase puts them in order. Each returns
// [catalog.ErrUnfinished] if the erasure or the manifest has changed since it was read.

// Pause stops a feed's maintenance for an erasure, and gives up any compaction that is under way.
func (c *Compactor) Pause(ctx context.Context, e *catalog.Erasure, feed catalog.Identity) error {
	return c.erasureRun(e, feed).repeat(ctx, func(s *step) error {
		floor := s.Floor
		if floor.Erased.Running {
			return nil
		}
		floor.Plan, floor.Erased.Running = catalog.Plan{}, true
		floor.Erased.Counted = floor.Erased.Counted || floor.Erased.Rev == 0
		floor.Erased.Rev++
		if len(e.LettersOf) == 0 {
			floor.Erased.Count++
		}
		return s.setFloor(ctx, floor)
	})
}

// Cut fixes the feed's head as the offset before which the erasure takes records.
func (c *Compactor) Cut(ctx context.Context, e *catalog.Erasure, feed catalog.Identity) error {
	cut := false
	return c.erasureRun(e, feed).repeat(ctx, func(s *step) error {
		if cut {
			return nil
		}
		floor := s.Floor
		floor.Erased.Before = s.Head.Offset
		floor.Erased.Rev++
		err := s.setFloor(ctx, floor)
		cut = err == nil
		return err
	})
}

// Erase rewrites the packs that hold records of the keys from before the cut, drops the merged runs that
// have their entries, and lets maintenance go on. The keys are in order, and takes says which of their records go.
func (c *Compactor) Erase(
	ctx context.Context, e *catalog.Erasure, feed catalog.Identity, keys [][]byte, takes func(*api.Record) bool,
) error {
	sought := &erasedKeys{keys: keys, takes: takes, clean: map[string]bool{}}
	return c.erasureRun(e, feed).repeat(ctx, func(s *step) error {
		if !s.Floor.Erased.Running {
			return nil
		}
		// Runs go before packs, so that no run ever points at an erased record.
		for _, take := range []func(context.Context, *erasedKeys) error{s.dropUnread, s.dropRunOf, s.rewritePackOf} {
			if err := take(ctx, sought); err != nil || s.taken {
				return err
			}
		}
		floor := s.Floor
		floor.Erased.Running = false
		return s.setFloor(ctx, floor)
	})
}

func (c *Compactor) erasureRun(e *catalog.Erasure, feed catalog.Identity) *run {
	return &run{Compactor: c, feed: feed, erasure: e, yield: true}
}

// erasedKeys is the keys of an erasure, and the objects that are known not to have them.
type erasedKeys struct {
	keys  [][]byte
	takes func(*api.Record) bool
	clean map[string]bool
}

// holds reports whether an object has a record of the keys that must go: one from before the cut, or one from
// beyond hi, which a fork has from its parent and never reads.
func (s *step) holds(ctx context.Context, k *erasedKeys, blob catalog.Blob, base record.CommitBoundary, hi api.Offset) (bool, error) {
	if k.clean[blob.Object] {
		return false, nil
	}
	found, err := s.HasKey(ctx, blob, base, k.keys, func(o api.Offset) bool { return o < s.Floor.Erased.Before || o >= hi })
	k.clean[blob.Object] = !found && err == nil
	return found, err
}

// dropUnread drops what is in the manifest but is not read. That is quicker than to search it.
func (s *step) dropUnread(ctx context.Context, _ *erasedKeys) error {
	unread, err := s.Unreferenced(ctx)
	if err != nil || unread.Len() == 0 {
		return err
	}
	return s.publish(ctx, s.Floor, catalog.Parts{}, unread.Batches()[0])
}

// dropRunOf drops one merged run that has the keys. Maintenance makes another later.
func (s *step) dropRunOf(ctx context.Context, k *erasedKeys) error {
	runs, err := s.Runs(ctx)
	for _, run := range runs {
		for _, shard := range run.Shards[pack.ByKey] {
			if found, err := s.holds(ctx, k, shard.Blob, record.CommitBoundary{}, run.Hi); err != nil {
				return err
			} else if found {
				return s.publish(ctx, s.Floor, catalog.Parts{}, catalog.Parts{Runs: []catalog.Run{run}})
			}
		}
	}
	return err
}

// rewritePackOf rewrites the oldest pack that has the keys, with placeholders for their records.
func (s *step) rewritePackOf(ctx context.Context, k *erasedKeys) error {
	packs, err := s.Slices(ctx)
	for _, p := range packs {
		if found, err := s.needsRewrite(ctx, k, p); err != nil {
			return err
		} else if found {
			return s.rewrite(ctx, p, k.takes)
		}
	}
	return err
}

// needsRewrite reports whether a pack may have a record that must go. The index cannot tell dead letters from the other
// records of their keys, so for those it reads the pack. What the feed does not read of the object could be any.
func (s *step) needsRewrite(ctx context.Context, k *erasedKeys, p view.PackSlice) (bool, error) {
	if len(s.erasure.LettersOf) == 0 {
		return s.holds(ctx, k, p.Blob, p.Base, p.Hi)
	}
	if k.clean[p.Object] {
		return false, nil
	}
	var passed int64
	err := s.ScanStored(ctx, view.Scan{Lo: p.From, Hi: p.To}, func(r *api.Record, _ *record.Commit) bool {
		if r.Offset < s.Floor.Erased.Before && k.takes(r) {
			return false
		}
		passed++
		return true
	})
	k.clean[p.Object] = err == nil && passed == p.Records
	return !k.clean[p.Object], err
}

func (s *step) rewrite(ctx context.Context, p view.PackSlice, takes func(*api.Record) bool) error {
	floor := s.Floor
	floor.Erased.Rev++
	clean, err := s.repack(ctx, []view.PackSlice{p}, func(r *api.Record) {
		if !takes(r) || r.Offset >= floor.Erased.Before {
			return
		}
		if p.Compaction != 0 {
			floor.Kept.Bytes -= record.Bytes(r)
		}
		floor.Erased.Records++
		floor.Erased.Last = s.erasure.Requested
		record.Erase(r)
	})
	if err != nil {
		return err
	}
	clean.Erased = floor.Erased.Rev
	return s.publish(ctx, floor, catalog.Parts{Packs: []catalog.Pack{clean}}, catalog.Parts{Packs: []catalog.Pack{p.Pack}})
}
