package view

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
)

// RunEntries yields, until it returns false, what belongs in a merged run after some of its shards.
// With packsOnly it trusts no other merged run.
func (v *View) RunEntries(
	ctx context.Context, run catalog.Run, order pack.Order, shards int, packsOnly bool, yield func(*pack.Entry) bool,
) error {
	var last pack.Entry
	if shards > 0 {
		before := run.Shards[order][shards-1]
		last = pack.Entry{Key: before.Last, Rank: before.LastRank}
	}
	iter, err := v.NewIter(ctx, order, v.RunStart(run), run.Hi, Keys{From: last.Key, packsOnly: packsOnly})
	if err != nil {
		return err
	}
	for iter.Next() {
		for e := range iter.Entries {
			if (shards == 0 || e.Compare(&last) > 0) && !yield(e) {
				return nil
			}
		}
	}
	return iter.Err()
}

// RunStart is the first offset for which a merged run counts. What is below the floor may be stale or missing.
func (v *View) RunStart(run catalog.Run) api.Offset { return max(run.Lo, v.Floor.Log.Offset) }
