package sim

import (
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
)

// What reads should give, worked out the slow and plain way from a list of records.

// between returns the records with offsets in [lo, hi).
func between(records []api.Record, lo, hi api.Offset) []api.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r api.Record) bool { return r.Offset < lo || r.Offset >= hi })
}

// winner returns the record of a key that has the highest version and then offset, or nil.
func winner(records []api.Record, key string) (best *api.Record) {
	for i := range records {
		if r := &records[i]; r.Key == key && (best == nil || r.Version >= best.Version) {
			best = r
		}
	}
	return best
}

// content tells a key's values apart. It is empty where the key is absent.
func content(r *api.Record) string {
	if r == nil {
		return ""
	}
	return string(r.Value)
}

// keep returns what a mode keeps of some records, which a trim may have come before.
func keep(mode api.Mode, records []api.Record, trimmed bool) (kept []api.Record) {
	for i := range records {
		r, keeps := &records[i], true
		switch {
		case mode == api.Dedup:
			keeps = r.Form == api.Tombstone || !slices.ContainsFunc(records[:i], func(e api.Record) bool { return content(&e) == content(r) })
		case r.Key == "":
		case mode == api.Latest:
			keeps = winner(records, r.Key) == r
		case mode == api.Changes:
			before := winner(records[:i], r.Key)
			keeps = winner(records[:i+1], r.Key) == r && (content(before) != content(r) || before == nil && trimmed)
		}
		if keeps {
			kept = append(kept, *r)
		}
	}
	return kept
}

// reading is a read of a feed up to its head.
type reading struct {
	mode     api.Mode
	from     api.CommitNum // or earliest
	sinceAll bool
}

const earliest api.CommitNum = -1

func (r reading) query() api.PageQuery {
	q := api.PageQuery{Mode: r.mode}
	if r.from != earliest {
		q.From = api.AtCommit(r.from)
	}
	if r.sinceAll {
		q.Since = "0"
	}
	return q
}

// truncated reports whether the read starts before the floor.
func (r reading) truncated(at moment) bool {
	winnersKept := r.mode == api.Latest && r.from == 0 && at.floor.Trimmed.Offset == 0
	return r.from != earliest && r.from < at.floor.Log.Commit && !winnersKept
}

// answer returns all that the read gives at a moment, or false if it would be refused.
func (r reading) answer(at moment) ([]api.Record, bool) {
	if r.from > at.head || r.truncated(at) {
		return nil, false
	}
	lo, hi := at.ends[max(r.from, 0)], at.ends[at.head]
	competing := at.held
	if !r.sinceAll && r.mode != api.Changes {
		competing = between(competing, lo, hi)
	}
	return between(keep(r.mode, competing, at.floor.Trimmed.Offset > 0), lo, hi), true
}

func offsets(records []api.Record) []api.Offset {
	all := make([]api.Offset, len(records))
	for i := range records {
		all[i] = records[i].Offset
	}
	return all
}
