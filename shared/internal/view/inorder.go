package view

import (
	"context"
	"maps"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// RecordsInOrder calls yield with the records at some offsets, in the order in which those are given,
// until it returns false. The offsets must be distinct, and come from the view's own runs.
//
// Packs are read forwards, so it fetches about a page's worth at a time, and puts those in order.
func (v *View) RecordsInOrder(ctx context.Context, offsets []api.Offset, yield func(*api.Record) bool) error {
	const fewest = 32
	average := v.Head.Bytes/max(int64(v.Head.Offset), 1) + RecordOverhead
	for step := max(int(api.MaxPageBytes/average), fewest); len(offsets) > 0; {
		records, err := v.firstRecords(ctx, offsets[:min(step, len(offsets))])
		if err != nil {
			return err
		}
		for i := range records {
			if !yield(&records[i]) {
				return nil
			}
		}
		offsets = offsets[len(records):]
	}
	return nil
}

// firstRecords returns the records at the first of the offsets: all, or as many as make two pages.
func (v *View) firstRecords(ctx context.Context, offsets []api.Offset) ([]api.Record, error) {
	indexOf := make(map[api.Offset]int, len(offsets))
	for i, offset := range offsets {
		indexOf[offset] = i
	}
	records := make([]api.Record, len(offsets))
	var held int64
	err := v.Records(ctx, slices.Sorted(maps.Keys(indexOf)), func(r *api.Record, _ *record.Commit) bool {
		if i := indexOf[r.Offset]; i < len(records) {
			records[i], held = *r, held+record.Bytes(r)
		}
		for held > 2*api.MaxPageBytes {
			last := len(records) - 1
			held -= record.Bytes(&records[last])
			records[last], records = api.Record{}, records[:last]
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(records, func(r api.Record) bool { return r.Commit == 0 }); i >= 0 {
		return nil, v.ErrNoPackHas(offsets[i])
	}
	return records, nil
}

// ErrNoPackHas is the error for a record that the feed should hold, and that no pack has.
func (v *View) ErrNoPackHas(offset api.Offset) error {
	return api.ErrCorrupt.Withf("no pack of feed %q has offset %d; `sealfeed verify` names the damage", v.Name, offset)
}
