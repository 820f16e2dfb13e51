package httpapi_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

const oneRecord = `{"records": [{"key": "secret-key", "value": "secret-value"}]}`

// fixture is an app in memory that has the feed "f".
type fixture struct {
	t       testing.TB
	app     *app.App
	backend *memstore.Backend
	handler http.Handler
	log     bytes.Buffer
	onPut   func() error // runs before each object is stored
}

type hookedBlobs struct {
	storage.Blobs
	f *fixture
}

func (b hookedBlobs) Put(ctx context.Context, name string, data []byte) error {
	if b.f.onPut != nil {
		if err := b.f.onPut(); err != nil {
			return err
		}
	}
	return b.Blobs.Put(ctx, name, data)
}

func newFixture(t testing.TB, config app.Config) *fixture {
	f := &fixture{t: t, backend: memstore.New(storage.SystemClock{}, memstore.NewRand(1))}
	ports := f.backend.Ports()
	ports.Blobs = hookedBlobs{ports.Blobs, f}
	config.Open = config.RootTokenSHA256 == ""
	config.Log = slog.New(slog.NewTextHandler(&f.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	if f.app, err = app.New(ports, config); err != nil {
		t.Fatal(err)
	}
	f.handler = f.app.Handler(app.All)
	f.expect(http.StatusCreated, "PUT /v1/feeds/f", `{"seal_after_ms": 900000}`)
	return f
}

// newRequest makes a request with the token "root", and with headers as names and values in turn.
func newRequest(request, body string, headers ...string) *http.Request {
	method, path, _ := strings.Cut(request, " ")
	r := httptest.NewRequest(method, "http://127.0.0.1:7480"+path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer root")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if host := r.Header.Get("Host"); host != "" {
		r.Host = host
	}
	return r
}

func (f *fixture) serve(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	f.handler.ServeHTTP(w, r)
	return w
}

func (f *fixture) expect(status int, request, body string, headers ...string) *httptest.ResponseRecorder {
	f.t.Helper()
	w := f.serve(newRequest(request, body, headers...))
	if w.Code != status {
		f.t.Errorf("%s %q gave %d %.300s, want %d", request, headers, w.Code, w.Body, status)
	}
	return w
}

func problemOf(w *httptest.ResponseRecorder) (problem api.Error) {
	if w.Header().Get("Content-Type") == "application/problem+json" {
		_ = json.Unmarshal(w.Body.Bytes(), &problem)
	}
	return problem
}

func TestFailuresAreLoggedButNotShown(t *testing.T) {
	const internal = "arn:aws:s3:::private-bucket"
	for name, test := range map[string]struct {
		fault func() error
		want  api.Code
	}{
		"unknown":   {func() error { return errors.New(internal) }, api.ErrUnavailable},
		"throttled": {func() error { return fmt.Errorf("%s: %w", internal, storage.ErrThrottled) }, api.ErrThrottled},
		"full disk": {func() error { return fmt.Errorf("%s: %w", internal, syscall.ENOSPC) }, api.ErrUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, app.Config{Tuning: app.Tuning{NoTable: true}})
			f.onPut = test.fault
			w := f.expect(test.want.Status(), "POST /v1/feeds/f/records", oneRecord)
			if problemOf(w).Code != test.want || strings.Contains(w.Body.String(), internal) || w.Header().Get("Retry-After") != "1" {
				t.Errorf("the answer is %v %s", w.Header(), w.Body)
			}
			if log := f.log.String(); !strings.Contains(log, internal) || !strings.Contains(log, w.Header().Get("Request-Id")) {
				t.Errorf("the log lacks the cause or the id:\n%s", log)
			}
			if m := f.app.Observer.Metrics(); m.Errors != 1 || m.Appends != 0 {
				t.Errorf("the metrics are %+v", m)
			}
		})
	}
}

type panicking struct{}

func (panicking) Read([]byte) (int, error) { panic("out of order") }
func (panicking) Close() error             { return nil }

func TestAPanicIsAProblemToo(t *testing.T) {
	f := newFixture(t, app.Config{})
	r := newRequest("POST /v1/feeds/f/records", oneRecord)
	r.Body = panicking{}
	if w := f.serve(r); problemOf(w).Code != api.ErrUnavailable || strings.Contains(w.Body.String(), "out of order") {
		t.Errorf("the answer is %d %s", w.Code, w.Body)
	}
	if log := f.log.String(); !strings.Contains(log, "out of order") || !strings.Contains(log, "readWire") {
		t.Errorf("the log lacks the panic or its stack:\n%s", log)
	}
}

func TestDamageIsCorruptAndNamesTheObject(t *testing.T) {
	f := newFixture(t, app.Config{Tuning: app.Tuning{NoTable: true}})
	f.expect(http.StatusOK, "POST /v1/feeds/f/records", oneRecord)
	object := f.backend.Blobs.Objects()[0].Name
	f.backend.Blobs.Damage(object, func(data []byte) []byte {
		data[len(data)/2] ^= 1
		return data
	})
	problem := problemOf(f.expect(http.StatusInternalServerError, "GET /v1/feeds/f/streams/1/records", ""))
	if problem.Code != api.ErrCorrupt || !strings.Contains(problem.Detail, object) {
		t.Errorf("the problem is %+v, want it to name %s", problem, object)
	}
}

func TestTheLogHoldsNoPayloadKeyOrToken(t *testing.T) {
	f := newFixture(t, app.Config{RootTokenSHA256: app.HashToken("root")})
	var token api.Token
	_ = json.Unmarshal(f.expect(http.StatusCreated, "POST /v1/tokens", `{"name": "t", "feeds": ["f"], "scopes": ["admin"]}`).Body.Bytes(),
		&token)
	bearer := []string{"Authorization", "Bearer " + token.Token}
	f.expect(http.StatusOK, "POST /v1/feeds/f/records?seal=true", oneRecord, bearer...)
	f.expect(http.StatusOK, "GET /v1/feeds/f/latest?key=secret-key", "", bearer...)
	f.expect(http.StatusNotFound, "GET /v1/feeds/f/latest?key=secret-other", "", bearer...)
	f.expect(http.StatusBadRequest, "POST /v1/feeds/f/records", `{"records": [{"secret-field": 1}]}`, bearer...)
	f.expect(http.StatusUnauthorized, "GET /v1/info", "", "Authorization", "Bearer secret-guess")
	if log := f.log.String(); strings.Contains(log, "secret") || strings.Contains(log, token.Token) ||
		strings.Count(log, "token_name=t") != 4 {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestAScopedTokenKeepsTheAppendBudget(t *testing.T) {
	f := newFixture(t, app.Config{RootTokenSHA256: app.HashToken("root")})
	var token api.Token
	_ = json.Unmarshal(f.expect(http.StatusCreated, "POST /v1/tokens", `{"name": "t", "feeds": ["f"], "scopes": ["append"]}`).Body.Bytes(),
		&token)
	var used string
	for range 2 {
		used = f.expect(http.StatusOK, "POST /v1/feeds/f/records", oneRecord, "Authorization",
			"bearer "+token.Token).Header().Get("Sealfeed-Usage")
	}
	if !strings.Contains(used, "blob_put=0,") || !strings.HasSuffix(used, "table_read=0, table_write=2, queue=0") {
		t.Errorf("a warm append used %s", used)
	}
}

func TestPathsMatchExactly(t *testing.T) {
	f := newFixture(t, app.Config{})
	for request, want := range map[string]api.Code{
		"GET /v1/feeds/":             api.ErrRouteNotFound,
		"GET /v1//feeds":             api.ErrRouteNotFound,
		"GET /v1/feeds/g/../f":       api.ErrRouteNotFound,
		"GET /metrics":               api.ErrRouteNotFound,
		"GET /v1/feeds/f%2Fhead":     api.ErrInvalidRequest,
		"POST /healthz":              api.ErrMethodNotAllowed,
		"OPTIONS /v1/feeds/f/latest": api.ErrMethodNotAllowed,
	} {
		if got := problemOf(f.expect(want.Status(), request, "")).Code; got != want {
			t.Errorf("%s gave %q, want %s", request, got, want)
		}
	}
	f.expect(http.StatusOK, "HEAD /healthz?probe=1", "")

	f.handler = f.app.Handler(app.Read)
	f.expect(http.StatusOK, "GET /v1/feeds/f", "")
	f.expect(http.StatusNotFound, "DELETE /v1/feeds/f", "")
	f.expect(http.StatusNotFound, "GET /v1/tokens", "")
	f.expect(http.StatusMethodNotAllowed, "PATCH /v1/tokens", "") // The gateway sends every unknown method to one function.
}

func TestAnOpenServerKeepsWebPagesOut(t *testing.T) {
	f := newFixture(t, app.Config{AllowOrigins: []string{"HTTPS://App.example:443/"}})
	for _, host := range []string{"localhost:7480", "LOCALHOST", "127.0.0.2:1", "[::1]:7480"} {
		f.expect(http.StatusOK, "GET /v1/feeds", "", "Host", host)
	}
	for _, host := range []string{"evil.example:7480", "localhost.evil.example", "127.0.0.1.evil.example", "192.0.2.1"} {
		f.expect(http.StatusForbidden, "GET /v1/feeds", "", "Host", host)
	}
	for _, origin := range []string{"http://127.0.0.1:7480", "http://localhost:7480", "https://app.example"} {
		f.expect(http.StatusOK, "POST /v1/feeds/f/records", oneRecord, "Origin", origin)
	}
	for _, origin := range []string{
		"https://evil.example", "http://evil.example:7480", "http://localhost:3000", "http://app.example", "null",
	} {
		f.expect(http.StatusForbidden, "POST /v1/feeds/f/records", oneRecord, "Origin", origin)
	}
	const advancing = "GET /v1/subscriptions/s/poll?advance=head"
	f.expect(http.StatusCreated, "PUT /v1/subscriptions/s?feed=f", "")
	for _, site := range []string{"cross-site", "same-site"} {
		f.expect(http.StatusForbidden, advancing, "", "Sec-Fetch-Site", site)
		f.expect(http.StatusOK, advancing, "", "Sec-Fetch-Site", site, "Origin", "https://app.example")
		f.expect(http.StatusOK, "GET /v1/feeds/f", "", "Sec-Fetch-Site", site)
	}
	f.expect(http.StatusOK, advancing, "", "Sec-Fetch-Site", "same-origin")
}

func TestOnlyAllowedOriginsMayReadAnswers(t *testing.T) {
	f := newFixture(t, app.Config{RootTokenSHA256: app.HashToken("root"), AllowOrigins: []string{"https://app.example"}})
	for origin, want := range map[string]struct {
		preflight int
		allow     string
	}{
		"https://app.example":  {http.StatusNoContent, "https://app.example"},
		"https://evil.example": {http.StatusForbidden, ""},
	} {
		for _, w := range []*httptest.ResponseRecorder{
			f.expect(want.preflight, "OPTIONS /v1/feeds/f", "", "Origin", origin, "Access-Control-Request-Method", "PUT", "Authorization", ""),
			f.expect(http.StatusOK, "GET /v1/feeds/f", "", "Origin", origin, "Host", "feeds.example"),
			f.expect(http.StatusUnauthorized, "GET /v1/feeds/f", "", "Origin", origin, "Authorization", ""),
		} {
			if got := w.Header().Get("Access-Control-Allow-Origin"); got != want.allow || w.Header().Get("Vary") != "Origin" {
				t.Errorf("%s got %d with %v", origin, w.Code, w.Header())
			}
		}
	}
	for _, origin := range []string{"app.example", "https://app.example/path", "https://*.example", ""} {
		if _, err := app.New(f.backend.Ports(), app.Config{Open: true, AllowOrigins: []string{origin}}); err == nil {
			t.Errorf("%q was taken for an origin", origin)
		}
	}
}
