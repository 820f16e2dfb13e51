package load

import (
	"hash/maphash"
	"iter"
)

// keyTable maps keys to entries in under 40 bytes and the key's own, which is a quarter of what a Go map
// takes while it grows. Entries lie in blocks that never move, and an open-addressed index points at them.
type keyTable struct {
	seed maphash.Seed
	// The length of index is a power of two. In the bits below that, a slot has an entry's number plus one, or 0 if it is free.
	// The other bits are from the key's hash, and spare most comparisons their fetch of another key.
	index  []uint32
	blocks []*keyBlock
	count  uint32
	likely uint32 // the entry after the one that was last found
}

const blockKeys = 1024

type keyBlock struct {
	keys    []byte // end to end
	bounds  [blockKeys + 1]uint32
	entries [blockKeys]entry
}

func newKeyTable() *keyTable { return &keyTable{seed: maphash.MakeSeed(), index: make([]uint32, 16)} }

func (t *keyTable) numbered(n uint32) ([]byte, *entry) {
	block, i := t.blocks[n/blockKeys], n%blockKeys
	return block.keys[block.bounds[i]:block.bounds[i+1]], &block.entries[i]
}

func (t *keyTable) mask() uint32 { return uint32(len(t.index) - 1) }

// start returns the first slot to try for a hash, and the hash's bits in a slot.
func (t *keyTable) start(hash uint64) (at, tag uint32) {
	return uint32(hash) & t.mask(), uint32(hash>>32) &^ t.mask()
}

// slot returns the place in the index that has the key, or else the free one where it belongs.
func (t *keyTable) slot(key string) (_ *uint32, tag uint32) {
	at, tag := t.start(maphash.String(t.seed, key))
	for mask := t.mask(); t.index[at] != 0; at = (at + 1) & mask {
		if t.index[at]&^mask != tag {
			continue
		}
		if held, _ := t.numbered(t.index[at]&mask - 1); string(held) == key {
			break
		}
	}
	return &t.index[at], tag
}

// find returns a key's entry, or nil. It is quickest for keys in the order in which they were added, and
// a table is stored in the order of the files before.
func (t *keyTable) find(key string) *entry {
	if t.likely < t.count {
		if held, e := t.numbered(t.likely); string(held) == key {
			t.likely++
			return e
		}
	}
	slot, _ := t.slot(key)
	if *slot == 0 {
		return nil
	}
	t.likely = *slot & t.mask()
	_, e := t.numbered(t.likely - 1)
	return e
}

// at returns a key's entry, after adding a zero one if it has none.
func (t *keyTable) at(key string) *entry {
	if 4*int(t.count) >= 3*len(t.index) {
		t.grow()
	}
	slot, tag := t.slot(key)
	if *slot == 0 {
		t.add(key)
		*slot = tag | t.count
	}
	_, e := t.numbered(*slot&t.mask() - 1)
	return e
}

func (t *keyTable) add(key string) {
	i := t.count % blockKeys
	if i == 0 {
		next := new(keyBlock)
		if n := len(t.blocks); n > 0 {
			next.keys = make([]byte, 0, len(t.blocks[n-1].keys))
		}
		t.blocks = append(t.blocks, next)
	}
	block := t.blocks[len(t.blocks)-1]
	block.keys = append(block.keys, key...)
	block.bounds[i+1] = uint32(len(block.keys))
	t.count++
}

func (t *keyTable) grow() {
	t.index = make([]uint32, 2*len(t.index))
	for n := range t.count {
		key, _ := t.numbered(n)
		at, tag := t.start(maphash.Bytes(t.seed, key))
		for t.index[at] != 0 {
			at = (at + 1) & t.mask()
		}
		t.index[at] = tag | (n + 1)
	}
}

// all yields the keys and their entries, in the order in which they were added.
func (t *keyTable) all() iter.Seq2[[]byte, *entry] {
	return func(yield func([]byte, *entry) bool) {
		for n := range t.count {
			if !yield(t.numbered(n)) {
				return
			}
		}
	}
}
