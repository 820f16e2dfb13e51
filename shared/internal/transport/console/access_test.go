//go:build ui

package console_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestItAsksForATokenAndKeepsItOutOfURLs(t *testing.T) {
	const root, prompt, link = "the-root-secret", "This server needs a token", "#/feeds/policies/records?from=2"
	s, b := newEmbeddedSite(t, root)
	s.seedPolicies()
	s.call("PUT feeds/other", "")

	b.open(link)
	b.expect("h1", prompt)
	b.press("wrong" + kb.Enter)
	b.expect("[role=alert]", "That token was refused*")
	b.press("wrong" + kb.Enter)
	b.expect("[role=alert]", "That token was refused too (try 2)*")
	b.look("token")
	b.press(" " + root + kb.Enter)
	b.expect(firstCells, "7", "8", "9")
	run(b, chromedp.Reload())
	b.expect(firstCells, "7", "8", "9")
	if b.hash() != link || b.requested(root) || strings.Contains(eval[string](b, "JSON.stringify(localStorage) + document.cookie"), root) {
		t.Error("the token is in a URL, or in storage that outlasts the tab")
	}

	b.click("Forget token")
	b.expect("h1", prompt)
	run(b, chromedp.Reload())
	b.expect("h1", prompt)
	b.press(s.newToken("read", "other") + kb.Enter)
	b.expect(stateTitle, "Not allowed")
	b.click("Back to the feeds")
	b.expect(firstCells, "other")
	b.expect(".attention header", "Nothing needs attentionThis token cannot see subscriptions*")
	b.click("Subscriptions")
	b.expect(stateTitle, "No subscriptions that this token can see")
	b.open(link)
	b.click("Use another token")
	b.expect("h1", prompt)
}

func TestItWorksByKeyboard(t *testing.T) {
	s, b := newSite(t)
	s.seedPolicies()
	// tabTo presses Tab until the label has the focus.
	tabTo := func(label string) {
		t.Helper()
		for range 30 {
			b.press(kb.Tab)
			if eval[bool](b, `document.activeElement.textContent === %s && getComputedStyle(document.activeElement).outlineStyle !== "none"`,
				label) {
				return
			}
		}
		t.Fatalf("Tab never gives %s a visible focus", label)
	}

	b.open("")
	b.expect(firstCells, "policies")
	tabTo("Skip to the content")
	b.press(kb.Enter)
	b.expect("h1:focus", "Feeds")
	tabTo("policies")
	b.press(kb.Enter)
	b.expect("h1:focus", "policies")
	tabTo("Records")
	b.press(kb.Enter)
	b.expect(".tabs [aria-current]:focus", "Records")
	tabTo("LATEST")
	b.press(kb.Enter)
	b.expect(".choices [aria-current]:focus", "LATEST")

	b.press("jjjk" + kb.Enter)
	b.expect("[aria-expanded=true]:focus", "5")
	b.expect(".opened .literal", "910.00")
	b.press(kb.Enter)
	b.expect(".opened")

	b.press("/jkr")
	if got := eval[string](b, "document.activeElement.value"); got != "jkr" {
		t.Errorf("the first field has %q, want the shortcuts' letters as typed", got)
	}
	s.commit("policies", "", `{"value":"new"}`)
	b.press(kb.Escape + "r")
	b.expect(firstCells, "4", "5", "7", "8", "9", "10")
}

func TestTheThemeFollowsTheSystemUntilOneIsChosen(t *testing.T) {
	_, b := newEmbeddedSite(t, "")
	expectDark := func(want bool) {
		t.Helper()
		if got := eval[bool](b, `parseInt(getComputedStyle(document.body).backgroundColor.slice("rgb(".length)) < 128`); got != want {
			t.Errorf("under %q dark is %v, want %v", b.texts("#theme"), got, want)
		}
	}
	b.open("")
	b.expect("#theme", "Theme: auto")
	b.prefer("light")
	expectDark(false)
	b.prefer("dark")
	expectDark(true)
	b.click("Theme: auto")
	run(b, chromedp.Reload())
	b.expect("#theme", "Theme: light")
	expectDark(false)
}
