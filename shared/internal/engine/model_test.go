package engine_test

import (
	"encoding/hex"
	"maps"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// model is a feed in the plainest terms: the records that it holds, in a list.
type model struct {
	records        []api.Record
	ends           []api.Offset // ends[n] is the offset after commit n
	floor, trimmed api.CommitNum
}

func (m *model) head() api.CommitNum { return api.CommitNum(len(m.ends) - 1) }

func (m *model) commit(records []api.Record) {
	next := m.ends[m.head()]
	for _, r := range records {
		r.Offset, r.Commit = next, m.head()+1
		m.records, next = append(m.records, r), next+1
	}
	m.ends = append(m.ends, next)
}

func (m *model) between(lo, hi api.Offset) []api.Record {
	return slices.DeleteFunc(slices.Clone(m.records), func(r api.Record) bool { return r.Offset < lo || r.Offset >= hi })
}

func (m *model) trim(through api.CommitNum) {
	if held := m.between(m.ends[through], m.ends[m.head()]); through >= m.floor || len(held) < len(m.records) {
		m.records, m.trimmed, m.floor = held, max(m.trimmed, through), max(m.floor, through)
	}
}

func (m *model) compact(through api.CommitNum) {
	if through > m.floor {
		m.records = append(m.read(api.Latest, 0, 0, m.ends[through]), m.between(m.ends[through], m.ends[m.head()])...)
		m.floor = through
	}
}

func (m *model) fork(at api.CommitNum) *model {
	return &model{records: m.between(0, m.ends[at]), ends: slices.Clone(m.ends[:at+1]), floor: m.floor, trimmed: m.trimmed}
}

func fingerprint(r api.Record) string { return hex.EncodeToString(record.AppendFingerprint(nil, &r)) }

func (m *model) winners(lo, hi api.Offset) map[string]api.Record {
	winners := map[string]api.Record{}
	for _, r := range m.between(lo, hi) {
		if rival, ok := winners[r.Key]; r.Key != "" && (!ok || r.Version >= rival.Version) {
			winners[r.Key] = r
		}
	}
	return winners
}

// read returns what a mode keeps of [lo, hi) when the records from since on compete.
func (m *model) read(mode api.Mode, since, lo, hi api.Offset) (kept []api.Record) {
	if mode == api.Changes {
		since = 0
	}
	winners, seen, standing := m.winners(since, hi), map[string]bool{}, map[string]api.Record{}
	for _, r := range m.between(since, hi) {
		keep, id := true, fingerprint(r)
		switch before, known := standing[r.Key]; {
		case mode == api.Dedup:
			keep, seen[id] = id == "" || !seen[id], true
		case r.Key == "" || mode == api.Raw:
		case mode == api.Latest:
			keep = winners[r.Key].Offset == r.Offset
		case known && r.Version < before.Version:
			keep = false
		default:
			present := known && before.Form != api.Tombstone
			if standing[r.Key] = r; r.Form == api.Tombstone {
				keep = present || !known && m.trimmed > 0
			} else {
				keep = !present || fingerprint(before) != id
			}
		}
		if keep && r.Offset >= lo {
			kept = append(kept, r)
		}
	}
	return kept
}

func (m *model) states(at api.CommitNum) map[string]*api.KeyState {
	states := map[string]*api.KeyState{}
	for key, r := range m.winners(0, m.ends[at]) {
		if r.Form != api.Tombstone {
			states[key] = &api.KeyState{Version: r.Version, Offset: r.Offset, Fingerprint: fingerprint(r)}
		}
	}
	return states
}

func (m *model) diff(from, to api.CommitNum) (entries []api.DiffEntry) {
	before, after := m.states(from), m.states(to)
	recorded := m.winners(0, m.ends[from])
	for _, key := range slices.Sorted(maps.Keys(m.winners(0, m.ends[max(from, to)]))) {
		_, known := recorded[key]
		mayHaveBeenPresent := !known && m.trimmed > 0
		if a, b := before[key], after[key]; mayHaveBeenPresent || (a == nil) != (b == nil) || a != nil && a.Fingerprint != b.Fingerprint {
			entries = append(entries, api.DiffEntry{Key: key, Before: a, After: b})
		}
	}
	return entries
}
