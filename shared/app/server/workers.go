package server

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/jobs"
	"github.com/sealfeed/sealfeed/shared/internal/localport"
	"github.com/sealfeed/sealfeed/shared/internal/port"
)

// startWorkers runs the sealer and the janitor, each from its queue and on its schedule, and the
// one receive loop of all parked polls. A job that fails or is stopped half-way has logged that, and
// is still due, so a later sweep finishes it.
func startWorkers(ctx context.Context, a *app.App, queue port.Queue) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	workers.Go(func() {
		ctx, _ := a.Observer.Begin(ctx) // for the failures that it goes on from
		a.Engine.Hub.Run(ctx)
	})
	for _, w := range []struct {
		function app.Function
		queue    port.Address
		atOnce   int
	}{
		{app.Sealer, port.SealJobs, 8},
		{app.Janitor, port.UpkeepJobs, 2},
	} {
		workers.Go(func() { consume(ctx, a, queue, w.queue, w.atOnce) })
		workers.Go(func() { sweep(ctx, a, w.function) })
	}
	workers.Go(func() { expireFilters(ctx, a) })
	return func() {
		cancel()
		workers.Wait()
	}
}

func consume(ctx context.Context, a *app.App, queue port.Queue, from port.Address, atOnce int) {
	var running errgroup.Group
	running.SetLimit(atOnce)
	for ctx.Err() == nil {
		messages, _ := queue.Receive(ctx, from, port.MaxReceiveWait) // In memory, it fails only when ctx ends.
		for _, body := range messages {
			running.Go(func() error { return a.HandleJob(ctx, body) })
		}
	}
	_ = running.Wait()
}

// sweep starts at once, since the messages of the last run ended with it. It comes back sooner at
// first, for the streams that were not quite due.
func sweep(ctx context.Context, a *app.App, function app.Function) {
	for pause := time.Second; ; pause = min(2*pause, jobs.SweepEvery) {
		_ = a.Sweep(ctx, function)
		if (port.SystemClock{}).Sleep(ctx, pause) != nil {
			return
		}
	}
}

// expireFilters stands in for the rule that a deployed stack's bucket has.
func expireFilters(ctx context.Context, a *app.App) {
	for pause := time.Minute; (port.SystemClock{}).Sleep(ctx, pause) == nil; pause = 24 * time.Hour {
		_ = a.Observe(ctx, "filter expiry", a.Engine.Keeper.ExpireFilters)
	}
}

// splitQueue keeps jobs in memory, and leaves wake-ups to the backend's queues.
type splitQueue struct {
	port.Queue
	jobs port.Queue
}

func newQueue(wakeups port.Queue) port.Queue {
	if wakeups == nil {
		return localport.NewQueue()
	}
	return splitQueue{wakeups, localport.NewQueue()}
}

func (q splitQueue) holding(address port.Address) port.Queue {
	if address == port.SealJobs || address == port.UpkeepJobs {
		return q.jobs
	}
	return q.Queue
}

func (q splitQueue) Send(ctx context.Context, to port.Address, body string, delay time.Duration) error {
	return q.holding(to).Send(ctx, to, body, delay)
}

func (q splitQueue) Receive(ctx context.Context, from port.Address, wait time.Duration) ([]string, error) {
	return q.holding(from).Receive(ctx, from, wait)
}
