package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// maxMarks bounds the memory of a cursor that reads on and never acknowledges.
const maxMarks = 1024

var errEphemeral = fmt.Errorf(
	"an ephemeral cursor saves nothing, so it has no properties; use a subscription's cursor: %w", errors.ErrUnsupported)

// Cursor opens an ephemeral cursor at from, by default the earliest record. It needs only the read
// scope, leaves nothing on the server, and holds back no retention.
func (f *Feed) Cursor(ctx context.Context, from api.Position) (Cursor, error) {
	f = f.Pin()
	e := &ephemeral{feed: f}
	if err := e.seek(ctx, from); err != nil {
		return nil, err
	}
	return openCursor(ctx, f.client, e)
}

// ephemeral is a ledger in memory.
type ephemeral struct {
	feed     *Feed
	acked    offsetSet // with the offsets that compaction has removed, which nobody will acknowledge
	frontier mark      // after the furthest record fetched
	marks    []mark    // to rewind to, in order; the first is at or before the acknowledged position
}

// mark is a place to read on from. It holds a cursor of the server's, because an offset would be
// good in a new feed of the same name too, and no good in what compaction has kept.
type mark struct {
	offset api.Offset
	page   api.Page
}

func (e *ephemeral) seek(ctx context.Context, to api.Position) error {
	for {
		head, err := e.feed.Head(ctx)
		if err != nil {
			return err
		}
		page, err := e.feed.Page(ctx, api.PageQuery{From: to, Limit: 1})
		if err != nil {
			return err
		}
		first := mark{head.NextOffset, page}
		if len(page.Records) > 0 {
			first.offset = page.Records[0].Offset
		} else if page.Head != head.Commit { // The head moved between the two calls.
			to = page.End
			continue
		}
		e.acked, e.marks, e.frontier = before(first.offset), []mark{first}, first
		e.fetched(page)
		return nil
	}
}

func (e *ephemeral) start(context.Context) (api.Page, error) { return e.marks[0].page, nil }

func (e *ephemeral) page(ctx context.Context, from api.Position, wait time.Duration) (api.Page, error) {
	if wait > 0 {
		return e.feed.Poll(ctx, api.PageQuery{From: from}, wait)
	}
	return e.feed.Page(ctx, api.PageQuery{From: from})
}

func (e *ephemeral) fetched(page api.Page) {
	next := e.frontier.offset
	for _, r := range page.Records {
		if r.Offset >= next {
			e.acked.add(api.OffsetRange{next, r.Offset - 1})
			next = r.Offset + 1
		}
	}
	if next > e.frontier.offset {
		e.frontier = mark{next, api.Page{End: page.End}}
		e.marks = append(e.marks[:min(len(e.marks), maxMarks)], e.frontier)
	}
}

func (e *ephemeral) ack(ctx context.Context, ranges []api.OffsetRange, _ api.Position) error {
	if last := ranges[len(ranges)-1][1]; last >= e.frontier.offset {
		next, err := e.nextOffset(ctx)
		if err != nil {
			return err
		}
		if last >= next {
			return api.ErrPositionAhead.Withf("offset %d cannot be acknowledged: the feed's next offset is %d", last, next)
		}
	}
	for _, r := range ranges {
		e.acked.add(r)
	}
	for len(e.marks) > 1 && e.marks[1].offset <= e.acked.prefix() {
		e.marks = e.marks[1:]
	}
	return nil
}

// nextOffset returns the offset at the head, if the feed is still the one that the cursor has read.
func (e *ephemeral) nextOffset(ctx context.Context) (api.Offset, error) {
	head, err := e.feed.Head(ctx)
	if err != nil {
		return 0, err
	}
	rest, err := e.feed.Page(ctx, api.PageQuery{From: e.frontier.page.End, Limit: 1, NoPayload: true})
	if err == nil && len(rest.Records) == 0 { // Compaction has removed whatever lies between.
		e.acked.add(api.OffsetRange{e.frontier.offset, head.NextOffset - 1})
	}
	return head.NextOffset, err
}

func (e *ephemeral) save(context.Context, api.Offset, map[string]string, api.Position) error {
	return errEphemeral
}

func (e *ephemeral) known() *offsetSet { return &e.acked }

func (e *ephemeral) isAcked(_ context.Context, offset api.Offset) (bool, error) {
	return e.acked.has(offset), nil
}

func (e *ephemeral) state(ctx context.Context) (CursorState, error) {
	next, err := e.nextOffset(ctx)
	if err != nil {
		return CursorState{}, err
	}
	feed, err := e.feed.Describe(ctx)
	if err != nil {
		return CursorState{}, err
	}
	backlog := min(int64(next)-e.acked.size(), feed.Records)
	// Offsets that compaction has removed are counted until the cursor has read past them.
	return CursorState{Acked: e.acked.prefix(), Backlog: backlog, BacklogIsBound: backlog > 0 && e.frontier.page.Commit < feed.Floor}, nil
}

func (e *ephemeral) properties(context.Context) (map[string]string, error) { return nil, errEphemeral }
