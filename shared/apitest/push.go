package apitest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sealfeed/sealfeed/shared/api"
)

func accept(api.Delivery) int { return http.StatusOK }

func threeReceivers(s *session) {
	f, dead := s.newFeed(""), s.feed(randomName())
	release := make(chan struct{})
	defer close(release)
	hanging := f.pushTo(api.PushSettings{}, func(api.Delivery) int {
		<-release
		return http.StatusServiceUnavailable
	})
	healthy := f.pushTo(api.PushSettings{}, accept)
	var fixed atomic.Bool
	picky := f.pushTo(api.PushSettings{DeadLetter: dead.Name(), MaxAttempts: 2, RetryMS: 10}, func(d api.Delivery) int {
		if slices.Contains(values(d.Records), "7") && !fixed.Load() {
			return http.StatusUnprocessableEntity
		}
		return http.StatusOK
	})
	var records []api.Record
	for i := range 10 {
		records = append(records, api.Record{
			Key: fmt.Sprint("k", i), Version: 3, Value: fmt.Append(nil, i+1), Headers: map[string]string{"h": "v"},
		})
	}
	f.commit(records...)
	records = f.read(api.PageQuery{})
	seventh := records[6]

	s.eventually("the hanging receiver has its request", func() bool { return len(hanging.answered(0)) > 0 })
	healthy.catchUp()
	shown := picky.catchUp()
	equal(s, "what the picky receiver took", picky.accepted(), slices.Delete(slices.Clone(records), 6, 7))
	alone := slices.DeleteFunc(picky.answered(http.StatusUnprocessableEntity), func(r request) bool { return len(r.Records) > 1 })
	equal(s, "record 7 was tried twice on its own, under one id", len(alone) == 2 && alone[0].id == alone[1].id, true)
	equal(s, "the dead letters that it shows", fmt.Sprint(shown.DeadLetters.Records, shown.DeadLetters.Feed), "1"+dead.Name())
	letters := dead.settle()
	equal(s, "the dead letters", values(letters), []string{"7"})
	equal(s, "its key and version", fmt.Sprint(letters[0].Key, " ", letters[0].Version), "k6 3")
	equal(s, "its headers", letters[0].Headers, map[string]string{
		"h": "v", "sealfeed-feed": f.Name(), "sealfeed-subscription": picky.name, "sealfeed-offset": "6",
		"sealfeed-feed-id": shown.FeedID, "sealfeed-subscription-id": shown.ID,
		"sealfeed-error": "the receiver answered 422 Unprocessable Entity",
	})

	fixed.Store(true)
	equal(s, "a redrive", must(picky.Redrive(s.Context()))(s).Records, 1)
	equal(s, "another", must(picky.Redrive(s.Context()))(s).Records, 0)
	equal(s, "the dead letters that are left", picky.catchUp().DeadLetters.Records, 0)
	equal(s, "what was redriven", picky.accepted()[9:], []api.Record{seventh})
	requests := picky.answered(http.StatusOK)
	equal(s, "the redrive has the rejected request's id", requests[len(requests)-1].id == alone[0].id, false)

	equal(s, "the healthy receiver's requests", len(healthy.answered(http.StatusOK)), 1)
	equal(s, "what it took", healthy.accepted(), records)
	equal(s, "the hanging receiver's backlog", must(hanging.Describe(s.Context()))(s).Backlog, 10)
	s.ok(hanging.DeletePush(s.Context()))
}

func pushStates(s *session) {
	f := s.newFeed("")
	var status atomic.Int64
	status.Store(http.StatusInternalServerError)
	r := f.pushTo(api.PushSettings{RetryMS: api.MaxPushRetryMS}, func(api.Delivery) int { return int(status.Load()) })
	path, firstSecret := "/v1/subscriptions/"+r.name, r.secret
	await := func(state api.PushState) (shown api.Push) {
		s.eventually("the push is "+string(state), func() bool {
			shown = must(r.Push(s.Context()))(s)
			return shown.State == state
		})
		return shown
	}
	defaults := api.PushSettings{URL: r.url, Mode: api.Raw, MaxRecords: 100, MaxAttempts: 3, RetryMS: api.MaxPushRetryMS}
	equal(s, "a new push", await(api.PushActive), api.Push{PushSettings: defaults, PushStatus: api.PushStatus{State: api.PushActive}})

	f.commit(put("k", 0, "first"))
	failing := await(api.PushRetrying)
	equal(s, "its failure", fmt.Sprint(failing.Attempts, failing.NextAttempt != nil, " ", failing.LastError),
		"1 true the receiver answered 500 Internal Server Error")
	listed := s.get("/v1/subscriptions?feed=" + f.Name()).body
	if !strings.Contains(listed, `"state":"retrying"`) || strings.Contains(listed, "private") || strings.Contains(listed, "whsec_") {
		s.Errorf("the list should show the state, and nothing private: %s", listed)
	}

	// No consumer can take the record from the webhook.
	end := s.page(r.Subscription, "", 0).End
	s.do("POST "+path+"/advance", fmt.Sprintf(`{"end": %q}`, end)).refused(api.ErrInvalidRequest, "is pushed")
	s.do("POST "+path+"/ack", `{"offsets": [0]}`).refused(api.ErrInvalidRequest, "is pushed")
	s.do("PUT "+path+"/members/m", `{}`).refused(api.ErrInvalidRequest, "is pushed")
	s.do("POST /v1/transactions", fmt.Sprintf(`{"advance": {"subscription": %q, "end": %q}}`, r.name, end)).
		refused(api.ErrInvalidRequest, "is pushed")

	status.Store(http.StatusGone)
	f.commit(put("k", 0, "second"))
	equal(s, "the secret, when it is put again", must(r.SetPush(s.Context(), api.PushRequest{PushSettings: defaults}))(s).Secret, "")
	await(api.PushPaused)
	equal(s, "the id of a retry", r.answered(http.StatusGone)[0].id, r.answered(http.StatusInternalServerError)[0].id)

	status.Store(http.StatusOK)
	rotated := must(r.SetPush(s.Context(), api.PushRequest{PushSettings: defaults, RotateSecret: true}))(s).Secret
	r.catchUp()
	equal(s, "what it took once resumed", values(r.accepted()), []string{"first", "second"})
	equal(s, "the secret is new", rotated != firstSecret, true)
	s.ok(r.answered(http.StatusOK)[0].verify(rotated))

	must(r.Seek(s.Context(), "1"))(s)
	s.eventually("the seek sends a record again", func() bool { return len(r.accepted()) == 3 })
	requests := r.answered(http.StatusOK)
	equal(s, "a seek keeps the id", requests[2].id == requests[1].id, false)
	r.catchUp()

	s.do("DELETE "+path+"/push", "").is(http.StatusNoContent)
	s.get(path + "/push").refused(api.ErrPushNotFound)
	f.commit(put("k", 0, "pulled"))
	equal(s, "what is left to pull", values(s.page(r.Subscription, "", 0).Records), []string{"pulled"})
}

func badPushes(s *session) {
	f := s.newFeed(`{"keyed": false}`)
	r := f.pushTo(api.PushSettings{}, accept)
	path := "/v1/subscriptions/" + r.name
	with := func(fields string) string { return fmt.Sprintf(`{"url": %q, %s}`, r.url, fields) }
	for body, word := range map[string]string{
		`{}`:                  "url",
		`{"url": "/no-host"}`: "whole URL",
		`{"url": "` + strings.Replace(r.url, "http", "ftp", 1) + `"}`: "whole URL",
		with(`"max_records": 10001`):                                  "max_records",
		with(`"max_attempts": -1`):                                    "max_attempts",
		with(`"retry_ms": 3600001`):                                   "retry_ms",
		with(`"mode": "NEWEST"`):                                      "mode",
		with(`"secret": "mine"`):                                      "rotate_secret",
		with(`"dead_letter": "a b"`):                                  "dead-letter feed",
		with(`"dead_letter": "` + f.Name() + `"`):                     "a feed of their own",
	} {
		s.do("PUT "+path+"/push", body).refused(api.ErrInvalidRequest, word)
	}
	s.do("PUT "+path+"/push", with(`"mode": "LATEST"`)).refused(api.ErrFeedNotKeyed)
	s.do("PUT /v1/subscriptions/"+randomName()+"/push", with(`"mode": "RAW"`)).refused(api.ErrSubscriptionNotFound)
	s.do("POST "+path+"/redrive", "").refused(api.ErrInvalidRequest, "dead_letter")

	admin, elsewhere := s.as(s.token([]string{f.Name()}, api.ScopeAdmin).Token), with(`"dead_letter": "`+randomName()+`"`)
	admin.do("PUT "+path+"/push", elsewhere).refused(api.ErrForbidden)
	s.do("PUT "+path+"/push", elsewhere).is(http.StatusOK)
	admin.do("POST "+path+"/redrive", "").refused(api.ErrForbidden, "dead-letter feed")
}
