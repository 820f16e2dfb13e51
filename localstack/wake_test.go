//go:build aws

package localstack_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/localstack/internal/rig"
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// testWakeUps keeps each receive of the waiters open until SQS has a message for it. No re-check of
// the head can then happen, so a poll that returns a record was woken.
func (s *site) testWakeUps(t *testing.T) {
	const polls = 3
	feed := newFeed(t, s.client, "wake-ups")
	s.Recycle("waiter") // so that no queue holds an earlier wake-up

	var mu sync.Mutex
	woken := map[string]bool{} // by queue, for each that a poll is parked on
	defer s.Intercept(func(call rig.Call, send func() []byte) {
		if call.Function != "waiter" || !call.Is("sqs:ReceiveMessage") {
			send()
			return
		}
		var got bool
		for range 20 {
			mu.Lock()
			woken[call.Needs[0].Resource] = got
			mu.Unlock()
			if got || t.Context().Err() != nil {
				return
			}
			got = bytes.Contains(send(), []byte("ReceiptHandle"))
		}
	})()

	var parked sync.WaitGroup
	for range polls {
		parked.Go(func() {
			page, err := feed.Poll(t.Context(), api.PageQuery{}, 20*time.Second)
			if err != nil || len(page.Records) != 1 {
				t.Errorf("a poll gave %+v, %v", page, err)
			}
		})
	}
	t.Cleanup(parked.Wait)
	eventually(t, "three polls on three queues", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(woken) == polls
	})
	must(feed.Append(t.Context(), records("k")))(t)
	parked.Wait()

	mu.Lock()
	defer mu.Unlock()
	for queue, got := range woken {
		if !got {
			t.Errorf("no wake-up came through %s", queue)
		}
	}
}

// testLargePolls has the waiter, with its little memory, give full pages in every mode.
func (s *site) testLargePolls(t *testing.T) {
	const count = 900
	feed := newFeed(t, s.client, "large-polls")
	var batch []api.Record
	for i := range count {
		batch = append(batch, api.Record{Key: fmt.Sprint("k", i), Value: fmt.Append(nil, i, strings.Repeat(payload, 200))})
	}
	must(feed.Append(t.Context(), batch, client.Sealed()))(t)

	var relayed atomic.Int64
	defer s.Intercept(func(call rig.Call, send func() []byte) {
		if call.Function == "waiter" && call.Is("lambda:InvokeFunction") {
			relayed.Add(1)
		}
		send()
	})()
	sub := feed.Subscription("large-polls", api.Earliest)
	modes := []api.Mode{api.Raw, api.Dedup, api.Latest, api.Changes}
	for _, mode := range modes {
		q := api.PageQuery{Mode: mode}
		ofFeed := must(feed.Poll(t.Context(), q, time.Second))(t)
		ofSub := must(sub.Poll(t.Context(), api.SubscriptionQuery{PageQuery: q}, time.Second))(t)
		if len(ofFeed.Records) != count || len(ofSub.Records) != count {
			t.Errorf("in %s, the feed gave %d records and the subscription %d", mode, len(ofFeed.Records), len(ofSub.Records))
		}
	}
	if relayed.Load() != int64(2*len(modes)) {
		t.Errorf("the read function made %d of the pages", relayed.Load())
	}

	// A subscription that comes back from behind the floor holds it again, which writes the feed's item.
	must(feed.Trim(t.Context(), api.Head))(t)
	must(feed.Append(t.Context(), records("k"), client.Sealed()))(t)
	if page := must(sub.AdvanceAndPoll(t.Context(), "1", api.SubscriptionQuery{}, time.Second))(t); len(page.Records) != 1 {
		t.Errorf("after the advance, the poll gave %d records", len(page.Records))
	}
}
