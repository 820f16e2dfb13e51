package server

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/engine/tasks"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/local"
)

// startWorkers runs the sealer, the janitor and the dispatcher, each from its queue and on its schedule, and the
// one receive loop of all parked polls. A job that fails or is stopped half-way has logged that, and
// is still due, so a later sweep finishes it.
func startWorkers(ctx context.Context, a *app.App, queue storage.Queue, disk *diskMonitor) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	workers.Go(func() {
		ctx, _ := a.Observer.Begin(ctx) // for the failures that it goes on from
		a.Engine.Hub.Run(ctx)
	})
	for _, w := range []struct {
		function app.Function
		queue    storage.Address
		atOnce   int
	}{
		{app.Sealer, storage.SealJobs, 8},
		{app.Janitor, storage.UpkeepJobs, 2},
		{app.Dispatcher, storage.PushJobs, -1}, // No limit: each push has one request under way, and none may wait for another.
	} {
		workers.Go(func() { consume(ctx, a, queue, w.queue, w.atOnce) })
		workers.Go(func() { runSchedule(ctx, a, w.function) })
	}
	workers.Go(func() { expireFilters(ctx, a) })
	workers.Go(func() { disk.watch(ctx) })
	return func() {
		cancel()
		workers.Wait()
	}
}

func consume(ctx context.Context, a *app.App, queue storage.Queue, from storage.Address, atOnce int) {
	var running errgroup.Group
	running.SetLimit(atOnce)
	for ctx.Err() == nil {
		messages, _ := queue.Receive(ctx, from, storage.MaxReceiveWait) // In memory, it fails only when ctx ends.
		for _, body := range messages {
			running.Go(func() error { return a.HandleJob(ctx, body) })
		}
	}
	_ = running.Wait()
}

// runSchedule starts at once, since the messages of the last run ended with it. It comes back sooner at
// first, for the streams that were not quite due.
func runSchedule(ctx context.Context, a *app.App, function app.Function) {
	for pause := time.Second; ; pause = min(2*pause, tasks.ScheduleInterval) {
		_ = a.RunSchedule(ctx, function)
		if (storage.SystemClock{}).Sleep(ctx, pause) != nil {
			return
		}
	}
}

// expireFilters stands in for the rule that a deployed stack's bucket has.
func expireFilters(ctx context.Context, a *app.App) {
	for pause := time.Minute; (storage.SystemClock{}).Sleep(ctx, pause) == nil; pause = 24 * time.Hour {
		_ = a.Observer.Run(ctx, "filter expiry", a.Engine.Collector.ExpireFilters)
	}
}

// splitQueue keeps jobs in memory, and leaves wake-ups to the backend's queues.
type splitQueue struct {
	storage.Queue
	jobs storage.Queue
}

func newQueue(wakeups storage.Queue) storage.Queue {
	if wakeups == nil {
		return local.NewQueue()
	}
	return splitQueue{wakeups, local.NewQueue()}
}

func (q splitQueue) holding(address storage.Address) storage.Queue {
	if address.IsJobQueue() {
		return q.jobs
	}
	return q.Queue
}

func (q splitQueue) Send(ctx context.Context, to storage.Address, body string, delay time.Duration) error {
	return q.holding(to).Send(ctx, to, body, delay)
}

func (q splitQueue) Receive(ctx context.Context, from storage.Address, wait time.Duration) ([]string, error) {
	return q.holding(from).Receive(ctx, from, wait)
}
