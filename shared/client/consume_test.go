package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func TestConsumeKeepsItsLeaseUntilItCannot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ok := answer(200, "{}")
		c, s := scripted(t, ok, page("a", 1, false, 0), ok, hang, ok, page("b", 1, false, 0), ok, ok)
		ctx, cancel := context.WithCancel(t.Context())
		start, calls := time.Now(), 0
		err := c.Subscription("s").Consume(ctx, func(ctx context.Context, _ []api.Record) error {
			if calls++; calls == 2 {
				cancel() // The page is handled all the same, so it must be saved.
				return nil
			}
			<-ctx.Done()
			wantError(t, context.Cause(ctx), api.ErrLeaseLost)
			equal(t, "the end of the lease that was renewed after 10s", time.Since(start), 40*time.Second)
			return ctx.Err()
		}, client.AsMember("m"))
		wantError(t, err, context.Canceled)

		var got []string
		for _, r := range s.requests() {
			got = append(got, strings.Replace(r.line, "/v1/subscriptions/s/", "", 1)+r.body)
		}
		const join, renew, poll = `PUT members/m{"lease_ms":30000}`, `PUT members/m{"lease_ms":30000,"busy":true}`, "GET poll?member=m&wait=0"
		equal(t, "requests", got, []string{join, poll, renew, renew, join, poll, `POST advance{"end":"b"}`, "DELETE members/m"})
	})
}

func TestConsumeLeavesAFailedPageToTheNextMember(t *testing.T) {
	ctx, feed := t.Context(), newFeed("failing")
	sixRecords(feed)
	sub := feed.Subscription("failing", api.Earliest)
	var got []string
	handler := func(_ context.Context, records []api.Record) error {
		if got = append(got, keys(records)); len(got) == 2 {
			return api.ErrPositionConflict // The handler's own error, though Consume knows the code.
		}
		return nil
	}
	wantError(t, sub.Consume(ctx, handler, client.WithQuery(api.PageQuery{Limit: 3})), api.ErrPositionConflict)
	must(t, sub.Consume(ctx, handler, client.UntilIdle(0)))
	equal(t, "pages", got, []string{"abc", "def", "def"})
}

func TestConsumeObeysASeek(t *testing.T) {
	ctx, feed := t.Context(), newFeed("sought")
	sixRecords(feed)
	sub := feed.Subscription("sought", api.AtCommit(1))
	var got []string
	must(t, sub.Consume(ctx, func(ctx context.Context, records []api.Record) error {
		if got = append(got, keys(records)); len(got) == 1 {
			return errorOf(sub.Seek(ctx, api.AtOffset(1)))
		}
		return nil
	}, client.UntilIdle(0)))
	equal(t, "pages", got, []string{"def", "bcdef"})
}

// tally checks that each key's records are handled in order. A record may come again, but none early.
type tally struct {
	mu       sync.Mutex
	next     map[string]int
	distinct int
	pages    map[string]int // by member
}

func (l *tally) handle(member string, records []api.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range records {
		switch n, _ := strconv.Atoi(string(r.Value)); {
		case n > l.next[r.Key]:
			return fmt.Errorf("%s got record %d of key %s before anyone handled record %d", member, n, r.Key, l.next[r.Key])
		case n == l.next[r.Key]:
			l.next[r.Key]++
			l.distinct++
		}
	}
	l.pages[member]++
	return nil
}

func (l *tally) pagesOf(member string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pages[member]
}

// cuttable returns a handle on a subscription, whose requests reach the server only while cut is false.
func cuttable(t *testing.T, name string, cut *atomic.Bool) *client.Subscription {
	c, err := client.New(serverURL, client.WithRetries(0),
		client.WithHTTPClient(&http.Client{Transport: reply(func(r *http.Request) (*http.Response, error) {
			if cut.Load() {
				return refuse(r)
			}
			return http.DefaultTransport.RoundTrip(r)
		})}))
	must(t, err)
	return c.Subscription(name)
}

// watch reads the subscription until done, and fails if any segment's position moves back.
func watch(ctx context.Context, sub *client.Subscription, done func(api.Subscription) bool) error {
	var reached [api.SegmentCount]api.Offset
	for {
		state, err := sub.Describe(ctx)
		if err != nil {
			return err
		}
		for _, at := range state.Segments {
			for span := range strings.SplitSeq(at.Segments, ",") {
				bounds := strings.Split(span, "-")
				first, _ := strconv.Atoi(bounds[0])
				last, _ := strconv.Atoi(bounds[len(bounds)-1])
				for segment := first; segment <= last; segment++ {
					if at.NextOffset < reached[segment] {
						return fmt.Errorf("segment %d moved back from %d to %d", segment, reached[segment], at.NextOffset)
					}
					reached[segment] = at.NextOffset
				}
			}
		}
		if done(state) {
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestAGroupOutlivesItsMembers(t *testing.T) {
	const total, half, keyCount = 100_000, 50_000, 1000
	feed := newFeed("group")
	produce := func(from, to int) {
		for chunk := from; chunk < to; chunk += 5000 {
			var records []api.Record
			for i := chunk; i < chunk+5000; i++ {
				records = append(records, text(strconv.Itoa(i%keyCount), strconv.Itoa(i/keyCount)))
			}
			must(t, errorOf(feed.Append(t.Context(), records, client.Sealed())))
		}
	}
	sub := feed.Subscription("group", api.Earliest)
	must(t, errorOf(sub.Describe(t.Context())))
	has := func(state api.Subscription, member string) bool {
		return slices.ContainsFunc(state.Members, func(m api.Member) bool { return m.ID == member && m.Segments != "" })
	}

	running, finish := context.WithTimeout(t.Context(), 3*time.Minute)
	defer finish()
	group, ctx := errgroup.WithContext(running)
	handled := &tally{next: map[string]int{}, pages: map[string]int{}}
	// Mishap strikes half-way through the member's third page. The other half is lost if that page is ever saved.
	start := func(member string, mishap func(cut *atomic.Bool) error) {
		cut := new(atomic.Bool)
		handle := cuttable(t, "group", cut)
		group.Go(func() error {
			err := handle.Consume(ctx, func(_ context.Context, records []api.Record) error {
				if mishap == nil || handled.pagesOf(member) != 2 {
					return handled.handle(member, records)
				}
				if err := handled.handle(member, records[:len(records)/2]); err != nil {
					return err
				}
				return mishap(cut)
			}, client.AsMember(member), client.WithLease(time.Second), client.WithQuery(api.PageQuery{Limit: 1000}))
			if cut.Load() || errors.Is(err, context.Canceled) {
				return nil
			}
			return fmt.Errorf("%s: %w", member, err)
		})
	}
	await := func(done func(api.Subscription) bool) {
		if err := watch(ctx, sub, done); err != nil {
			finish()
			t.Fatal(errors.Join(err, group.Wait()))
		}
	}

	var woke atomic.Bool
	start("steady", nil)
	start("killed", func(cut *atomic.Bool) error {
		cut.Store(true) // It can neither advance nor leave.
		return nil
	})
	start("stalled", func(cut *atomic.Bool) error {
		cut.Store(true)
		defer woke.Store(true)
		defer cut.Store(false)
		return watch(ctx, sub, func(state api.Subscription) bool { return !has(state, "stalled") })
	})
	group.Go(func() error {
		return watch(ctx, sub, func(state api.Subscription) bool { return state.NextOffset == total })
	})
	await(func(state api.Subscription) bool {
		return has(state, "steady") && has(state, "killed") && has(state, "stalled")
	})
	produce(0, half)
	await(func(api.Subscription) bool { return woke.Load() })
	start("late", nil)
	await(func(state api.Subscription) bool {
		return has(state, "late") && has(state, "stalled") && !has(state, "killed")
	})
	produce(half, total)
	await(func(state api.Subscription) bool { return state.Backlog == 0 })

	finish()
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		must(t, err)
	}
	equal(t, "records handled", handled.distinct, total)
	if handled.pagesOf("killed") != 3 || handled.pagesOf("stalled") <= 3 || handled.pagesOf("late") == 0 {
		t.Errorf("pages by member: %v", handled.pages)
	}
}
