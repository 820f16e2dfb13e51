package client

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// A small append that finds its feed idle is sent at once. Those that arrive meanwhile form a group, which is sent as one append under
// one idempotency key, and so shares its syncs or its bill.
const (
	smallBytes, smallRecords = 8 << 10, 100
	groupMembers             = api.MaxAppendRecords / smallRecords

	// patience is the longest that a group waits for a request under way, which may be slow or stuck.
	patience = 10 * time.Millisecond
	// linger is the longest that it waits for callers who have just had their answers, and are likely to append again.
	linger = time.Millisecond
)

func (b batch) isSmall() bool { return len(b.body) <= smallBytes && b.count <= smallRecords }

// destination is a feed, and the id that its handle is pinned to, if any.
type destination struct{ name, id string }

// groups has a lane for each feed that is being appended to.
type groups struct {
	mu    sync.Mutex // It guards the lanes and their groups too.
	lanes map[destination]*lane
}

type lane struct {
	destination
	feed     *Feed
	underWay int    // requests
	next     *group // nil until it is needed
	expected int    // how many members make next worth sending at once
}

type group struct {
	members []*member
	timer   *time.Timer

	// These are set when it is sent.
	waiting int // members
	cancel  context.CancelFunc

	done    chan struct{} // closed once these are set:
	receipt api.Receipt
	err     error
}

type member struct {
	batch
	ctx  context.Context
	skip int // how many of the group's records come before its own
}

// append is [Feed.Append] for a pinned handle and a small batch.
func (gs *groups) append(ctx context.Context, f *Feed, b batch) (api.Receipt, error) {
	if err := ctx.Err(); err != nil {
		return api.Receipt{}, err
	}
	m := &member{batch: b, ctx: ctx}
	l, g := gs.join(f, m)
	if g == nil {
		defer gs.finish(l, 1)
		return f.client.append(ctx, f.route, b, newWrite(nil))
	}
	select {
	case <-g.done:
	case <-ctx.Done():
		gs.leave(l, g, m)
		return api.Receipt{}, ctx.Err()
	}
	if len(g.members) > 1 && mayBeAnothersFault(g.err) { // Nothing was stored.
		return f.client.append(ctx, f.route, b, newWrite(nil))
	}
	if g.err != nil {
		return api.Receipt{}, g.err
	}
	receipt := g.receipt
	receipt.FirstSeq, receipt.Count = receipt.FirstSeq+api.Seq(m.skip), b.count
	return receipt, f.route.pin.learn(receipt.FeedID)
}

func mayBeAnothersFault(err error) bool {
	return errors.Is(err, api.ErrInvalidRecord) || errors.Is(err, api.ErrTooLarge) || errors.Is(err, api.ErrInvalidRequest)
}

// join adds a member to its feed's next group. If the feed is idle there is none: the caller sends its batch, and then calls finish.
func (gs *groups) join(f *Feed, m *member) (*lane, *group) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	to := destination{f.name, f.ID()}
	l := gs.lanes[to]
	if l == nil {
		gs.lanes[to] = &lane{destination: to, feed: f, underWay: 1}
		return gs.lanes[to], nil
	}
	if l.next == nil {
		gs.form(l, patience)
	}
	g := l.next
	if g.members = append(g.members, m); len(g.members) == groupMembers || (l.underWay == 0 && len(g.members) >= l.expected) {
		gs.send(l)
	}
	return l, g
}

// form starts a lane's next group, which is sent after so long at the latest. The caller holds the lock.
func (gs *groups) form(l *lane, wait time.Duration) {
	g := &group{done: make(chan struct{})}
	l.next = g
	g.timer = time.AfterFunc(wait, func() {
		gs.mu.Lock()
		defer gs.mu.Unlock()
		if l.next == g {
			gs.send(l)
		}
	})
}

// send starts the request of a lane's next group. The caller holds the lock.
func (gs *groups) send(l *lane) {
	g := l.next
	l.next = nil
	if g.timer.Stop(); len(g.members) == 0 {
		gs.dropIfIdle(l)
		return
	}
	// The request goes on for as long as any member waits for it.
	ctx, cancel := context.WithCancel(context.WithoutCancel(g.members[0].ctx))
	g.waiting, g.cancel = len(g.members), cancel
	l.underWay++
	go func() {
		defer cancel()
		g.receipt, g.err = l.feed.client.append(ctx, l.feed.WithID(l.id).route, g.joinBatches(), newWrite(nil))
		gs.finish(l, len(g.members))
		close(g.done)
	}()
}

func (g *group) joinBatches() (all batch) {
	bodies := make([][]byte, len(g.members))
	for i, m := range g.members {
		bodies[i], m.skip, all.count = m.body, all.count, all.count+m.count
	}
	all.body = slices.Concat(bodies...)
	return all
}

// finish notes that a request for so many callers has its answer.
func (gs *groups) finish(l *lane, callers int) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	switch l.underWay--; {
	case l.next != nil:
		l.expected = callers + len(l.next.members)
		if l.underWay == 0 {
			l.next.timer.Reset(linger)
		}
	case callers > 1:
		l.expected = callers
		gs.form(l, linger)
	default:
		gs.dropIfIdle(l)
	}
}

func (gs *groups) dropIfIdle(l *lane) {
	if l.underWay == 0 {
		delete(gs.lanes, l.destination)
	}
}

// leave takes a member that has given up out of its group, unless that has been sent.
func (gs *groups) leave(l *lane, g *group, m *member) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if l.next == g {
		g.members = slices.DeleteFunc(g.members, func(other *member) bool { return other == m })
	} else if g.waiting--; g.waiting == 0 {
		g.cancel()
	}
}
