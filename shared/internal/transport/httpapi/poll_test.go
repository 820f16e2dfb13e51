package httpapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/transport/lambdaevent"
)

func TestARelayedPollGivesTheSamePage(t *testing.T) {
	config := app.Config{RootTokenSHA256: app.HashToken("root")}
	f, relayed := newFixture(t, config), 0
	reader := lambdaevent.HTTP(f.app.Handler(app.Read))
	config.Reader = lambdaevent.Handler(func(ctx context.Context, event []byte) ([]byte, error) {
		relayed++
		return reader(ctx, event)
	})
	small, err := app.New(f.backend.Ports(), config)
	if err != nil {
		t.Fatal(err)
	}
	waiter := &fixture{t: t, handler: small.Handler(app.Waiter)}

	var large []string
	for i := range 3000 {
		large = append(large, fmt.Sprintf(`{"key": "k%d", "value": "%0400d"}`, i%2000, i%2500))
	}
	f.expect(http.StatusOK, "POST /v1/feeds/f/records?seal=true", `{"records": [`+strings.Join(large, ",")+`]}`)
	f.expect(http.StatusOK, "POST /v1/feeds/f/records?seal=true", oneRecord)
	f.expect(http.StatusCreated, "PUT /v1/subscriptions/s?feed=f", "")
	f.expect(http.StatusOK, "PUT /v1/subscriptions/s/members/m", "{}")

	for _, test := range []struct {
		poll            string
		status, relayed int
	}{
		{"feeds/f/poll?limit=1500", http.StatusOK, 1},
		{"feeds/f/poll?mode=DEDUP&payload=false", http.StatusOK, 1},
		{"feeds/f/poll?mode=LATEST", http.StatusOK, 1},
		{"feeds/f/poll?from=offset:2999", http.StatusOK, 1},
		{"feeds/f/poll?from=1", http.StatusOK, 0},
		{"feeds/f/poll?from=1&mode=LATEST", http.StatusOK, 0},
		{"feeds/f/poll?from=1&mode=LATEST&since=0", http.StatusOK, 1},
		{"feeds/f/poll?from=1&mode=CHANGES", http.StatusOK, 1},
		{"feeds/f/poll?from=head&mode=CHANGES", http.StatusOK, 0},
		{"feeds/f/poll?to=9", http.StatusBadRequest, 1},
		{"subscriptions/s/poll?member=m&mode=CHANGES", http.StatusOK, 1},
		{"subscriptions/s/poll?segments=0-63", http.StatusOK, 1},
		{"subscriptions/s/poll?from=1", http.StatusOK, 0},
		{"subscriptions/s/poll?member=m&advance=offset:10", http.StatusOK, 1},
	} {
		relayed = 0
		got, want := waiter.serve(newRequest("GET /v1/"+test.poll, "")), f.serve(newRequest("GET /v1/"+test.poll, ""))
		if got.Code != want.Code || got.Body.String() != want.Body.String() || (got.Code == http.StatusOK) != (test.status == http.StatusOK) {
			t.Errorf("%s gave %d %.200s, not %d %.200s", test.poll, got.Code, got.Body, want.Code, want.Body)
		}
		if relayed != test.relayed {
			t.Errorf("%s was relayed %d times", test.poll, relayed)
		}
	}
}

func TestAPollCanAdvanceFirst(t *testing.T) {
	f := newFixture(t, app.Config{})
	f.expect(http.StatusCreated, "PUT /v1/subscriptions/s?feed=f", "")
	poll := func(query string) (page api.Page) {
		if err := json.Unmarshal(f.expect(http.StatusOK, "GET /v1/subscriptions/s/poll?"+query, "").Body.Bytes(), &page); err != nil {
			t.Fatal(err)
		}
		return page
	}
	for range 3 {
		f.expect(http.StatusOK, "POST /v1/feeds/f/records?seal=true", oneRecord)
	}
	first := poll("limit=1")
	for _, query := range []string{"advance=" + string(first.End), "advance=" + string(first.End), ""} {
		if page := poll(query); len(page.Records) != 2 || page.Records[0].Offset != 1 {
			t.Errorf("the poll with %q gave %+v", query, page.Records)
		}
	}
	f.expect(http.StatusOK, "POST /v1/subscriptions/s/seek", `{"to": "earliest"}`)
	refusal := problemOf(f.serve(newRequest("GET /v1/subscriptions/s/poll?advance="+string(first.End), "")))
	if refusal.Code != api.ErrPositionConflict {
		t.Errorf("an end from before a seek gave %+v", refusal)
	}
}

func TestAPollThatAdvancesAndGivesUpSegmentsCanBeRepeated(t *testing.T) {
	f := newFixture(t, app.Config{})
	f.expect(http.StatusCreated, "PUT /v1/subscriptions/s?feed=f", "")
	f.expect(http.StatusOK, "PUT /v1/subscriptions/s/members/m", "{}")
	poll := func(query string) (page api.Page) {
		if err := json.Unmarshal(f.expect(http.StatusOK, "GET /v1/subscriptions/s/poll?member=m"+query, "").Body.Bytes(), &page); err != nil {
			t.Fatal(err)
		}
		return page
	}
	for range 2 {
		f.expect(http.StatusOK, "POST /v1/feeds/f/records?seal=true", oneRecord)
	}
	short, whole := poll("&limit=1"), poll("")
	f.expect(http.StatusOK, "PUT /v1/subscriptions/s/members/other", "{}")
	if first, repeat := poll("&advance="+string(short.End)), poll("&advance="+string(short.End)); repeat.End != first.End {
		t.Errorf("the poll gave %+v, and its repeat %+v", first, repeat)
	}
	refusal := problemOf(f.serve(newRequest("GET /v1/subscriptions/s/poll?member=m&advance="+string(whole.End), "")))
	if refusal.Code != api.ErrLeaseLost {
		t.Errorf("moving the other member's segments gave %+v", refusal)
	}
}

func TestARelayedPollKeepsTheHeadThatItFound(t *testing.T) {
	config := app.Config{RootTokenSHA256: app.HashToken("root")}
	f := newFixture(t, config)
	reader := lambdaevent.HTTP(f.app.Handler(app.Read))
	config.Reader = lambdaevent.Handler(func(ctx context.Context, event []byte) ([]byte, error) {
		f.expect(http.StatusOK, "POST /v1/feeds/f/records?seal=true", oneRecord)
		return reader(ctx, event)
	})
	small, err := app.New(f.backend.Ports(), config)
	if err != nil {
		t.Fatal(err)
	}
	waiter := &fixture{t: t, handler: small.Handler(app.Waiter)}
	f.expect(http.StatusCreated, "PUT /v1/subscriptions/s?feed=f", "")
	for _, polled := range []string{"feeds/f", "subscriptions/s"} {
		large := strings.Repeat(fmt.Sprintf(`{"key": "large", "value": "%0400d"},`, 0), 3000)
		f.expect(http.StatusOK, "POST /v1/feeds/f/records?seal=true", `{"records": [`+large+`{"key": "last", "value": 1}]}`)
		var page api.Page
		answer := waiter.expect(http.StatusOK, "GET /v1/"+polled+"/poll?mode=LATEST&from=head~1&since=head~1", "")
		if err := json.Unmarshal(answer.Body.Bytes(), &page); err != nil || len(page.Records) != 3 {
			t.Errorf("the poll of %s gave %d records: %v", polled, len(page.Records), err)
		}
	}
}
