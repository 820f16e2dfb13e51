package view

import (
	"bytes"
	"cmp"
	"context"
	"math/bits"
	"slices"
	"sort"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// A Rule is given an iterator at one key, and adds the offsets that it keeps of that key's entries. Two goroutines may call it at once.
type Rule func(*MergingIter, *Picked)

// Pick returns the offsets in [lo, hi) that a rule keeps for some keys. If those are many, it goes through two halves side by side.
func (v *View) Pick(ctx context.Context, order pack.Order, lo, hi api.Offset, keys Keys, rule Rule) (*OffsetSet, error) {
	iter, err := v.NewIter(ctx, order, lo, hi, keys)
	if err != nil {
		return nil, err
	}
	// A bit for each offset is several times quicker to set than an OffsetSet, but takes memory for those that nobody wants too.
	isDense := !iter.probing && len(keys.prefix) == 0 && int64(hi-lo) <= 16*v.Held(lo, hi)
	pick := func(iter *MergingIter) (*OffsetSet, error) {
		picked := Picked{set: NewOffsetSet(), lo: lo}
		if isDense {
			picked.words = make([]uint64, (hi-lo+63)/64)
		}
		for iter.Next() {
			rule(iter, &picked)
		}
		return picked.finish(), iter.Err()
	}
	later := iter.split()
	if later == nil {
		return pick(iter)
	}
	var rest *OffsetSet
	group := workgroup.New()
	group.Go(func() (err error) {
		rest, err = pick(later)
		return err
	})
	first, err := pick(iter)
	if err := cmp.Or(err, group.Wait()); err != nil {
		return nil, err
	}
	first.set.Or(rest.set)
	return first, nil
}

// split leaves an iterator that has not started with about half of its keys, and returns one for the later half. It returns nil if
// there are too few for that to pay.
func (iter *MergingIter) split() *MergingIter {
	const fewestBlocks = 64
	if iter.probing || len(iter.prefix) > 0 || len(iter.heap) == 0 {
		return nil
	}
	longest := slices.MaxFunc(iter.heap, func(a, b *runCursor) int { return len(a.run) - len(b.run) }).run
	middle := longest[len(longest)/2].First
	if len(longest) < fewestBlocks || bytes.Compare(middle, iter.Key) <= 0 {
		return nil
	}
	later := *iter
	later.Key, later.heap, iter.before = bytes.Clone(middle), nil, middle
	for _, c := range iter.heap {
		if !c.endsBefore(middle) {
			later.heap = append(later.heap, newRunCursor(c.source, c.pack, c.run))
		}
		c.run = c.run[:sort.Search(len(c.run), func(i int) bool { return bytes.Compare(c.run[i].First, middle) >= 0 })]
	}
	iter.heap = slices.DeleteFunc(iter.heap, (*runCursor).done) // Both lists are still sorted, and so heaps.
	return &later
}

// Picked is the offsets that a [Rule] has kept so far.
type Picked struct {
	set   *OffsetSet
	words []uint64 // if not nil, a bit for each offset from lo on, in place of set
	lo    api.Offset
}

// Add keeps an offset.
func (p *Picked) Add(o api.Offset) {
	if p.words == nil {
		p.set.Add(o)
		return
	}
	i := uint64(o - p.lo)
	p.words[i/64] |= 1 << (i % 64)
}

func (p *Picked) finish() *OffsetSet {
	const offsetsAtOnce = 1024
	var sorted []uint64
	for i, word := range p.words {
		for ; word != 0; word &= word - 1 {
			sorted = append(sorted, uint64(p.lo)+uint64(64*i+bits.TrailingZeros64(word)))
		}
		if len(sorted) >= offsetsAtOnce || i == len(p.words)-1 {
			p.set.set.AddMany(sorted)
			sorted = sorted[:0]
		}
	}
	return p.set
}
