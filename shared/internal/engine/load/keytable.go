package load

import (
	"hash/maphash"
	"iter"
)

// keyTable maps keys to entries in about 60 bytes and the key's own, which is a third of what a Go map
// takes while it grows. Entries lie in blocks that never move, and an open-addressed index points at them.
type keyTable struct {
	seed   maphash.Seed
	index  []uint32 // an entry's number plus one, or 0 for a free slot; its length is a power of two
	blocks []*keyBlock
	count  uint32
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

// slot returns the place in the index that has the key, or else the free one where it belongs.
func (t *keyTable) slot(key string) *uint32 {
	for hash := maphash.String(t.seed, key); ; hash++ {
		slot := &t.index[hash&uint64(len(t.index)-1)]
		if *slot == 0 {
			return slot
		}
		if held, _ := t.numbered(*slot - 1); string(held) == key {
			return slot
		}
	}
}

// find returns a key's entry, or nil.
func (t *keyTable) find(key string) *entry {
	if n := *t.slot(key); n != 0 {
		_, e := t.numbered(n - 1)
		return e
	}
	return nil
}

// at returns a key's entry, after adding a zero one if it has none.
func (t *keyTable) at(key string) *entry {
	if 2*int(t.count) >= len(t.index) {
		t.grow()
	}
	slot := t.slot(key)
	if *slot == 0 {
		i := t.count % blockKeys
		if i == 0 {
			t.blocks = append(t.blocks, new(keyBlock))
		}
		block := t.blocks[len(t.blocks)-1]
		block.keys = append(block.keys, key...)
		block.bounds[i+1] = uint32(len(block.keys))
		t.count++
		*slot = t.count
	}
	_, w := t.numbered(*slot - 1)
	return w
}

func (t *keyTable) grow() {
	t.index = make([]uint32, 2*len(t.index))
	mask := uint64(len(t.index) - 1)
	for n := range t.count {
		key, _ := t.numbered(n)
		hash := maphash.Bytes(t.seed, key)
		for t.index[hash&mask] != 0 {
			hash++
		}
		t.index[hash&mask] = n + 1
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
