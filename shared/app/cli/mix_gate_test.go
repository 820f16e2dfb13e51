package cli_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
)

// setCheck gives a feed a check that every row of the model passes, and leaves it there for the later steps.
func (m *mix) setCheck(f *feed) bool {
	if !m.typed(f) {
		return false
	}
	m.mayLeavePending(f)
	m.must("schema", "set", f.name, "--max", "qty=99")
	return true
}

func (m *mix) breakACheck(f *feed) bool {
	if !m.setCheck(f) {
		return false
	}
	m.refuses("maximum", m.loadLine(f, m.file("bad.csv", m.csv(m.edited(f.rows), true)+"z,100,1.00\n"), "--force")...)
	m.refuses("maximum", "append", f.name, recordFlag("a", m.nextVersion(), `{"id":"a","qty":100}`))
	return true
}

// breakATableCheck takes its check away again, since other steps make plain appends.
func (m *mix) breakATableCheck(f *feed) bool {
	if !m.typed(f) || len(f.rows) == 0 {
		return false
	}
	m.mayLeavePending(f)
	m.refuses("min-rows", "schema", "set", f.name, "--min-rows", fmt.Sprint(len(f.rows)+1))
	m.must("schema", "set", f.name, "--min-rows", fmt.Sprint(len(f.rows)))
	m.refuses("min-rows", "delete", f.name, pick(m, f.rows.keys()))
	m.refuses("plain appends", "append", f.name, recordFlag("a", m.nextVersion(), m.object("a", m.newRow(), false)))
	m.must("schema", "set", f.name, "--drop-check", "min-rows")
	return true
}

// loadWithRejects loads a file with one bad row, whose key must keep the row that it had.
func (m *mix) loadWithRejects(f *feed) bool {
	if !m.setCheck(f) {
		return false
	}
	loaded, key := m.edited(f.rows), pick(m, keys)
	loaded[key] = row{qty: 100, cents: 100}
	flags := []string{"--rejects", filepath.Join(m.dir, "rejects.csv"), "--max-rejected", "1", "--max-deleted", "100%"}
	m.must(m.loadLine(f, append(flags, m.snapshot(loaded, true))...)...)
	loaded.take(key, f.rows)
	f.takeLoad(loaded)
	return true
}

// heldLoad is a load that waits for a review.
type heldLoad struct {
	step    int
	head    api.CommitNum // that it was compared with
	changed []string
	rows    table
}

// hold leaves a load waiting, for a later step to review.
func (m *mix) hold(f *feed) bool {
	if f.held != nil || !m.typed(f) {
		return false
	}
	m.mayLeavePending(f)
	m.check()
	after := f.clone()
	loaded := m.edited(f.rows)
	if after.takeLoad(loaded) == 0 {
		return false
	}
	m.expect(m.try(m.loadLine(f, m.snapshot(loaded, true), "--max-deleted", "100%", "--hold")...), 3, "held")
	f.held = &heldLoad{step: m.now, head: f.head, changed: differing(f.rows, after.rows), rows: after.rows}
	var shown []string
	for _, entry := range ask[struct{ Key string }](m, "review", "show", f.name) {
		shown = append(shown, entry.Key)
	}
	if slices.Sort(shown); !slices.Equal(shown, f.held.changed) {
		m.Fatalf("the review shows %v, and the load changes %v", shown, f.held.changed)
	}
	return true
}

// review approves or rejects some feed's held load. One that a commit or an erasure has overtaken must publish nothing.
func (m *mix) review(other *feed) bool {
	if other.held == nil && len(ask[api.Stream](m, "review", "list", other.name)) > 0 {
		m.Fatalf("%s has a held load that is not its own, or has expired", other.name)
	}
	f := m.find(func(f *feed) bool { return f.held != nil })
	if f == nil {
		return false
	}
	held := f.held
	f.held = nil
	isErased := slices.ContainsFunc(slices.Collect(maps.Values(f.heritage.erasedAt)), func(step int) bool { return step > held.step })
	switch {
	case m.oneIn(4):
		m.must("review", "reject", f.name)
	case f.head != held.head || isErased:
		m.refuses("head_moved", "review", "approve", f.name)
	case m.took(m.try("review", "approve", f.name), "erasure"): // An allowance counts as one.
		for _, key := range held.changed {
			f.rows.take(key, held.rows)
		}
		return true
	}
	return false
}
