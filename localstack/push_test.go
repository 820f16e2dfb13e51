//go:build aws

package localstack_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// pushTo pushes what is new in a feed to a receiver that answers every request with one status, until the test ends.
func pushTo(t *testing.T, feed *client.Feed, settings api.PushSettings, status int) *client.Subscription {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
	t.Cleanup(receiver.Close)
	sub := feed.Subscription("push-"+feed.Name(), api.Head)
	settings.URL = receiver.URL
	must(sub.SetPush(t.Context(), api.PushRequest{PushSettings: settings}))(t)
	t.Cleanup(func() { check(t, sub.Delete(context.WithoutCancel(t.Context()))) })
	return sub
}

func awaitBacklog(t *testing.T, sub *client.Subscription) {
	t.Helper()
	eventually(t, "the push to catch up", func() bool { return must(sub.Describe(t.Context()))(t).Backlog == 0 })
}

// testDispatcher has the dispatcher do all that it may: read in a mode, and commit dead letters as any writer would.
func (s *site) testDispatcher(t *testing.T) {
	dead, feed := newFeed(t, s.client, "rejected"), newFeed(t, s.client, "pushed")
	for i := range 7 {
		must(dead.Append(t.Context(), records(fmt.Sprint(i)), client.Sealed()))(t)
	}
	must(dead.Poll(t.Context(), api.PageQuery{From: api.Head}, 300*time.Millisecond))(t) // stays registered
	sub := pushTo(t, feed, api.PushSettings{Mode: api.Latest, MaxRecords: 1, MaxAttempts: 1, DeadLetter: dead.Name()}, http.StatusBadRequest)

	t.Run("eighth-commit", func(t *testing.T) {
		await := s.watch(t)
		must(feed.Append(t.Context(), largeRecords("a", "b", "a"), client.Sealed()))(t)
		await("dispatcher", "sqs:SendMessage", "_wake_")
		await("dispatcher", "sqs:SendMessage", "-upkeep")
		await("dispatcher", "events:PutEvents")
		await("dispatcher", "s3:PutObject", "/filters/")
		awaitHead(t, dead, 9)
	})
	t.Run("lost-invocation", func(t *testing.T) {
		check(t, dead.Delete(t.Context()))
		await := s.watch(t, "ingest InvokeFunction", "dispatcher PutObject /pack/")
		must(feed.Append(t.Context(), largeRecords("c"), client.Sealed()))(t)
		s.sweep(t, "dispatcher")
		await("dispatcher", "sqs:SendMessage", "-seal")
		awaitBacklog(t, sub)
		awaitHead(t, dead, 1)
		if got := keysOf(t, dead, api.PageQuery{}); !slices.Equal(got, []string{"c"}) {
			t.Errorf("the dead-letter feed, made anew, holds %q", got)
		}
	})
}
