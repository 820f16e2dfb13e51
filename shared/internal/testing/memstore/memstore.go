// Package memstore is a backend in memory, for tests and simulations. It enforces AWS's limits, and
// lets a test see and damage what is stored. It is deterministic and starts no goroutines, so it
// works inside testing/synctest, where [storage.SystemClock] is the bubble's clock.
package memstore

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/memqueue"
)

// Backend is one empty bucket, table and set of queues.
type Backend struct {
	Blobs *Blobs
	Table *Table
	Queue *memqueue.Queue

	clock storage.Clock
	rand  storage.Rand
}

// New makes a backend.
func New(clock storage.Clock, rand storage.Rand) *Backend {
	return &Backend{
		Blobs: &Blobs{clock: clock, objects: map[string]object{}},
		Table: &Table{partitions: map[string][]storage.Item{}},
		Queue: memqueue.New(clock),
		clock: clock,
		rand:  rand,
	}
}

// Ports returns the backend as the logic sees it.
func (b *Backend) Ports() storage.Ports {
	return storage.Ports{Blobs: b.Blobs, Table: b.Table, Queue: b.Queue, Clock: b.clock, Rand: b.rand}
}

// Clock is a [storage.Clock] that moves only when it is told to, or slept on.
type Clock struct {
	mu  sync.Mutex
	now time.Time
}

// NewClock makes a clock that stands at the start of 2026, UTC.
func NewClock() *Clock {
	return &Clock{now: time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)}
}

// Now implements [storage.Clock].
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// Advance moves the clock by d, which may be negative.
func (c *Clock) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
}

// Sleep advances the clock by d and returns at once.
func (c *Clock) Sleep(ctx context.Context, d time.Duration) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.Advance(max(0, d))
	return nil
}

// Rand is a [storage.Rand] whose sequence follows from a seed.
type Rand struct {
	mu     sync.Mutex
	source *rand.PCG
}

// NewRand makes the sequence of that seed.
func NewRand(seed uint64) *Rand { return &Rand{source: rand.NewPCG(seed, seed)} }

// Uint64 implements [storage.Rand].
func (r *Rand) Uint64() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.source.Uint64()
}
