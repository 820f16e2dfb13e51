package catalog

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// TaskKind is a kind of background work. Each may be done any number of times.
type TaskKind string

// The kinds of task. The sealer does the first two, the dispatcher the third, and the janitor the rest.
const (
	TaskStream   TaskKind = "stream"  // do whatever a stream still needs: expire, seal, follow up
	TaskWatch    TaskKind = "watch"   // seal a feed's light streams that are overdue
	TaskPush     TaskKind = "push"    // post a subscription's records, or start all of a feed's pushes
	TaskMaintain TaskKind = "tend"    // apply a feed's policies and merge its packs
	TaskSweep    TaskKind = "sweep"   // find a feed's objects that never became live
	TaskCollect  TaskKind = "collect" // delete packs unless a feed references them
	TaskPurge    TaskKind = "purge"   // remove what a deleted feed or an abandoned fork left
	TaskMerge    TaskKind = "merge"   // finish filling a large merge's stream
	TaskLoad     TaskKind = "load"    // load the rows that a client has uploaded
	TaskErase    TaskKind = "erase"   // go on with an erasure
	TaskWipe     TaskKind = "wipe"    // delete every copy that an erasure has left without a reference
	TaskIceberg  TaskKind = "iceberg" // refresh a feed's Iceberg table, or delete the files that it no longer needs
	TaskQueue    TaskKind = "queue"   // delete a wake-up queue that its process has abandoned
)

// Queue is the job queue of the function that does the task.
func (t TaskKind) Queue() storage.Address {
	switch t {
	case TaskStream, TaskWatch:
		return storage.SealJobs
	case TaskPush:
		return storage.PushJobs
	default:
		return storage.UpkeepJobs
	}
}

// Task is work that must be done at some time. As an item, the schedule finds it whatever else is
// lost. As a message, it gets done sooner.
type Task struct {
	Kind    TaskKind      `json:"task"`
	At      record.Micros `json:"at,omitzero"`
	Feed    Identity      `json:"feed,omitzero"`
	Stream  api.StreamNum `json:"stream,omitzero"`
	Name    string        `json:"name,omitzero"` // tells apart tasks that are otherwise alike
	Objects []string      `json:"objects,omitempty"`
	Spread  bool          `json:"spread,omitzero"` // over all the sealer's partitions; releases have also left tasks that are not
	// Rev differs each time the same task is scheduled, so that finishing it once does not cancel a
	// request made in the meantime.
	Rev string `json:"rev,omitzero"`

	Failures int `json:"-"` // how many times in a row the schedule has run it and failed
}

// ErrUnfinished means that a task has more to do, and that its task must remain. It is no failure.
var ErrUnfinished = errors.New("the work is not finished yet")

// Each queue's tasks are spread over partitions. Every one costs a query a minute.
const (
	taskShards = 2
	sealShards = 4
)

func shardsOf(spread bool) uint32 {
	if spread {
		return sealShards
	}
	return taskShards
}

const (
	attrTaskRev  = "rev"
	attrFailures = "failures"
	attrRetryAt  = "retry_at"
)

func taskPartition(queue storage.Address, shard uint32) string {
	return fmt.Sprintf("due/%s/%d", queue, shard)
}

func (t Task) key() storage.Key {
	what := fmt.Sprintf("%s/%s/%d/%s", t.Kind, t.Feed.ID, t.Stream, t.Name)
	return storage.Key{
		Partition: taskPartition(t.Kind.Queue(), crc32.ChecksumIEEE([]byte(what))%shardsOf(t.Spread)),
		Sort:      sortable(t.At) + "/" + what,
	}
}

func (t Task) put() storage.Write {
	w := put(t.key(), t)
	w.Set = append(w.Set, storage.Text(attrTaskRev, t.Rev))
	return w
}

// PutTask stores a task. Tasks that are alike and have the same time become one.
func (c *Catalog) PutTask(ctx context.Context, t Task) error { return c.apply(ctx, t.put()) }

// PostponeTask counts a failure of a task, and hides it from [Catalog.Tasks] until a time. Its key stays
// the same, since other code finds it by that. Scheduling it again starts afresh.
func (c *Catalog) PostponeTask(ctx context.Context, t Task, until time.Time) error {
	return ignoreConditionFailure(c.apply(ctx, storage.Write{
		Op: storage.Update, Key: t.key(), If: []storage.Cond{storage.Is(storage.Text(attrTaskRev, t.Rev))},
		Set: []storage.Attr{storage.Int(attrFailures, int64(t.Failures+1)), storage.Int(attrRetryAt, int64(record.MicrosOf(until)))},
	}))
}

// TaskExists reports whether a task is still stored.
func (c *Catalog) TaskExists(ctx context.Context, t Task) (bool, error) {
	return c.exists(ctx, t.key())
}

// DeleteTask deletes a task, unless it has been scheduled again since it was read.
func (c *Catalog) DeleteTask(ctx context.Context, t Task) error {
	return ignoreConditionFailure(c.apply(ctx, remove(t.key(), storage.Is(storage.Text(attrTaskRev, t.Rev)))))
}

// DueTasks returns a queue's tasks up to that time: of each feed and task, the oldest few hundred, so that
// one whose work keeps failing crowds out no other. A task that cannot be read goes to bad.
func (c *Catalog) DueTasks(ctx context.Context, queue storage.Address, until time.Time, bad func(error)) ([]Task, error) {
	const most = 250 // from one shard; the next sweep takes more
	type kind struct {
		task TaskKind
		feed FeedID
	}
	var tasks []Task
	for shard := range shardsOf(queue == storage.SealJobs) {
		taken := map[kind]int{}
		q := storage.Query{Partition: taskPartition(queue, shard), To: sortable(record.MicrosOf(until) + 1)}
		for more := true; more; more = q.After != "" {
			page, err := c.table.Query(ctx, q)
			if err != nil {
				return nil, fmt.Errorf("query %s: %w", q.Partition, err)
			}
			for _, item := range page.Items {
				task, err := document[Task](item)
				if err != nil {
					bad(err)
					continue
				}
				task.Failures = int(item.Attr(attrFailures).Int)
				postponed := record.Micros(item.Attr(attrRetryAt).Int) > record.MicrosOf(until)
				if k := (kind{task.Kind, task.Feed.ID}); !postponed && taken[k] < most {
					tasks, taken[k] = append(tasks, task), taken[k]+1
				}
			}
			q.After = page.Next
		}
	}
	return tasks, nil
}
