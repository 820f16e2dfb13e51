//go:build ui

package console_test

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

func TestSubscriptionsShowBacklogAndMembers(t *testing.T) {
	s, b := newSite(t)
	s.seedPolicies()
	s.call("PUT feeds/other", "")
	s.call("PUT subscriptions/audit?feed=other", "")
	s.call("PUT subscriptions/billing?feed=policies", "")
	s.call("POST subscriptions/billing/advance", `{"end":1,"properties":{"batch":"<b>7</b>"}}`)
	members := numbered("billing-worker-7f9c6d5b84-eu-west-1-%02d", 1, 12)
	for _, member := range slices.Concat(members, members) {
		s.call("PUT subscriptions/billing/members/"+member, `{"lease_ms":600000}`)
	}
	b.open("#/subscriptions")
	b.expect("tbody td:is(:first-child, :nth-child(4), :nth-child(6))", "billing", "6", "12", "audit", "0", "0")
	b.look("subscriptions")
	b.resize(phoneWidth)
	b.expectInView("tbody td:is(:first-child, :nth-child(4))")

	b.open("#/feeds/policies/subscriptions")
	b.expect(firstCells, "billing")
	b.click("billing")
	b.expect("[aria-label=Members] td:first-child", members...)
	b.expect("main > h2", "Positions", "12 members", "Properties")
	b.expectInView("[aria-label=Members] td:nth-child(-n+2), .stats dd")
	b.expect("[aria-label=Properties] tbody tr", "batch | <b>7</b>")
	b.look("subscription")

	s.call("POST feeds/policies/trim", `{"through":2}`)
	b.click("Refresh")
	b.expect(".heading .badge", "truncated")
	b.expect("[aria-label=Positions] a")
	b.followAdvice(s.token)
	b.expect(".stats div:first-child", "Backlog3")
}

func TestABoundIsShownAsABoundWithItsSegments(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.commit("f", "", numbered(`{"key":"k%d","value":1}`, 1, 1000)...)
	s.call("PUT subscriptions/etl?feed=f", "")
	stuck := crc32.ChecksumIEEE([]byte("k1")) % api.SegmentCount
	s.call("POST subscriptions/etl/advance", fmt.Sprintf(`{"end":1,"segments":"0-%d,%d-127"}`, stuck-1, stuck+1))

	b.open("#/subscriptions")
	b.expect("tbody td:nth-child(4)", fmt.Sprint("at most 1,000slowest: segment ", stuck))
	b.look("subscriptions-bound")
	b.click("etl")
	b.expect(".stats div:first-child dd", "at most 1,000")
	if notice := b.texts(".notice")[0]; !strings.HasSuffix(notice, fmt.Sprintf("Behind: segment %d.", stuck)) {
		t.Errorf("the notice is %q, want it to name segment %d", notice, stuck)
	}
	b.look("subscription-bound")
}

// failFeed records a failure of background work, as a sealer would.
func (s *site) failFeed(name, text string) {
	s.t.Helper()
	cat := catalog.New(s.backend.Table)
	feed, err := cat.Feed(s.t.Context(), name)
	if err == nil {
		err = cat.SetLastError(s.t.Context(), feed.Identity, text)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

func TestTheFirstPageSaysWhatNeedsAttention(t *testing.T) {
	s, b := newEmbeddedSite(t, "")
	s.seedPolicies()
	s.call("PUT subscriptions/healthy?feed=policies&from=head", "")
	b.open("")
	b.expect(".attention", "Nothing needs attention")

	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(map[string]int{"/rejects": http.StatusUnprocessableEntity, "/down": http.StatusBadGateway}[r.URL.Path])
	}))
	defer receiver.Close()
	for _, feed := range []string{"clicks", "crm.dead", "vendor"} {
		s.call("PUT feeds/"+feed, "")
	}
	s.call("PUT subscriptions/archive?feed=clicks", "")
	s.commit("clicks", "", `{"value":1}`)
	s.commit("clicks", "", `{"value":2}`)
	s.call("POST feeds/clicks/trim", `{"through":1}`)
	s.call("PUT subscriptions/billing?feed=policies", "")
	s.call("PUT subscriptions/crm?feed=policies&from=2", "")
	s.call("PUT subscriptions/crm/push", `{"url":"`+receiver.URL+`/rejects","dead_letter":"crm.dead","max_attempts":1}`)
	s.call("PUT subscriptions/search?feed=policies", "")
	s.call("PUT subscriptions/search/push", `{"url":"`+receiver.URL+`/down","retry_ms":3600000}`)
	s.call("POST feeds/policies/streams", `{"ttl_s":7170}`)
	s.fill("policies", `{"value":"draft"}`)
	s.failFeed("vendor", "inbox/vendor/monday.csv: line 7 has 4 cells, not 5")
	b.until(func() string {
		crm := decode[api.Subscription](s, s.call("GET subscriptions/crm", ""))
		if crm.Backlog > 0 || decode[api.Subscription](s, s.call("GET subscriptions/search", "")).Push.Attempts == 0 {
			return "the webhooks have not both been called"
		}
		return ""
	})

	b.click("Refresh")
	b.expect(".attention .badge", "truncated", "feed failing", "webhook failing", "dead letters", "lagging", "open load", "open load")
	b.expect(".attention strong", "archive", "vendor", "search", "crm", "billing", "policies, stream 4", "policies, stream 5")
	text := b.texts(".attention")[0]
	for _, want := range []string{
		"line 7 has 4 cells", "502", "with a backlog of 10", "set aside: 3", "of 0 records, is open", "of 1 record, is open",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the list lacks %q: %s", want, text)
		}
	}
	b.look("attention")

	b.click("search")
	b.expect(stateTitle, "Its webhook at "+receiver.Listener.Addr().String()+" is failing")
	b.look("subscription-failing")
	b.followAdvice("")
	b.open("#/subscriptions/crm")
	b.expect(stateTitle, "It has dead letters")
	b.followAdvice("")

	b.open("#/feeds/crm.dead/records/0")
	b.expect("h3 + .facts dt", "sealfeed-error", "sealfeed-feed", "sealfeed-feed-id", "sealfeed-offset",
		"sealfeed-subscription", "sealfeed-subscription-id", "source")
	const lines = `(() => {
		const text = new Range();
		text.selectNodeContents([...document.querySelectorAll("dt")].find((name) => name.textContent === "sealfeed-subscription"));
		return text.getClientRects().length;
	})()`
	if got := eval[int](b, lines); got != 1 {
		t.Errorf("a dead letter's longest header name takes %d lines", got)
	}
	b.look("dead-letter")
}

func TestDeadLettersNeedAttentionUntilTheirFeedIsCleared(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.commit("f", "", `{"value":1}`)
	s.run("sealfeed subscribe clean --feed f --exec 'exit 1' --retries 0 --dead-letter f.dead")
	b.open("")
	b.expect(".attention .badge", "dead letters")
	for _, clearing := range []string{"trim f.dead --through head", "feed delete f.dead"} {
		s.run("sealfeed " + clearing)
		b.open("")
		b.expect(".attention", "Nothing needs attention")
	}
}

func TestARestoredWebhookIsNotSaidToHaveFailed(t *testing.T) {
	s, b := newEmbeddedSite(t, "")
	s.call("PUT feeds/f", "")
	s.call("PUT subscriptions/crm?feed=f", "")
	s.call("PUT subscriptions/crm/push", `{"url":"`+s.url+`/unused"}`) // The feed stays empty, so nothing is sent.
	s.run("sealfeed backup saved f; sealfeed feed delete f; sealfeed restore saved")
	b.open("")
	b.expect(".attention li > *", "webhook paused", "crm", "a restore has paused*")
	b.click("crm")
	b.expect(stateTitle, "Its webhook at "+strings.TrimPrefix(s.url, "http://")+" is paused")
	b.expectWith(".state p", "Resuming makes a new secret")
}
