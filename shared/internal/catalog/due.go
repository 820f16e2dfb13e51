package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

// Task is a kind of background work. Each may be done any number of times.
type Task string

// The tasks. The sealer does the first, and the janitor the rest.
const (
	TaskStream  Task = "stream"  // do whatever a stream still needs: expire, seal, follow up
	TaskTend    Task = "tend"    // apply a feed's policies and merge its packs
	TaskSweep   Task = "sweep"   // find a feed's objects that never became live
	TaskCollect Task = "collect" // delete packs unless a feed names them
	TaskPurge   Task = "purge"   // remove what a deleted feed or an abandoned fork left
	TaskMerge   Task = "merge"   // finish filling a large merge's stream
	TaskQueue   Task = "queue"   // delete a wake-up queue that its process has abandoned
)

// Queue is the job queue of the function that does the task.
func (t Task) Queue() storage.Address {
	if t == TaskStream {
		return storage.SealJobs
	}
	return storage.UpkeepJobs
}

// Due is work that must be done at some time. As an item, the schedule finds it whatever else is
// lost. As a message, it gets done sooner.
type Due struct {
	Task    Task          `json:"task"`
	At      record.Micros `json:"at,omitzero"`
	Feed    Identity      `json:"feed,omitzero"`
	Stream  api.StreamNum `json:"stream,omitzero"`
	Name    string        `json:"name,omitzero"` // tells apart dues that are otherwise alike
	Objects []string      `json:"objects,omitempty"`
	// Rev differs each time the same due is scheduled, so that finishing it once does not cancel a
	// request made in the meantime.
	Rev string `json:"rev,omitzero"`

	Failures int `json:"-"` // how many times in a row the schedule has run it and failed
}

// ErrUnfinished means that a task has more to do, and that its due must stand. It is no failure.
var ErrUnfinished = errors.New("the work is not finished yet")

// dueShards spreads each queue's dues over partitions. Every one costs a query a minute.
const dueShards = 2

const (
	attrDueRev   = "rev"
	attrFailures = "failures"
	attrRetryAt  = "retry_at"
)

func duePartition(queue storage.Address, shard uint32) string {
	return fmt.Sprintf("due/%s/%d", queue, shard)
}

func (d Due) key() storage.Key {
	what := fmt.Sprintf("%s/%s/%d/%s", d.Task, d.Feed.ID, d.Stream, d.Name)
	return storage.Key{
		Partition: duePartition(d.Task.Queue(), crc32.ChecksumIEEE([]byte(what))%dueShards),
		Sort:      sortable(d.At) + "/" + what,
	}
}

func (d Due) put() storage.Write {
	w := put(d.key(), d)
	w.Set = append(w.Set, storage.Text(attrDueRev, d.Rev))
	return w
}

// Schedule stores a due. Dues that are alike and have the same time become one.
func (c *Catalog) Schedule(ctx context.Context, d Due) error {
	d.Rev = c.Nonce()
	return c.apply(ctx, d.put())
}

// ScheduleSweep has a feed swept once the present epoch is no longer needed. An hour's requests share one due.
func (c *Catalog) ScheduleSweep(ctx context.Context, id Identity) error {
	at := (EpochAt(c.clock.Now()) + 2).Start()
	return c.Schedule(ctx, Due{Task: TaskSweep, At: record.MicrosOf(at), Feed: id})
}

// Postpone counts a failure of a due, and hides it from [Catalog.Dues] until a time. Its key stays
// the same, since other code finds it by that. Scheduling it again starts afresh.
func (c *Catalog) Postpone(ctx context.Context, d Due, until time.Time) error {
	return allowRefusal(c.apply(ctx, storage.Write{
		Op: storage.Update, Key: d.key(), If: []storage.Cond{storage.Is(storage.Text(attrDueRev, d.Rev))},
		Set: []storage.Attr{storage.Int(attrFailures, int64(d.Failures+1)), storage.Int(attrRetryAt, int64(record.MicrosOf(until)))},
	}))
}

// Pending reports whether a due is still stored.
func (c *Catalog) Pending(ctx context.Context, d Due) (bool, error) { return c.exists(ctx, d.key()) }

// Done deletes a due, unless it has been scheduled again since it was read.
func (c *Catalog) Done(ctx context.Context, d Due) error {
	return allowRefusal(c.apply(ctx, remove(d.key(), storage.Is(storage.Text(attrDueRev, d.Rev)))))
}

// Dues gives a queue's dues up to that time: of each feed and task, the oldest few hundred, so that
// one whose work keeps failing crowds out no other. A due that cannot be read goes to bad.
func (c *Catalog) Dues(ctx context.Context, queue storage.Address, until time.Time, bad func(error)) ([]Due, error) {
	const most = 250 // from one shard; the next sweep takes more
	type kind struct {
		task Task
		feed FeedID
	}
	var dues []Due
	for shard := range uint32(dueShards) {
		taken := map[kind]int{}
		q := storage.Query{Partition: duePartition(queue, shard), To: sortable(record.MicrosOf(until) + 1)}
		for more := true; more; more = q.After != "" {
			page, err := c.table.Query(ctx, q)
			if err != nil {
				return nil, fmt.Errorf("query %s: %w", q.Partition, err)
			}
			for _, item := range page.Items {
				due, err := document[Due](item)
				if err != nil {
					bad(err)
					continue
				}
				due.Failures = int(item.Attr(attrFailures).Int)
				postponed := record.Micros(item.Attr(attrRetryAt).Int) > record.MicrosOf(until)
				if k := (kind{due.Task, due.Feed.ID}); !postponed && taken[k] < most {
					dues, taken[k] = append(dues, due), taken[k]+1
				}
			}
			q.After = page.Next
		}
	}
	return dues, nil
}

type message struct {
	Format int64 `json:"format"`
	Due
}

// Hasten sends a due as a message that arrives at its time. A message is only a hint, so the caller
// has no failure to handle, and it is sent even if the caller's own client has hung up.
func (c *Catalog) Hasten(ctx context.Context, d Due) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	delay := min(max(d.At.Time().Sub(c.clock.Now()), 0), storage.MaxDelay)
	err := c.queue.Send(ctx, d.Task.Queue(), encode("", message{frame.Version, d}).Text, delay)
	telemetry.Ignore(ctx, telemetry.TaskMessage, err)
}

// ParseMessage reads what [Catalog.Hasten] sent.
func ParseMessage(body string) (Due, error) {
	var m message
	err := json.Unmarshal([]byte(body), &m)
	if err == nil {
		err = frame.CheckVersion(m.Format)
	}
	if err != nil {
		return Due{}, fmt.Errorf("the message is not a job: %w", err)
	}
	return m.Due, nil
}
