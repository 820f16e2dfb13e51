package compact

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// runTimeLimit is how long the janitor starts new steps on one feed before it lets other tasks run.
const runTimeLimit = 15 * time.Second

// HandleMaintain does a [catalog.TaskMaintain]. If another worker is at it, it leaves the work to that one.
func (c *Compactor) HandleMaintain(ctx context.Context, task catalog.Task) error {
	end, ok := c.locks.TryLock(task.Feed.ID)
	if !ok {
		return catalog.ErrUnfinished
	}
	r := run{Compactor: c, feed: task.Feed, thorough: task.Name == thoroughTask, yield: true, deadline: c.Clock.Now().Add(runTimeLimit)}
	err := func() error {
		defer end()
		return r.all(ctx)
	}()
	switch {
	case errors.Is(err, api.ErrFeedNotFound):
		return nil
	case errors.Is(err, errOutOfTime):
		c.Scheduler.Enqueue(ctx, catalog.Task{Kind: catalog.TaskMaintain, Feed: task.Feed, Name: task.Name})
		return catalog.ErrUnfinished
	}
	return err
}

// thoroughTask names the task that goes on with a Maintain.
const thoroughTask = "maintain"

// Maintain applies a feed's policies and merges its small packs. If that takes too long it reports
// that it is not done, and the janitor goes on.
func (c *Compactor) Maintain(ctx context.Context, feed string) (done bool, err error) {
	f, err := c.Catalog.Feed(ctx, feed)
	if err != nil {
		return false, err
	}
	return c.runInline(ctx, f.Identity, thoroughTask, (*run).all)
}

// runInline works within a request, and hands what is left to the janitor under a task of that name.
func (c *Compactor) runInline(
	ctx context.Context, id catalog.Identity, taskName string, work func(*run, context.Context) error,
) (bool, error) {
	inline, cancel := storage.InlineTimeout(ctx)
	defer cancel()
	err := func() error {
		end, err := c.locks.Lock(inline, id.ID)
		if err != nil {
			return err
		}
		defer end()
		return work(&run{Compactor: c, feed: id, thorough: taskName == thoroughTask}, inline)
	}()
	if errors.Is(err, errErasing) {
		return false, nil
	}
	if err == nil || inline.Err() == nil {
		return err == nil, err
	}
	task := c.Scheduler.NextMaintenance(id)
	task.Name = taskName
	if err := c.Scheduler.Schedule(ctx, task); err != nil {
		return false, err
	}
	task.At = 0
	c.Scheduler.Enqueue(ctx, task)
	return false, nil
}

// errErasing ends a run of maintenance. The erasure asks for another when it is done.
var errErasing = fmt.Errorf("an erasure is running: %w", catalog.ErrUnfinished)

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
	*Compactor
	feed     catalog.Identity
	thorough bool             // do now what is otherwise put off until it is worth more
	yield    bool             // stop on meeting another worker
	deadline time.Time        // after which no step starts; zero for none
	erasure  *catalog.Erasure // whose steps these are; nil for maintenance
	failed   []kind           // that have failed, and get no more turns in this run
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
		return errors.Join(append(failures, err, r.Scheduler.ScheduleSweep(ctx, r.feed))...)
	}
}

// repeat calls take with one fresh look at the feed after another, until it changes nothing.
func (r *run) repeat(ctx context.Context, take func(*step) error) error {
	for moved := true; moved; {
		err := r.Store.ReadByID(ctx, r.feed, func(v *view.View) error {
			if v.Floor.Erased.Running && r.erasure == nil {
				return errErasing
			}
			s := &step{run: r, View: v, epoch: v.WriteEpoch(r.Clock.Now())}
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
		if moved && !r.deadline.IsZero() && r.Clock.Now().After(r.deadline) {
			return errOutOfTime
		}
	}
	return nil
}
