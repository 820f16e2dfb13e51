//go:build ui

package console_test

import (
	"slices"
	"strings"
	"testing"
)

func TestMarkupStaysText(t *testing.T) {
	const markup = `"><img src=/planted onerror=document.title=1></td><script>document.title=1</script>&amp; a+b#c?d=%41`
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	q := quote(markup)
	s.commit("f", markup, `{"key":`+q+`,"value":`+q+`,"headers":{`+q+`:`+q+`,"__proto__":"p","value":"v"}}`)
	s.commit("f", "", `{"key":`+q+`,"value":{`+q+`:`+q+`}}`)
	// nothingPlanted also fails if the markup is not on the page at all.
	nothingPlanted := func() {
		t.Helper()
		if !strings.Contains(b.texts("main")[0], markup) || len(b.texts("main img, main script")) > 0 || b.requested("/planted") {
			t.Errorf("at %s the markup is not just text", b.hash())
		}
	}

	b.open("#/feeds/f")
	b.expect("th, td", "Key", markup, markup, markup)
	nothingPlanted()
	b.click("Commits")
	b.expect("td.grow", "", markup)
	nothingPlanted()
	b.click("Records")
	b.expect("td.key", markup, markup)
	b.clickAmong(".opener", "0")
	b.expect(".opened .line", markup)
	b.expect(".opened h3 + .facts > *", markup, markup, "__proto__", "p", "value", "v")
	nothingPlanted()
	b.look("markup")
	b.click(markup)
	b.expect(firstCells, "1", "0")
	nothingPlanted()
	b.click("Diff")
	b.expect("del .line, ins .line", markup, "{", "  "+q+": "+q, "}")
	nothingPlanted()

	b.open("#/feeds/f/records?mode=%3Cimg%20src=/planted%3E")
	b.expect(".problem p", `unknown mode "<img src=/planted>"*`)
}

func TestPayloadsKeepTheirDigitsAndOrder(t *testing.T) {
	const sent = `{"z":9007199254740993,"2":1.10,"1":-0,"z":1E+400,"e":"\u00e9\"}\\","n":[{},[],{"value":null}]}`
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.commit("f", "", `{"key":"k","version":9223372036854775807,"value":`+sent+`}`, `{"value":18446744073709551615}`, `{"value":false}`)

	b.open("#/feeds/f/records")
	b.expect(rows, "0 | 1 | k | 9223372036854775807 | "+sent+" | *", "1 | 1 |  |  | 18446744073709551615 | *", "2 | 1 |  |  | false | *")
	b.click("Table")
	b.expect("tr", "Key | z | 2 | 1 | e | n", `k | 1E+400 | 1.10 | -0 | é"}\ | [{},[],{"value":null}]`)
	b.click("k")
	b.expect(".payload .line", "{", `  "z": 9007199254740993,`, `  "2": 1.10,`, `  "1": -0,`, `  "z": 1E+400,`, `  "e": "\u00e9\"}\\",`,
		`  "n": [`, `    {},`, `    [],`, `    {`, `      "value": null`, `    }`, `  ]`, "}")
}

func TestAwkwardPayloadsAreShown(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.commit("f", "",
		`{"key":"a\u202eb\nc","value":"one\r\ntwo\u0000"}`,
		`{"key":"\ud83d\ude00","value_base64":"iVBORw0KGgo="}`,
		`{"key":"\uff5e","value":""}`,
		`{"key":"`+strings.Repeat("k", 1024)+`","value":"`+strings.Repeat("x", 1<<20)+`"}`,
		`{"value":`+strings.Repeat("[", 500)+strings.Repeat("]", 500)+`}`)

	b.open("#/feeds/f/records")
	b.expect("td.grow", `one\r\ntwo\u0000`, "binary, 8 B", "empty text", strings.Repeat("x", 200)+"…", "[[[*")
	b.clickAmong(".opener", "1")
	b.expect(".opened .line", "89 50 4e 47 0d 0a 1a 0a                          .PNG....")
	b.clickAmong(".opener", "3")
	b.clickAmong(".opener", "4")
	b.expect(".reveal", "Show 1,047,576 more characters", "Show more (799 lines left)")
	b.look("awkward")
	b.click("Show more (799 lines left)")
	b.expect(".reveal", "Show 1,047,576 more characters", "Show more (599 lines left)")

	b.click("Diff")
	b.expect("td.key", `a\u202eb\nc`, "kkk*", "\uff5e", "\U0001f600") // in the order of their bytes
	b.look("diff-awkward")
	b.click(`a\u202eb\nc`)
	b.expect(firstCells, "0")
}

// This is also the proof that a tab notices a violation, on which every other test relies.
func TestThePolicyRefusesMarkupAndInlineStyle(t *testing.T) {
	_, b := newSite(t)
	b.open("")
	b.expect("h1", "Feeds")
	if got := eval[string](b, `try { document.body.innerHTML = "<p>"; "parsed" } catch (error) { error.name }`); got != "TypeError" {
		t.Errorf("setting innerHTML gave %s, want a TypeError", got)
	}
	if eval[bool](b, `document.body.setAttribute("style", "display: none"), getComputedStyle(document.body).display === "none"`) {
		t.Error("an inline style took effect")
	}
	b.until(func() string {
		if slices.ContainsFunc(b.takeFaults(), func(fault string) bool { return strings.Contains(fault, "style-src") }) {
			return ""
		}
		return "the tab noticed no violation"
	})
}
