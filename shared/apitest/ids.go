package apitest

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// replace deletes the feed, and makes another of its name.
func (f feed) replace() {
	f.s.Helper()
	f.s.do("DELETE "+f.path, "").is(http.StatusNoContent)
	f.s.do("PUT "+f.path, "").is(http.StatusCreated)
}

func (s *session) wantReplaced(what string, err error, code api.Code) {
	s.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), "was replaced") {
		s.Errorf("%s gave %v, want %s saying that it was replaced", what, err, code)
	}
}

// idOnEveryRoute takes the routes from the OpenAPI file, so none can be forgotten.
func idOnEveryRoute(s *session) {
	f, name := s.newFeed(""), randomName()
	bind := "PUT /v1/subscriptions/" + name + "?feed=" + f.Name()
	f.commit(put("old", 0, "v"))
	old := into[api.Subscription](s.do(bind, ""), http.StatusCreated)
	equal(s, "the subscription's feed", old.FeedID, f.describe().ID)
	f.replace()
	f.commit(put("k", 0, "v"))
	current := into[api.Subscription](s.do(bind, ""), http.StatusCreated)
	before := f.describe()

	bodies := map[string]string{
		"records": oneRecord, "trim": `{"through": 1}`, "compact": `{"through": 1}`, "erase": `{"keys": ["k"]}`,
		"push": `{"url": "http://127.0.0.1:9/"}`, "schema": `{"key": ["id"], "columns": [{"name": "id", "type": "text"}]}`,
	}
	for _, route := range slices.Sorted(maps.Keys(s.spec.operations)) {
		code, id := api.ErrFeedNotFound, old.FeedID
		if strings.Contains(route, "/v1/subscriptions/{name}") {
			code, id = api.ErrSubscriptionNotFound, old.ID
		} else if !strings.Contains(route, "{feed}") && !strings.HasSuffix(route, "/v1/merge") {
			continue
		}
		request, body := sample(route, f.Name(), name)
		last := route[strings.LastIndex(route, "/")+1:]
		if body == "" && (strings.HasPrefix(route, "POST") || strings.HasPrefix(route, "PUT")) {
			body = bodies[last]
		}
		switch {
		case last == "latest" || last == "history":
			request += "?key=k&"
		case strings.Contains(request, "?"):
			request += "&"
		default:
			request += "?"
		}
		s.do(request+"id="+id, body).refused(code, "was replaced")
		s.do(request+"id=", body).refused(api.ErrInvalidRequest, "id is empty")
	}
	s.do("PUT /v1/subscriptions/"+randomName()+"?feed="+f.Name()+"&feed_id="+old.FeedID, "").refused(api.ErrFeedNotFound, "was replaced")
	s.do(bind+"&feed_id="+old.FeedID, "").refused(api.ErrFeedNotFound, "was replaced")
	s.do("POST /v1/transactions", fmt.Sprintf(`{"appends": [{"feed": %q, "id": %q, "records": [{"value": 1}]}]}`, f.Name(), old.FeedID)).
		refused(api.ErrFeedNotFound, "was replaced")
	s.do("POST /v1/transactions", fmt.Sprintf(`{"advance": {"subscription": %q, "id": %q, "end": "x"}}`, name, old.ID)).
		refused(api.ErrSubscriptionNotFound, "was replaced")
	equal(s, "the new feed", f.describe(), before)

	for path, id := range map[string]string{f.path + "/head": before.ID, "/v1/subscriptions/" + name + "/records": current.ID} {
		equal(s, "the id in the answer of "+path, s.get(path).is(http.StatusOK).header.Get(api.IDHeader), id)
		s.get(path + "?id=" + id).is(http.StatusOK)
	}
	s.do("DELETE "+f.path+"?id="+before.ID, "").is(http.StatusNoContent)
	s.do("PUT "+f.path+"?id="+before.ID, "").refused(api.ErrFeedNotFound)
}

func pinnedWork(s *session) {
	ctx, f := s.Context(), s.newFeed(neverSeals)
	records := []api.Record{put("old", 0, "v")}
	appender := s.as(s.token([]string{f.Name()}, api.ScopeAppend).Token).client.Feed(f.Name()).Pin()
	must(appender.Append(ctx, records))(s)
	equal(s, "the id that an append alone has learnt", appender.ID(), f.describe().ID)
	stream := must(f.Open(ctx, api.OpenRequest{}))(s)
	job := s.client.Pin()
	tx := api.Transaction{Appends: []api.Append{{Feed: f.Name(), Records: records}}}
	must(job.Transact(ctx, tx))(s)

	f.replace()
	f.commit(put("new", 0, "v"))
	equal(s, "the new feed's stream", must(f.Open(ctx, api.OpenRequest{}))(s).Number(), stream.Number())
	_, err := appender.Append(ctx, records, client.Sealed())
	s.wantReplaced("an append", err, api.ErrFeedNotFound)
	_, err = stream.Append(ctx, records)
	s.wantReplaced("an append to a stream", err, api.ErrFeedNotFound)
	_, err = stream.Seal(ctx, api.SealRequest{})
	s.wantReplaced("a seal", err, api.ErrFeedNotFound)
	_, err = job.Transact(ctx, tx, client.Sealed())
	s.wantReplaced("a transaction", err, api.ErrFeedNotFound)
	_, err = job.Feed(f.Name()).Subscription(randomName(), "").Describe(ctx)
	s.wantReplaced("a new subscription", err, api.ErrFeedNotFound)
	equal(s, "the new feed", f.table(), map[string]string{"new": "v"})
}

func sealPending(s *session) {
	f := s.newFeed(neverSeals)
	must(f.Append(s.Context(), []api.Record{put("k", 0, "acknowledged")}))(s)
	open := must(f.Open(s.Context(), api.OpenRequest{}))(s)
	must(open.Append(s.Context(), []api.Record{put("other", 0, "not sealed")}))(s)
	s.ok(f.SealPending(s.Context()))
	equal(s, "the table", f.table(), map[string]string{"k": "acknowledged"})
	equal(s, "the explicit stream", must(open.Describe(s.Context()))(s).State, api.StreamOpen)
}
