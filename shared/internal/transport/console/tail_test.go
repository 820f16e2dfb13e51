//go:build ui

package console_test

import "testing"

func TestTheTailShowsEachCommitOnce(t *testing.T) {
	s, b := newSite(t, "")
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

func TestTheTailSaysWhatItJumpsOver(t *testing.T) {
	s, b := newSite(t, "")
	s.call("PUT feeds/f", "")
	s.commit("f", "", numbered(`{"value":%d}`, 0, 29)...)
	b.open("#/feeds/f/records?tail=1")
	b.expect(firstCells, numbered("%d", 29, 10)...)

	s.commit("f", "", numbered(`{"value":%d}`, 30, 999)...)
	want := append(numbered("%d", 999, 980), "Jumped over 850 records to keep up. Read them")
	b.expect(firstCells, append(want, numbered("%d", 129, 10)...)...)
	b.click("Read them")
	b.expect(firstCells, numbered("%d", 130, 229)...)
}

func TestTheTailStartsAtTheFloor(t *testing.T) {
	s, b := newSite(t, "")
	s.call("PUT feeds/f", "")
	s.commit("f", "", numbered(`{"value":%d}`, 0, 29)...)
	s.commit("f", "", `{"value":30}`)
	s.call("POST feeds/f/trim", `{"through":1}`)
	b.open("#/feeds/f/records?tail=1")
	b.expect(firstCells, "30")
}
