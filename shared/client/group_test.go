package client_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// appending is an append that runs in the background.
type appending struct {
	receipt api.Receipt
	err     error
}

// startAppend returns once the append waits. Its outcome is there after the next wait that it ends in.
func startAppend(ctx context.Context, feed *client.Feed, values ...string) *appending {
	a := new(appending)
	var records []api.Record
	for _, value := range values {
		records = append(records, text("", value))
	}
	go func() { a.receipt, a.err = feed.Append(ctx, records) }()
	synctest.Wait()
	return a
}

// after delays a reply.
func after(wait time.Duration, r reply) reply {
	return func(req *http.Request) (*http.Response, error) {
		time.Sleep(wait)
		return r(req)
	}
}

func pass(wait time.Duration) {
	time.Sleep(wait)
	synctest.Wait()
}

func TestAppendsThatWaitTogetherShareARequestAndItsRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(t, after(time.Millisecond, receipt(0, 1)), hangUp, receipt(1, 3))
		feed := c.Feed("f")
		first, second, third := startAppend(t.Context(), feed, "A"), startAppend(t.Context(), feed, "B", "C"), startAppend(t.Context(), feed, "D")
		pass(time.Second)
		for i, a := range []*appending{first, second, third} {
			must(t, a.err)
			equal(t, "first seq and count", [2]int{int(a.receipt.FirstSeq), a.receipt.Count}, [][2]int{{0, 1}, {1, 2}, {3, 1}}[i])
		}
		sent := s.requests()
		equal(t, "the retry", [2]string{sent[2].body, sent[2].header.Get("Idempotency-Key")},
			[2]string{sent[1].body, sent[1].header.Get("Idempotency-Key")})
	})
}

func TestAStuckAppendHoldsUpNoOtherAndOneThatGivesUpIsNotSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(t, hang, receipt(0, 1))
		early, giveUp := context.WithCancel(t.Context())
		startAppend(t.Context(), c.Feed("f"), "STUCK")
		gone, kept := startAppend(early, c.Feed("f"), "GONE"), startAppend(t.Context(), c.Feed("f"), "KEPT")
		giveUp()
		pass(20 * time.Millisecond)
		wantError(t, gone.err, context.Canceled)
		if body := s.requests()[1].body; kept.receipt.Count != 1 || strings.Contains(body, "GONE") {
			t.Errorf("%q was sent, and gave %+v", body, kept)
		}
	})
}

func TestASharedRequestEndsWithItsLastCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ended atomic.Bool
		c, _ := scripted(t, after(time.Millisecond, receipt(0, 1)), func(r *http.Request) (*http.Response, error) {
			defer ended.Store(true)
			return hang(r)
		})
		startAppend(t.Context(), c.Feed("f"), "A")
		for _, wait := range []time.Duration{time.Second, 3 * time.Second} {
			ctx, cancel := context.WithTimeout(t.Context(), wait)
			defer cancel()
			startAppend(ctx, c.Feed("f"), "B")
		}
		pass(2 * time.Second)
		equal(t, "ended with the first", ended.Load(), false)
		pass(2 * time.Second)
		equal(t, "ended with the last", ended.Load(), true)
	})
}

func TestHandlesOfDifferentFeedsShareNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(t, hang, hang, hang)
		for _, feed := range []*client.Feed{c.Feed("f"), c.Feed("g"), c.Feed("f").WithID("old")} {
			startAppend(t.Context(), feed, "A")
		}
		equal(t, "requests", s.lines(), []string{"POST /v1/feeds/f/records", "POST /v1/feeds/g/records", "POST /v1/feeds/f/records?id=old"})
	})
}

func TestEachOfManyAppendsHasItsOwnOutcome(t *testing.T) {
	feed := newFeed("crowd")
	var callers sync.WaitGroup
	var stored sync.Map // the key at each place
	for caller := range 32 {
		callers.Go(func() {
			for n := range 10 {
				r := api.Record{Key: fmt.Sprint(caller, "-", n), Form: api.JSON, Value: []byte("{}")}
				isBad := caller == 7 && n%3 == 1
				if isBad {
					r.Value = []byte("{")
				}
				receipt, err := feed.Append(t.Context(), []api.Record{r})
				if (err != nil) != isBad || (isBad && !strings.Contains(err.Error(), "record 0:")) {
					t.Errorf("%s: %v", r.Key, err)
				} else if !isBad {
					stored.Store(fmt.Sprint(receipt.Stream, receipt.FirstSeq), r.Key)
				}
			}
		})
	}
	callers.Wait()
	commit(feed, "last")
	records := collect(t, feed.Records(t.Context(), api.PageQuery{}))
	equal(t, "records", len(records), 32*10-3+1)
	for _, r := range records[:len(records)-1] {
		if key, _ := stored.Load(fmt.Sprint(r.Stream, r.Seq)); key != r.Key {
			t.Errorf("%s is where the receipt of %v says", r.Key, key)
		}
	}
}
