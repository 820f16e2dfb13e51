package lambdaevent

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

// requestTimeout is above the longest poll, and far enough below API Gateway's 30 s that a request
// which runs out of time, even after a cold start, gets our answer and not the gateway's.
const requestTimeout = 25 * time.Second

// HTTP serves the events of an HTTP API, in payload format 2.0, with h.
func HTTP(h http.Handler) Handler {
	return func(ctx context.Context, event []byte) ([]byte, error) {
		ctx, cancel := withMargin(ctx)
		defer cancel()
		ctx, cancel = context.WithTimeout(ctx, requestTimeout)
		defer cancel()

		r, err := decodeRequest(ctx, event)
		if err != nil {
			return nil, fmt.Errorf("reading the HTTP API event: %w", err)
		}
		w := &response{header: http.Header{}}
		h.ServeHTTP(w, r)
		if r.Method == http.MethodHead {
			w.body.Reset()
		}
		answer, err := w.encode()
		if err != nil || len(answer) <= maxPayloadBytes {
			return answer, err
		}
		return w.refuseAsTooLarge()
	}
}

func decodeRequest(ctx context.Context, payload []byte) (*http.Request, error) {
	var event events.APIGatewayV2HTTPRequest
	if err := json.Unmarshal(payload, &event); err != nil {
		return nil, err
	}
	if event.Version != "2.0" || event.RequestContext.HTTP.Method == "" {
		return nil, errors.New("it is not a request in payload format 2.0")
	}
	body := []byte(event.Body)
	if event.IsBase64Encoded {
		var err error
		if body, err = base64.StdEncoding.DecodeString(event.Body); err != nil {
			return nil, fmt.Errorf("its body: %w", err)
		}
	}
	ctx = telemetry.WithID(ctx, event.RequestContext.RequestID) // as in the gateway's access log
	r, err := http.NewRequestWithContext(ctx, event.RequestContext.HTTP.Method, "", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// The path has been decoded already, and the parsed query has lost the difference between a
	// comma and a repeat. So neither is parsed here.
	r.URL = &url.URL{Path: withoutStage(event.RawPath, event.RequestContext.Stage), RawQuery: event.RawQueryString}
	r.RequestURI = r.URL.RequestURI()
	r.RemoteAddr = event.RequestContext.HTTP.SourceIP
	for name, value := range event.Headers {
		r.Header.Set(name, value)
	}
	r.Host = r.Header.Get("Host")
	r.Header.Del("Host")
	return r, nil
}

// withoutStage removes the name of the stage, which API Gateway puts first unless it is $default.
func withoutStage(path, stage string) string {
	if path == "/"+stage {
		return "/"
	}
	if rest, ok := strings.CutPrefix(path, "/"+stage+"/"); ok {
		return "/" + rest
	}
	return path
}

// response is an http.ResponseWriter that keeps the whole answer, as an HTTP API cannot stream.
type response struct {
	header http.Header
	sent   http.Header // header, as it was at WriteHeader
	status int
	body   bytes.Buffer
}

func (w *response) Header() http.Header { return w.header }

func (w *response) WriteHeader(status int) {
	if w.status == 0 {
		w.status, w.sent = status, w.header.Clone()
	}
}

func (w *response) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.body.Write(p)
}

// responseEvent is a function's answer to an HTTP API.
type responseEvent struct {
	StatusCode      int               `json:"statusCode"`
	Headers         map[string]string `json:"headers"`
	Body            []byte            `json:"body,omitempty"`
	IsBase64Encoded bool              `json:"isBase64Encoded"`
}

// encode returns the answer with any body in base64: that adds a third, where escaping can double it.
// An empty body is not marked as base64, because some releases of `sam local` then fail to decode it.
func (w *response) encode() ([]byte, error) {
	w.WriteHeader(http.StatusOK)
	headers := make(map[string]string, len(w.sent))
	for name, values := range w.sent {
		headers[name] = strings.Join(values, ", ")
	}
	return json.Marshal(responseEvent{w.status, headers, w.body.Bytes(), w.body.Len() > 0})
}

// refuseAsTooLarge replaces an answer that Lambda would turn into a bare 500.
func (w *response) refuseAsTooLarge() ([]byte, error) {
	problem := api.ErrTooLarge.Withf("the answer of %d bytes does not fit Lambda's limit of 6 MiB: ask for less with limit", w.body.Len())
	w.status = problem.Status
	w.sent.Del("Content-Encoding")
	w.sent.Del("Content-Length")
	w.sent.Set("Content-Type", "application/problem+json")
	w.body.Reset()
	if err := json.NewEncoder(&w.body).Encode(problem); err != nil {
		return nil, err
	}
	return w.encode()
}
