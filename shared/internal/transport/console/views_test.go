//go:build ui

package console_test

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
)

// Selectors that many tests use.
const (
	rows       = "tbody tr"
	firstCells = "tbody tr:not(.opened) > :first-child"
	stateTitle = ".state h2"
)

func TestFeedsLeadToCommitsAndTheirChart(t *testing.T) {
	s, b := newSite(t)
	b.open("")
	b.expect(stateTitle, "No feeds yet")
	b.look("empty")

	s.seedPolicies()
	s.call("PUT feeds/clicks", `{"keyed":false,"retention":{"max_commits":5000}}`)
	b.click("Refresh")
	b.expect(rows, "clicks | not keyedretention: max_commits 5,000 | 0 | 0 | 0 | 0 B", "policies | keyedversions required | 3 | 0 | 10 | *")
	b.look("feeds")

	b.click("policies")
	b.expect(".tabs a:first-child[aria-current]", "Table")
	b.click("Commits")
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
	_, b := newSite(t)
	b.open("")
	b.expect("h1", "Feeds")
	eval[bool](b, `import("./console/chart.js").then(({chart}) => {
		const commits = [["01T09:05", 100n], ["01T09:55", 200n], ["02T00:00", 150n], ["03T18:30", 1n]]
			.map(([time, records], i) => ({commit: BigInt(i + 1), time: "2026-03-" + time + ":00Z", records}));
		return !!document.querySelector("main").appendChild(chart("f", commits));
	})`)
	b.expect("figcaption h2", "Records per hour")
	b.expect(".chart title", "300 records in 2 commits, from 2026-03-01 09:00",
		"150 records in 1 commit, from 2026-03-02 00:00", "1 record in 1 commit, from 2026-03-03 18:00")
	b.expect(`.chart a[href$="from=0&to=2"]:has(rect[height="90"]), .chart a:has(rect[height="45"])`, "300 *", "150 *")
}

func TestRecordsInEachModeAndRange(t *testing.T) {
	s, b := newSite(t)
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
}

func TestAKeysHistoryMarksItsWinner(t *testing.T) {
	s, b := newSite(t)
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

func TestOpenStreamsShowTheirUnsealedRecords(t *testing.T) {
	s, b := newSite(t)
	s.seedPolicies()
	b.open("#/feeds/policies/streams")
	b.expect(stateTitle, "No open streams")

	s.fill("policies", `{"key":"P-2000","version":1,"value":"draft"}`, `{"key":"P-2000","version":2,"value":"final"}`)
	s.call("DELETE "+s.fill("policies", `{"value":"mistake"}`), "")
	b.click("all")
	b.expect("tbody .badge", "sealed", "sealed", "sealed", "open", "aborted")
	b.expect("td.grow", "Explicit", "Explicit", "Explicit", "Explicit: open for*", "Explicit")
	b.look("streams")
	b.click("open")
	b.expect(rows, "4 | open | *")
	b.click("4")
	b.expect(rows, "0 | P-2000 | 1 | draft | *", "1 | P-2000 | 2 | final | *")
	b.expect(".choices a", "RAW", "DEDUP", "LATEST")
	b.look("stream")
	b.click("LATEST")
	b.expect(rows, "1 | P-2000 | 2 | final | *")
	b.open("#/feeds/policies/streams/1")
	b.expect(".choices a", "RAW", "DEDUP", "LATEST", "CHANGES")
	b.open("#/feeds/policies/streams/5")
	b.expect(stateTitle, "This stream was aborted")
}

func TestEachViewHasItsOwnTitle(t *testing.T) {
	s, b := newSite(t)
	s.seedPolicies()
	s.call("PUT subscriptions/policies?feed=policies", "")
	b.open("")
	for hash, title := range map[string]string{
		"#/":                              "Feeds",
		"#/feeds/policies":                "Table · policies",
		"#/feeds/policies/commits":        "Commits · policies",
		"#/feeds/policies/diff":           "Diff · policies",
		"#/feeds/policies/records":        "Records · policies",
		"#/feeds/policies/records?tail=1": "Live tail · policies",
		"#/feeds/policies/records/7":      "Record 7 · policies",
		"#/feeds/policies/history":        "Key history · policies",
		"#/feeds/policies/streams":        "Streams · policies",
		"#/feeds/policies/streams/2":      "Stream 2 · policies",
		"#/feeds/policies/subscriptions":  "Subscriptions · policies",
		"#/subscriptions":                 "Subscriptions",
		"#/subscriptions/policies":        "Subscription · policies",
	} {
		eval[string](b, "location.hash = %s", hash)
		b.expect("head title", title+" · Sealfeed")
		b.expect(".problem")
	}
}

func TestAForkSaysWhereItIsFrom(t *testing.T) {
	s, b := newSite(t)
	s.seedPolicies()
	s.call("POST feeds/policies/fork", `{"name":"trial","at":2}`)
	b.open("#/feeds/trial")
	b.expect(".heading .badge:has(a)", "fork of policies at commit 2")
	b.look("fork")
	b.click("policies")
	b.expect("h1", "policies")
}

func TestCommitsAreReachedByNumberOrByTheTimeShown(t *testing.T) {
	s, b := newSite(t)
	s.seedPolicies()
	b.open("#/feeds/policies/commits")
	b.expect(firstCells, "3", "2", "1")
	shown := b.texts("td time")[0]
	for _, c := range []struct {
		typed string
		want  []string
	}{
		{"2", []string{"2", "1"}},
		{shown, []string{"3", "2", "1"}},
		{"offset:4", []string{"1"}},
		{"2999-01-01", []string{"3", "2", "1"}},
		{"head~1", []string{"2", "1"}},
	} {
		b.submit("at", c.typed)
		b.expect(firstCells, c.want...)
	}
	b.submit("at", "2001-01-01 09:30")
	b.expectWith(".problem", "first commit")
	b.submit("at", "2026-02-30")
	b.expect(stateTitle, "That did not work")

	b.click("Records")
	b.submit("to", "2999-01-01")
	b.submit("from", "2001-01-01")
	b.expect(firstCells, numbered("%d", 0, 9)...)
	b.submit("from", "2998-01-01")
	b.expect(stateTitle, "No records in this range")
}

func TestWhatHasLeftTheLogIsSaidAndNotLinked(t *testing.T) {
	s, b := newSite(t)
	s.seedPolicies()
	s.call("POST feeds/policies/fork", `{"name":"compacted"}`)
	s.call("POST feeds/compacted/compact", `{"through":2}`)
	b.open("#/feeds/compacted/records")
	b.expect(".notice", "Commits through 2 were compacted to each key's winner. ")
	b.expect("td:nth-child(2)", "1", "1", "2", "2", "3", "3", "3")
	b.expect("td:nth-child(2) a", "3", "3", "3")
	b.look("compacted")
	b.click("P-1003")
	b.expect("main > h2", "Current value", "History")
	b.expect(".facts a", "P-1003", "5")

	// The trim takes version 3, and leaves only a late version 2.
	s.commit("policies", "", `{"key":"P-1003","version":2,"value":"late"}`)
	s.call("POST feeds/policies/trim", `{"through":2}`)
	b.open("#/feeds/policies/history?key=P-1003")
	b.expect(".notice", "Commits through 2 were dropped, with their records. One of those may have had a higher version*")
	b.expect("main > h2", "Winner of the records that are kept", "History")
	for _, tab := range []string{"Table", "Commits", "Records"} {
		b.click(tab)
		b.expect("main:has(.tabs [aria-current][id=tabs-"+tab+"]) .notice", "Commits through 2 were dropped*")
	}
}

func TestErrorsSayHowToGoOn(t *testing.T) {
	s, b := newEmbeddedSite(t, "")
	s.seedPolicies()
	for hash, title := range map[string]string{
		"#/feeds/missing":                  "No such feed",
		"#/subscriptions/missing":          "No such subscription",
		"#/feeds/policies/records/99":      "No such record",
		"#/feeds/policies/records?from=99": "That is past the head",
		"#/feeds/policies/records?mode=x":  "That did not work",
		"#/feeds/policies/commits?after=x": "That did not work",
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
	b.expect(".rows-after td.key", "P-1001", "P-1005")
	b.open("#/feeds/policies?at=1")
	b.click("Go to the oldest that is kept")
	b.expect(".summary h2", "Rows as of commit 3")
	b.open("#/feeds/policies/streams/1")
	b.click("Go to stream 3")
	b.expect(firstCells, "0", "1", "2")
	b.click("Commits")
	b.expect(".pager span", "Commits 3 to 3")

	s.stop()
	b.click("Refresh")
	b.expect(stateTitle, "Cannot reach the server")
	s.start()
	b.click("Try again")
	b.expect(firstCells, "3")
}
