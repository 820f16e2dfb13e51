package httpapi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

func TestMetricsShowABoundedNumberOfWhatTheTokenMaySee(t *testing.T) {
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	clock, ctx := memstore.NewClock(), t.Context()
	a, err := app.New(memstore.New(clock, memstore.NewRand(1)).Ports(), app.Config{
		RootTokenSHA256: app.HashToken("root"), Scrape: func(io.Writer, telemetry.Metrics) {},
	})
	check(a, err)
	server := httptest.NewServer(a.Handler(app.All))
	defer server.Close()
	c, err := client.New(server.URL, client.WithToken("root"))
	check(c, err)
	scrape := func(token string) string {
		req, answer := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
		req.Header.Set("Authorization", "Bearer "+token)
		server.Config.Handler.ServeHTTP(answer, req)
		return answer.Body.String()
	}

	for _, name := range []string{"mine", "theirs"} {
		check(c.Feed(name).Create(ctx, api.SettingsPatch{}))
		check(c.Feed(name).Append(ctx, []api.Record{{Value: []byte("1")}, {Value: []byte("2")}}, client.Sealed()))
		check(c.Feed(name).Subscription("of-"+name, api.Earliest).Describe(ctx))
	}
	clock.Advance(time.Minute)
	scopes := []api.Scope{api.ScopeRead, api.ScopeConsume}
	token, err := c.CreateToken(ctx, api.TokenRequest{Name: "t", Feeds: []string{"mine"}, Scopes: scopes})
	check(token, err)
	scoped := scrape(token.Token)
	for _, want := range []string{
		`sealfeed_feed_head{feed="mine"} 1`,
		`sealfeed_subscription_backlog{feed="mine",subscription="of-mine"} 2`,
		`sealfeed_subscription_lag_seconds{feed="mine",subscription="of-mine"} 60`,
		`sealfeed_series_incomplete 0`,
	} {
		if !strings.Contains(scoped, "\n"+want+"\n") || strings.Contains(scoped, "theirs") {
			t.Errorf("want %s, and nothing of the other feed, in:\n%s", want, scoped)
		}
	}

	for i := range 1000 {
		check(a.Engine.Feeds.Create(ctx, fmt.Sprint("f", i), api.SettingsPatch{}))
	}
	all := scrape("root")
	if n := strings.Count(all, "sealfeed_feed_head{"); n != 1000 || !strings.Contains(all, "\nsealfeed_series_incomplete 1\n") {
		t.Errorf("of 1002 feeds %d have series, and it ends with %q", n, all[max(len(all)-100, 0):])
	}
}
