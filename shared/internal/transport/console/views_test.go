//go:build ui

package console_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// Selectors that many tests use.
const (
	rows       = "tbody tr"
	firstCells = "tbody tr:not(.opened) > :first-child"
	stateTitle = ".state h2"
)

func TestFeedsLeadToCommitsAndTheirChart(t *testing.T) {
	s, b := newSite(t, "")
	b.open("")
	b.expect(stateTitle, "No feeds yet")
	b.look("empty")

	s.seedPolicies()
	s.call("PUT feeds/clicks", `{"keyed":false,"retention":{"max_commits":5000}}`)
	b.click("Refresh")
	b.expect(rows, "clicks | not keyedretention: max_commits 5,000 | 0 | 0 | 0 | 0 B", "policies | keyedversions required | 3 | 0 | 10 | *")
	b.look("feeds")

	b.click("policies")
	b.expect(firstCells, "3", "2", "1")
	b.expect("td.grow", "Nightly file", "Replay from the CRM", "First load")
	b.expect("figcaption span", "10 records in commits 1 to 3 · UTC")
	b.look("commits")
	b.click("2")
	b.expect(firstCells, "4", "5", "6")

	b.open("#/feeds/clicks")
	b.expect(stateTitle, "No commits yet")
	b.expect(".tabs a", "Commits", "Records", "Streams", "Subscriptions")
}

func TestTheChartSumsCommitsByTime(t *testing.T) {
	_, b := newSite(t, "")
	b.open("")
	b.expect("h1", "Feeds")
	eval[bool](b, `import("./console/chart.js").then(({chart}) => {
		const commits = [["01T09:05", 100n], ["01T09:55", 200n], ["02T00:00", 150n], ["03T18:30", 1n]]
			.map(([time, records], i) => ({commit: BigInt(i + 1), time: "2026-03-" + time + ":00Z", records}));
		return !!document.querySelector("main").appendChild(chart("f", commits));
	})`)
	b.expect("figcaption h2", "Records per hour")
	b.expect(".chart title", "300 records in 2 commits, from 03-01 09:00", "150 records in 1 commit, from 03-02 00:00",
		"1 record in 1 commit, from 03-03 18:00")
	b.expect(`.chart a[href$="from=0&to=2"]:has(rect[height="90"]), .chart a:has(rect[height="45"])`, "300 *", "150 *")
}

func TestRecordsInEachModeAndRange(t *testing.T) {
	s, b := newSite(t, "")
	s.seedPolicies()
	b.open("#/feeds/policies/records")
	b.expect(firstCells, numbered("%d", 0, 9)...)
	b.click("DEDUP")
	b.expect(firstCells, "0", "1", "2", "3", "5", "6", "7", "8", "9")
	b.click("CHANGES")
	b.expect(firstCells, "0", "1", "2", "3", "5", "7", "8", "9")
	b.click("LATEST")
	b.expect(firstCells, "4", "5", "7", "8", "9")
	b.clickAmong(".opener", "7")
	b.expect(".opened .line", "{", `  "holder": "Harbour Freight",`, `  "premium": 1140.00,`, `  "status": "active"`, "}")
	b.expect(".opened h3 + .facts > *", "source", "crm")
	b.look("records")

	b.press("/1" + kb.Tab + "2" + kb.Enter)
	b.expect(firstCells, "4", "5")
	const link = "#/feeds/policies/records?mode=LATEST&from=1&to=2"
	if got := b.hash(); got != link {
		t.Errorf("the URL ends in %s, want %s", got, link)
	}
	eval[bool](b, "history.back(), true")
	b.expect(firstCells, "4", "5", "7", "8", "9")
	b.open(link)
	b.expect(firstCells, "4", "5")
	b.expect(".choices [aria-current]", "LATEST")

	run(b, chromedp.EmulateViewport(390, 800))
	b.look("narrow")
}

func TestAKeysHistoryMarksItsWinner(t *testing.T) {
	s, b := newSite(t, "")
	s.seedPolicies()
	b.open("#/feeds/policies/records")
	b.click("P-1003")
	b.expect(rows, "6 | 2 | 1 |  | *", "5 | 2 | 3 | current | *", "2 | 1 | 2 |  | *")
	b.expect(".detail .literal", "910.00")
	b.look("history")

	b.open("#/feeds/policies/history")
	b.expect(stateTitle, "Look up a key")
	b.press("/P-1004" + kb.Enter)
	b.expect(".notice", "This key is deleted*")
	b.open("#/feeds/policies/history?key=p-1004")
	b.expect(stateTitle, "No record has this key")
}

func TestADiffShowsOldAndNewSideBySide(t *testing.T) {
	s, b := newSite(t, "")
	s.seedPolicies()
	b.open("#/feeds/policies/diff")
	b.expect(".change h3", "P-1001updated", "P-1004deleted", "P-1005added")
	b.expect(".change:first-of-type .pair:has(del, ins)", `  "premium": 1200.50, |   "premium": 1140.00,`,
		`  "status": "quoted" |   "status": "active"`)
	b.expect(".change:nth-of-type(2) del .literal, .change:nth-of-type(3) ins .literal", "96.00", "455.75")
	b.look("diff")
	b.click("Swap")
	b.expect(".change h3", "P-1001updated", "P-1004added", "P-1005deleted")
	b.click("offset 7")
	b.expect("main > h2", "The record at offset 7")
	b.open("#/feeds/policies/diff?from=2&to=2")
	b.expect(stateTitle, "No differences")

	// One member comes before thirty that stay, and one after them.
	members := strings.Join(numbered(`"m%d":true`, 1, 30), ",")
	s.commit("policies", "", `{"key":"wide","version":1,"value":{`+members+`}}`)
	s.commit("policies", "", `{"key":"wide","version":2,"value":{"first":1,`+members+`,"last":2}}`)
	b.open("#/feeds/policies/diff")
	b.expect(".pair:has(del, ins)", ` |   "first": 1,`, ` |   "last": 2`)
	b.look("diff-folded")
	b.click("Show 22 unchanged lines")
	b.expect(".pair > :first-child .name", numbered(`"m%d"`, 1, 30)...)
}

func TestOpenStreamsShowTheirUnsealedRecords(t *testing.T) {
	s, b := newSite(t, "")
	s.seedPolicies()
	b.open("#/feeds/policies/streams")
	b.expect(stateTitle, "No open streams")

	s.fill("policies", `{"key":"P-2000","version":1,"value":"draft"}`, `{"key":"P-2000","version":2,"value":"final"}`)
	s.call("DELETE "+s.fill("policies", `{"value":"mistake"}`), "")
	b.click("all")
	b.expect("tbody .badge", "sealed", "sealed", "sealed", "open", "aborted")
	b.look("streams")
	b.click("open")
	b.expect(rows, "4 | open | Explicit: sealed by its producer | 2 | *")
	b.click("4")
	b.expect(rows, "0 | P-2000 | 1 | draft | *", "1 | P-2000 | 2 | final | *")
	b.click("LATEST")
	b.expect(rows, "1 | P-2000 | 2 | final | *")
	b.open("#/feeds/policies/streams/5")
	b.expect(stateTitle, "This stream was aborted")
}

func TestSubscriptionsShowBacklogAndMembers(t *testing.T) {
	s, b := newSite(t, "")
	s.seedPolicies()
	b.open("#/subscriptions")
	b.expect(stateTitle, "No subscriptions")

	s.call("PUT feeds/other", "")
	s.call("PUT subscriptions/audit?feed=other", "")
	s.call("PUT subscriptions/billing?feed=policies", "")
	s.call("POST subscriptions/billing/advance", `{"end":1,"properties":{"batch":"<b>7</b>"}}`)
	for _, member := range []string{"worker-a", "worker-b", "worker-a", "worker-b"} {
		s.call("PUT subscriptions/billing/members/"+member, `{"lease_ms":600000}`)
	}
	b.click("Refresh")
	b.expect(rows, "audit | other | caught up | none | 0 | 0 | 0", "billing | policies | behind | worker-a, worker-b | 6 | 1 | 4")
	b.look("subscriptions")

	b.open("#/feeds/policies/subscriptions")
	b.expect(firstCells, "billing")
	b.click("billing")
	b.expect("[aria-label=Members] tbody tr", "worker-a | 0-63 | *", "worker-b | 64-127 | *")
	b.expect("[aria-label=Properties] tbody tr", "batch | <b>7</b>")
	b.look("subscription")

	s.call("POST feeds/policies/trim", `{"through":2}`)
	b.click("Refresh")
	b.expect(".heading .badge", "truncated")
	b.expect(".command", "sealfeed subscription seek billing earliest")
}

func TestLongListsArePaged(t *testing.T) {
	s, b := newSite(t, "")
	for _, name := range numbered("f%02d", 0, 50) {
		s.call("PUT feeds/"+name, "")
		s.commit("f00", "", `{"key":"hot","value":"`+name+`"}`)
	}
	s.commit("f01", "", numbered(`{"key":"k%03d","value":1}`, 0, 119)...)

	for _, list := range []struct {
		hash, selector string
		first, second  []string
	}{
		{"#/", firstCells, numbered("f%02d", 0, 49), []string{"f50"}},
		{"#/feeds/f00", firstCells, numbered("%d", 51, 2), []string{"1"}},
		{"#/feeds/f00/history?key=hot", firstCells, numbered("%d", 50, 1), []string{"0"}},
		{"#/feeds/f00/streams?state=sealed", firstCells, numbered("%d", 1, 50), []string{"51"}},
		{"#/feeds/f01/streams/1", firstCells, numbered("%d", 0, 99), numbered("%d", 100, 119)},
		{"#/feeds/f01/diff", ".change h3 a", numbered("k%03d", 0, 19), numbered("k%03d", 20, 39)},
	} {
		b.open(list.hash)
		b.expect(list.selector, list.first...)
		b.click("Next")
		b.expect(list.selector, list.second...)
		b.click("Previous")
		b.expect(list.selector, list.first...)
	}

	// A commit made between two pages is no part of the range that the first one fixed.
	b.open("#/feeds/f01/records?mode=LATEST")
	b.expect(firstCells, numbered("%d", 0, 99)...)
	s.commit("f01", "", `{"key":"k000","value":2}`)
	b.press("]")
	b.expect(firstCells, numbered("%d", 100, 119)...)
	b.expect(".pager a", "First", "Previous")
	b.click("First")
	b.expect(firstCells, numbered("%d", 1, 100)...)
}

func TestErrorsSayHowToGoOn(t *testing.T) {
	s, b := newSite(t, "")
	s.seedPolicies()
	for hash, title := range map[string]string{
		"#/feeds/missing":                  "No such feed",
		"#/subscriptions/missing":          "No such subscription",
		"#/feeds/policies/records/99":      "No such record",
		"#/feeds/policies/records?from=99": "That is past the head",
		"#/feeds/policies/records?mode=x":  "That did not work",
		"#/feeds/policies?after=x":         "That did not work",
		"#/feeds/../records":               "No such page",
		"#/constructor":                    "No such page",
	} {
		b.open(hash)
		b.expect(stateTitle, title)
	}

	s.call("POST feeds/policies/trim", `{"through":2}`)
	b.open("#/feeds/policies/records?from=0&to=1")
	b.expect(stateTitle, "That part of the feed is gone")
	b.look("truncated")
	b.click("Go on from commit 2")
	b.expect(firstCells, "7", "8", "9")
	b.open("#/feeds/policies/diff?from=1")
	b.click("Start from all that is kept")
	b.expect(".change h3", "P-1001added", "P-1005added")
	b.open("#/feeds/policies/streams/1")
	b.click("Go to stream 3")
	b.expect(firstCells, "0", "1", "2")
	b.click("Commits")
	b.expect(".pager span", "Commits 3 to 3; those through 2 were dropped or compacted")

	s.stop()
	b.click("Refresh")
	b.expect(stateTitle, "Cannot reach the server")
	s.start()
	b.click("Try again")
	b.expect(firstCells, "3")
}
