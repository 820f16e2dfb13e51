package apitest

import (
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// response is the answer to a raw request.
type response struct {
	s       *session
	request string
	status  int
	header  http.Header
	body    string // unpacked
}

// do sends a request such as "GET /v1/feeds", with headers as names and values in turn.
func (s *session) do(request, body string, headers ...string) response {
	s.Helper()
	method, path, _ := strings.Cut(request, " ")
	req := must(http.NewRequestWithContext(s.Context(), method, s.target.URL+path, strings.NewReader(body)))(s)
	if s.target.Token != "" {
		req.Header.Set("Authorization", "Bearer "+s.target.Token)
	}
	if body != "" {
		req.Header.Set("Content-Type", "application/json")
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := s.http.Do(req)
	s.ok(err)
	defer resp.Body.Close()
	text := must(unpack(resp.Header.Get("Content-Encoding"), must(io.ReadAll(resp.Body))(s)))(s)
	return response{s, request, resp.StatusCode, resp.Header, string(text)}
}

func (s *session) get(path string) response {
	s.Helper()
	return s.do("GET "+path, "")
}

func (r response) is(status int) response {
	r.s.Helper()
	if r.status != status {
		r.s.Fatalf("%.200s gave %d %.400s, want %d", r.request, r.status, r.body, status)
	}
	return r
}

// refused checks for a problem of that code whose detail has each of the words.
func (r response) refused(code api.Code, words ...string) (problem api.Error) {
	r.s.Helper()
	good := json.Unmarshal([]byte(r.body), &problem) == nil && problem.Code == code && r.status == code.Status() && problem.Status == r.status
	for _, word := range words {
		good = good && strings.Contains(problem.Detail, word)
	}
	if !good {
		r.s.Errorf("%.200s gave %d %.400s, want %s saying %q", r.request, r.status, r.body, code, words)
	}
	return problem
}

// into checks the status and decodes the body.
func into[T any](r response, status int) (value T) {
	r.s.Helper()
	r.s.ok(json.Unmarshal([]byte(r.is(status).body), &value))
	return value
}

func (s *session) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// must takes a call's results, as in must(feed.Head(ctx))(s), and ends the test on an error.
func must[T any](value T, err error) func(*session) T {
	return func(s *session) T {
		s.Helper()
		s.ok(err)
		return value
	}
}

func collect[T any](s *session, values iter.Seq2[T, error]) (all []T) {
	s.Helper()
	for value, err := range values {
		s.ok(err)
		all = append(all, value)
	}
	return all
}

func equal[T any](s *session, what string, got, want T) {
	s.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}

// eventually waits for background work. Its patience covers a missed message and the next sweep.
func (s *session) eventually(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting until %s", what)
		}
	}
}

// feed is a feed of the test's own.
type feed struct {
	*client.Feed
	s    *session
	path string
}

func (s *session) feed(name string) feed { return feed{s.client.Feed(name), s, "/v1/feeds/" + name} }

// newFeed makes a feed with settings in JSON, or with none.
func (s *session) newFeed(settings string) feed {
	s.Helper()
	f := s.feed(randomName())
	s.do("PUT "+f.path, settings).is(http.StatusCreated)
	return f
}

// neverSeals is the settings of a feed whose auto stream stays open for the whole test.
const neverSeals = `{"seal_after_ms": 900000}`

func (f feed) commit(records ...api.Record) api.CommitNum {
	f.s.Helper()
	return must(f.Append(f.s.Context(), records, client.Sealed()))(f.s).Commit
}

func (f feed) read(q api.PageQuery) []api.Record {
	f.s.Helper()
	return collect(f.s, f.Records(f.s.Context(), q))
}

func (f feed) describe() api.Feed {
	f.s.Helper()
	return must(f.Describe(f.s.Context()))(f.s)
}

// table returns the value of each key that is present.
func (f feed) table() map[string]string {
	f.s.Helper()
	table := map[string]string{}
	for _, r := range f.read(api.PageQuery{Mode: api.Latest}) {
		if r.Form != api.Tombstone {
			table[r.Key] = string(r.Value)
		}
	}
	return table
}

func (f feed) verify() {
	f.s.Helper()
	for _, step := range collect(f.s, f.Verify(f.s.Context())) {
		equal(f.s, "damage in "+f.Name(), step.Problems, nil)
	}
}

func put(key string, version int64, value string) api.Record {
	return api.Record{Key: key, Version: version, Value: []byte(value)}
}

func tombstone(key string, version int64) api.Record {
	return api.Record{Key: key, Version: version, Form: api.Tombstone}
}

func offsets(records []api.Record) (all []api.Offset) {
	for _, r := range records {
		all = append(all, r.Offset)
	}
	return all
}

func values(records []api.Record) (all []string) {
	for _, r := range records {
		all = append(all, string(r.Value))
	}
	return all
}

// changes writes a diff as "+added", "~updated" and "-deleted", in key order.
func (f feed) changes(from, to api.Position) (all []string) {
	f.s.Helper()
	for _, entry := range collect(f.s, f.Diff(f.s.Context(), from, to)) {
		switch {
		case entry.After == nil: // After a trim it may have no Before either.
			all = append(all, "-"+entry.Key)
		case entry.Before == nil:
			all = append(all, "+"+entry.Key)
		default:
			all = append(all, "~"+entry.Key)
		}
	}
	return all
}

// latest returns the offset of a key's winner, or -1.
func (f feed) latest(key string, at api.Position) api.Offset {
	f.s.Helper()
	r, err := f.Latest(f.s.Context(), key, at)
	if errors.Is(err, api.ErrKeyNotFound) {
		return -1
	}
	f.s.ok(err)
	return r.Offset
}

const (
	oneRecord = `{"records": [{"key": "k", "value": "v"}]}`
	ndjson    = "application/x-ndjson"
)
