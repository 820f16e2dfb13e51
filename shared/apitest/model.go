package apitest

import (
	"maps"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
)

// model is a feed as a plain list, with each rule written in the most direct way.
type model struct {
	held        []api.Record // with commits and offsets
	head, floor api.CommitNum
	next        api.Offset
	trimmed     bool
}

// start, as a range's first commit, stands for all that the feed holds.
const start api.CommitNum = 0

func (m *model) commit(records []api.Record) {
	m.head++
	for _, r := range records {
		r.Commit, r.Offset = m.head, m.next
		m.held, m.next = append(m.held, r), m.next+1
	}
}

func (m *model) trim(through api.CommitNum) {
	m.held, m.floor, m.trimmed = m.between(through, m.head), through, true
}

func (m *model) compact(through api.CommitNum) {
	m.held, m.floor = append(m.read(api.Latest, start, start, through), m.between(through, m.head)...), through
}

func (m *model) between(from, to api.CommitNum) []api.Record {
	return slices.DeleteFunc(slices.Clone(m.held), func(r api.Record) bool { return r.Commit <= from || r.Commit > to })
}

// read returns what a mode keeps after from, through to, when the records after since compete.
func (m *model) read(mode api.Mode, since, from, to api.CommitNum) (kept []api.Record) {
	rivals := m.between(since, to)
	for _, r := range m.between(from, to) {
		keep := true
		switch {
		case mode == api.Dedup && content(r) != "":
			keep = r.Offset == rivals[slices.IndexFunc(rivals, func(o api.Record) bool { return content(o) == content(r) })].Offset
		case mode == api.Latest && r.Key != "":
			keep = r.Offset == winners(rivals)[r.Key].Offset
		case mode == api.Changes && r.Key != "":
			keep = m.changed(r)
		}
		if keep {
			kept = append(kept, r)
		}
	}
	return kept
}

func (m *model) changed(r api.Record) bool {
	earlier := slices.DeleteFunc(slices.Clone(m.held), func(o api.Record) bool { return o.Offset >= r.Offset })
	before, found := winners(earlier)[r.Key]
	if !found {
		return r.Form != api.Tombstone || m.trimmed
	}
	return r.Version >= before.Version && content(r) != content(before)
}

// content stands for a record's fingerprint. The model's tombstones have none.
func content(r api.Record) string {
	switch {
	case r.Form == api.Tombstone:
		return ""
	case len(r.Fingerprint) > 0:
		return "given " + string(r.Fingerprint)
	default:
		return "payload " + string(r.Value)
	}
}

func winners(records []api.Record) map[string]api.Record {
	best := map[string]api.Record{}
	for _, r := range records {
		if r.Key != "" && r.Version >= best[r.Key].Version {
			best[r.Key] = r
		}
	}
	return best
}

// table returns the keys that are present at a commit.
func (m *model) table(at api.CommitNum) map[string]api.Record {
	table := winners(m.between(start, at))
	maps.DeleteFunc(table, func(_ string, r api.Record) bool { return r.Form == api.Tombstone })
	return table
}

// changes is a diff in the form of [feed.changes].
func (m *model) changes(from, to api.CommitNum) (all []string) {
	before, after := m.table(from), m.table(to)
	earlier, later := winners(m.between(start, from)), winners(m.between(start, to))
	for _, key := range slices.Sorted(maps.Keys(winners(m.held))) {
		old, was := before[key]
		now, is := after[key]
		_, hadRecord := earlier[key]
		deletesTrimmed := m.trimmed && !hadRecord && later[key].Form == api.Tombstone
		switch {
		case is && !was:
			all = append(all, "+"+key)
		case (was && !is) || deletesTrimmed:
			all = append(all, "-"+key)
		case is && content(old) != content(now):
			all = append(all, "~"+key)
		}
	}
	return all
}

func (m *model) history(key string) []api.Record {
	records := slices.DeleteFunc(slices.Clone(m.held), func(r api.Record) bool { return r.Key != key })
	slices.Reverse(records)
	return records
}
