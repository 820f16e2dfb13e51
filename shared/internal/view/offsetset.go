package view

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

var filterStamp = frame.Stamp{Letters: "SFFL", Format: format.Filter}

// OffsetSet is the offsets that a read mode keeps of a range.
type OffsetSet struct {
	set   *roaring64.Bitmap
	saved bool // once it is, other requests share it and it does not change
}

// NewOffsetSet makes a filter that keeps nothing.
func NewOffsetSet() *OffsetSet { return &OffsetSet{set: roaring64.New()} }

// AllOffsets makes a filter that keeps all of [lo, hi).
func AllOffsets(lo, hi api.Offset) *OffsetSet {
	f := NewOffsetSet()
	f.set.AddRange(uint64(lo), uint64(hi))
	return f
}

// Clone returns a copy, which may be added to even if the filter has been saved.
func (f *OffsetSet) Clone() *OffsetSet { return &OffsetSet{set: f.set.Clone()} }

// Add keeps an offset.
func (f *OffsetSet) Add(o api.Offset) { f.set.Add(uint64(o)) }

// Has reports whether an offset is kept.
func (f *OffsetSet) Has(o api.Offset) bool { return f.set.Contains(uint64(o)) }

// Take returns the first n offsets that are kept from that one on. The result is not nil.
func (f *OffsetSet) Take(from api.Offset, n int) []api.Offset {
	offsets := make([]api.Offset, 0, min(uint64(n), f.set.GetCardinality()))
	it := f.set.Iterator()
	for it.AdvanceIfNeeded(uint64(from)); it.HasNext() && len(offsets) < n; {
		offsets = append(offsets, api.Offset(it.Next()))
	}
	return offsets
}

// TakeBefore returns the last n offsets that are kept before that one, in order.
func (f *OffsetSet) TakeBefore(end api.Offset, n int) []api.Offset {
	count := f.CountBefore(end)
	if count == 0 {
		return nil
	}
	return f.Take(f.Nth(max(count-int64(n), 0)), min(int(count), n))
}

// CountBefore is how many of the kept offsets are before that one.
func (f *OffsetSet) CountBefore(end api.Offset) int64 {
	if end == 0 {
		return 0
	}
	return int64(f.set.Rank(uint64(end - 1)))
}

// Nth returns the kept offset that has n before it. There must be one.
func (f *OffsetSet) Nth(n int64) api.Offset {
	offset, _ := f.set.Select(uint64(n))
	return api.Offset(offset)
}

// Len is how many offsets are kept.
func (f *OffsetSet) Len() int { return int(f.set.GetCardinality()) }

func (f *OffsetSet) weight() int { return int(f.set.GetSizeInBytes()) }

// FilterName names the filter of a range that was fixed under that generation of the floor.
// For a range of seqs in an unsealed stream, stream is its number; otherwise 0.
func (v *View) FilterName(stream api.StreamNum, r cursor.Range, gen int64) string {
	return v.filterName(fmt.Sprintf("%s-%d-%d-%d-%d-%d", strings.ToLower(string(r.Mode)), stream, r.Since, r.Lo, r.Hi, gen))
}

// filterName keeps a filter from being used after an erasure, which can change what a mode keeps.
func (v *View) filterName(name string) string {
	if rev := v.Floor.Erased.Rev; rev != 0 {
		name = fmt.Sprintf("%s-erased-%d", name, rev)
	}
	return v.ID.FilterPrefix() + name
}

// CompactionFilterName names the filter of one compaction. After the table is restored to an earlier
// time, a reader's filter can describe records that the feed no longer has at those offsets. This name
// holds the instant at which the plan was made, so no other history of the feed has it.
func CompactionFilterName(feed catalog.FeedID, plan catalog.Plan) string {
	return fmt.Sprintf("%scompaction-%d-%d", feed.FilterPrefix(), plan.Kept.ID, plan.Kept.At)
}

// KeyFilterName names the filter of one key's records before an offset, under that generation of the floor.
func (v *View) KeyFilterName(key string, hi api.Offset, gen int64) string {
	return v.filterName(fmt.Sprintf("history-%x-%d-%d", sha256.Sum256([]byte(key)), hi, gen))
}

// TableFilterName names the filter of the present keys with a prefix, among the records in [lo, hi).
func (v *View) TableFilterName(prefix string, lo, hi api.Offset) string {
	return v.filterName(fmt.Sprintf("table-%x-%d-%d", sha256.Sum256([]byte(prefix)), lo, hi))
}

// SaveFilter keeps a filter for the later pages of its range, which any process may serve. If that
// fails they work it out again, so there is no error to handle.
func (s *Store) SaveFilter(ctx context.Context, name string, f *OffsetSet) {
	if f.saved {
		return
	}
	f.set.RunOptimize()
	f.saved = true
	s.filters.Set(name, f)
	content, err := f.set.MarshalBinary()
	if err == nil {
		err = s.blobs.Put(ctx, name, frame.Append(filterStamp.Append(nil), content, frame.Fast))
	}
	telemetry.Ignore(ctx, telemetry.FilterSave, err)
}

// LoadFilter returns a saved filter, or nil if it has expired or is damaged.
func (s *Store) LoadFilter(ctx context.Context, name string) (*OffsetSet, error) {
	if f, ok := s.filters.GetIfPresent(name); ok {
		return f, nil
	}
	object, err := s.blobs.Get(ctx, name, 0, storage.ToEnd)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	f := decodeFilter(object)
	if f != nil {
		s.filters.Set(name, f)
	}
	return f, nil
}

func decodeFilter(object []byte) *OffsetSet {
	content, err := filterStamp.Cut(object)
	if err == nil {
		content, err = frame.Open(content)
	}
	f := &OffsetSet{set: roaring64.New(), saved: true}
	if err != nil || f.set.UnmarshalBinary(content) != nil {
		return nil
	}
	return f
}
