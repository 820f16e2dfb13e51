package compact

import (
	"bytes"
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
)

const (
	runFanIn = 4
	// longestRun keeps a run's list of shards within an item, even with the longest keys.
	longestRun = 64 << 20
	mostShards = 100
)

// mergeRuns goes on with the merge of runs that is under way, or else plans one.
func (s *step) mergeRuns(ctx context.Context) error {
	if err := s.mergeRunMore(ctx); err != nil || s.taken {
		return err
	}
	return s.startRunMerge(ctx)
}

// startRunMerge plans to merge the shortest neighbouring runs, if a lookup has too many to ask.
// Packs that may still be merged are left out.
func (s *step) startRunMerge(ctx context.Context) error {
	log, err := s.Between(ctx, s.Floor.Log.Offset, s.Head.Offset)
	if err != nil {
		return err
	}
	for len(log) > 0 && s.fullness(log[len(log)-1].Pack) < 0.5 {
		log = log[:len(log)-1]
	}
	runs, err := s.Runs(ctx)
	if err != nil {
		return err
	}
	// The edges between the runs that a lookup asks, and the packs' bytes before each.
	edges, sizes := []api.Offset{s.Floor.Log.Offset}, []int64{0}
	var size int64
	for _, p := range log {
		size += p.Bytes
		if !slices.ContainsFunc(runs, func(r catalog.Run) bool { return r.Lo < p.To && p.To < r.Hi }) {
			edges, sizes = append(edges, p.To), append(sizes, size)
		}
	}
	best := catalog.Run{Hi: longestRun + 1, Pending: 2}
	for i := 0; len(edges) > s.options.Runs+1 && i+runFanIn < len(edges); i++ {
		// A run has at most its records' keys and some 100 bytes for each.
		lo, hi := edges[i], edges[i+runFanIn]
		bound := min(sizes[i+runFanIn]-sizes[i], int64(hi-lo)*api.MaxKeyBytes) + 100*int64(hi-lo)
		if hi-lo < best.Hi-best.Lo && bound <= mostShards*s.options.PackBytes {
			best.Lo, best.Hi = lo, hi
		}
	}
	if best.Hi-best.Lo > longestRun {
		return nil
	}
	return s.publish(ctx, s.Floor, catalog.Parts{Runs: []catalog.Run{best}}, catalog.Parts{})
}

// mergeRunMore writes the next shard of a planned run. With the last, it replaces the runs that it covers.
func (s *step) mergeRunMore(ctx context.Context) error {
	unreferenced, err := s.Unreferenced(ctx)
	i := slices.IndexFunc(unreferenced.Runs, func(r catalog.Run) bool { return r.Pending > 0 })
	if i < 0 {
		return err
	}
	run := unreferenced.Runs[i]
	order := pack.Order(len(run.Shards) - run.Pending)

	writer := pack.NewRunWriter(order)
	var shard catalog.Shard
	full := false
	err = s.RunEntries(ctx, run, order, len(run.Shards[order]), false, func(e *pack.Entry) bool {
		if full = writer.Size() >= s.options.PackBytes; full {
			return false
		}
		if writer.Size() == 0 {
			shard.First = bytes.Clone(e.Key)
		}
		writer.Add(e)
		shard.Last, shard.LastRank = append(shard.Last[:0], e.Key...), e.Rank
		return true
	})
	if err != nil {
		return err
	}
	if writer.Size() > 0 {
		if shard.Blob, err = s.Store.PutBlob(ctx, s.ID, s.epoch, writer.Finish()); err != nil {
			return err
		}
		run.Shards[order] = append(slices.Clip(run.Shards[order]), shard)
	}
	if !full {
		run.Pending--
	}
	var covered []catalog.Run
	if run.Pending == 0 {
		if covered, err = s.Runs(ctx); err != nil {
			return err
		}
		covered = slices.DeleteFunc(slices.Clone(covered), func(r catalog.Run) bool { return s.RunStart(r) < run.Lo || r.Hi > run.Hi })
	}
	return s.publish(ctx, s.Floor, catalog.Parts{Runs: []catalog.Run{run}}, catalog.Parts{Runs: covered})
}
