// Package tasks runs background work: from a queue's messages, which make it prompt, and from the
// table's tasks, which make it certain.
package tasks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Handlers has the function that does each task. One that gives [catalog.ErrUnfinished] is called
// again by a later sweep.
type Handlers map[catalog.TaskKind]func(context.Context, catalog.Task) error

// ScheduleInterval is how often the schedule runs.
const ScheduleInterval = time.Minute

// The longest pauses before a task that keeps failing is run again. Readers are waiting for a seal.
const (
	LongestBackoff     = time.Hour
	longestSealBackoff = 5 * time.Minute
)

// parallel is how many tasks a sweep works on at once. Each may hold a pack in memory.
const parallel = 3

// parallelPushes is the same for pushes, which mostly wait for their receivers.
const parallelPushes = 32

// Runner runs tasks. It is safe for concurrent use.
type Runner struct {
	catalog   *catalog.Catalog
	scheduler *Scheduler
	clock     storage.Clock
	rand      storage.Rand
	handlers  Handlers
	timeout   time.Duration
}

// New makes a runner that gives each task up to timeout, or any time if that is 0.
func New(cat *catalog.Catalog, ports storage.Ports, timeout time.Duration, handlers Handlers) *Runner {
	return &Runner{
		catalog: cat, scheduler: NewScheduler(cat, ports), clock: ports.Clock, rand: ports.Rand, handlers: handlers, timeout: timeout,
	}
}

// Handle does the job in one message.
func (r *Runner) Handle(ctx context.Context, body string) error {
	task, err := ParseMessage(body)
	if err != nil {
		return err
	}
	if err := r.run(ctx, task); !errors.Is(err, catalog.ErrUnfinished) {
		return err
	}
	return nil
}

// RunDue does all of a queue's work that is due, and returns the failures, none of which holds up other work.
func (r *Runner) RunDue(ctx context.Context, queue storage.Address) error {
	var mu sync.Mutex
	var failures []error
	fail := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if err != nil && !errors.Is(err, catalog.ErrUnfinished) && len(failures) < 10 {
			failures = append(failures, err)
		}
	}
	now, until := r.clock.Now(), r.clock.Now()
	if queue == storage.SealJobs {
		until = now.Add(ScheduleInterval)
	}
	tasks, err := r.catalog.DueTasks(ctx, queue, until, fail)
	if err != nil {
		return err
	}
	// Work that always runs out of time must not always be first.
	for i := range tasks {
		j := r.rand.Uint64() % uint64(i+1)
		tasks[i], tasks[j] = tasks[j], tasks[i]
	}
	group := workgroup.New()
	if queue == storage.PushJobs {
		group.SetLimit(parallelPushes)
	} else {
		group.SetLimit(parallel)
	}
	for _, alike := range groupAlike(tasks) {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			if task := alike[0]; task.At > record.MicrosOf(now) {
				// Its message may be lost, as all are when the embedded server restarts.
				r.scheduler.Enqueue(ctx, task)
			} else {
				fail(r.runStored(ctx, alike))
			}
			return nil
		})
	}
	_ = group.Wait()
	return errors.Join(failures...)
}

// runStored runs tasks that are alike once, and deletes them. If that fails it keeps one, for later.
func (r *Runner) runStored(ctx context.Context, alike []catalog.Task) error {
	err := r.run(ctx, alike[0])
	if errors.Is(err, catalog.ErrUnfinished) || err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	if err != nil {
		slices.SortStableFunc(alike, func(a, b catalog.Task) int { return b.Failures - a.Failures })
		r.postpone(ctx, alike[0])
		alike = alike[1:]
	}
	for _, task := range alike {
		err = errors.Join(err, r.catalog.DeleteTask(ctx, task))
	}
	return err
}

// postpone doubles the pause before a failing task's next run. The first failure adds none.
func (r *Runner) postpone(ctx context.Context, task catalog.Task) {
	longest := LongestBackoff
	if task.Kind.Queue() == storage.SealJobs {
		longest = longestSealBackoff
	}
	pause := min(ScheduleInterval<<min(task.Failures, 10)-ScheduleInterval, longest)
	// The task may have failed by running out of time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	telemetry.Ignore(ctx, telemetry.Cleanup, r.catalog.PostponeTask(ctx, task, r.clock.Now().Add(pause)))
}

// groupAlike puts together the tasks that one run settles. A feed gets a task to maintain it in every
// minute with a commit, and side by side all but one would yield, so a backlog would never shrink.
func groupAlike(tasks []catalog.Task) (groups [][]catalog.Task) {
	type maintenance struct {
		feed catalog.FeedID
		name string
	}
	groupOf := map[maintenance]int{}
	for _, task := range tasks {
		if task.Kind == catalog.TaskMaintain {
			if i, ok := groupOf[maintenance{task.Feed.ID, task.Name}]; ok {
				groups[i] = append(groups[i], task)
				continue
			}
			groupOf[maintenance{task.Feed.ID, task.Name}] = len(groups)
		}
		groups = append(groups, []catalog.Task{task})
	}
	return groups
}

func (r *Runner) run(ctx context.Context, task catalog.Task) error {
	handle, ok := r.handlers[task.Kind]
	if !ok {
		return fmt.Errorf("task %q is %w", task.Kind, format.ErrNewer)
	}
	if r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.timeout)
		defer cancel()
	}
	err := workgroup.Call(func() error { return handle(ctx, task) })
	if err == nil || errors.Is(err, catalog.ErrUnfinished) {
		return err
	}
	// Damage needs a person, so it is shown on the feed. Anything else is likely to pass.
	if problem, ok := errors.AsType[*api.Error](err); ok && problem.Code == api.ErrCorrupt && task.Feed.ID != "" {
		what := "maintenance"
		switch task.Kind {
		case catalog.TaskStream:
			what = fmt.Sprint("sealing stream ", task.Stream)
		case catalog.TaskWatch:
			what = "sealing"
		}
		err = errors.Join(err, r.catalog.SetLastError(ctx, task.Feed, what+": "+problem.Detail))
	}
	return fmt.Errorf("%s of feed %s: %w", task.Kind, task.Feed.Name, err)
}
