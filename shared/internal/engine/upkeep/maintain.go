package upkeep

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// runTimeLimit is how long the janitor starts new steps on one feed before it lets other tasks run.
const runTimeLimit = 15 * time.Second

// HandleMaintain does a [catalog.TaskMaintain]. If another worker is at it, it leaves the work to that one.
func (k *Keeper) HandleMaintain(ctx context.Context, task catalog.Task) error {
	end, ok := k.locks.TryLock(task.Feed.ID)
	if !ok {
		return catalog.ErrUnfinished
	}
	r := run{Keeper: k, feed: task.Feed, thorough: task.Name == thoroughTask, yield: true, deadline: k.catalog.Now().Add(runTimeLimit)}
	err := func() error {
		defer end()
		return r.all(ctx)
	}()
	switch {
	case errors.Is(err, api.ErrFeedNotFound):
		return nil
	case errors.Is(err, errOutOfTime):
		k.catalog.Enqueue(ctx, catalog.Task{Kind: catalog.TaskMaintain, Feed: task.Feed, Name: task.Name})
		return catalog.ErrUnfinished
	}
	return err
}

// thoroughTask names the task that goes on with a Maintain.
const thoroughTask = "maintain"

// Maintain applies a feed's policies and merges its small packs. If that takes too long it reports
// that it is not done, and the janitor goes on.
func (k *Keeper) Maintain(ctx context.Context, feed string) (done bool, err error) {
	f, err := k.catalog.Feed(ctx, feed)
	if err != nil {
		return false, err
	}
	return k.runInline(ctx, f.Identity, thoroughTask, (*run).all)
}

// runInline works within a request, and hands what is left to the janitor under a task of that name.
func (k *Keeper) runInline(ctx context.Context, id catalog.Identity, taskName string, work func(*run, context.Context) error) (bool, error) {
	inline, cancel := storage.InlineTimeout(ctx)
	defer cancel()
	err := func() error {
		end, err := k.locks.Lock(inline, id.ID)
		if err != nil {
			return err
		}
		defer end()
		return work(&run{Keeper: k, feed: id, thorough: taskName == thoroughTask}, inline)
	}()
	if err == nil || inline.Err() == nil {
		return err == nil, err
	}
	task := k.catalog.NextMaintenance(id)
	task.Name = taskName
	if err := k.catalog.PutTask(ctx, task); err != nil {
		return false, err
	}
	task.At = 0
	k.catalog.Enqueue(ctx, task)
	return false, nil
}

var errOutOfTime = errors.New("the time for this run of maintenance is over")

// kind is a kind of maintenance.
type kind int

const (
	noKind kind = iota
	dropping
	retention
	compaction
	packMerging
	runMerging
)

// run is one worker's maintenance of one feed.
type run struct {
	*Keeper
	feed     catalog.Identity
	thorough bool      // do now what is otherwise put off until it is worth more
	yield    bool      // stop on meeting another worker
	deadline time.Time // after which no step starts; zero for none
	failed   []kind    // that have failed, and get no more turns in this run
}

// all takes steps of every kind until none has more to do. A kind that fails does not stop the others.
func (r *run) all(ctx context.Context) error {
	var failures []error
	for {
		trying := noKind
		err := r.repeat(ctx, func(s *step) error { return s.next(ctx, &trying) })
		interrupted := ctx.Err() != nil || errors.Is(err, catalog.ErrUnfinished) || errors.Is(err, api.ErrFeedNotFound)
		if interrupted {
			return err
		}
		if err != nil && trying != noKind {
			r.failed, failures = append(r.failed, trying), append(failures, err)
			continue
		}
		// A feed that is never at rest needs its sweeps too.
		return errors.Join(append(failures, err, r.catalog.ScheduleSweep(ctx, r.feed))...)
	}
}

// repeat calls take with one fresh look at the feed after another, until it changes nothing.
func (r *run) repeat(ctx context.Context, take func(*step) error) error {
	for moved := true; moved; {
		err := r.store.Read(ctx, r.feed.Name, func(v *view.View) error {
			if v.ID != r.feed.ID {
				return catalog.ErrNoFeed(r.feed.Name)
			}
			s := &step{run: r, View: v, epoch: r.catalog.Epoch(v.Feed)}
			err := take(s)
			moved = s.taken
			if r.yield && errors.Is(err, catalog.ErrConditionFailed) {
				return catalog.ErrUnfinished
			}
			return err
		})
		if err != nil {
			return err
		}
		if moved && !r.deadline.IsZero() && r.catalog.Now().After(r.deadline) {
			return errOutOfTime
		}
	}
	return nil
}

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
	return s.catalog.SetAlarm(ctx, s.Feed, s.alarm)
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
	err := s.catalog.EditManifest(ctx, s.Feed, catalog.ManifestEdit{Floor: floor, Add: add, Drop: drop, Epoch: s.epoch, Grace: s.options.Grace})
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
