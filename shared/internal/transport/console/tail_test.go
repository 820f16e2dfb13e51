//go:build ui

package console_test

import "testing"

func TestTheTailShowsEachCommitOnce(t *testing.T) {
	s, b := newEmbeddedSite(t, "")
	s.call("PUT feeds/f", "")
	b.open("#/feeds/f/records")
	b.click("Live tail")
	b.expect(".status", "Live at commit 0")
	b.look("tail-empty")
	s.commit("f", "", numbered(`{"key":"k","value":%d}`, 0, 2)...)
	b.expect(firstCells, "2", "1", "0")
	b.expect(".stats dd", "1", "3", "6 B", "0", "none")
	b.look("tail")

	b.click("Pause")
	b.expect(".status", "Paused")
	s.commit("f", "", `{"value":"while paused"}`)
	b.click("Resume")
	b.expect(firstCells, "3", "2", "1", "0")

	s.stop()
	b.expect(".status", "Reconnecting*")
	s.start()
	b.expect(".status", "Live at commit 2")
	s.commit("f", "", `{"value":"after a restart"}`)
	b.expect(firstCells, "4", "3", "2", "1", "0")

	b.click("LATEST")
	b.expect(firstCells, "4", "3", "2")
	s.call("DELETE feeds/f", "")
	b.expect(stateTitle, "No such feed")
}

func TestTheTailCountsWhatItNoLongerShows(t *testing.T) {
	s, b := newEmbeddedSite(t, "")
	s.call("PUT feeds/f", "")
	b.open("#/feeds/f/records?tail=1")
	b.expect(".status", "Live at commit 0")
	s.stop()
	b.expect(".status", "Reconnecting*")
	s.start()
	s.commit("f", "", numbered(`{"value":%d}`, 0, 399)...)
	b.expect(firstCells, numbered("%d", 399, 100)...)
	b.expect(".passed", "100 earlier records passed through this tail. Read them")

	b.click("Pause")
	s.commit("f", "", numbered(`{"value":%d}`, 400, 2399)...)
	b.click("Resume")
	b.expect(firstCells, numbered("%d", 2399, 2100)...)
	b.expect(".passed", "2,100 earlier records*")
	b.look("tail-passed")
	if top := eval[float64](b, `scrollTo(0, 5000), document.querySelector(".passed").getBoundingClientRect().top`); top != 0 {
		t.Errorf("far down the page the notice is at %v, want it at the window's top", top)
	}
	b.click("Read them")
	b.expect(firstCells, numbered("%d", 0, 99)...)
}

func TestTheTailSaysWhatItCountsInAnotherMode(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	b.open("#/feeds/f/records?tail=1&mode=LATEST")
	b.expect(".status", "Live at commit 0")
	keys := numbered(`{"key":"k%d","value":1}`, 0, 349)
	s.commit("f", "", append(keys, keys...)...)
	b.expect(firstCells, numbered("%d", 699, 400)...)
	b.expect(".passed", "400 earlier records passed through this tail, counting those that LATEST leaves out. Read them · Read them as LATEST")
}

func TestAnOpenRowHoldsStillInTheTail(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.commit("f", "", numbered(`{"value":%d}`, 0, 2)...)
	b.open("#/feeds/f/records?tail=1")
	b.clickAmong(".opener", "1")
	b.expect(".opened .line", "1")
	const place = `document.querySelector(".opened").getBoundingClientRect().top`
	before := eval[float64](b, place)
	s.commit("f", "", numbered(`{"value":%d}`, 3, 402)...)
	b.expect(".status", "Live at commit 2; new rows wait while one is open")
	if after := eval[float64](b, place); after != before {
		t.Errorf("the open row moved from %v to %v", before, after)
	}
	b.clickAmong(".opener", "1")
	b.expect(firstCells, numbered("%d", 402, 103)...)
	b.expect(".passed", "103 earlier records*")
}

func TestTheTailStartsAtTheFloor(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.commit("f", "", numbered(`{"value":%d}`, 0, 29)...)
	s.commit("f", "", `{"value":30}`)
	s.call("POST feeds/f/trim", `{"through":1}`)
	b.open("#/feeds/f/records?tail=1")
	b.expect(firstCells, "30")
}
