//go:build ui

package console_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/sealfeed/sealfeed/shared/api"
)

func TestATimeMeansTheSameHereAndOnTheCommandLine(t *testing.T) {
	const zone = "Asia/Kolkata"
	s, b := newSite(t)
	if _, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone}); err != nil {
		t.Fatal(err)
	}
	s.load("p", "--key id", "id,n", "a,1")
	first := decode[api.Log](s, s.call("GET feeds/p/log", "")).Commits[0].Time
	time.Sleep(time.Until(first.Truncate(time.Second).Add(time.Second))) // The next commit is in another second.
	s.load("p", "", "id,n", "a,2")
	b.open("#/feeds/p/commits")
	b.expect(firstCells, "2", "1")
	shown, local := b.texts("td time")[1], first.In(time.FixedZone("", 330*60))

	b.click("Table")
	b.expect(rows, "a | 2")
	for _, typed := range []string{shown, strings.Replace(shown, " ", "T", 1), local.Format(time.RFC3339), local.Format(time.DateTime)} {
		b.submit("at", typed)
		b.expect(rows, "a | 1")
		b.expect(".remark", typed+" is commit 1, the last as of *")
		if printed := s.run("TZ=" + zone + " sealfeed table p --format csv --at '" + typed + "'"); printed != "id,n\na,1\n" {
			t.Errorf("at %s the command prints %q", typed, printed)
		}
	}
	b.expectWith(".remark", local.Format(time.DateTime)+"+05:30 (Asia/")

	b.open("#/feeds/p/diff?from=yesterday")
	b.expect(".remark", "yesterday is commit 0, the last before *")
	b.expectWith(".remark", " 00:00:00+05:30")
}

func TestATailResumesAfterARefreshOrBack(t *testing.T) {
	s, b := newEmbeddedSite(t, "")
	s.call("PUT feeds/f", "")
	s.commit("f", "", `{"key":"k0","value":0}`)
	b.open("#/feeds/f/records?tail=1")
	b.click("k0")
	b.expect(".tabs [aria-current]", "Key history")
	s.commit("f", "", numbered(`{"key":"k%d","value":1}`, 1, 100)...)
	b.back()
	b.expect(firstCells, numbered("%d", 100, 0)...)

	s.stop()
	b.click("Refresh")
	b.expect(stateTitle, "Cannot reach the server")
	s.start()
	s.commit("f", "", numbered(`{"key":"k%d","value":1}`, 101, 400)...)
	b.expect(".passed", "101 earlier records passed*")
}

func TestPagesThatKeepToAnOldHeadLeadToTheNewData(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.commit("f", "", numbered(`{"key":"k%03d","value":1}`, 1, 101)...)
	b.open("#/feeds/f/table")
	b.click("Next")
	b.click("Previous")
	s.commit("f", "", `{"key":"a-new-one","value":1}`)
	b.click("Refresh")
	b.click("Show the new data")
	b.expect("tbody tr:first-child td:first-child", "a-new-one")
}

func TestCompositeKeysAreFoundAsTyped(t *testing.T) {
	s, b := newSite(t)
	s.load("p", "--key a,b", "a,b,n", "A,1,1", "A,2,1", `"B,C",1,1`)
	s.load("p", "", "a,b,n", "A,1,2", `"B,C",1,1`)
	b.open("#/feeds/p/history")
	b.submit("key", "A,2")
	b.expect(".notice", `This is the composite key ["A","2"].`, "This key is deleted*")
	b.submit("key", `"B,C",1`)
	b.expect(".notice", `This is the composite key ["B,C","1"].`)
	for _, view := range []string{"diff", "table"} {
		b.open("#/feeds/p/" + view + "?prefix=A")
		b.expect(stateTitle, "No key starts with that")
		b.click(`["A`)
		b.expectWith("tbody", `["A","1"]`)
	}
}

func TestTheFloorLeadsOnToData(t *testing.T) {
	for _, raise := range []string{"trim", "compact"} {
		s, b := newEmbeddedSite(t, "")
		s.seedPolicies()
		s.call("POST feeds/policies/"+raise, `{"through":2}`)
		b.open("#/feeds/policies/diff?to=2&prefix=P-1001")
		b.expect(stateTitle, "What this commit changed is gone")
		b.click("Go to the oldest that is kept")
		b.expect("tbody tr:first-child a", "P-1001")

		b.open("#/feeds/policies/diff?from=1&prefix=P-1005")
		b.click("Go on from commit 2")
		b.expect("tbody a", "P-1005")

		b.open("#/feeds/policies/table?at=1&prefix=P-1001")
		b.click("Go to the oldest that is kept")
		b.expect(firstCells, "P-1001")
	}
}

func TestAgesGoByTheServersClock(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.call("POST feeds/f/streams", `{"ttl_s":7170}`)
	b.open("#/feeds/f")
	eval[bool](b, "((now) => !!(Date.now = () => now() + 86_400_000))(Date.now)")
	b.click("an open stream")
	b.expectWith("tbody", "expires in 1 h 5")
}

func TestNothingLinksToAFeedThatIsGoneOrHidden(t *testing.T) {
	s, b := newEmbeddedSite(t, "the-root-secret")
	s.run("sealfeed feed create base; sealfeed fork base copy; sealfeed feed delete base")
	s.call("PUT subscriptions/etl?feed=copy", "")
	b.signIn(s.token)
	for _, view := range []string{"", "#/feeds/copy"} {
		b.open(view)
		b.expectWith(".badge", "fork of base")
		b.expect(".badge a")
	}
	b.click("Forget token")
	b.signIn(s.newToken("consume", "copy"))
	for _, view := range []string{"#/subscriptions", "#/subscriptions/etl"} {
		b.open(view)
		b.expectWith("main", "copy")
		b.expect("main a[href*='feeds/']")
	}
}
