//go:build ui

package console_test

import (
	"testing"

	"github.com/chromedp/chromedp"
)

func TestPagesStayTheSameWhileAFeedGrows(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/hot", "")
	for range 51 {
		s.call("POST feeds/hot/records?seal=true", `{"records":[{"key":"hot","value":1}]}`)
	}
	s.call("PUT feeds/wide", "")
	s.commit("wide", "", numbered(`{"key":"k%03d","value":1}`, 0, 119)...)

	for _, list := range []struct {
		hash, grows   string
		first, second []string
	}{
		{"#/feeds/hot/history?key=hot", "", numbered("%d", 50, 1), []string{"0"}},
		{"#/feeds/hot/streams?state=sealed", "", numbered("%d", 1, 50), []string{"51"}},
		{"#/feeds/wide/streams/1", "", numbered("%d", 0, 99), numbered("%d", 100, 119)},
		{"#/feeds/hot/commits", "hot", numbered("%d", 51, 2), []string{"1"}},
		{"#/feeds/wide/records?mode=LATEST&from=head~1", "wide", numbered("%d", 0, 99), numbered("%d", 100, 119)},
		{"#/feeds/wide/table?prefix=k", "wide", numbered("k%03d", 0, 99), numbered("k%03d", 100, 119)},
	} {
		b.open(list.hash)
		b.expect(firstCells, list.first...)
		b.click("Next")
		b.expect(firstCells, list.second...)
		if list.grows != "" {
			s.commit(list.grows, "", `{"key":"k000","value":2}`)
		}
		run(b, chromedp.Reload())
		b.expect(firstCells, list.second...)
		b.click("Previous")
		b.expect(firstCells, list.first...)
	}

	// First leaves the pinned range, and shows the feed as it is now.
	b.open("#/feeds/hot/commits?after=2")
	b.click("First")
	b.expect(firstCells, numbered("%d", 52, 3)...)
}

func TestPreviousLeadsAllTheWayBackAfterAReload(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.commit("f", "", numbered(`{"value":%d}`, 0, 449)...)
	b.open("#/feeds/f/records")
	for _, first := range numbered("%d00", 1, 4) {
		b.expect("#next", "Next")
		b.press("]")
		b.expect("tbody tr:first-child .opener", first)
	}
	run(b, chromedp.Reload())
	for _, first := range []string{"300", "200", "100", "0"} {
		b.click("Previous")
		b.expect("tbody tr:first-child .opener", first)
	}
	b.expect(".pager a", "Next")
}

func TestListsAreFilteredAndSortedAcrossPages(t *testing.T) {
	s, b := newSite(t)
	for _, name := range numbered("f%02d", 0, 50) {
		s.call("PUT feeds/"+name, "")
	}
	s.commit("f50", "", numbered(`{"value":%d}`, 1, 10)...)
	s.commit("f15", "", numbered(`{"value":%d}`, 1, 9)...)
	b.open("")
	b.expect(firstCells, numbered("f%02d", 0, 49)...)
	b.click("Next")
	b.expect(firstCells, "f50")
	b.click("Previous")
	b.expect(".pager span", "1 to 50 of 51 feeds")
	b.click("Records")
	b.expect("tbody tr:nth-child(-n+3) > :first-child", "f50", "f15", "f00")
	b.submit("filter", "5")
	b.expect(firstCells, "f50", "f15", "f05", "f25", "f35", "f45")
	b.click("Records")
	b.expect(firstCells, "f05", "f25", "f35", "f45", "f15", "f50")

	for _, subscription := range []string{"a?feed=f00", "b?feed=f15", "c?feed=f50"} {
		s.call("PUT subscriptions/"+subscription, "")
	}
	b.click("Subscriptions")
	b.click("Backlog")
	b.expect(firstCells, "c", "b", "a")
	b.submit("filter", "F15")
	b.expect(firstCells, "b")
}
