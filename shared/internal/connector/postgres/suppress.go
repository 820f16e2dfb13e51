package postgres

import (
	"context"
	"fmt"

	"github.com/sealfeed/sealfeed/shared/api"
)

// suppressed returns those of some keys that have been erased from the feed. It asks only a feed that has had an
// erasure. One that comes during the session has the next seal refused, and so starts a new session.
func (m *mirror) suppressed(ctx context.Context, keys ...string) (map[string]bool, error) {
	if m.found.Erasures == 0 {
		return nil, nil
	}
	found, err := m.feed.Suppressed(ctx, keys)
	if err != nil {
		return nil, fmt.Errorf("ask which keys have been erased from the feed %s: %w", m.feed.Name(), err)
	}
	suppressed := map[string]bool{}
	for _, key := range found {
		suppressed[key] = true
	}
	return suppressed, nil
}

// send adds a record to the open commit. If its key may have been erased, it waits to be asked about with others.
func (m *mirror) send(ctx context.Context, record api.Record) error {
	c := m.open
	if m.found.Erasures == 0 {
		return c.producer.Send(ctx, record)
	}
	c.waiting = append(c.waiting, record)
	c.waitingBytes += len(record.Key) + len(record.Value)
	if len(c.waiting) < api.MaxEraseKeys && c.waitingBytes < api.MaxAppendWireBytes {
		return nil
	}
	return m.sendWaiting(ctx)
}

func (m *mirror) sendWaiting(ctx context.Context) error {
	c := m.open
	keys := make([]string, len(c.waiting))
	for i, record := range c.waiting {
		keys[i] = record.Key
	}
	suppressed, err := m.suppressed(ctx, keys...)
	if err != nil {
		return err
	}
	for _, record := range c.waiting {
		if suppressed[record.Key] {
			c.suppressed++
		} else if err := c.producer.Send(ctx, record); err != nil {
			return err
		}
	}
	c.waiting, c.waitingBytes = nil, 0
	return nil
}

// differenceFilter reports the differences of a table, but for those of erased keys.
type differenceFilter struct {
	mirror  *mirror
	report  func(Difference) error
	waiting []Difference
}

func (f *differenceFilter) add(ctx context.Context, key string, problem Problem) error {
	f.waiting = append(f.waiting, Difference{Table: f.mirror.table.name, Feed: f.mirror.feed.Name(), Key: key, Problem: problem})
	if len(f.waiting) < api.MaxEraseKeys {
		return nil
	}
	return f.flush(ctx)
}

func (f *differenceFilter) flush(ctx context.Context) error {
	var keys []string
	for _, d := range f.waiting {
		if storableKey(d.Key) {
			keys = append(keys, d.Key)
		}
	}
	suppressed, err := f.mirror.suppressed(ctx, keys...)
	if err != nil {
		return err
	}
	for _, d := range f.waiting {
		if suppressed[d.Key] {
			continue
		}
		if err := f.report(d); err != nil {
			return err
		}
	}
	f.waiting = f.waiting[:0]
	return nil
}
