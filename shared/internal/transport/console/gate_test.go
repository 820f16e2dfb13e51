//go:build ui

package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/transport/connect"
)

const priceColumns = "sku,name,price"

// seedPrices makes a dated table of two commits.
func (s *site) seedPrices() {
	s.load("prices", "--key sku --as-of 2026-03-01", priceColumns, "A,apple,1.20", "B,pear,0.90")
	s.load("prices", "--as-of 2026-03-02", priceColumns, "A,apple,1.35", "B,pear,0.90")
}

func TestATableShowsItsTypesDatesAndSchemaVersions(t *testing.T) {
	s, b := newSite(t)
	s.seedPrices()
	s.run("sealfeed schema set prices --min price=0 --type 'price=decimal(9,2)'")
	b.open("#/feeds/prices")
	b.expect("th .type", "text", "text", "decimal(9,2)")
	b.expect("td.number", "1.35", "0.90")
	b.submit("at", "asof:2026-03-01")
	b.expect("td.number, th.number .type", "decimal(18,2)", "1.20", "0.90")
	b.look("typed-table")

	b.click("A")
	b.expect(".timeline dt", "price")
	b.expect(".timeline li > *", "1.20", "2026-03-01 · commit 1", "1.35", "2026-03-02 · commit 2")
	b.look("timeline")

	b.click("Schema")
	b.expect("[aria-label=Columns] tbody tr", "sku key | text | inferred", "name | text | inferred", "price | decimal(9,2) | declared")
	b.expect("[aria-label=Checks] td", "min price=0")
	b.expect("[aria-label=Versions] tbody tr",
		"2 | 3 | changes price from decimal(18,2) to decimal(9,2); adds the check min price=0", "1 | 1 | adds sku text; adds name text*")
	b.look("schema")
}

func TestTheFirstPageLeadsWithLateRefusedAndHeldLoads(t *testing.T) {
	s, b := newSite(t)
	s.seedPrices()
	s.call("PUT subscriptions/reader?feed=prices", "")
	s.run("sealfeed schema set prices --min price=0; sealfeed feed update prices --expect-every 1s")
	s.load("prices", "--as-of 2026-03-03 --hold || true", priceColumns, "A,apple,1.40", "B,pear,0.90")
	s.load("prices", "--as-of 2026-03-03 || true", priceColumns, "A,apple,-1.00", "B,pear,n/a")
	b.until(func() string {
		if !strings.Contains(string(s.call("GET status", "")), `"late"`) {
			return "the feed is not late yet"
		}
		return ""
	})
	b.open("")
	b.expect(".attention .badge", "late", "refused", "held", "lagging")
	b.clickAmong(".attention a", "prices")
	b.expect("[aria-label='Failed checks'] tbody tr", "min | price | 1 | 2", "type | price | 1 | 3")
	b.expectWith(".stats .badge", "late")
	b.expect("[aria-label=Arrivals] td:first-child", "3", "2", "1")
	b.look("arrivals")
}

// hold holds a load that changes apple's price, and returns the path of its stream.
func (s *site) hold(price string) string {
	s.load("prices", "--as-of 2026-03-03 --hold || true", priceColumns, "A,apple,"+price, "B,pear,0.90")
	open := decode[api.StreamList](s, s.call("GET feeds/prices/streams?state=open", "")).Streams
	return fmt.Sprint("feeds/prices/streams/", open[len(open)-1].Stream)
}

func (s *site) expectHead(feed string, want api.CommitNum) {
	s.t.Helper()
	if got := decode[api.FeedHead](s, s.call("GET feeds/"+feed+"/head", "")).Commit; got != want {
		s.t.Fatalf("the head is commit %d, want %d", got, want)
	}
}

func TestAReviewPublishesOnlyWhatIsConfirmed(t *testing.T) {
	s, b := newSite(t)
	s.seedPrices()
	approved, overtaken, stale := s.hold("1.40"), s.hold("1.50"), s.hold("1.60")
	other := newTab(t, s.url)
	if s.token != "" {
		other.signIn(s.token)
	}
	other.open("#/" + overtaken)
	other.click("Approve")

	b.open("#/" + approved)
	b.expect(rows, "A | price | 1.35 | 1.40")
	b.expect(".column", "price 1")
	b.look("review")
	b.click("Approve")
	b.click("Cancel")
	s.expectHead("prices", 2)
	b.click("Approve")
	b.click("Yes, approve")
	b.expect(".summary .badge", "sealed")
	s.expectHead("prices", 3)

	other.click("Yes, approve")
	other.expectWith(".verdicts", "cannot be approved")
	b.open("#/" + stale)
	b.expect(".verdicts button", "Reject")
	b.click("Reject")
	b.click("Yes, reject")
	b.expect(".summary .badge", "aborted")
	s.expectHead("prices", 3)
}

func TestOnlyAnAdminIsOfferedAVerdictAndTheLogNamesThem(t *testing.T) {
	s, b := newEmbeddedSite(t, "the-root-secret")
	s.seedPrices()
	held := s.hold("1.40")
	b.signIn(s.newToken("read", "prices"))
	b.open("#/" + held)
	b.expectWith(".notice", "you need a token with the admin scope")
	b.expect(".verdicts")

	b.click("Forget token")
	b.signIn(decode[api.Token](s, s.call("POST tokens", `{"name":"reviewer","feeds":["prices"],"scopes":["admin"]}`)).Token)
	b.open("#/" + held)
	b.click("Approve")
	b.click("Yes, approve")
	b.expect(".summary .badge", "sealed")
	b.click("Commits")
	b.expect("th:nth-child(n+3):nth-child(-n+5)", "Date", "Author", "Approved by")
	b.expect("tbody tr:first-child td:nth-child(n+3):nth-child(-n+5)", "2026-03-03", "root", "reviewer")
}

func TestAPageOfAnotherOriginCannotApprove(t *testing.T) {
	for _, token := range []string{"", "the-root-secret"} {
		s, b := newEmbeddedSite(t, token)
		s.seedPrices()
		approve := s.url + "/v1/" + s.hold("1.40") + "/approve"
		if token != "" {
			b.signIn(token)
		}
		elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		defer elsewhere.Close()
		run(b, chromedp.Navigate(elsewhere.URL))
		eval[bool](b, `fetch(%s, {method: "POST", mode: "no-cors", credentials: "include"}).then(() => true, () => true)`, approve)
		if !b.requested(approve) {
			t.Error("the page did not try")
		}
		b.takeFaults() // It was not the console that asked.
		s.expectHead("prices", 2)
	}
}

func TestADownloadIsWhatTheCommandWrites(t *testing.T) {
	s, b := newSite(t)
	s.load("p", "--key id", "id,note,n", "é,=1+1,-2.5", `b,"two`, `lines",1.25`, `𝄞,"a;b ""c""",`, "ｚ, @sum,3", "a,-x,4")
	s.call("PUT feeds/raw", "")
	s.commit("raw", "", `{"key":"=k","value":{"key":1,"list":[1,2]}}`, `{"key":"a","value":{"more":"+1"}}`)
	for _, feed := range []string{"p", "raw"} {
		b.open("#/feeds/" + feed)
		eval[bool](b, `!!(URL.createObjectURL = (blob) => { window.saved = blob.text(); return "" })`)
		eval[bool](b, `!!(HTMLAnchorElement.prototype.click = () => {})`)
		b.click("Download CSV")
		b.expectWith("[role=status]", "rows read")
		if got, want := eval[string](b, "window.saved"), s.run("sealfeed table "+feed+" --out t.csv >&2; /bin/cat t.csv"); got != want {
			t.Errorf("the download is\n%s\nand the command writes\n%s", got, want)
		}
	}
}

func TestTheLinesForOtherProgramsHaveNoToken(t *testing.T) {
	s, b := newEmbeddedSite(t, "the-root-secret")
	s.seedPrices()
	b.signIn(s.token)
	b.click("prices")
	b.click("Use this table")
	b.expectWith(".command", `sealfeed sql 'select * from "prices"`)
	if text := b.texts("main")[0]; strings.Contains(text, s.token) || !strings.Contains(text, s.url) {
		t.Errorf("the page reads %s", text)
	}
	b.expectWith("main", "sealfeed feed update prices --iceberg 5m")

	s.call("PATCH feeds/prices", `{"iceberg_s": 300}`)
	for _, engine := range connect.Engines {
		b.open("#/feeds/prices/use?engine=" + engine)
		b.expect(".choices [aria-current]", engine)
		want := strings.TrimSpace(s.run("sealfeed iceberg connect " + engine))
		if got := eval[string](b, `document.getElementById("engine-lines").textContent`); got != want || strings.Contains(got, s.token) {
			t.Errorf("the page has\n%s\nand the command prints\n%s", got, want)
		}
	}
	b.expectWith("main", "default.prices")
	b.look("use")
}

func TestNewValuesAreInViewOnAPhone(t *testing.T) {
	s, b := newSite(t)
	long := strings.Repeat("w", 30)
	s.load("p", "--key id", "id,"+long, long+",before "+long)
	s.load("p", "", "id,"+long, long+",after "+long)
	b.resize(phoneWidth)
	b.open("#/feeds/p/diff")
	b.expect("ins", "after "+long)
	b.expectInView("td.side")
}
