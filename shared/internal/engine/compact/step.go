package compact

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/tasks"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// step is one look at a feed, and at most one change to it.
type step struct {
	*run
	*view.View
	epoch catalog.Epoch
	taken bool
	alarm record.Micros // the first time at which a policy will have more to do
}

// order returns the kinds in the order in which this step asks them for work.
//
// Dropping comes first: it is quick, frees space, and cannot go on for ever by itself. The others can,
// on a busy feed, so they are shuffled for each step. The seed is the manifest's revision, so that all
// workers pick the same step, and small steps cannot keep overtaking a large one.
func (s *step) order() []kind {
	kinds := []kind{dropping, retention, compaction, packMerging, runMerging}
	rest := kinds[1:]
	rand.New(rand.NewPCG(uint64(s.ManifestRev), 0)).Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	return slices.DeleteFunc(kinds, func(k kind) bool { return slices.Contains(s.failed, k) })
}

// next takes one step, if any kind has one. If that fails, trying is the kind.
func (s *step) next(ctx context.Context, trying *kind) error {
	for _, *trying = range s.order() {
		if err := s.take(ctx, *trying); err != nil {
			return err
		}
		if s.taken {
			*trying = noKind
			return nil
		}
	}
	*trying = noKind
	if len(s.failed) > 0 {
		return nil // The failed kind has not said when it next has work.
	}
	if s.options.Watch != nil {
		if next, err := s.options.Watch(ctx, s.Feed); err != nil {
			return err
		} else if !next.IsZero() {
			s.wakeAt(next)
		}
	}
	return s.Catalog.SetAlarm(ctx, s.Feed, s.alarm)
}

func (s *step) take(ctx context.Context, k kind) error {
	switch k {
	case dropping:
		return s.dropDead(ctx)
	case retention:
		if s.Floor.Plan.Kept.ID != 0 && !slices.Contains(s.failed, compaction) {
			return nil // A trim would make the compaction that is under way start again.
		}
		return s.retain(ctx)
	case compaction:
		return s.compact(ctx)
	case packMerging:
		return s.mergePacks(ctx)
	default:
		return s.mergeRuns(ctx)
	}
}

// publish is the step's commit point. A crash before it leaves objects that nothing references, which the sweep deletes.
func (s *step) publish(ctx context.Context, floor catalog.Floor, add, drop catalog.Parts) error {
	s.taken = true
	collect := s.Scheduler.Collection(s.Identity, drop.Without(add), s.options.Grace)
	err := s.Catalog.EditManifest(ctx, s.Feed, catalog.ManifestEdit{
		Floor: floor, Add: add, Drop: drop, Epoch: s.epoch, Collect: collect, Maintain: s.Scheduler.NextMaintenance(s.Identity),
		Erasure: s.erasure,
	})
	if err == nil && len(collect.Objects) > 0 && s.options.Grace < tasks.ScheduleInterval {
		s.Scheduler.Enqueue(ctx, collect) // The schedule is soon enough after a longer grace period.
	}
	if errors.Is(err, catalog.ErrConditionFailed) {
		s.Invalidate()
	}
	return err
}

func (s *step) setFloor(ctx context.Context, floor catalog.Floor) error {
	return s.publish(ctx, floor, catalog.Parts{}, catalog.Parts{})
}

// dropDead retires packs and runs that lie wholly below the floor, or belong to a compaction that
// was replaced or given up.
func (s *step) dropDead(ctx context.Context) error {
	unreferenced, err := s.Unreferenced(ctx)
	if err != nil {
		return err
	}
	floor := s.Floor
	dead := catalog.Parts{
		Packs: slices.DeleteFunc(slices.Clone(unreferenced.Packs), func(p catalog.Pack) bool {
			if p.Compaction == 0 {
				return p.Hi > floor.Log.Offset
			}
			return p.Compaction == floor.Plan.Kept.ID || p.Compaction == floor.Kept.ID && p.Hi > floor.Trimmed.Offset
		}),
		Runs: slices.DeleteFunc(slices.Clone(unreferenced.Runs), func(r catalog.Run) bool { return r.Hi > floor.Log.Offset }),
	}
	if dead.Len() == 0 {
		return nil
	}
	return s.publish(ctx, floor, catalog.Parts{}, dead.Batches()[0])
}
