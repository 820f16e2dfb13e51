package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// queuedBatches is how many batches may wait behind the one being sent before Send blocks.
const queuedBatches = 2

// ErrClosed is the error of a [Producer] or [Cursor] that has been closed.
var ErrClosed = errors.New("it has been closed")

// ProducerOptions say when a [Producer] sends a batch. Each zero field takes its default, and one
// past the server's limit is lowered to it.
type ProducerOptions struct {
	BatchRecords int // 10,000 by default
	BatchBytes   int // before compression; 4 MiB by default
	// Linger is how long a record waits for others: 10 ms by default. On an explicit stream, which
	// shows nothing before its seal and takes only 1,000 appends, the default is until Flush or Close.
	Linger time.Duration
	// DeferChecks sends each batch of an explicit stream with [DeferChecks].
	DeferChecks bool
}

// ProduceError says where a [Producer] stopped.
type ProduceError struct {
	Stored  int64 // The first so many records that Send took are durable.
	Unknown int64 // The next so many were in the append that failed: unless it was refused, all of them may be stored.
	Unsent  int64 // The rest are not stored.
	Err     error
}

func (e *ProduceError) Error() string {
	return fmt.Sprintf("the producer stopped with %d records stored, %d in the append that failed and %d not sent: %v",
		e.Stored, e.Unknown, e.Unsent, e.Err)
}

// Unwrap returns the error of the append that failed.
func (e *ProduceError) Unwrap() error { return e.Err }

// Producer gathers records into batches and appends them in order, in the background.
//
// The first append that fails for good stops it, so that no record is ever stored ahead of an
// earlier one. From then on every method returns the same [*ProduceError].
type Producer struct {
	client   *Client
	target   route
	explicit bool
	options  ProducerOptions

	mu      sync.Mutex
	changed sync.Cond
	queue   []queued // oldest first; only the last takes more records
	taken   int64    // records that Send has taken
	stored  int64
	flushTo int64 // Records up to this count are sent without lingering.
	closed  bool
	failure error
}

type queued struct {
	batch
	due time.Time // zero if it lingers for ever
}

// Producer starts a producer on the feed's auto stream. It works until it is closed or ctx is done.
func (f *Feed) Producer(ctx context.Context, options ProducerOptions) *Producer {
	f = f.Pin()
	options.Linger = cmp.Or(options.Linger, 10*time.Millisecond)
	return startProducer(ctx, &Producer{client: f.client, target: f.route, options: options})
}

// Producer starts a producer on the stream. It fails with [api.ErrSeqMismatch] if another writer
// gets between two of its batches. Close it, then seal the stream.
func (s *Stream) Producer(ctx context.Context, options ProducerOptions) *Producer {
	return startProducer(ctx, &Producer{client: s.client, target: s.route, options: options, explicit: true})
}

func startProducer(ctx context.Context, p *Producer) *Producer {
	within := func(n, limit int) int { return min(cmp.Or(max(n, 0), limit), limit) }
	p.options.BatchRecords = within(p.options.BatchRecords, api.MaxAppendRecords)
	p.options.BatchBytes = within(p.options.BatchBytes, api.MaxAppendWireBytes) // It fits even if it does not compress.
	p.changed.L = &p.mu
	go p.run(ctx)
	return p
}

// Send copies a record into the next batch, and blocks only while the producer is full.
// The record is durable once [Producer.Flush] or [Producer.Close] has returned nil.
// An invalid record is refused here, and the producer goes on.
func (p *Producer) Send(ctx context.Context, r api.Record) error {
	if err := r.Normalize(); err != nil {
		return err
	}
	one := wire.AppendSent(make([]byte, 0, len(r.Key)+len(r.Value)+16), &r)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.wait(ctx, func() bool { return p.closed || p.fits(one) || len(p.queue) < queuedBatches }); err != nil {
		return err
	}
	if p.closed {
		return fmt.Errorf("the producer takes no more records: %w", ErrClosed)
	}
	if !p.fits(one) {
		p.queue = append(p.queue, queued{})
		if p.options.Linger != 0 {
			p.queue[len(p.queue)-1].due = time.Now().Add(p.options.Linger)
		}
	}
	last := &p.queue[len(p.queue)-1]
	last.body = append(last.body, one...)
	last.count++
	p.taken++
	if last.count == 1 || last.count == p.options.BatchRecords {
		p.changed.Broadcast()
	}
	return nil
}

func (p *Producer) fits(one []byte) bool {
	if len(p.queue) == 0 {
		return false
	}
	last := p.queue[len(p.queue)-1]
	return last.count < p.options.BatchRecords && len(last.body)+len(one) <= p.options.BatchBytes
}

// Flush waits until every record that Send has taken so far is durable.
func (p *Producer) Flush(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.flush(ctx)
}

// Close flushes the producer and ends it. Nil means that every record is durable.
func (p *Producer) Close(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	return p.flush(ctx)
}

func (p *Producer) flush(ctx context.Context) error {
	target := p.taken
	p.flushTo = target
	p.changed.Broadcast()
	return p.wait(ctx, func() bool { return p.stored >= target })
}

// wait blocks, with the lock held, until ready or the producer's failure.
func (p *Producer) wait(ctx context.Context, ready func() bool) error {
	if p.failure != nil || ready() {
		return p.failure
	}
	defer context.AfterFunc(ctx, p.wake)()
	for p.failure == nil && !ready() {
		if err := ctx.Err(); err != nil {
			return err
		}
		p.changed.Wait()
	}
	return p.failure
}

func (p *Producer) wake() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changed.Broadcast()
}

// run sends one batch at a time, which is what keeps the order. The next fills meanwhile.
func (p *Producer) run(ctx context.Context) {
	var options []WriteOption
	for {
		b, err := p.next(ctx)
		if err == nil && b.count == 0 {
			return
		}
		if p.explicit && p.options.DeferChecks {
			options = append(options, DeferChecks())
		}
		var receipt api.Receipt
		if err == nil {
			receipt, err = p.client.append(ctx, p.target, b, newWrite(options))
		}
		if p.settle(int64(b.count), err); err != nil {
			return
		}
		if p.explicit {
			options = []WriteOption{ExpectSeq(receipt.FirstSeq + api.Seq(receipt.Count))}
		}
	}
}

// next waits for a batch that should go now. It is empty once the producer is closed and drained.
func (p *Producer) next(ctx context.Context) (batch, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.wait(ctx, func() bool { return p.closed || len(p.queue) > 0 }); err != nil || len(p.queue) == 0 {
		return batch{}, err
	}
	due := p.queue[0].due
	if !due.IsZero() {
		defer time.AfterFunc(time.Until(due), p.wake).Stop()
	}
	err := p.wait(ctx, func() bool {
		full := len(p.queue) > 1 || p.queue[0].count == p.options.BatchRecords
		return full || p.flushTo > p.stored || !due.IsZero() && !time.Now().Before(due)
	})
	if err != nil {
		return batch{}, err
	}
	b := p.queue[0].batch
	p.queue = append(p.queue[:0], p.queue[1:]...)
	p.changed.Broadcast()
	return b, nil
}

func (p *Producer) settle(sent int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.stored += sent
	} else {
		p.failure = &ProduceError{Stored: p.stored, Unknown: sent, Unsent: p.taken - p.stored - sent, Err: err}
		p.queue = nil
	}
	p.changed.Broadcast()
}
