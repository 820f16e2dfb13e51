package cli_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app"
)

// took reports whether a command succeeded. It may fail only for one of the causes given, and has then changed nothing.
func (m *mix) took(o outcome, causes ...string) bool {
	m.Helper()
	if o.code != 0 && !slices.ContainsFunc(causes, func(cause string) bool { return strings.Contains(o.stderr, cause) }) {
		m.Fatalf("%s exited with %d: %s", o.line, o.code, o.stderr)
	}
	return o.code == 0
}

func (m *mix) revert(f *feed) bool {
	commit := pick(m, f.readable())
	to := m.position(f, commit)
	m.mayLeavePending(f)
	if !m.took(m.try("revert", f.name, "--to", to), "trimmed") {
		return false
	}
	f.rows = maps.Clone(f.history[commit])
	return true
}

// combine is a three-way merge of tables by cell. It fails if both sides changed one cell, or one deleted a row that the other changed.
func combine(base, left, right table) (merged table, ok bool) {
	merged, ok = maps.Clone(left), true
	cell := func(base, left, right int) int {
		if left == base {
			return right
		}
		ok = ok && (right == base || right == left)
		return left
	}
	for _, key := range differing(base, right) {
		b, l, r := base[key], left[key], right[key]
		switch {
		case l == b || l == r:
			merged.take(key, right)
		case b == row{} || l == row{} || r == row{}:
			ok = false
		default:
			merged[key] = row{cell(b.qty, l.qty, r.qty), cell(b.cents, l.cents, r.cents)}
		}
	}
	return merged, ok
}

// takeMerge gives a feed the result of a merge that has succeeded.
func (m *mix) takeMerge(f *feed, base, right table) {
	merged, ok := combine(base, f.rows, right)
	if !ok {
		m.Fatalf("there was no conflict between %v and %v, from %v", f.rows, right, base)
	}
	f.rows = merged
}

func (m *mix) undo(f *feed) bool {
	commit := pick(m, f.readable())
	if !slices.Contains(f.readable(), commit-1) {
		return false
	}
	m.mayLeavePending(f)
	if !m.took(m.try("revert", f.name, "--commit", fmt.Sprint(commit)), "merge_conflict", "trimmed") {
		return false
	}
	m.takeMerge(f, f.history[commit], f.history[commit-1])
	return true
}

func (m *mix) giveBadPosition(f *feed) bool {
	m.refuses("", "revert", f.name, "--to", "2001-01-01")
	m.refuses("", "fork", f.name, "early", "--at", "2001-01-01T00:00:00Z")
	m.expect(m.try("fork", f.name, "empty", "--at", ""), 2, "is empty")
	return true
}

func (m *mix) fork(f *feed) bool {
	name := pick(m, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == f.name }))
	commit := f.head
	if m.oneIn(3) {
		commit = pick(m, f.readable())
	}
	m.vacate(name)
	m.must("fork", f.name, name, "--at", m.position(f, commit))
	fork := f.clone()
	maps.DeleteFunc(fork.history, func(later api.CommitNum, _ table) bool { return later > commit })
	maps.DeleteFunc(fork.schemas, func(later api.CommitNum, _ string) bool { return later > commit })
	fork.name, fork.rows, fork.parent, fork.base, fork.output = name, maps.Clone(f.history[commit]), f.id, commit, nil
	m.feeds = append(m.feeds, fork)

	token := printed[struct{ Token string }](m, m.must("token", "create", fmt.Sprint("t", m.now), "--feeds", name, "--scopes", "read"))[0]
	if shown := m.must("feed", "show", name, "--token", token.Token); strings.Contains(shown.stdout, `"`+f.name+`"`) {
		m.Fatalf("a token for %s alone learnt of %s", name, f.name)
	}
	return true
}

// merge changes a fork, and merges it into its parent. A feed that has no parent is forked first.
func (m *mix) merge(fork *feed) bool {
	parent := m.find(func(f *feed) bool { return f.id == fork.parent })
	if parent == nil {
		m.fork(fork)
		m.check()
		parent, fork = fork, m.feeds[len(m.feeds)-1]
	}
	if parent.trimmed || fork.trimmed {
		return false
	}
	m.put(fork, pick(m, keys))
	m.mayLeavePending(parent)
	m.mayLeavePending(fork)
	if !m.took(m.try("merge", parent.name, fork.name, "--apply"), "merge_conflict", "commit_truncated") {
		return false
	}
	m.takeMerge(parent, fork.history[fork.base], fork.rows)
	m.check()
	fork.base = fork.head
	return true
}

func (m *mix) setRetention(f *feed) bool {
	m.must("feed", "update", f.name, "--max-age=0", "--max-records=0", "--max-commits=0")
	if f.retention = pick(m, []retention{"", byAge, byAge, byRecords, byCommits}); f.retention != "" {
		m.must("feed", "update", f.name, string(f.retention))
	}
	m.must("maintain", f.name)
	return true
}

func (m *mix) compact(f *feed) bool {
	commit := pick(m, f.readable())
	m.must("compact", f.name, "--through", fmt.Sprint(commit))
	f.mayLose = max(f.mayLose, commit)
	return true
}

func (m *mix) trim(f *feed) bool {
	m.refuses("force", "trim", f.name, "--through", "head")
	if m.oneIn(3) {
		m.must("trim", f.name, "--through", "head", "--force")
		f.rows, f.mayLose, f.trimmed, f.output = table{}, f.head, true, nil
	}
	return true
}

// wait lets every commit grow old, and the background work be done.
func (m *mix) wait(*feed) bool {
	m.clock.Advance(overAMonth)
	m.work(app.Sealer, app.Janitor)
	for _, f := range m.feeds {
		f.old, f.held = f.head, nil
		m.must("verify", f.name)
	}
	return true
}
