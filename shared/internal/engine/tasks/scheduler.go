package tasks

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

// Scheduler asks for background work. It keeps no state, and is safe for concurrent use.
type Scheduler struct {
	catalog *catalog.Catalog
	queue   storage.Queue
	clock   storage.Clock
	rand    storage.Rand
}

// NewScheduler makes a scheduler.
func NewScheduler(cat *catalog.Catalog, ports storage.Ports) *Scheduler {
	return &Scheduler{catalog: cat, queue: ports.Queue, clock: ports.Clock, rand: ports.Rand}
}

// Schedule stores a task, which makes sure that it is done.
func (s *Scheduler) Schedule(ctx context.Context, task catalog.Task) error {
	task.Rev = catalog.NewID(s.rand)
	return s.catalog.PutTask(ctx, task)
}

// ScheduleSweep has a feed swept once the present epoch is no longer needed. An hour's requests share one task.
func (s *Scheduler) ScheduleSweep(ctx context.Context, id catalog.Identity) error {
	at := (catalog.EpochAt(s.clock.Now()) + 2).Start()
	return s.Schedule(ctx, catalog.Task{Kind: catalog.TaskSweep, At: record.MicrosOf(at), Feed: id})
}

// NextMaintenance returns the task that maintains a feed when the next minute starts. All of a minute's changes share it.
func (s *Scheduler) NextMaintenance(id catalog.Identity) catalog.Task {
	at := s.clock.Now().Truncate(time.Minute).Add(time.Minute)
	return catalog.Task{Kind: catalog.TaskMaintain, At: record.MicrosOf(at), Feed: id, Rev: catalog.NewID(s.rand)}
}

// Collection returns the task that deletes some packs after a delay, unless a feed references them then.
func (s *Scheduler) Collection(id catalog.Identity, packs []string, delay time.Duration) catalog.Task {
	at := record.MicrosOf(s.clock.Now().Add(delay))
	return catalog.Task{Kind: catalog.TaskCollect, At: at, Feed: id, Name: catalog.NewID(s.rand), Objects: packs}
}

// message is a task on a queue.
type message struct {
	Format int64 `json:"format"`
	catalog.Task
}

// Enqueue sends a task as a message that arrives at its time. A message is only a hint, so the caller
// has no failure to handle, and it is sent even if the caller's own client has hung up.
func (s *Scheduler) Enqueue(ctx context.Context, task catalog.Task) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	body, err := json.Marshal(message{format.Message.Newest, task})
	if err == nil {
		delay := min(max(task.At.Time().Sub(s.clock.Now()), 0), storage.MaxDelay)
		err = s.queue.Send(ctx, task.Kind.Queue(), string(body), delay)
	}
	telemetry.Ignore(ctx, telemetry.TaskMessage, err)
}

// ParseMessage reads what [Scheduler.Enqueue] sent.
func ParseMessage(body string) (catalog.Task, error) {
	var m message
	if err := json.Unmarshal([]byte(body), &m); err != nil {
		return catalog.Task{}, fmt.Errorf("the message is not a task: %w", err)
	}
	if err := format.Message.Check(m.Format); err != nil {
		return catalog.Task{}, fmt.Errorf("the message cannot be read: %w", err)
	}
	return m.Task, nil
}
