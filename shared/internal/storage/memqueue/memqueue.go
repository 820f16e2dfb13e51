// Package memqueue is a [storage.Queue] in one process's memory. It starts no goroutines, and keeps
// delays as exactly as its clock does.
package memqueue

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

const (
	maxReceive = 10 // SQS's most for one receive

	// Messages are hints, so a queue that nobody reads drops new ones instead of growing for ever.
	maxJobs    = 1 << 18
	maxWakeUps = 1 << 10

	wakePrefix = "wake/"
)

// Queue is the two job queues and any wake-up queues.
type Queue struct {
	clock storage.Clock

	mu    sync.Mutex
	boxes map[storage.Address]*box
}

type box struct {
	capacity int
	messages []Message // by due time, then by arrival
	sleepers []*sleeper
}

type sleeper struct{ wake context.CancelFunc }

// Message is a message that has not been received.
type Message struct {
	Body string
	Due  time.Time
}

// New makes empty job queues.
func New(clock storage.Clock) *Queue {
	return &Queue{clock: clock, boxes: map[storage.Address]*box{
		storage.SealJobs:   {capacity: maxJobs},
		storage.UpkeepJobs: {capacity: maxJobs},
		storage.PushJobs:   {capacity: maxJobs},
	}}
}

// Send implements [storage.Queue].
func (q *Queue) Send(ctx context.Context, to storage.Address, body string, delay time.Duration) error {
	if err := rules.CheckMessage(body, delay); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	due := q.clock.Now().Add(max(0, delay))
	q.mu.Lock()
	defer q.mu.Unlock()
	b := q.boxes[to]
	if b == nil {
		return fmt.Errorf("send to queue %q: %w", to, storage.ErrNotFound)
	}
	if len(b.messages) < b.capacity {
		i := b.countDue(due)
		b.messages = slices.Insert(b.messages, i, Message{Body: body, Due: due})
		if i == 0 { // Otherwise every sleeper is already set to wake in time.
			b.wakeAll()
		}
	}
	return nil
}

// Receive implements [storage.Queue].
func (q *Queue) Receive(ctx context.Context, from storage.Address, wait time.Duration) ([]string, error) {
	deadline := q.clock.Now().Add(min(wait, storage.MaxReceiveWait))
	q.mu.Lock()
	defer q.mu.Unlock()
	for ctx.Err() == nil {
		b := q.boxes[from]
		if b == nil {
			return nil, fmt.Errorf("receive from queue %q: %w", from, storage.ErrNotFound)
		}
		now := q.clock.Now()
		if bodies := b.take(now); len(bodies) > 0 || !now.Before(deadline) {
			return bodies, nil
		}
		pause := deadline.Sub(now)
		if len(b.messages) > 0 {
			pause = min(pause, b.messages[0].Due.Sub(now))
		}
		q.sleep(ctx, b, pause)
	}
	return nil, ctx.Err()
}

// sleep gives up the lock until the pause is over, ctx ends, or something happens to the box.
func (q *Queue) sleep(ctx context.Context, b *box, pause time.Duration) {
	ctx, wake := context.WithCancel(ctx)
	defer wake()
	self := &sleeper{wake}
	b.sleepers = append(b.sleepers, self)
	q.mu.Unlock()
	_ = q.clock.Sleep(ctx, pause) // The caller looks again, whatever ended it.
	q.mu.Lock()
	b.sleepers = slices.DeleteFunc(b.sleepers, func(s *sleeper) bool { return s == self })
}

// Create implements [storage.Queue].
func (q *Queue) Create(ctx context.Context, name string) (storage.Address, error) {
	if err := rules.CheckQueueName(name); err != nil {
		return "", err
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	address := storage.Address(wakePrefix + name)
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.boxes[address] == nil {
		q.boxes[address] = &box{capacity: maxWakeUps}
	}
	return address, nil
}

// Delete implements [storage.Queue].
func (q *Queue) Delete(ctx context.Context, name string) error {
	if err := rules.CheckQueueName(name); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	address := storage.Address(wakePrefix + name)
	q.mu.Lock()
	defer q.mu.Unlock()
	if b := q.boxes[address]; b != nil {
		b.wakeAll()
		delete(q.boxes, address)
	}
	return nil
}

// Pending returns a queue's messages, due or not, in order of delivery, and leaves them there.
func (q *Queue) Pending(address storage.Address) []Message {
	q.mu.Lock()
	defer q.mu.Unlock()
	if b := q.boxes[address]; b != nil {
		return slices.Clone(b.messages)
	}
	return nil
}

// Drain removes a queue's messages, due or not, and gives them in order of delivery.
func (q *Queue) Drain(address storage.Address) (messages []Message) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if b := q.boxes[address]; b != nil {
		messages, b.messages = b.messages, nil
	}
	return messages
}

func (b *box) countDue(at time.Time) int {
	return sort.Search(len(b.messages), func(i int) bool { return b.messages[i].Due.After(at) })
}

func (b *box) take(now time.Time) (bodies []string) {
	n := min(b.countDue(now), maxReceive)
	for _, message := range b.messages[:n] {
		bodies = append(bodies, message.Body)
	}
	b.messages = b.messages[n:]
	return bodies
}

func (b *box) wakeAll() {
	for _, s := range b.sleepers {
		s.wake()
	}
}
