package scenarios_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
)

// fault is what happens to the requests that match On, which is a method and the end of a path.
type fault struct {
	On                 string
	Times              int
	Forward, Cut, Pass bool
	Status             int
	Body               json.RawMessage
	Headers            map[string]string
	Before, After      json.RawMessage
}

// proxy stands between a client and the server, as a gateway would.
type proxy struct {
	t           *testing.T
	url, server string
	upstream    *http.Transport

	mu      sync.Mutex
	fault   fault
	matched int
}

func startProxy(t *testing.T, server string) *proxy {
	p := &proxy{t: t, server: server, upstream: &http.Transport{DisableCompression: true}}
	listener := httptest.NewServer(p)
	t.Cleanup(listener.Close)
	t.Cleanup(p.upstream.CloseIdleConnections)
	p.url = listener.URL
	return p
}

// do runs a step if it is one of the test's own.
func (p *proxy) do(text []byte) (result []byte, handled bool, err error) {
	var step struct {
		Op, Request, Subscription, Feed string
		fault
	}
	if err := json.Unmarshal(text, &step); err != nil {
		return nil, true, err
	}
	switch step.Op {
	case "http":
		result, err = p.send(step.Request, plain(step.Body))
		return result, true, err
	case "replace":
		if _, err := p.send("DELETE /v1/feeds/"+step.Feed, nil); err != nil {
			return nil, true, err
		}
		result, err = p.send("PUT /v1/feeds/"+step.Feed, nil)
		return result, true, err
	case "evict":
		return []byte("{}"), true, p.evict(step.Subscription)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch step.Op {
	case "fault":
		step.Times = cmp.Or(step.Times, 1)
		p.fault, p.matched = step.fault, 0
		return []byte("{}"), true, nil
	case "requests":
		return fmt.Appendf(nil, `{"count":%d}`, p.matched), true, nil
	}
	return nil, false, nil
}

// plain returns the text of a JSON string, and any other JSON as it is.
func plain(body json.RawMessage) []byte {
	var text string
	if json.Unmarshal(body, &text) == nil {
		return []byte(text)
	}
	return body
}

func (p *proxy) send(request string, body []byte) ([]byte, error) {
	method, path, _ := strings.Cut(request, " ")
	resp, answer, err := p.forward(method, path, http.Header{"Authorization": {"Bearer " + rootToken}}, bytes.NewReader(body))
	if err == nil && resp.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s: %s", request, answer)
	}
	if len(answer) == 0 {
		answer = []byte("{}")
	}
	return answer, err
}

func (p *proxy) evict(subscription string) error {
	path := "/v1/subscriptions/" + subscription
	answer, err := p.send("GET "+path, nil)
	if err != nil {
		return err
	}
	var described api.Subscription
	if err := json.Unmarshal(answer, &described); err != nil || len(described.Members) == 0 {
		return fmt.Errorf("no member to evict in %s: %w", answer, err)
	}
	for _, member := range described.Members {
		if _, err := p.send("DELETE "+path+"/members/"+member.ID, nil); err != nil {
			return err
		}
	}
	return nil
}

type response struct {
	StatusCode int
	Header     http.Header
}

func (p *proxy) forward(method, target string, header http.Header, body io.Reader) (response, []byte, error) {
	req, err := http.NewRequestWithContext(p.t.Context(), method, p.server+target, body)
	if err != nil {
		return response{}, nil, err
	}
	req.Header = header
	resp, err := p.upstream.RoundTrip(req)
	if err != nil {
		return response{}, nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	return response{resp.StatusCode, resp.Header}, answer, err
}

// faultFor returns the fault that a request meets, if any.
func (p *proxy) faultFor(r *http.Request) (fault, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	method, suffix, _ := strings.Cut(p.fault.On, " ")
	pollAdvances := p.fault.On == "POST /advance" && r.URL.Query().Has("advance") // A client may advance either way.
	if !pollAdvances && (r.Method != method || !strings.HasSuffix(r.URL.Path, suffix)) {
		return fault{}, false
	}
	p.matched++
	return p.fault, p.matched <= p.fault.Times
}

func (p *proxy) hook(step json.RawMessage) {
	if step != nil {
		if _, _, err := p.do(step); err != nil {
			p.t.Error(err)
		}
	}
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	f, faulty := p.faultFor(r)
	if faulty {
		p.hook(f.Before)
		faulty = f.Before == nil
	}
	var resp response
	var answer []byte
	if err == nil && (!faulty || f.Forward || f.Cut) {
		resp, answer, err = p.forward(r.Method, r.URL.RequestURI(), r.Header, bytes.NewReader(body))
	}
	if faulty {
		p.hook(f.After)
		faulty = !f.Pass
	}
	switch {
	case err != nil, faulty && f.Status == 0 && !f.Cut:
		panic(http.ErrAbortHandler)
	case faulty && f.Cut:
		w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
		_, _ = w.Write(answer[:len(answer)/2])
	case faulty:
		for name, value := range f.Headers {
			w.Header().Set(name, value)
		}
		w.WriteHeader(f.Status)
		_, _ = w.Write(plain(f.Body))
	default:
		maps.Copy(w.Header(), resp.Header)
		w.WriteHeader(resp.StatusCode)
		_, _ = w.Write(answer)
	}
}
