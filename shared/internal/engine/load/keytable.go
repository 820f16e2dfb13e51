package load

import (
	"iter"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// keyHash stands for a key. Among a billion keys, two have the same once in 10^20 loads.
type keyHash = xxh3.Uint128

// keyTable maps keys to entries, at a cost that does not depend on their length. An open-addressed index of 5 to 11 bytes for each key
// points into a list of entries, of which only so many are in memory.
//
// An entry is good until the table is used again. Once entries.err is set, no answer can be trusted.
type keyTable struct {
	seed uint64
	// The length of index is a power of two. In the bits below that, a slot has an entry's number plus one, or 0 if it is free.
	// The other bits are from the key's hash, and spare most comparisons their fetch of another entry.
	index   []uint32
	entries entryList
	likely  uint32 // the entry after the one that was last found
	fetched uint32 // see prefetch
}

func newKeyTable() *keyTable {
	return &keyTable{seed: rand.Uint64(), index: make([]uint32, 16), entries: entryList{residentPages: residentPages}}
}

func (t *keyTable) hash(key string) keyHash { return xxh3.HashString128Seed(key, t.seed) }

func (t *keyTable) mask() uint32 { return uint32(len(t.index) - 1) }

// start returns the first slot to try for a key, and its bits in a slot.
func (t *keyTable) start(key keyHash) (at, tag uint32) {
	return uint32(key.Lo) & t.mask(), uint32(key.Hi) &^ t.mask()
}

// prefetch has the processor wait for the slots of many keys at once, where [keyTable.at] would wait for each in turn.
func (t *keyTable) prefetch(keys []keyHash) {
	for _, key := range keys {
		at, _ := t.start(key)
		t.fetched += t.index[at]
	}
}

// slot returns the place in the index that has the key, or else the free one where it belongs.
func (t *keyTable) slot(key keyHash) (_ *uint32, tag uint32) {
	at, tag := t.start(key)
	for mask := t.mask(); t.index[at] != 0; at = (at + 1) & mask {
		if t.index[at]&^mask == tag && t.entries.at(t.index[at]&mask-1).key == key {
			break
		}
	}
	return &t.index[at], tag
}

// find returns a key's entry, or nil. It is quickest for keys in the order in which they were added, and
// a table is stored in the order of the files before.
func (t *keyTable) find(key string) *entry {
	hash := t.hash(key)
	if t.likely >= t.entries.count || t.entries.at(t.likely).key != hash {
		slot, _ := t.slot(hash)
		if *slot == 0 {
			return nil
		}
		t.likely = *slot&t.mask() - 1
	}
	t.likely++
	return t.entries.at(t.likely - 1)
}

// at returns a key's entry, after adding a blank one if it has none.
func (t *keyTable) at(key keyHash) *entry {
	if 4*int(t.entries.count) >= 3*len(t.index) {
		t.grow()
	}
	slot, tag := t.slot(key)
	if *slot == 0 {
		t.entries.add(key)
		*slot = tag | t.entries.count
	}
	return t.entries.at(*slot&t.mask() - 1)
}

func (t *keyTable) grow() {
	const small = 1 << 21 // slots; up to here it is worth some memory to grow less often
	size := max(2*len(t.index), min(8*len(t.index), small))
	t.index = nil // It may be collected before the next is made.
	t.index = make([]uint32, size)
	for n := range t.entries.count {
		at, tag := t.start(t.entries.at(n).key)
		for t.index[at] != 0 {
			at = (at + 1) & t.mask()
		}
		t.index[at] = tag | (n + 1)
	}
}

// all yields the entries in the order in which they were added.
func (t *keyTable) all() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for n := range t.entries.count {
			if e := t.entries.at(n); t.entries.err != nil || !yield(e) {
				return
			}
		}
	}
}
