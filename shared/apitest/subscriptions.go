package apitest

import (
	"fmt"
	"net/http"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

func subscriptions(s *session) {
	f, name := s.exampleFeed(), randomName()
	path := "/v1/subscriptions/" + name
	post := func(action, body string) string {
		s.Helper()
		sub := into[api.Subscription](s.do("POST "+path+action, body), http.StatusOK)
		return fmt.Sprintf("next %d, backlog %d, acked %d", sub.NextOffset, sub.Backlog, sub.Acked)
	}
	read := func(query string) api.Page { return into[api.Page](s.get(path+"/records"+query), http.StatusOK) }

	s.get(path).refused(api.ErrSubscriptionNotFound)
	s.do("PUT "+path+"?feed="+f.Name(), "").is(http.StatusCreated)
	equal(s, "binding again moves nothing", into[api.Subscription](s.do("PUT "+path+"?from=head&feed="+f.Name(), ""), http.StatusOK).Backlog,
		8)
	s.do("PUT "+path+"?feed="+s.newFeed("").Name(), "").refused(api.ErrSubscriptionExists)
	shown, listed := into[api.Subscription](s.get(path), http.StatusOK), collect(s, s.client.Subscriptions(s.Context(), f.Name()))
	equal(s, "it lags, and has never advanced", shown.LagS > 0 && shown.AdvancedAt == nil, true)
	shown.LagS = listed[0].LagS // Time passes.
	equal(s, "the feed's subscriptions", listed, []api.Subscription{shown})

	first := read("?limit=3")
	equal(s, "reading moves nothing", offsets(read("?limit=3").Records), []api.Offset{0, 1, 2})
	equal(s, "an advance", post("/advance", `{"end": "`+string(first.End)+`"}`), "next 3, backlog 5, acked 0")
	equal(s, "it has advanced", into[api.Subscription](s.get(path), http.StatusOK).AdvancedAt != nil, true)
	equal(s, "an advance backwards", post("/advance", `{"end": 0}`), "next 3, backlog 5, acked 0")
	s.do("POST "+path+"/advance", `{"end": 2, "expect": 0}`).refused(api.ErrPositionConflict)
	for _, properties := range []string{`{"a": null}`, `{"a": 1}`, `"a"`} {
		s.do("POST "+path+"/advance", `{"end": 2, "properties": `+properties+"}").refused(api.ErrInvalidRequest,
			"properties", "object of strings")
	}
	equal(s, "acks", post("/ack", `{"offsets": [3], "ranges": [[5, 6]]}`), "next 4, backlog 2, acked 2")
	equal(s, "the listed acks", into[api.AckList](s.get(path+"/acks"), http.StatusOK).Ranges, []api.OffsetRange{{5, 6}})
	rest := read("")
	equal(s, "what is not acknowledged", offsets(rest.Records), []api.Offset{4, 7})
	equal(s, "a seek", post("/seek", `{"to": "earliest"}`), "next 0, backlog 8, acked 0")
	s.do("POST "+path+"/advance", `{"end": "`+string(rest.End)+`"}`).refused(api.ErrPositionConflict)

	equal(s, "a lone member's segments", into[api.Lease](s.do("PUT "+path+"/members/m", ""), http.StatusOK).Segments, "0-127")
	owned := read("?member=m")
	s.do("DELETE "+path+"/members/m", "").is(http.StatusNoContent)
	s.do("POST "+path+"/advance", `{"end": "`+string(owned.End)+`"}`).refused(api.ErrLeaseLost)

	s.do("PATCH "+f.path, `{"hold_for_subscriptions": true}`).is(http.StatusOK)
	post("/advance", `{"end": 1}`)
	equal(s, "the floor under a hold", must(f.Trim(s.Context(), api.Head))(s).Floor, 1)
	s.do("DELETE "+path, "").is(http.StatusNoContent)
	s.get(path).refused(api.ErrSubscriptionNotFound)
}

func polls(s *session) {
	f := s.exampleFeed()
	head := must(f.Head(s.Context()))(s).Cursor
	idle := must(f.Poll(s.Context(), api.PageQuery{From: head}, 50*time.Millisecond))(s)
	equal(s, "a poll that finds nothing", idle, api.Page{End: head, Commit: 3, Head: 3})

	sub := f.Subscription(randomName(), api.Head)
	must(sub.Describe(s.Context()))(s)
	var pages [2]api.Page
	s.together(3, func(worker int) (err error) {
		switch worker {
		case 0:
			pages[0], err = f.Poll(s.Context(), api.PageQuery{From: head}, 20*time.Second)
		case 1:
			pages[1], err = sub.Poll(s.Context(), api.SubscriptionQuery{}, 20*time.Second)
		default: // This is sealed a second later, with the polls parked.
			_, err = f.Append(s.Context(), []api.Record{put("k", 0, "new")})
		}
		return err
	})
	for _, page := range pages {
		equal(s, "what a poll woke to", values(page.Records), []string{"new"})
	}
}
