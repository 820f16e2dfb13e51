package httpapi

import (
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sealfeed/sealfeed/shared/api"
)

// What a handler is taken to need. These are estimates: they set how many requests run at once.
const (
	smallMemory  = 128 << 10 // table items only
	recordMemory = 4 << 20   // a block, and one record as JSON
	pageMemory   = 16 << 20  // a page as blocks, as records, as JSON and compressed
	bulkMemory   = 32 << 20  // work that streams through whole objects

	// A body is in memory as text, as records, and as the object that is stored.
	bodyCopies = 4
)

// Memory bounds what a server's requests hold. One that does not fit waits its turn for a while, and
// is then refused with 429.
type Memory struct {
	// Bodies on their way in have a pool of their own, so slow uploads cannot stop reads. A request takes
	// from wire before work and never the other way round, so no two can wait for each other.
	wire, work *pool
	// One commit can wake thousands of polls. They line up here, and only the first waits for work, so
	// the other requests are never behind more than one.
	polls *semaphore.Weighted
}

// NewMemory makes a bound of so many bytes, for which a request waits at most maxWait.
func NewMemory(bytes int64, maxWait time.Duration) *Memory {
	return &Memory{wire: newPool(bytes/4, maxWait), work: newPool(bytes-bytes/4, maxWait), polls: semaphore.NewWeighted(1)}
}

// hold sets the working memory that the call holds. A poll holds 0 while it is parked.
func (c *call) hold(bytes int64) error {
	if c.Memory == nil {
		return nil
	}
	c.work.shrink(0) // So that it never waits while it holds some.
	if c.route.Function == Waiter && bytes > 0 {
		// The line has no time limit, since a poll in it costs no more than a parked one.
		if err := c.Memory.polls.Acquire(c.ctx, 1); err != nil {
			return err
		}
		defer c.Memory.polls.Release(1)
	}
	return c.work.grow(c.ctx, bytes, bytes)
}

// Small and large buffers are kept apart, or every small answer would come to pin a large one.
var smallBuffers, largeBuffers sync.Pool

const (
	largeBuffer   = 64 << 10
	largestBuffer = 6 << 20
)

func buffersOf(size int) *sync.Pool {
	if size >= largeBuffer {
		return &largeBuffers
	}
	return &smallBuffers
}

// buffer lends the call an empty buffer with room for size bytes, until it has answered.
// Store a grown slice back through the pointer, to keep it for the next call.
func (c *call) buffer(size int) *[]byte {
	buffer, _ := buffersOf(size).Get().(*[]byte)
	if buffer == nil || cap(*buffer) < size {
		buffer = new(make([]byte, 0, size+size/16)) // So that the next, much like it, fits too.
	}
	c.buffers = append(c.buffers, buffer)
	return buffer
}

func recycle(buffer *[]byte) {
	if *buffer = (*buffer)[:0]; cap(*buffer) <= largestBuffer {
		buffersOf(cap(*buffer)).Put(buffer)
	}
}

// largeBatches has room for the records of an append, which takes more memory than a body of short ones does.
var largeBatches = sync.Pool{New: func() any { return new([api.MaxAppendRecords]api.Record) }}

// roomForRecords lends a call that has a large body room for its records, until it has answered.
func (c *call) roomForRecords() []api.Record {
	if len(c.body) < 2*largeBuffer {
		return nil
	}
	c.batch = largeBatches.Get().(*[api.MaxAppendRecords]api.Record)
	return c.batch[:0]
}
