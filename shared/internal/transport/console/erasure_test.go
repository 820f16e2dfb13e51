//go:build ui

package console_test

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestEachViewTellsOfAnErasureAndNeverOfItsKey(t *testing.T) {
	for _, flags := range []string{"", "--key-too"} {
		s, b := newEmbeddedSite(t, "the-root-secret")
		s.load("p", "--key id", "id,n", "a,x", "gone,x")
		s.load("p", "", "id,n", "a,x", "gone,classified")
		b.signIn(s.newToken("read", "p"))
		b.open("#/feeds/p/records?tail=1")
		b.click("Pause")
		b.expectWith("tbody", "classified")

		s.run("sealfeed erase p gone --yes " + flags)
		b.expect(".erased", "2 records erased, the last at *")
		if text := b.texts("main")[0]; strings.Contains(text, "classified") {
			t.Errorf("the tail still reads %s", text)
		}
		b.expect(".stats div:nth-child(2) dd", fmt.Sprint(len(b.texts(rows))))
		for view, title := range map[string]string{
			"diff?to=2": "No differences are left", "records?from=1&to=2": "No records are left in this range", "table?at=1": "Rows as of commit 1",
		} {
			b.open("#/feeds/p/" + view)
			b.expect(".erased, h2", "2 records erased*", title)
			if text := b.texts("main")[0]; strings.Contains(text, "gone") {
				t.Errorf("%s names the key: %s", view, text)
			}
		}
		b.look("erased")
	}
}

func TestADiffIsCountedAgainAfterAnErasure(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.commit("f", "", numbered(`{"key":"k%03d","value":1}`, 1, 150)...)
	b.open("#/feeds/f/diff?to=1")
	b.expect(".summary .good", "150 added")
	b.click("Next")
	b.expect(".pager span", "50 keys on this page")
	s.run("sealfeed erase f k150 --yes")
	b.click("Refresh")
	b.expect(".summary .good", "149 added")
}

func TestAnErasureThatIsStillRunningSaysSo(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	var noise strings.Builder // so that the pack is an object on AWS too
	for range 1000 {
		noise.WriteString(rand.Text())
	}
	s.commit("f", "", `{"key":"kept","value":"`+noise.String()+`"}`, `{"key":"gone","value":1}`)

	release := s.holdPacks()
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		_, _ = s.send("POST feeds/f/erase", `{"keys":["gone"],"key_too":true}`) // The page shows what came of it.
	}()
	defer func() { release(); <-answered }()
	noticeIs := func(start string) {
		b.until(func() string {
			b.open("#/feeds/f/commits")
			b.expect("h1", "f")
			if !slices.ContainsFunc(b.texts(".erased"), func(text string) bool { return strings.HasPrefix(text, start) }) {
				return "no notice starts with " + start
			}
			return ""
		})
	}
	noticeIs("An erasure is still running")
	release()
	noticeIs("1 record erased")
}
