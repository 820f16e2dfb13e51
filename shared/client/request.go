package client

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/sealfeed/sealfeed/shared/api"
)

// route is a path on the server. A name that cannot be part of one becomes the error of every
// request on it, so that handles need no error result and ".." reaches no other resource.
type route struct {
	path string
	err  error
	pin  *pin // of the feed or the subscription that it is under
}

func (r route) pinnedTo(p *pin) route {
	r.pin = p
	return r
}

func (r route) to(segment string) route {
	r.path += "/" + segment
	return r
}

func (r route) named(kind, name string) route {
	r.err = cmp.Or(r.err, api.CheckName(kind, name))
	return r.to(name)
}

func (r route) get(query params) request { return r.request(http.MethodGet).with(query) }

func (r route) request(method string) request { return request{route: r, method: method} }

// send is a request with a JSON body.
func send[Body any](method string, r route, body Body) request {
	// Unlike encoding/json, this refuses invalid UTF-8 rather than changing it. The option keeps
	// an empty object, which is how a setting is removed.
	data, err := json.Marshal(body, jsonv1.OmitEmptyWithLegacySemantics(true))
	if err != nil && r.err == nil {
		r.err = api.ErrInvalidRequest.Withf("the request cannot be written as JSON: %v", err)
	}
	return request{route: r, method: method, body: data, contentType: "application/json"}
}

// request is one call to the server, however many tries it takes.
type request struct {
	route
	method      string
	query       params
	body        []byte
	contentType string
	accept      string
	encoding    string        // of the body
	key         string        // the Idempotency-Key
	wait        time.Duration // that a poll may be parked

	// once marks a request that must not be repeated if it may have taken effect.
	once bool
	// gone is the refusal which, on a repeat, shows that an earlier try deleted the thing.
	gone api.Code
}

func (r request) with(query params) request {
	r.query = query
	return r
}

func (r request) atMostOnce() request {
	r.once = true
	return r
}

func (r route) remove(gone api.Code) request {
	return request{route: r, method: http.MethodDelete, gone: gone}
}

// polling makes a read of records wait for a commit.
func (r route) polling(query params, wait time.Duration) request {
	query["wait"] = number(wait.Milliseconds())
	req := r.to("poll").get(query)
	req.wait = min(wait, api.MaxWaitMS*time.Millisecond)
	return req
}

// params is a query string. An empty value is left out, so that the server's default applies.
type params map[string]string

// target is the request's path and query.
func (r request) target() string {
	values := make(url.Values, len(r.query))
	for name, value := range r.query {
		if value != "" {
			values.Set(name, value)
		}
	}
	if id := r.pin.known(); id != "" {
		values.Set("id", id)
	}
	if len(values) == 0 {
		return r.path
	}
	return r.path + "?" + values.Encode()
}

func pageParams(q api.PageQuery) params {
	return params{
		"from":      string(q.From),
		"to":        string(q.To),
		"since":     string(q.Since),
		"mode":      string(q.Mode),
		"limit":     when(q.Limit != 0, number(q.Limit)),
		"max_bytes": when(q.MaxBytes != 0, number(q.MaxBytes)),
		"payload":   when(q.NoPayload, "false"),
	}
}

func number[N ~int | ~int64](n N) string { return strconv.FormatInt(int64(n), 10) }

func when(set bool, value string) string {
	if set {
		return value
	}
	return ""
}
