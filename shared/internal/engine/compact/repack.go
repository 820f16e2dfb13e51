package compact

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

const (
	// Neighbours are merged once there are tierPacks of them and each would grow by tierGrowth.
	// A byte is thus rewritten once for each sixfold step from its commit's size to a full pack's.
	tierPacks  = 8
	tierGrowth = 6
	// A merge of packs that are below this fullness costs the same however many they are.
	tinyFullness  = 1.0 / 1024
	tinyTierPacks = 32

	// A pack is also full when it would take much time or memory to rewrite, or its directory to read.
	unpackedPerStored = 8
	fullRecords       = 1_500_000
	fullCommits       = 32 << 10
	fullTail          = 512 << 10
)

// fullness is how much of a full pack this one is.
func (c *Compactor) fullness(p catalog.Pack) float64 {
	full := float64(c.options.PackBytes)
	return max(float64(p.Size)/full, float64(p.Bytes)/(unpackedPerStored*full),
		float64(p.Records)/fullRecords, float64(p.Commits)/fullCommits, float64(p.Tail)/fullTail)
}

// mergePacks rewrites some neighbouring packs as one, or one without what the floor has passed.
// No commit, offset or answer changes.
func (s *step) mergePacks(ctx context.Context) error {
	log, err := s.Between(ctx, s.Floor.Log.Offset, s.Head.Offset)
	if err != nil {
		return err
	}
	inputs := s.neighbours(log, func(n int, largest, total float64, closed bool) bool {
		enough := n >= tierPacks
		if s.options.Thrifty && largest < tinyFullness {
			enough = n >= tinyTierPacks
		}
		return enough && tierGrowth*largest <= total || closed && 1.5*largest <= total
	})
	if inputs == nil && s.thorough {
		inputs = s.neighbours(log, func(_ int, largest, _ float64, _ bool) bool { return largest < 0.5 })
	}
	if inputs == nil {
		if inputs, err = s.wasteful(ctx); inputs == nil {
			return err
		}
	}
	merged, err := s.repack(ctx, inputs, func(*api.Record) {})
	if err != nil {
		return err
	}
	var drop catalog.Parts
	for _, p := range inputs {
		drop.Packs = append(drop.Packs, p.Pack)
	}
	return s.publish(ctx, s.Floor, catalog.Parts{Packs: []catalog.Pack{merged}}, drop)
}

// neighbours returns the oldest, and then the longest, row of two or more packs that fit in one and are
// worth merging. A row is closed if it can never grow, since the next pack does not fit.
func (s *step) neighbours(log []view.PackSlice, worth func(n int, largest, total float64, closed bool) bool) []view.PackSlice {
	for start := range log {
		row := log[start:]
		best, largest, total := 0, 0.0, 0.0
		for i := 0; i < len(row) && i < catalog.MaxParts-1 && row[i].To == row[i].Hi; i++ {
			fullness := s.fullness(row[i].Pack)
			if largest, total = max(largest, fullness), total+fullness; total > 1 {
				break
			}
			closed := i+1 < len(row) && total+s.fullness(row[i+1].Pack) > 1
			if i > 0 && worth(i+1, largest, total, closed) {
				best = i + 1
			}
		}
		if best > 0 {
			return row[:best]
		}
	}
	return nil
}

// wasteful returns a pack of which the floor has passed half, or for a thorough step, any.
func (s *step) wasteful(ctx context.Context) ([]view.PackSlice, error) {
	packSlices, err := s.Slices(ctx)
	for i, p := range packSlices {
		if dead := p.From - p.Lo; dead > 0 && p.To == p.Hi && (s.thorough || dead >= p.To-p.From) {
			return packSlices[i : i+1], nil
		}
	}
	return nil, err
}

// repack stores one pack with the records of some neighbours, each as edit leaves it.
func (s *step) repack(ctx context.Context, inputs []view.PackSlice, edit func(*api.Record)) (catalog.Pack, error) {
	first, last := inputs[0], inputs[len(inputs)-1]
	var records, erased int64
	for _, p := range inputs {
		records, erased = records+p.Records, max(erased, p.Erased)
	}
	writer := pack.NewWriter(s.Settings.Keyed)
	writer.Expect(records)
	err := s.ScanStored(ctx, view.Scan{Lo: first.From, Hi: last.To}, func(r *api.Record, commit *record.Commit) bool {
		edit(r)
		writer.Add(r, commit)
		return true
	})
	if err != nil {
		return catalog.Pack{}, err
	}
	if want := int64(last.To - first.From); first.Compaction == 0 && writer.Records() != want {
		return catalog.Pack{}, api.ErrCorrupt.Withf("%s and the %d packs after it have %d records, not %d",
			first.Object, len(inputs)-1, writer.Records(), want)
	}
	merged, err := s.Store.PutPack(ctx, s.ID, s.epoch, writer.Finish(), first.From, last.To)
	merged.Compaction, merged.End, merged.Erased = first.Compaction, last.End, erased
	return merged, err
}
