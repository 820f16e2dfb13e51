//go:build ui

package console_test

import (
	"strings"
	"testing"
)

const (
	changedCells = ".changed-cells tbody tr"
	addedRows    = ".rows-after tbody tr"
	deletedRows  = ".rows-before tbody tr"
)

func TestADiffShowsChangedCells(t *testing.T) {
	s, b := newSite(t)
	s.seedPolicies()
	b.open("#/feeds/policies/diff?from=1")
	b.expect(changedCells, "P-1001 | premium | 1200.50 | 1140.00", " | status | quoted | active", "P-1003 | premium | 875.25 | 910.00")
	b.expect(".summary > *", "From commit 1 to commit 3", "1 added", "2 updated", "1 deleted")
	b.expect(".column", "premium 2", "status 1")
	b.expect(addedRows, "P-1005 | Slate Roofing | 455.75 | quoted")
	b.expect(deletedRows, "P-1004 | Kite Cafe | 96.00 | lapsed")
	b.look("diff")
	b.click("Swap")
	b.expect(addedRows, "P-1004 | *")
	b.submit("prefix", "P-1003")
	b.expect(rows, "P-1003 | premium | 910.00 | 875.25")
	b.open("#/feeds/policies/diff?from=2&to=2")
	b.expect(stateTitle, "No differences")

	s.commit("policies", "", `{"key":"k","version":1,"value":{"type":1,"space":"a","gone":true}}`)
	s.commit("policies", "", `{"key":"k","version":2,"value":{"type":"1","space":"a ","new":null}}`)
	b.open("#/feeds/policies/diff")
	b.expect(changedCells, `k | type | 1 | "1"`, " | space | a | a␣", " | new | — | null", " | gone | true | —")
}

func TestOtherValuesAreSideBySideWithTheChangeMarked(t *testing.T) {
	filler := strings.Repeat("and so on ", 100)
	elements := strings.Join(numbered("%d", 1, 30), ",")
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.commit("f", "", `{"key":"list","value":[`+elements+`]}`, `{"key":"long","value":"`+filler+`red `+filler+`one."}`,
		`{"key":"row","value":{"note":"`+filler+`old"}}`)
	s.commit("f", "", `{"key":"list","value":[0,`+elements+`,31]}`, `{"key":"long","value":"`+filler+`green `+filler+`two."}`,
		`{"key":"row","value":{"note":"`+filler+`new"}}`)
	b.open("#/feeds/f/diff")
	b.expect("del mark", "old", "red", "one")
	b.expect("ins mark", "new", "green", "two")
	b.expect(".change:first-of-type .pair:has(del, ins)", " |   0,", " |   31")
	b.look("diff-values")
	b.click("Show 22 unchanged lines")
	b.expect(".pair > :first-child .literal", numbered("%d", 1, 30)...)
	b.click("offset 4")
	b.expect("main > h2", "The record at offset 4")
	b.look("record")
}

func TestADiffAfterATrimShowsTheDeletion(t *testing.T) {
	s, b := newSite(t)
	s.run(`printf 'sku,price\napple,1.20\npear,0.90\nplum,2.10\n' > monday.csv
		printf 'sku,price\napple,1.35\npear,0.90\nfig,3.00\n' > tuesday.csv
		sealfeed load prices monday.csv --key sku
		sealfeed load prices tuesday.csv`)
	b.open("#/feeds/prices")
	b.expect("tr", "skutext | pricedecimal(18,2)", "apple | 1.35", "fig | 3.00", "pear | 0.90")
	b.click("What that commit changed")
	b.expect(rows, "apple | price | 1.20 | 1.35", "fig | 3.00", "plum | 2.10")

	s.run("sealfeed trim prices --through 1 --force")
	b.open("#/feeds/prices/diff?from=1&to=2")
	b.expect(".notice", "Commits through 1 were dropped, with their records. Earlier values from them are gone*")
	b.expect(".summary .badge", "2 added or updated", "1 deleted")
	b.expect(deletedRows, "plum |  |  | earlier value is gone")
	b.look("diff-trimmed")
}

func TestADiffWithNoFromStartsAtTheCommitBeforeTo(t *testing.T) {
	s, b := newSite(t)
	s.seedPolicies()
	log := decode[struct {
		Commits []struct {
			Time string `json:"time"`
		} `json:"commits"`
	}](s, s.call("GET feeds/policies/log", ""))
	b.open("#/feeds/policies/diff")
	for to, want := range map[string]string{
		log.Commits[1].Time: "From commit 0 to commit 1", // An exact time excludes the commit made at it.
		"offset:7":          "From commit 1 to offset 7",
		"offset:8":          "From commit 2 to offset 8",
		"head~1":            "From commit 1 to commit 2",
		"2999-01-01":        "From commit 2 to commit 3",
	} {
		b.submit("to", to)
		b.expect(".summary h2", want)
	}
}

func TestTheSummaryCoversEveryPageOfADiff(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.commit("f", "", numbered(`{"key":"k%03d","value":{"a":1,"b":1}}`, 0, 149)...)
	s.commit("f", "", append(numbered(`{"key":"k%03d","value":{"a":2,"b":1}}`, 0, 139), `{"key":"k149","value":{"a":2,"b":2}}`)...)
	b.open("#/feeds/f/diff?to=2999-01-01")
	b.expect(".summary > *, .column", "From commit 1 to commit 2", "0 added", "141 updated", "0 deleted", "a 141", "b 1")

	s.commit("f", "", `{"key":"k120","value":"newer"}`)
	b.click("Next")
	b.expect(".pager span", "41 keys on this page")
	b.expect(".summary h2, .column", "From commit 1 to commit 2", "a 141", "b 1")
	b.click("Previous")
	b.expect(firstCells, numbered("k%03d", 0, 99)...)
}

func TestALargeDiffSaysHowFarItHasCounted(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.commit("f", "", numbered(`{"key":"k%d","value":1}`, 1, 6000)...)
	b.open("#/feeds/f/diff")
	b.expect(".partial", "in the first 5,100 keys")
	b.click("Count more")
	b.expect(".summary > *", "From commit 0 to commit 1", "6,000 added", "0 updated", "0 deleted")
}

func TestADiffFetchesValuesThatDoNotFitOnItsPage(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	for _, word := range []string{"old", "new"} {
		s.commit("f", "", `{"key":"k","value":"`+strings.Repeat(`\u0001`, 349_450)+word+`"}`) // nearly 2 MiB as JSON
	}
	b.open("#/feeds/f/diff")
	b.expect("mark", "old", "new")
	if !b.requested("/records/1") {
		t.Error("the values fitted on the page, so this tests nothing")
	}
}
