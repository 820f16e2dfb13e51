package backup

import (
	"cmp"
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// mostGaps is how many gaps a backup keeps of a feed's. The oldest then become one.
const mostGaps = 1000

// describePoints adds to a snapshot what the feed's source says of it, since the source's own item is not backed up.
func (m *Manager) describePoints(ctx context.Context, v *view.View, snapshot *api.Snapshot) error {
	if v.Source.ID == "" {
		return nil
	}
	state, err := v.SourceState(ctx)
	if err != nil {
		return err
	}
	source := &snapshot.Feed.Source
	if state.Activity == api.SourceEnded { // A point would hide whatever is loaded after the restore.
		source.ID = ""
		return nil
	}
	source.Point = state.PointOf(string(v.ID), v.Source)
	if member, ok := state.Feed(string(v.ID)); ok && member.Revision == v.Source.Revision {
		source.Reached = state.Position
	}
	gaps, err := m.Catalog.Gaps(ctx, v.Feed, v.Floor.Log.AsOf, 0)
	snapshot.Lineage.Gaps = mergeGaps(gaps)
	return err
}

// mergeGaps puts gaps in order, and joins those that overlap.
func mergeGaps(gaps []api.Gap) (merged []api.Gap) {
	slices.SortFunc(gaps, func(a, b api.Gap) int { return cmp.Compare(record.DateOf(a.After), record.DateOf(b.After)) })
	for i, gap := range gaps {
		last := len(merged) - 1
		switch {
		case last < 0 || (!gap.After.Before(merged[last].Before) && len(gaps)-i < mostGaps):
			merged = append(merged, gap)
		case merged[last].Before.Before(gap.Before):
			merged[last].Before = gap.Before
		}
	}
	return merged
}

func (m *Manager) restoreGaps(ctx context.Context, f *catalog.Feed, gaps []api.Gap) error {
	for _, gap := range gaps {
		if gap.After.Check() != nil || !gap.After.Before(gap.Before) {
			return errImage("a gap in its points does not end after it starts")
		}
	}
	return m.Catalog.AddGaps(ctx, f.ID, mergeGaps(slices.Clone(gaps))...)
}

func checkPoint(source api.Source) error {
	if len(source.Reached) > api.MaxSourceBytes {
		return errImage("the position of its source is too long")
	}
	return source.Point.Check()
}
