package client_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// losingOneReply returns a client of the real server. The first request whose method and path end
// as given takes effect, then meanwhile runs, and then the reply is lost.
func losingOneReply(t *testing.T, method, pathEnd string, meanwhile func()) *client.Client {
	lost := false
	t.Cleanup(func() { equal(t, "a reply was lost", lost, true) })
	c, err := client.New(serverURL, client.WithHTTPClient(&http.Client{Transport: reply(func(r *http.Request) (*http.Response, error) {
		response, err := http.DefaultTransport.RoundTrip(r)
		if err != nil || lost || r.Method != method || !strings.HasSuffix(r.URL.Path, pathEnd) {
			return response, err
		}
		lost = true
		must(t, response.Body.Close())
		meanwhile()
		return nil, io.ErrUnexpectedEOF
	})}))
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestARetryDoesNotCoverLaterCommits(t *testing.T) {
	ctx := t.Context()
	inFeed := func(feed *client.Feed) string { return keys(collect(t, feed.Records(ctx, api.PageQuery{}))) }
	delivered := func(feed *client.Feed) string {
		page, err := feed.Subscription("lost", "").Page(ctx, api.SubscriptionQuery{})
		must(t, err)
		return keys(page.Records)
	}
	calls := []struct {
		method, pathEnd string
		call            func(*client.Feed, api.Position) error
		left            func(*client.Feed) string
		want            string
	}{
		{"POST", "/trim", func(f *client.Feed, at api.Position) error { return errorOf(f.Trim(ctx, at)) }, inFeed, "bb"},
		{"POST", "/compact", func(f *client.Feed, at api.Position) error { return errorOf(f.Compact(ctx, at)) }, inFeed, "abb"},
		{"POST", "/seek", func(f *client.Feed, at api.Position) error {
			return errorOf(f.Subscription("lost", "").Seek(ctx, at))
		}, delivered, "bb"},
		{"POST", "/advance", func(f *client.Feed, at api.Position) error {
			return errorOf(f.Subscription("lost", "").Advance(ctx, api.AdvanceRequest{End: at}))
		}, delivered, "bb"},
		{"PUT", "/lost", func(f *client.Feed, at api.Position) error {
			return errorOf(f.Subscription("lost", at).Describe(ctx))
		}, delivered, "bb"},
	}
	for _, test := range calls {
		for _, at := range []api.Position{api.Head, "HEAD", "2999-01-01t00:00:00z"} {
			t.Run(test.pathEnd[1:]+" "+string(at), func(t *testing.T) {
				feed := newFeed("lost")
				commit(feed, "a", "a")
				c := losingOneReply(t, test.method, test.pathEnd, func() { commit(feed, "b"); commit(feed, "b") })
				must(t, test.call(c.Feed("lost"), at))
				equal(t, "what is left", test.left(feed), test.want)
			})
		}
	}
}

func TestARepeatedPollFromTheHeadMissesNothing(t *testing.T) {
	fromHead := api.PageQuery{From: api.Head}
	for _, poll := range []func(*client.Feed) (api.Page, error){
		func(f *client.Feed) (api.Page, error) { return f.Poll(t.Context(), fromHead, time.Millisecond) },
		func(f *client.Feed) (api.Page, error) {
			return f.Subscription("lost", "").Poll(t.Context(), api.SubscriptionQuery{PageQuery: fromHead}, time.Millisecond)
		},
	} {
		feed := newFeed("lost")
		commit(feed, "a")
		page, err := poll(losingOneReply(t, "GET", "/poll", func() { commit(feed, "b") }).Feed("lost"))
		must(t, err)
		equal(t, "the poll", keys(page.Records), "b")
	}
}

func TestAnEarlierTimeIsNotTakenForTheHead(t *testing.T) {
	ctx, feed := t.Context(), newFeed("timed")
	commit(feed, "a")
	commit(feed, "b")
	log := collect(t, feed.Log(ctx, ""))
	first, second := api.AtTime(log[0].Time), api.AtTime(log[1].Time)
	sub, err := feed.Subscription("timed", api.Head).Seek(ctx, first)
	must(t, err)
	equal(t, "the commit after a seek", sub.Commit, 0)
	trimmed, err := feed.Trim(ctx, second)
	must(t, err)
	if trimmed.Floor == 2 {
		t.Error("a trim through the time of commit 2 dropped that commit")
	}
}

func TestARetrySparesANewOwnerOfTheName(t *testing.T) {
	ctx := t.Context()
	t.Run("trim", func(t *testing.T) {
		feed := newFeed("lost")
		commit(feed, "a")
		c := losingOneReply(t, "POST", "/trim", func() { commit(newFeed("lost"), "b") })
		wantError(t, errorOf(c.Feed("lost").Trim(ctx, api.Head)), api.ErrFeedNotFound)
		equal(t, "the new feed", keys(collect(t, feed.Records(ctx, api.PageQuery{}))), "b")
	})
	t.Run("subscription delete", func(t *testing.T) {
		feed := newFeed("lost")
		create := func() { must(t, errorOf(feed.Subscription("lost", "").Describe(ctx))) }
		create()
		sub := losingOneReply(t, "DELETE", "/lost", create).Subscription("lost")
		wantError(t, sub.Delete(ctx), io.ErrUnexpectedEOF)
		must(t, errorOf(sub.Describe(ctx)))
		must(t, losingOneReply(t, "DELETE", "/lost", func() {}).Subscription("lost").Delete(ctx))
	})
}
