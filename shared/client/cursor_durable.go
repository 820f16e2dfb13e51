package client

import (
	"context"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Cursor opens a durable cursor at the subscription's saved position, on all its segments.
// After a seek by anyone else it fails with [api.ErrPositionConflict], until it is rewound.
func (s *Subscription) Cursor(ctx context.Context) (Cursor, error) {
	s = s.Pin()
	return openCursor(ctx, s.client, &durable{sub: s})
}

// durable is the ledger of a subscription.
type durable struct {
	sub *Subscription
	// The server leaves what is acknowledged out of its pages. This set does so for pages already fetched.
	acked offsetSet
}

func (d *durable) start(ctx context.Context) (api.Page, error) {
	sub, err := d.sub.Describe(ctx)
	if err == nil {
		d.acked = before(sub.NextOffset)
	}
	return api.Page{}, err
}

func (d *durable) seek(ctx context.Context, to api.Position) error {
	_, err := d.sub.Seek(ctx, to)
	return err
}

func (d *durable) page(ctx context.Context, from api.Position, wait time.Duration) (api.Page, error) {
	q := api.SubscriptionQuery{PageQuery: api.PageQuery{From: from}}
	if wait > 0 {
		return d.sub.Poll(ctx, q, wait)
	}
	return d.sub.Page(ctx, q)
}

func (d *durable) fetched(api.Page) {}

func (d *durable) ack(ctx context.Context, ranges []api.OffsetRange, end api.Position) error {
	sub, err := d.sub.Ack(ctx, api.AckRequest{Ranges: ranges, Cursor: end})
	if err != nil {
		return err
	}
	for _, r := range ranges {
		d.acked.add(r)
	}
	d.acked.add(api.OffsetRange{0, sub.NextOffset - 1})
	return nil
}

// save advances to an offset, which unlike a page's End does not know of seeks. So a read from end
// looks for a seek before now, and Expect for one after.
func (d *durable) save(ctx context.Context, through api.Offset, properties map[string]string, end api.Position) error {
	sub, err := d.sub.Describe(ctx)
	if err != nil {
		return err
	}
	if _, err := d.sub.Page(ctx, api.SubscriptionQuery{PageQuery: api.PageQuery{From: end, Limit: 1, NoPayload: true}}); err != nil {
		return err
	}
	advance := api.AdvanceRequest{End: api.AtOffset(max(through+1, sub.NextOffset)), Properties: properties}
	if len(sub.Segments) == 1 { // Segments that stand apart have no one position to expect.
		advance.Expect = sub.Position
	}
	if sub, err = d.sub.Advance(ctx, advance); err != nil {
		return err
	}
	d.acked.add(api.OffsetRange{0, sub.NextOffset - 1})
	return nil
}

func (d *durable) known() *offsetSet { return &d.acked }

func (d *durable) isAcked(ctx context.Context, offset api.Offset) (bool, error) {
	// Single acknowledgements first: one that has left the list by then is behind the position.
	for r, err := range d.sub.Acks(ctx) {
		if err != nil {
			return false, err
		}
		if offset < r[0] {
			break
		}
		if offset <= r[1] {
			return true, nil
		}
	}
	sub, err := d.sub.Describe(ctx)
	if err != nil || offset < sub.NextOffset {
		return err == nil, err
	}
	for _, at := range sub.Segments {
		if offset < at.NextOffset { // Only the record's key would say whether it is in these segments.
			return d.isPassed(ctx, offset)
		}
	}
	return false, nil
}

// isPassed asks whether the subscription would no longer deliver a record.
func (d *durable) isPassed(ctx context.Context, offset api.Offset) (bool, error) {
	q := api.SubscriptionQuery{PageQuery: api.PageQuery{To: api.AtOffset(offset + 1), Limit: api.MaxPageRecords, NoPayload: true}}
	for {
		page, err := d.sub.Page(ctx, q)
		if err != nil {
			return false, err
		}
		if n := len(page.Records); n > 0 && page.Records[n-1].Offset == offset {
			return false, nil
		}
		if !page.More {
			return true, nil
		}
		q.From = page.End
	}
}

func (d *durable) state(ctx context.Context) (CursorState, error) {
	sub, err := d.sub.Describe(ctx)
	return CursorState{Acked: sub.NextOffset, Backlog: sub.Backlog, BacklogIsBound: sub.BacklogIsBound}, err
}

func (d *durable) properties(ctx context.Context) (map[string]string, error) {
	sub, err := d.sub.Describe(ctx)
	return sub.Properties, err
}
