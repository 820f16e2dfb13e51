package push

import (
	"context"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/tasks"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

const (
	// runBudget is how long one task starts new requests before it hands the rest to another.
	runBudget = 30 * time.Second
	// failingAfter is how long a push may fail before that is reported.
	failingAfter = 5 * time.Minute
)

// Handle does a [catalog.TaskPush].
func (d *Dispatcher) Handle(ctx context.Context, task catalog.Task) error {
	if task.Name == "" {
		return d.fanOut(ctx, task)
	}
	// On AWS a message to the dispatcher cannot be delayed, so one for a retry comes early.
	if early := task.At.Time().Sub(d.Clock.Now()); early > 0 {
		if err := d.Clock.Sleep(ctx, min(early, tasks.ScheduleInterval)); err != nil {
			return err
		}
	}
	err := d.deliver(ctx, task)
	if errors.Is(err, api.ErrSubscriptionNotFound) || errors.Is(err, api.ErrPushNotFound) {
		return nil
	}
	return err
}

// fromSchedule tells a stored task, which is deleted once it succeeds, from a message.
func fromSchedule(task catalog.Task) bool { return task.Rev != "" }

// fanOut starts each of a feed's pushes in a task of its own, so that none waits for another.
func (d *Dispatcher) fanOut(ctx context.Context, task catalog.Task) error {
	names, err := d.Catalog.Pushes(ctx, task.Feed.ID)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return d.stopScheduling(ctx, task.Feed)
	}
	for _, name := range names {
		each := catalog.PushTask(task.Feed, name)
		if fromSchedule(task) {
			if err := d.Scheduler.Schedule(ctx, each); err != nil {
				return err
			}
		}
		d.Scheduler.Enqueue(ctx, each)
	}
	return nil
}

// stopScheduling spares the commits of a feed whose last push has gone.
func (d *Dispatcher) stopScheduling(ctx context.Context, id catalog.Identity) error {
	f, err := d.Catalog.FeedByID(ctx, id)
	if errors.Is(err, api.ErrFeedNotFound) {
		return nil
	} else if err != nil || !f.Pushed {
		return err
	}
	// Only a look after the feed was read counts. A push that has just begun has a task of its own.
	if names, err := d.Catalog.Pushes(ctx, id.ID); err != nil || len(names) > 0 {
		return err
	}
	return d.Catalog.ClearPushed(ctx, f)
}

// deliver sends a subscription's records until it has caught up. If it stops sooner it returns [catalog.ErrUnfinished].
func (d *Dispatcher) deliver(ctx context.Context, task catalog.Task) error {
	for deadline := d.Clock.Now().Add(runBudget); d.Clock.Now().Before(deadline); {
		c, err := d.claim(ctx, task.Name)
		if err != nil {
			return err
		}
		switch c.outcome {
		case caughtUp:
			return nil
		case waiting, failed:
			return d.wait(ctx, task, c.push, c.outcome == failed)
		case skipped:
		case claimed:
			response, failure := d.options.Sender.Send(ctx, c.request)
			settled, err := d.settle(ctx, c, response, failure)
			if err != nil {
				return err
			}
			if settled.Failures.Count > 0 {
				return d.wait(ctx, task, settled, true)
			}
		}
	}
	d.callBack(ctx, task, 0)
	return catalog.ErrUnfinished
}

// wait ends the task of a push that cannot go on yet. Only the schedule and the task that has just failed ask
// for the next try: if each commit's message did, the messages would pile up.
func (d *Dispatcher) wait(ctx context.Context, task catalog.Task, p catalog.Push, justFailed bool) error {
	failingLong := p.Failures.Count > 0 && d.Clock.Now().Sub(p.Failures.Since.Time()) > failingAfter
	if fromSchedule(task) && (p.Paused || failingLong) {
		d.options.Failing(ctx, task.Name, p.Failures.LastError)
	}
	if (fromSchedule(task) || justFailed) && !p.Paused {
		d.callBack(ctx, task, max(p.Failures.Next, p.Lease.Expires))
	}
	return catalog.ErrUnfinished
}

// callBack sends a message for a try at that time. One that is further off is left to the schedule.
func (d *Dispatcher) callBack(ctx context.Context, task catalog.Task, at record.Micros) {
	if at.Time().Sub(d.Clock.Now()) <= tasks.ScheduleInterval {
		next := catalog.PushTask(task.Feed, task.Name)
		next.At = at
		d.Scheduler.Enqueue(ctx, next)
	}
}
