package app_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

func TestAnAppWithNoRootTokenIsNeverOpenByAccident(t *testing.T) {
	for _, config := range []app.Config{
		{}, {RootTokenSHA256: "the token itself"}, {RootTokenSHA256: "abcd"}, {Open: true, RootTokenSHA256: app.HashToken("t")},
	} {
		if _, err := app.New(storage.Ports{}, config); err == nil {
			t.Errorf("%+v was accepted", config)
		}
	}
}

func TestCloudWatchHearsOfWorkAndNothingFromAnIdleStack(t *testing.T) {
	clock := memstore.NewClock()
	var out bytes.Buffer
	a, err := app.New(memstore.New(clock, memstore.NewRand(1)).Ports(),
		app.Config{RootTokenSHA256: app.HashToken("root"), MetricsOut: &out, Stack: "prod", ReportTraffic: true})
	if err != nil {
		t.Fatal(err)
	}
	send := func(f app.Function, method, path, token, body string, want int) {
		r, w := httptest.NewRequestWithContext(telemetry.WithID(t.Context(), "given"), method,
			path, strings.NewReader(body)), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+token)
		if a.Handler(f).ServeHTTP(w, r); w.Code != want || w.Header().Get("Request-Id") != "given" {
			t.Fatalf("%s %s gave %d %v %s", method, path, w.Code, w.Header(), w.Body)
		}
	}
	sweepAfter := func(d time.Duration) {
		clock.Advance(d)
		for _, f := range []app.Function{app.Sealer, app.Janitor} {
			if err := a.RunSchedule(t.Context(), f); err != nil {
				t.Fatal(err)
			}
		}
	}

	send(app.Admin, "PUT", "/v1/feeds/f", "root", "", http.StatusCreated)
	send(app.Ingest, "POST", "/v1/feeds/f/records", "root", `{"records": [{"value": "four"}]}`, http.StatusOK)
	sweepAfter(61 * time.Second) // The stream was due after one, and its message is never delivered.
	for _, want := range []string{`"Appends":1,"AppendBytes":4,`, `"SealLag":60,`} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s is missing from\n%s", want, &out)
		}
	}

	for range 5 {
		sweepAfter(48 * time.Hour)
	}
	out.Reset()
	sweepAfter(48 * time.Hour)
	send(app.Read, "GET", "/healthz", "", "", http.StatusOK)
	send(app.Read, "GET", "/v1/feeds", "guess", "", http.StatusUnauthorized)
	if out.Len() > 0 {
		t.Errorf("an idle stack wrote\n%s", &out)
	}
}

func TestByDefaultOnlyARequestThatFailsLeavesALine(t *testing.T) {
	var out bytes.Buffer
	a, err := app.New(memstore.New(memstore.NewClock(), memstore.NewRand(1)).Ports(),
		app.Config{Open: true, Log: slog.New(slog.NewJSONHandler(&out, nil)), MetricsOut: &out})
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ method, path, body, logged string }{
		{"PUT", "/v1/feeds/f", "", ""},
		{"POST", "/v1/feeds/f/records", `{"records": [{"value": 1}]}`, ""},
		{"GET", "/v1/feeds/f/records", "", ""},
		{"GET", "/v1/feeds/other", "", `"code":"feed_not_found"`},
	} {
		out.Reset()
		a.Handler(app.All).ServeHTTP(httptest.NewRecorder(),
			httptest.NewRequestWithContext(t.Context(), step.method, "http://localhost"+step.path, strings.NewReader(step.body)))
		if got := out.String(); (got == "") != (step.logged == "") || !strings.Contains(got, step.logged) {
			t.Errorf("%s %s wrote %q, want %q", step.method, step.path, got, step.logged)
		}
	}
}
