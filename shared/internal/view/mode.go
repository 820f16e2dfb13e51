package view

import (
	"bytes"
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

const (
	// A range is probed for its own keys, rather than all runs scanned, if it has at most maxProbes
	// records and the runs have probeGain times as many.
	maxProbes = 200_000
	probeGain = 32
)

// Select works out which records of a range its mode keeps. It reads no payloads, and its memory
// does not grow with the number of keys.
func (v *View) Select(ctx context.Context, r cursor.Range) (*OffsetSet, error) {
	order, rule := pack.ByKey, keepLatest
	switch r.Mode {
	case api.Dedup:
		order, rule = pack.ByDigest, keepFirst
	case api.Changes:
		rule = func(iter *MergingIter, lo api.Offset, f *Picked) {
			keepChanges(iter, lo, f, v.Floor.Trimmed.Offset > 0)
		}
	default:
	}
	var keys Keys
	if r.Mode != api.Dedup || r.Since < r.Lo { // Finding a range's own digests is the whole of that job.
		var err error
		if keys.Only, err = v.Touched(ctx, order, r.Since, r.Lo, r.Hi); err != nil {
			return nil, err
		}
	}
	return v.Pick(ctx, order, r.Since, r.Hi, keys, func(iter *MergingIter, picked *Picked) {
		if len(iter.Key) == 0 {
			keepAll(iter, r.Lo, picked)
		} else {
			rule(iter, r.Lo, picked)
		}
	})
}

// Each rule is given one key's entries, the winner first, and keeps some of those from offset lo on.
// Where all versions are 0, as by digest and under the empty key, that is the newest first.

func keepAll(iter *MergingIter, lo api.Offset, f *Picked) {
	for e := range iter.Entries {
		if e.Offset < lo {
			return
		}
		f.Add(e.Offset)
	}
}

func keepLatest(iter *MergingIter, lo api.Offset, f *Picked) {
	for e := range iter.Entries {
		if e.Offset >= lo {
			f.Add(e.Offset)
		}
		return
	}
}

func keepFirst(iter *MergingIter, lo api.Offset, f *Picked) {
	first := api.Offset(-1)
	for e := range iter.Entries {
		if first = e.Offset; first < lo {
			return
		}
	}
	if first >= 0 {
		f.Add(first)
	}
}

// keepChanges follows the key's successive winners back in time. An entry won on arrival if no
// entry that outranks it came earlier, and the next such entry is the one that it replaced.
func keepChanges(iter *MergingIter, lo api.Offset, f *Picked, trimmed bool) {
	var later pack.Entry
	found := false
	for e := range iter.Entries {
		if found && e.Offset > later.Offset {
			continue
		}
		if found && (!SameContent(&later, e) || TellsOfErasure(&later)) {
			f.Add(later.Offset)
		}
		if later, found = *e, true; e.Offset < lo {
			return
		}
	}
	if found && (!later.Tombstone || trimmed || TellsOfErasure(&later)) {
		f.Add(later.Offset)
	}
}

// Touched returns the keys or digests of the records in [lo, hi), in order, if probing the runs of
// [since, hi) for those is cheaper than reading the runs through. Otherwise it returns nil.
func (v *View) Touched(ctx context.Context, order pack.Order, since, lo, hi api.Offset) ([][]byte, error) {
	packSlices, err := v.Between(ctx, since, hi)
	if err != nil {
		return nil, err
	}
	var entries int64
	for _, p := range packSlices {
		entries += p.Records
	}
	if n := int64(hi - lo); n > maxProbes || n*probeGain > entries {
		return nil, nil
	}
	keys := [][]byte{}
	if order == pack.ByKey {
		err = v.Scan(ctx, Scan{Lo: lo, Hi: hi, IdentityOnly: true}, func(r *api.Record, _ *record.Commit) bool {
			keys = append(keys, []byte(r.Key))
			return true
		})
		slices.SortFunc(keys, bytes.Compare)
		return slices.CompactFunc(keys, bytes.Equal), err
	}
	iter, err := v.NewIter(ctx, order, lo, hi, Keys{})
	if err != nil {
		return nil, err
	}
	for iter.Next() {
		if iter.Winner(hi) != nil {
			keys = append(keys, bytes.Clone(iter.Key))
		}
	}
	return keys, iter.Err()
}

// After returns the keys to visit on the page that follows the one that ended with last, or on the
// first page if that is empty. only is as [View.Touched] gives it. Records with no key are left out.
func After(last []byte, only [][]byte) Keys {
	from := append(bytes.Clone(last), 0)
	if only != nil {
		i, _ := slices.BinarySearchFunc(only, from, bytes.Compare)
		only = only[i:]
	}
	return Keys{From: from, Only: only}
}

// Held is how many records the feed holds in [lo, hi), or a few more.
func (v *View) Held(lo, hi api.Offset) int64 {
	floor := v.Floor.Log.Offset
	return max(int64(hi-max(lo, floor)), 0) + min(max(int64(min(hi, floor)-lo), 0), v.Floor.Kept.Records)
}

// CheckRange refuses to resolve [lo, hi) if it has more than limit records, naming an end that fits.
func (v *View) CheckRange(ctx context.Context, lo, hi api.Offset, limit int64) error {
	held := v.Held(lo, hi)
	if held <= limit {
		return nil
	}
	fits := hi - api.Offset(held-limit)
	if fits < v.Floor.Log.Offset {
		return nil // What compaction kept cannot be read in parts, so it is taken whatever its size.
	}
	boundary, err := v.BoundaryAt(ctx, fits)
	if err != nil {
		return err
	}
	to := api.AtCommit(boundary.Commit)
	if boundary.Offset <= lo {
		to = api.AtOffset(fits)
	}
	return api.ErrTooLarge.Withf("the range has %d records, and at most %d are resolved at once: to=%s fits", held, limit, to)
}
