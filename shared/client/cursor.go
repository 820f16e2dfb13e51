package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Cursor reads a feed record by record, and keeps two places in it: how far it has read, and how
// far its records are acknowledged. A durable cursor, from [Subscription.Cursor], keeps the second
// on the server. An ephemeral one, from [Feed.Cursor], keeps it in memory.
//
// A cursor is safe for concurrent use, and a Read that waits does not hold up acknowledgements.
// Only this package implements it, so that it can gain methods.
type Cursor interface {
	// Read returns the next records that are not acknowledged, in offset order, and moves the read
	// position past them. It returns none only if there are none, up to the End and within the Wait.
	Read(ctx context.Context, options ReadOptions) ([]api.Record, error)
	// HasMore reports whether Read has a record to give now.
	HasMore(ctx context.Context) (bool, error)
	// Rewind moves the read position back to the acknowledged one, to read again what is not acknowledged.
	Rewind(ctx context.Context) error
	// Seek sets both positions, forwards or back, and forgets the acknowledgements after them.
	Seek(ctx context.Context, to api.Position) error

	// Ack acknowledges single records, in any order.
	Ack(ctx context.Context, offsets ...api.Offset) error
	// AckThrough acknowledges every record up to and including that one, and saves the properties,
	// which may be nil, in the same write. An ephemeral cursor has nowhere to save any: its error is
	// [errors.ErrUnsupported].
	AckThrough(ctx context.Context, offset api.Offset, properties map[string]string) error
	// IsAcked reports whether a record is acknowledged, singly or with all before it.
	IsAcked(ctx context.Context, offset api.Offset) (bool, error)

	// State returns the positions and the backlog.
	State(ctx context.Context) (CursorState, error)
	// Properties returns what AckThrough has saved. An ephemeral cursor's error is [errors.ErrUnsupported].
	Properties(ctx context.Context) (map[string]string, error)

	// Close ends the cursor's use, and any Read that waits. It never deletes a subscription.
	Close()

	ours()
}

// ReadOptions bound one [Cursor.Read]. The zero value reads up to 1,000 records and 4 MiB, without waiting.
type ReadOptions struct {
	Limit    int                   // of records
	MaxBytes int                   // of keys and payloads; the first record is given whatever its size
	End      *api.Offset           // stop before this offset
	Skip     func(api.Record) bool // pass over these without acknowledging them; it must not call the cursor
	Wait     time.Duration         // for a first record
}

// CursorState is where a [Cursor] stands.
type CursorState struct {
	Read    api.Offset // Read goes on from this offset.
	Acked   api.Offset // Every record before this offset is acknowledged.
	Backlog int64      // offsets up to the head that are not acknowledged; never above the feed's records

	// BacklogIsBound means that Backlog is only an upper bound: see [api.Subscription].
	BacklogIsBound bool
}

// ledger is what differs between the two kinds of cursor: where acknowledgements are kept.
// Only page is called without the cursor's lock.
type ledger interface {
	// start returns a first page, perhaps empty, from which to read all that is not acknowledged.
	start(ctx context.Context) (api.Page, error)
	seek(ctx context.Context, to api.Position) error
	page(ctx context.Context, from api.Position, wait time.Duration) (api.Page, error)
	// fetched is told of each page that the cursor goes on from.
	fetched(page api.Page)
	// ack and save take the End of the last page, by which a server knows what came before a seek.
	ack(ctx context.Context, ranges []api.OffsetRange, end api.Position) error
	save(ctx context.Context, through api.Offset, properties map[string]string, end api.Position) error
	// known is the acknowledgements that the ledger has seen, without asking anyone.
	known() *offsetSet
	isAcked(ctx context.Context, offset api.Offset) (bool, error)
	state(ctx context.Context) (CursorState, error)
	properties(ctx context.Context) (map[string]string, error)
}

type cursor struct {
	ledger   ledger
	pollWait time.Duration
	open     context.Context
	close    context.CancelFunc

	mu     sync.Mutex
	next   api.Offset   // the read position
	buffer []api.Record // fetched and not yet read
	end    api.Position // just after the buffer
	moves  int          // counts changes of end, so that a fetch can tell that it was overtaken
}

func openCursor(ctx context.Context, client *Client, l ledger) (Cursor, error) {
	c := &cursor{ledger: l, pollWait: client.pollWait}
	if err := c.rewind(ctx); err != nil {
		return nil, err
	}
	c.open, c.close = context.WithCancel(context.Background())
	return c, nil
}

func (c *cursor) ours()  {}
func (c *cursor) Close() { c.close() }

var errCursorClosed = fmt.Errorf("the cursor cannot be used: %w", ErrClosed)

// locked runs do under the lock, unless the cursor is closed.
func (c *cursor) locked(do func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open.Err() != nil {
		return errCursorClosed
	}
	return do()
}

func (c *cursor) Read(ctx context.Context, options ReadOptions) (records []api.Record, err error) {
	if options.Limit < 0 || options.MaxBytes < 0 {
		return nil, api.ErrInvalidRequest.Withf("a read's Limit and MaxBytes cannot be negative")
	}
	options.Limit, options.MaxBytes = cmp.Or(options.Limit, api.DefaultPageRecords), cmp.Or(options.MaxBytes, api.MaxPageBytes)
	err = c.fillUntil(ctx, options.Wait, func(atHead bool) (done bool) {
		if atHead || c.covers(options) {
			records, done = c.take(options)
		}
		return done
	})
	return records, err
}

func (c *cursor) HasMore(ctx context.Context) (more bool, err error) {
	err = c.fillUntil(ctx, 0, func(bool) bool {
		for len(c.buffer) > 0 && c.ledger.known().has(c.buffer[0].Offset) {
			c.buffer = c.buffer[1:]
		}
		more = len(c.buffer) > 0
		return more
	})
	return more, err
}

// covers reports whether the buffer reaches one of a read's bounds.
func (c *cursor) covers(options ReadOptions) bool {
	bytes := 0
	for i, r := range c.buffer {
		bytes += len(r.Key) + len(r.Value)
		if i+1 >= options.Limit || bytes >= options.MaxBytes || options.End != nil && r.Offset+1 >= *options.End {
			return true
		}
	}
	return false
}

// take moves records out of the buffer. It is not done if it emptied the buffer and found nothing to give.
func (c *cursor) take(options ReadOptions) (records []api.Record, done bool) {
	bytes := 0
	for ; len(c.buffer) > 0 && len(records) < options.Limit; c.buffer = c.buffer[1:] {
		r := c.buffer[0]
		if options.End != nil && r.Offset >= *options.End {
			return records, true
		}
		if !c.ledger.known().has(r.Offset) && (options.Skip == nil || !options.Skip(r)) {
			if bytes += len(r.Key) + len(r.Value); bytes > options.MaxBytes && len(records) > 0 {
				break
			}
			records = append(records, r)
		}
		c.next = r.Offset + 1
	}
	return records, len(records) > 0 || options.End != nil && c.next >= *options.End
}

// fillUntil fetches pages into the buffer until done, which runs under the lock, or until the head
// is reached and wait is over.
func (c *cursor) fillUntil(ctx context.Context, wait time.Duration, done func(atHead bool) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.open, cancel)()

	deadline, atHead := time.Now().Add(wait), false
	return c.locked(func() error {
		for !done(atHead) {
			var wait time.Duration
			if atHead {
				if wait = min(time.Until(deadline).Truncate(time.Millisecond), c.pollWait); wait <= 0 {
					break
				}
			}
			end, moves := c.end, c.moves
			c.mu.Unlock()
			page, err := c.ledger.page(ctx, end, wait)
			c.mu.Lock()
			switch {
			case c.open.Err() != nil:
				return errCursorClosed
			case c.moves != moves: // by a seek, or by another Read
				atHead = false
			case err != nil:
				return err
			default:
				c.ledger.fetched(page)
				c.buffer, c.end, atHead = slices.Concat(c.buffer, page.Records), page.End, !page.More
				c.moves++
			}
		}
		return nil
	})
}

func (c *cursor) Rewind(ctx context.Context) error {
	return c.locked(func() error { return c.rewind(ctx) })
}

func (c *cursor) rewind(ctx context.Context) error {
	page, err := c.ledger.start(ctx)
	if err == nil {
		c.buffer, c.end, c.next = page.Records, page.End, c.ledger.known().prefix()
		c.moves++
	}
	return err
}

func (c *cursor) Seek(ctx context.Context, to api.Position) error {
	return c.locked(func() error {
		if err := c.ledger.seek(ctx, to); err != nil {
			return err
		}
		return c.rewind(ctx)
	})
}

func (c *cursor) Ack(ctx context.Context, offsets ...api.Offset) error {
	var set offsetSet
	for _, offset := range offsets {
		if offset < 0 {
			return errNegative(offset)
		}
		set.add(api.OffsetRange{offset, offset})
	}
	return c.locked(func() error {
		if len(set) == 0 {
			return nil
		}
		return c.ledger.ack(ctx, set, c.end)
	})
}

func (c *cursor) AckThrough(ctx context.Context, offset api.Offset, properties map[string]string) error {
	if offset < 0 {
		return errNegative(offset)
	}
	return c.locked(func() error {
		if len(properties) > 0 {
			return c.ledger.save(ctx, offset, properties, c.end)
		}
		return c.ledger.ack(ctx, []api.OffsetRange{{min(c.ledger.known().prefix(), offset), offset}}, c.end)
	})
}

func errNegative(offset api.Offset) error {
	return api.ErrInvalidRequest.Withf("%d is not an offset: they start at 0", offset)
}

func (c *cursor) IsAcked(ctx context.Context, offset api.Offset) (acked bool, err error) {
	if offset < 0 {
		return false, errNegative(offset)
	}
	err = c.locked(func() error {
		acked, err = c.ledger.isAcked(ctx, offset)
		return err
	})
	return acked, err
}

func (c *cursor) State(ctx context.Context) (state CursorState, err error) {
	err = c.locked(func() error {
		state, err = c.ledger.state(ctx)
		state.Read = max(c.next, state.Acked)
		return err
	})
	return state, err
}

func (c *cursor) Properties(ctx context.Context) (properties map[string]string, err error) {
	err = c.locked(func() error {
		properties, err = c.ledger.properties(ctx)
		return err
	})
	return properties, err
}
