package view

import (
	"bytes"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

const (
	probeBatch   = 256  // keys whose blocks are fetched in one round
	lookupKeys   = 16   // the most for which fetched blocks are worth caching
	aheadBlocks  = 8192 // that an iterator holds for all its runs together
	firstWindow  = 4
	widestWindow = 512
)

// Keys says which keys an iterator visits: those in Only, or if that is nil every key from From on.
type Keys struct {
	From []byte
	Only [][]byte // in order

	prefix    []byte // that every key has; see WithPrefix
	packsOnly bool   // use no merged run
}

// WithPrefix narrows the keys to those that start with prefix.
func (k Keys) WithPrefix(prefix string) Keys {
	k.prefix = []byte(prefix)
	if bytes.Compare(k.From, k.prefix) < 0 {
		k.From = k.prefix
	}
	if k.Only != nil {
		k.Only = slices.DeleteFunc(slices.Clone(k.Only), func(key []byte) bool { return !bytes.HasPrefix(key, k.prefix) })
	}
	return k
}

// source is one stored run, and the offsets [lo, hi) for which an iterator relies on it.
type source struct {
	blob   catalog.Blob
	base   record.CommitBoundary
	lo, hi api.Offset
	last   []byte // the last key of a shard; nil for a pack's own run
}

// sources picks runs that have each offset of [lo, hi) exactly once.
func (v *View) sources(ctx context.Context, order pack.Order, lo, hi api.Offset, keys Keys) ([]source, error) {
	packSlices, err := v.Between(ctx, lo, hi)
	if err != nil {
		return nil, err
	}
	var sources []source
	for _, p := range packSlices {
		// A run may end inside a pack, if the packs on both sides of its end have been merged since.
		for lo = max(lo, p.From); lo < min(p.To, hi); {
			run, ok := v.runAt(lo, hi, keys.Only != nil)
			if !ok || p.Compaction != 0 || keys.packsOnly {
				sources = append(sources, source{blob: p.Blob, base: p.Base, lo: lo, hi: min(p.To, hi)})
				break
			}
			for _, shard := range run.Shards[order] {
				if keys.meet(shard) {
					sources = append(sources, source{blob: shard.Blob, lo: lo, hi: min(run.Hi, hi), last: append([]byte{}, shard.Last...)})
				}
			}
			lo = run.Hi
		}
	}
	return sources, nil
}

// runAt finds a merged run that has offset lo. Reading all of one is a waste if little of it is before hi.
func (v *View) runAt(lo, hi api.Offset, probing bool) (catalog.Run, bool) {
	for _, run := range v.manifest.runs {
		if run.Lo <= lo && lo < run.Hi && (probing || 2*(min(run.Hi, hi)-lo) >= run.Hi-run.Lo) {
			return run, true
		}
	}
	return catalog.Run{}, false
}

func (k Keys) meet(shard catalog.Shard) bool {
	if k.Only == nil {
		pastPrefix := bytes.Compare(shard.First, k.prefix) > 0 && !bytes.HasPrefix(shard.First, k.prefix)
		return bytes.Compare(k.From, shard.Last) <= 0 && !pastPrefix
	}
	i, _ := slices.BinarySearchFunc(k.Only, shard.First, bytes.Compare)
	return i < len(k.Only) && bytes.Compare(k.Only[i], shard.Last) <= 0
}

// MergingIter goes through many sorted runs as if they were one: key by key, and within a key from the
// winner down. It fetches only the blocks that it is asked about, so a key with a million
// versions costs no more than another as long as the caller stops early.
type MergingIter struct {
	Key []byte // that Next moved to; the next call overwrites it

	ctx     context.Context
	view    *View
	order   pack.Order
	heap    []*runCursor
	prefix  []byte
	before  []byte // the key at which another iterator takes over, if any
	probing bool
	probes  [][]byte // still to visit
	fetched int      // how many of them have their blocks in hand
	keep    bool
	started bool
	err     error
}

// NewIter starts an iterator of the entries with offsets in [lo, hi).
func (v *View) NewIter(ctx context.Context, order pack.Order, lo, hi api.Offset, keys Keys) (*MergingIter, error) {
	sources, err := v.sources(ctx, order, lo, hi, keys)
	if err != nil {
		return nil, err
	}
	return v.newIter(ctx, order, sources, keys)
}

// HasKey reports whether an object has an entry of one of the keys at an offset that wanted accepts. Unlike
// an iterator it looks at all of the object, also at what the feed does not read of it.
func (v *View) HasKey(
	ctx context.Context, blob catalog.Blob, base record.CommitBoundary, keys [][]byte, wanted func(api.Offset) bool,
) (bool, error) {
	iter, err := v.newIter(ctx, pack.ByKey, []source{{blob: blob, base: base, hi: math.MaxInt64}}, Keys{Only: keys})
	if err != nil {
		return false, err
	}
	for iter.Next() {
		for e := range iter.Entries {
			if wanted(e.Offset) {
				return true, nil
			}
		}
	}
	return false, iter.Err()
}

func (v *View) newIter(ctx context.Context, order pack.Order, sources []source, keys Keys) (*MergingIter, error) {
	packs, err := v.open(ctx, len(sources), func(i int) (catalog.Blob, record.CommitBoundary) { return sources[i].blob, sources[i].base })
	if err != nil {
		return nil, err
	}
	iter := &MergingIter{
		Key: bytes.Clone(keys.From), ctx: ctx, view: v, order: order, prefix: keys.prefix, probing: keys.Only != nil, probes: keys.Only,
	}
	iter.keep = iter.probing && len(keys.Only) <= lookupKeys
	for i, p := range packs {
		if run := p.Runs[order]; len(run) > 0 {
			iter.heap = append(iter.heap, newRunCursor(sources[i], p, run))
		}
	}
	slices.SortFunc(iter.heap, (*runCursor).compare) // A sorted list is a heap.
	return iter, nil
}

// Next moves to the next key, which may turn out to have no entries. When it returns false, see Err.
func (iter *MergingIter) Next() bool {
	if iter.probing {
		return iter.nextProbe()
	}
	if iter.started {
		iter.Key = append(iter.Key, 0) // The least key that sorts after it.
	} else {
		iter.started = true
		var frames []wanted
		for _, c := range iter.heap {
			first := max(pack.FindKey(c.run, iter.Key), 0)
			frames = c.want(frames, first, first+firstWindow)
		}
		iter.err = iter.view.fetch(iter.ctx, frames, false)
	}
	if iter.seek(); iter.err != nil || len(iter.heap) == 0 {
		return false
	}
	iter.Key = append(iter.Key[:0], iter.heap[0].key()...)
	return bytes.HasPrefix(iter.Key, iter.prefix) && (iter.before == nil || bytes.Compare(iter.Key, iter.before) < 0)
}

func (iter *MergingIter) nextProbe() bool {
	if len(iter.probes) == 0 || iter.err != nil {
		return false
	}
	if iter.fetched == 0 {
		iter.fetched = min(len(iter.probes), probeBatch)
		var frames []wanted
		for _, c := range iter.heap {
			for _, key := range iter.probes[:iter.fetched] {
				if i := pack.FindKey(c.run, key); i >= 0 && !c.endsBefore(key) {
					frames = c.want(frames, i, i+1)
				}
			}
		}
		iter.err = iter.view.fetch(iter.ctx, frames, iter.keep)
	}
	iter.Key = append(iter.Key[:0], iter.probes[0]...)
	iter.probes, iter.fetched = iter.probes[1:], iter.fetched-1
	iter.seek()
	return iter.err == nil
}

// Entries yields the present key's entries that it has not passed yet. An entry is good until the next.
func (iter *MergingIter) Entries(yield func(*pack.Entry) bool) {
	for iter.err == nil && len(iter.heap) > 0 && bytes.Equal(iter.heap[0].key(), iter.Key) {
		c := iter.heap[0]
		if e := &c.reader.Entry; c.open && e.Offset >= c.lo && e.Offset < c.hi && !yield(e) {
			return
		}
		iter.step(c)
		iter.fixHeap()
	}
}

// Winner returns the first of Entries that has an offset below hi, or nil. It does not pass it.
func (iter *MergingIter) Winner(hi api.Offset) *pack.Entry {
	for e := range iter.Entries {
		if e.Offset < hi {
			return e
		}
	}
	return nil
}

// Err reports why the iterator ended early.
func (iter *MergingIter) Err() error { return iter.err }

// seek brings every run to iter.Key or past it.
func (iter *MergingIter) seek() {
	for iter.err == nil && len(iter.heap) > 0 && bytes.Compare(iter.heap[0].key(), iter.Key) < 0 {
		c := iter.heap[0]
		c.skipBlocks(iter.Key)
		for iter.err == nil && !c.done() && bytes.Compare(c.key(), iter.Key) < 0 {
			iter.step(c)
		}
		iter.fixHeap()
	}
}

// step moves a cursor to its next entry, or to the edge of its next block.
func (iter *MergingIter) step(c *runCursor) {
	if !c.open {
		if c.blocks[c.at] == nil {
			if iter.err = iter.view.fetch(iter.ctx, iter.readAhead(c), iter.keep); iter.err != nil {
				return
			}
		}
		c.reader.Reset(c.pack.Directory, iter.order, *c.blocks[c.at])
		c.open, c.busy = true, true
	}
	if c.reader.Next() {
		return
	}
	if err := c.reader.Err(); err != nil {
		iter.err = c.pack.corrupt(c.run[c.at].Span, err)
	}
	c.moveTo(c.at + 1)
}

// readAhead picks the blocks to fetch when a cursor has run dry: ever more, the longer it goes on.
// In a scan the runs advance together, so those that will soon be dry share the round.
func (iter *MergingIter) readAhead(dry *runCursor) []wanted {
	widest := min(max(aheadBlocks/len(iter.heap), firstWindow), widestWindow)
	var frames []wanted
	for _, c := range iter.heap {
		if c == dry || !iter.probing && c.busy && len(c.blocks) <= c.window/2 {
			frames = c.want(frames, c.at, c.at+c.window)
			c.window, c.busy = min(2*c.window, widest), false
		}
	}
	return frames
}

// fixHeap restores the heap after its top has moved.
func (iter *MergingIter) fixHeap() {
	h := iter.heap
	if h[0].done() {
		h[0] = h[len(h)-1]
		h = h[:len(h)-1]
		iter.heap = h
	}
	for parent := 0; ; {
		child := 2*parent + 1
		if child+1 < len(h) && h[child+1].compare(h[child]) < 0 {
			child++
		}
		if child >= len(h) || h[parent].compare(h[child]) <= 0 {
			return
		}
		h[parent], h[child], parent = h[child], h[parent], child
	}
}

// runCursor is a place in one run: on an entry, or at the edge of a block that it has not opened.
type runCursor struct {
	source
	pack   *Pack
	run    []pack.RunBlock
	at     int // the block
	open   bool
	reader pack.RunReader

	blocks map[int]*[]byte // fetched, and not yet passed
	window int             // how many to fetch next time
	busy   bool            // it has opened a block since the last time
}

func newRunCursor(from source, p *Pack, run []pack.RunBlock) *runCursor {
	return &runCursor{source: from, pack: p, run: run, window: firstWindow, blocks: map[int]*[]byte{}}
}

func (c *runCursor) done() bool { return c.at >= len(c.run) }

func (c *runCursor) key() []byte {
	if c.open {
		return c.reader.Entry.Key
	}
	return c.run[c.at].First
}

// compare puts an unopened block ahead of all entries of its first key, since the winner may be in it.
func (c *runCursor) compare(other *runCursor) int {
	switch order := bytes.Compare(c.key(), other.key()); {
	case order != 0 || !c.open && !other.open:
		return order
	case !c.open:
		return -1
	case !other.open:
		return 1
	}
	return c.reader.Entry.Rank.Compare(other.reader.Entry.Rank)
}

func (c *runCursor) endsBefore(key []byte) bool {
	return c.last != nil && bytes.Compare(c.last, key) < 0
}

// skipBlocks passes, without fetching them, the blocks that lie wholly before a key.
func (c *runCursor) skipBlocks(key []byte) {
	if c.endsBefore(key) {
		c.moveTo(len(c.run))
	} else if c.at+1 < len(c.run) && bytes.Compare(c.run[c.at+1].First, key) <= 0 {
		if i := pack.FindKey(c.run, key); i > c.at {
			c.moveTo(i)
		}
	}
}

func (c *runCursor) moveTo(block int) {
	if block == c.at+1 {
		delete(c.blocks, c.at)
	} else {
		maps.DeleteFunc(c.blocks, func(i int, _ *[]byte) bool { return i < block })
	}
	c.at, c.open = block, false
}

// want adds to frames those of blocks [from, to) that the cursor may need and does not have.
func (c *runCursor) want(frames []wanted, from, to int) []wanted {
	for i := max(from, c.at); i < min(to, len(c.run)); i++ {
		if c.blocks[i] == nil {
			c.blocks[i] = new([]byte)
			frames = append(frames, wanted{pack: c.pack, span: c.run[i].Span, into: c.blocks[i]})
		}
	}
	return frames
}
