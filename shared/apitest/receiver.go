package apitest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// receiver is a webhook on this machine, and the subscription that is pushed to it.
type receiver struct {
	*client.Subscription
	s         *session
	name, url string

	mu       sync.Mutex
	secret   string // that every request must be signed with
	requests []request
}

// request is one that a receiver has had.
type request struct {
	api.Delivery
	id     string
	header http.Header
	body   []byte
	status int // 0 until it is answered
}

// pushTo starts a receiver that answers as answer says, and pushes a new subscription to it.
// The subscription starts at the head, so no request comes before the secret is known.
func (f feed) pushTo(settings api.PushSettings, answer func(api.Delivery) int) *receiver {
	r := &receiver{s: f.s, name: randomName()}
	r.Subscription = f.Subscription(r.name, api.Head)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		i, delivery := r.arrive(req)
		status := answer(delivery)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.requests[i].status = status
		http.Error(w, "private words of the receiver", status)
	}))
	f.s.Cleanup(server.Close)
	f.s.Cleanup(func() { _ = r.DeletePush(context.WithoutCancel(f.s.Context())) }) // Another program may get the port.
	r.url, settings.URL = server.URL+"/private-path", server.URL+"/private-path"
	r.expectSecret(must(r.SetPush(f.s.Context(), api.PushRequest{PushSettings: settings}))(f.s).Secret)
	return r
}

func (r *receiver) expectSecret(secret string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.secret = secret
}

// arrive checks a request and notes it.
func (r *receiver) arrive(req *http.Request) (int, api.Delivery) {
	body, err := io.ReadAll(req.Body)
	got := request{id: req.Header.Get("webhook-id"), header: req.Header, body: body}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := errors.Join(err, got.verify(r.secret), json.Unmarshal(body, &got.Delivery)); err != nil || got.Subscription != r.name {
		r.s.Errorf("the receiver got %.300s: %v", body, err)
	}
	for _, earlier := range r.requests {
		if earlier.id == got.id && !slices.Equal(offsets(earlier.Records), offsets(got.Records)) {
			r.s.Errorf("%s named the offsets %v, and then %v", got.id, offsets(earlier.Records), offsets(got.Records))
		}
	}
	r.requests = append(r.requests, got)
	return len(r.requests) - 1, got.Delivery
}

func (r request) verify(secret string) error {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	return verifier.Verify(r.body, r.header)
}

// answered returns the requests that have had that status.
func (r *receiver) answered(status int) []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.requests), func(got request) bool { return got.status != status })
}

// accepted returns the records of the requests that succeeded.
func (r *receiver) accepted() (records []api.Record) {
	for _, got := range r.answered(http.StatusOK) {
		records = append(records, got.Records...)
	}
	return records
}

// catchUp waits until the subscription has nothing left to send, and returns it.
func (r *receiver) catchUp() (described api.Subscription) {
	r.s.Helper()
	r.s.eventually("the push catches up", func() bool {
		described = must(r.Describe(r.s.Context()))(r.s)
		return described.Backlog == 0 && !described.Push.Redriving
	})
	return described
}
