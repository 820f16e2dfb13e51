package lambdaevent_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/transport/lambdaevent"
)

type event = events.APIGatewayV2HTTPRequest

// serve sends h a GET of /, as changed by edit, and returns the answer with its body decoded.
func serve(ctx context.Context, t *testing.T, edit func(*event), h http.HandlerFunc) events.APIGatewayV2HTTPResponse {
	t.Helper()
	e := event{Version: "2.0", RawPath: "/"}
	e.RequestContext.Stage, e.RequestContext.HTTP.Method = "$default", http.MethodGet
	if edit != nil {
		edit(&e)
	}
	payload, err := json.Marshal(e)
	if err != nil {
		t.Fatal(err)
	}
	if payload, err = lambdaevent.HTTP(h).Invoke(ctx, payload); err != nil {
		t.Fatal(err)
	}
	if len(payload) > 6<<20 {
		t.Fatalf("the answer has %d bytes, more than Lambda takes", len(payload))
	}
	var answer events.APIGatewayV2HTTPResponse
	if err := json.Unmarshal(payload, &answer); err != nil {
		t.Fatal(err)
	}
	body, err := base64.StdEncoding.DecodeString(answer.Body)
	if err != nil || answer.IsBase64Encoded != (len(body) > 0) {
		t.Fatalf("a body of %d bytes has isBase64Encoded %t: %v", len(body), answer.IsBase64Encoded, err)
	}
	answer.Body = string(body)
	return answer
}

func TestRequest(t *testing.T) {
	type seen struct{ Path, Key, Body, Host, Token string }
	for name, c := range map[string]struct {
		edit func(*event)
		want seen
	}{
		"the path is not decoded again": {func(e *event) { e.RawPath = "/v1/a%2Fb?c 100%" }, seen{Path: "/v1/a%2Fb?c 100%"}},
		"a named stage is dropped":      {func(e *event) { e.RawPath, e.RequestContext.Stage = "/prod/v1/info", "prod" }, seen{Path: "/v1/info"}},
		"a stage alone is the root":     {func(e *event) { e.RawPath, e.RequestContext.Stage = "/prod", "prod" }, seen{Path: "/"}},
		"a stage is a whole segment":    {func(e *event) { e.RawPath, e.RequestContext.Stage = "/v1/info", "v" }, seen{Path: "/v1/info"}},
		"the raw query counts": {func(e *event) {
			e.RawQueryString, e.QueryStringParameters = "key=a%252Fb%2C%2B%23", map[string]string{"key": "other"}
		}, seen{Path: "/", Key: "a%2Fb,+#"}},
		"a text body":   {func(e *event) { e.Body = "/w==" }, seen{Path: "/", Body: "/w=="}},
		"a binary body": {func(e *event) { e.Body, e.IsBase64Encoded = "/w==", true }, seen{Path: "/", Body: "\xff"}},
		"headers come in lower case": {func(e *event) {
			e.Headers = map[string]string{"host": "api.example", "authorization": "Bearer t"}
		}, seen{Path: "/", Host: "api.example", Token: "Bearer t"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got seen
			serve(t.Context(), t, c.edit, func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				got = seen{r.URL.Path, r.URL.Query().Get("key"), string(body), r.Host, r.Header.Get("Authorization")}
			})
			if got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestResponse(t *testing.T) {
	handler := func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Vary"] = []string{"Origin", "Accept-Encoding"}
		w.WriteHeader(http.StatusCreated)
		w.Header().Set("Late", "not sent")
		_, _ = io.WriteString(w, "\xff\x00")
	}
	want := events.APIGatewayV2HTTPResponse{
		StatusCode: http.StatusCreated, Headers: map[string]string{"Vary": "Origin, Accept-Encoding"}, Body: "\xff\x00", IsBase64Encoded: true,
	}
	if diff := cmp.Diff(want, serve(t.Context(), t, nil, handler)); diff != "" {
		t.Error(diff)
	}
	want.Body, want.IsBase64Encoded = "", false
	head := func(e *event) { e.RequestContext.HTTP.Method = http.MethodHead }
	if diff := cmp.Diff(want, serve(t.Context(), t, head, handler)); diff != "" {
		t.Error("HEAD:", diff)
	}
}

func TestResponseSize(t *testing.T) {
	quotes := func(n int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Request-Id", "r1")
			w.Header().Set("Content-Encoding", "zstd")
			_, _ = w.Write(bytes.Repeat([]byte{'"'}, n))
		}
	}
	if got := serve(t.Context(), t, nil, quotes(api.MaxPageBytes)); got.StatusCode != http.StatusOK || len(got.Body) != api.MaxPageBytes {
		t.Errorf("a full page gave status %d and %d bytes", got.StatusCode, len(got.Body))
	}
	got := serve(t.Context(), t, nil, quotes(5<<20))
	headers := map[string]string{"Request-Id": "r1", "Content-Type": "application/problem+json"}
	if got.StatusCode != http.StatusRequestEntityTooLarge || !strings.Contains(got.Body, `"too_large"`) || !cmp.Equal(got.Headers, headers) {
		t.Errorf("5 MiB gave %d %v %.200s", got.StatusCode, got.Headers, got.Body)
	}
}

func TestRequestEndsBeforeTheGatewayAndTheFunction(t *testing.T) {
	for timeout, want := range map[time.Duration]time.Duration{time.Minute: 25 * time.Second, 10 * time.Second: 8 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			start := time.Now()
			serve(ctx, t, nil, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
			if got := time.Since(start); got != want {
				t.Errorf("a function with %v gave its request %v, want %v", timeout, got, want)
			}
		})
	}
}

func TestAnEmptyAnswerIsNotMarkedAsBase64(t *testing.T) {
	answer := serve(t.Context(), t, nil, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	if answer.StatusCode != http.StatusNoContent || answer.IsBase64Encoded {
		t.Errorf("got %+v", answer)
	}
}

func TestOtherEventsAreNotRequests(t *testing.T) {
	for _, payload := range []string{
		``, `{}`, `{"version": "1.0", "httpMethod": "GET", "path": "/"}`,
		`{"version": "2.0", "requestContext": {"http": {"method": "POST"}}, "isBase64Encoded": true, "body": "!"}`,
	} {
		if _, err := lambdaevent.HTTP(http.NotFoundHandler()).Invoke(t.Context(), []byte(payload)); err == nil {
			t.Errorf("%q was served", payload)
		}
	}
}
