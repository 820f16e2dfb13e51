package mirror

import (
	"context"
	"fmt"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Erased returns those of some keys that have been erased from the feed. It asks only a feed that has had an
// erasure. One that comes during the session has the next seal refused, and so starts a new session.
func (f *Feed) Erased(ctx context.Context, keys ...string) (map[string]bool, error) {
	if f.Info.Erasures == 0 {
		return nil, nil
	}
	found, err := f.Suppressed(ctx, keys)
	if err != nil {
		return nil, fmt.Errorf("ask which keys have been erased from the feed %s: %w", f.Name(), err)
	}
	erased := map[string]bool{}
	for _, key := range found {
		erased[key] = true
	}
	return erased, nil
}

// send adds a record to the open commit. If its key may have been erased, it waits to be asked about with others.
func (f *Feed) send(ctx context.Context, record api.Record) error {
	c := f.open
	if f.Info.Erasures == 0 {
		return c.producer.Send(ctx, record)
	}
	c.waiting = append(c.waiting, record)
	c.waitingBytes += len(record.Key) + len(record.Value)
	if len(c.waiting) < api.MaxEraseKeys && c.waitingBytes < api.MaxAppendWireBytes {
		return nil
	}
	return f.sendWaiting(ctx)
}

func (f *Feed) sendWaiting(ctx context.Context) error {
	c := f.open
	keys := make([]string, len(c.waiting))
	for i, record := range c.waiting {
		keys[i] = record.Key
	}
	erased, err := f.Erased(ctx, keys...)
	if err != nil {
		return err
	}
	for _, record := range c.waiting {
		if erased[record.Key] {
			c.suppressed++
		} else if err := c.producer.Send(ctx, record); err != nil {
			return err
		}
	}
	c.waiting, c.waitingBytes = nil, 0
	return nil
}
