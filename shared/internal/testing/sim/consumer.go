package sim

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
)

// subscriber is a subscription between two seeks.
type subscriber struct {
	id        string
	seeks     int64
	next      [api.SegmentCount]api.Offset
	truncated bool
	delivered map[api.Offset]bool
	processed map[api.Offset]bool // a transaction has moved past it
}

// A subscription is named after its feed.
func subscriptionNames(feed string) []string { return []string{feed + ".0", feed + ".1"} }

func (f *feed) subscriptionNames() []string {
	return append(subscriptionNames(f.Name), pushName(f.Name))
}

func segmentOf(r api.Record) int {
	if r.Key == "" {
		return int(r.Offset % api.SegmentCount)
	}
	return int(crc32.ChecksumIEEE([]byte(r.Key)) % api.SegmentCount)
}

// segmentsIn lists the segments of a text such as "0-15,64-79".
func segmentsIn(text string) (segments []int) {
	for part := range strings.SplitSeq(text, ",") {
		var first, last int
		if _, err := fmt.Sscanf(part, "%d-%d", &first, &last); err == nil {
			for n := first; n <= last; n++ {
				segments = append(segments, n)
			}
		}
	}
	return segments
}

// observeSubscription checks that no segment has two owners, has moved back, or has passed a record
// that no consumer was given, and that a floor which is held has not passed the subscription.
func (m *model) observeSubscription(name string) {
	shown, err := m.eye.Subscriptions.Describe(always, subscription.Ref{Name: name})
	if errors.Is(err, api.ErrSubscriptionNotFound) {
		delete(m.subscriptions, name)
		return
	}
	stored, storedErr := m.eye.Catalog.SubscriptionSummary(always, name)
	if !m.require(err == nil && storedErr == nil, "read subscription %s: %v, %v", name, err, storedErr) {
		return
	}
	if stored.Push != nil {
		m.observePush(stored)
	}
	var owned [api.SegmentCount]bool
	for _, member := range stored.Members {
		for _, n := range segmentsIn(member.Segments) {
			m.require(!owned[n], "segment %d of subscription %s has two owners", n, name)
			owned[n] = true
		}
	}
	now := &subscriber{
		id: stored.ID, seeks: stored.Seeks, truncated: shown.Truncated, delivered: map[api.Offset]bool{}, processed: map[api.Offset]bool{},
	}
	for _, at := range shown.Segments {
		for _, n := range segmentsIn(at.Segments) {
			now.next[n] = at.NextOffset
		}
	}
	f, was := m.byID(stored.Feed.ID), m.subscriptions[name]
	m.subscriptions[name], m.subscribed = now, true
	if was == nil || was.id != now.id || was.seeks != now.seeks {
		m.require(!now.truncated, "subscription %s was put before the floor", name)
		return
	}
	now.delivered, now.processed = was.delivered, was.processed
	m.require(was.truncated || !now.truncated ||
		!f.Settings.HoldForSubscriptions, "the floor of feed %s has passed subscription %s, which holds it", f.Name, name)
	for n := range now.next {
		m.require(now.next[n] >= was.next[n], "segment %d of subscription %s has moved back", n, name)
	}
	for _, r := range f.state().held {
		if n := segmentOf(r); r.Offset >= was.next[n] && r.Offset < now.next[n] {
			m.count("a subscription passes a record")
			m.require(now.delivered[r.Offset], "subscription %s has passed offset %d, which it never delivered", name, r.Offset)
		}
	}
}

// bind makes sure of one of a feed's subscriptions.
func (a *actor) bind(feed string) subscription.Ref {
	ref, from := subscription.Ref{Name: pick(a.dice, subscriptionNames(feed)...)}, pick(a.dice, api.Earliest, api.Head)
	if a.model.subscriptions[ref.Name] == nil || a.chance(0.2) {
		_ = tell(a, fmt.Sprint("bind ", ref.Name, " at ", from), func(ctx context.Context, e *engine.Engine) error {
			_, _, err := e.Subscriptions.Bind(ctx, ref.Name, feed, from)
			return err
		})
	}
	return ref
}

// consume reads a subscription for a while, alone or as a member of its group.
func (a *actor) consume() {
	feed := a.someFeed()
	ref, member := a.bind(feed), pick(a.dice, "", "m0", "m1", "m2")
	if member != "" {
		join := api.JoinRequest{LeaseMS: pick[int64](a.dice, 1000, 30_000)}
		_, _ = ask(a, "join "+ref.Name+" as "+member, func(ctx context.Context, e *engine.Engine) (api.Lease, error) {
			return e.Subscriptions.Join(ctx, ref, member, join)
		})
	}
	for range 1 + a.IntN(3) {
		q := api.SubscriptionQuery{Member: member, PageQuery: api.PageQuery{Limit: pick(a.dice, 2, 5, 1000)}}
		a.consumePage(feed, ref, q, pick(a.dice, 0, time.Second))
	}
	if member != "" && a.chance(0.5) {
		_ = tell(a, "leave "+ref.Name+" as "+member,
			func(ctx context.Context, e *engine.Engine) error { return e.Subscriptions.Leave(ctx, ref, member) })
	}
}

// pollPage reads a page of a subscription, and checks its records.
func (a *actor) pollPage(feed string, ref subscription.Ref, q api.SubscriptionQuery, wait time.Duration) (api.Page, bool) {
	page, err := ask(a, fmt.Sprintf("poll %s %+v", ref.Name, q), func(ctx context.Context, e *engine.Engine) (api.Page, error) {
		return e.Subscriptions.Poll(ctx, ref, q, subscription.Wait{For: wait})
	})
	if err != nil {
		return page, false
	}
	for i, r := range page.Records {
		held := slices.ContainsFunc(a.model.moments(feed, a.began), func(m moment) bool {
			return slices.ContainsFunc(m.held, func(want api.Record) bool { return sameRecord(r, want) })
		})
		a.require(held && (i == 0 || r.Offset > page.Records[i-1].Offset), "subscription %s gave %+v", ref.Name, r)
		if s := a.model.subscriptions[ref.Name]; s != nil {
			s.delivered[r.Offset] = true
		}
	}
	return page, true
}

func (a *actor) consumePage(feed string, ref subscription.Ref, q api.SubscriptionQuery, wait time.Duration) {
	page, ok := a.pollPage(feed, ref, q, wait)
	if !ok {
		return
	}
	if a.faulty && len(page.Records) > 0 && a.chance(0.3) {
		some := api.AckRequest{Cursor: page.End, Offsets: offsets(page.Records[a.IntN(len(page.Records)):])}
		_, _ = insist(a, fmt.Sprint("ack ", ref.Name, some.Offsets), func(ctx context.Context, e *engine.Engine) (api.Subscription, error) {
			return e.Subscriptions.Ack(ctx, ref, some)
		})
		return
	}
	_, _ = insist(a, "advance "+ref.Name, func(ctx context.Context, e *engine.Engine) (api.Subscription, error) {
		return e.Subscriptions.Advance(ctx, ref, api.AdvanceRequest{End: page.End})
	})
}

// seek moves a subscription, often back and just as the floor rises, or deletes it.
func (a *actor) seek() {
	feed := a.someFeed()
	ref := a.bind(feed)
	if a.chance(0.15) {
		_ = tell(a, "delete "+ref.Name, func(ctx context.Context, e *engine.Engine) error { return e.Subscriptions.Delete(ctx, ref) })
		return
	}
	for f := a.model.current(feed); f != nil && a.chance(0.6); {
		a.seekTo(ref, api.Head)
		a.spawn(0, func(rival *actor) { rival.raiseFloorTo(feed, f.Floor.Log.Commit+1) })
		a.sleep(a.upTo(60 * time.Millisecond))
		a.seekTo(ref, api.Earliest)
	}
	a.seekTo(ref, pick(a.dice, api.Earliest, api.Head, api.AtCommit(a.someCommit(feed))))
}

func (a *actor) seekTo(ref subscription.Ref, to api.Position) {
	_, _ = ask(a, fmt.Sprint("seek ", ref.Name, " to ", to), func(ctx context.Context, e *engine.Engine) (api.Subscription, error) {
		return e.Subscriptions.Seek(ctx, ref, to)
	})
}
