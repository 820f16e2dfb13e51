//go:build ui

package console_test

import (
	"strings"
	"testing"
)

func TestTheTableShowsRowsAsOfAnyPosition(t *testing.T) {
	s, b := newSite(t)
	s.seedPolicies()
	b.open("#/feeds/policies")
	b.expect("tr", "Key | holder | premium | status",
		"P-1001 | Harbour Freight | 1140.00 | active", "P-1002 | Birch Dental | 310.00 | active",
		"P-1003 | North Mill | 910.00 | active", "P-1005 | Slate Roofing | 455.75 | quoted")
	b.look("table")

	b.submit("at", "1")
	b.expect("td:nth-child(3)", "1200.50", "310.00", "875.25", "96.00")
	b.submit("prefix", "P-1004")
	b.expect(".summary h2, tbody tr", "Rows as of commit 1", "P-1004 | Kite Cafe | 96.00 | lapsed")
	b.submit("at", "2999-01-01 00:00:00")
	b.expect(stateTitle, "No key starts with that")

	s.call("PUT feeds/mixed", "")
	s.commit("mixed", "", `{"key":"a","value":{"n":1,"s":""}}`, `{"key":"b","value":{"n":"1","more":null}}`, `{"key":"c","value":"text"}`)
	b.open("#/feeds/mixed")
	b.expect("tr", "Key | n | s | more | Value", "a | 1 | empty | — | ", "b | 1 | — | null | ", "c |  |  |  | text")
	b.expect("td .literal", "1", "null")
}

func TestKeysThatLookAlikeAreToldApart(t *testing.T) {
	keys := []struct{ key, shown string }{
		{" ", "␣"}, {`"trail"`, `"trail"`}, {"a\nb", `a\nb`}, {"a  b", "a␣␣b"}, {"a b", "a b"}, {"ab", "ab"},
		{"a\u00a0b", `a\u00a0b`}, {"trail", "trail"}, {"trail ", "trail␣"},
	}
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	var records, shown []string
	for i, k := range keys {
		records = append(records, `{"key":`+quote(k.key)+`,"value":"`+strings.Repeat("v", i+1)+`"}`)
		shown = append(shown, k.shown)
	}
	s.commit("f", "", records...)
	b.open("#/feeds/f")
	b.expect(firstCells, shown...)
	b.look("keys")

	for i, k := range keys {
		b.click("Table")
		b.clickAmong("td.key a", k.shown)
		b.expect(".payload .line", strings.Repeat("v", i+1))
		before := b.hash()
		b.click("Look up")
		if after := b.hash(); after != before {
			t.Errorf("Look up went from %s to %s", before, after)
		}
	}
	b.submit("key", `"a\nb"`)
	b.expect(".payload .line", "vvv")
	pasted := eval[string](b, `(() => {
		const [input, clipboardData] = [document.getElementById("field-key"), new DataTransfer()];
		clipboardData.setData("text", "x\ny");
		input.dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
		return input.value;
	})()`)
	if pasted != `"x\ny"` {
		t.Errorf("a pasted key with a line break became %s", pasted)
	}
	b.submit("key", " trail")
	b.expect(".similar a", "trail", "trail␣")
}

func TestAMissingKeyGetsAHint(t *testing.T) {
	s, b := newSite(t)
	s.run(`printf 'region,id,n\nA,1,5\nB,2,6\n' > rows.csv; sealfeed load f rows.csv --key region,id`)
	b.open("#/feeds/f/history?key=A")
	b.expect(".hint", `This feed's keys are JSON arrays of several columns: ["region","id"].*`)
	b.look("missing-key")
	b.click(`["A","1"]`)
	b.expect("main > h2", "Current value", "History")

	s.run("sealfeed schema drop f")
	s.fill("f", `{"key":"other","value":1}`)
	s.fill("f", `{"key":"draft","value":1}`)
	b.submit("key", "draft")
	b.expect(".state > *", "This key is only in an open load", "It is in stream 4*")
	b.submit("key", "nowhere")
	b.expect(stateTitle, "No record has this key")
}
