package ledger

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Index finds the entries that have a key. It never changes, so it is safe for concurrent use.
type Index struct {
	entries []api.LedgerEntry // oldest first
	// A ledger has one secret, unless a restore has joined those of copies that were erased from apart.
	bySecret map[string]map[keyHash][]int
	hashes   int
}

// NewIndex indexes entries, which may be in any order.
func NewIndex(entries []api.LedgerEntry) *Index {
	x := &Index{entries: slices.Clone(entries), bySecret: map[string]map[keyHash][]int{}}
	slices.SortFunc(x.entries, func(a, b api.LedgerEntry) int { return cmp.Or(a.Time.Compare(b.Time), strings.Compare(a.ID, b.ID)) })
	for i, entry := range x.entries {
		places := x.bySecret[string(entry.Secret)]
		if places == nil {
			places = map[keyHash][]int{}
			x.bySecret[string(entry.Secret)] = places
		}
		for h := range slices.Chunk(entry.Hashes, api.KeyHashBytes) {
			places[keyHash(h)] = append(places[keyHash(h)], i)
			x.hashes++
		}
	}
	return x
}

// Matcher looks keys up in an index. It is not safe for concurrent use.
type Matcher struct {
	entries []api.LedgerEntry
	tables  []hashTable
}

// hashTable has, for each hash under one secret, the places of the entries that have it.
type hashTable struct {
	hasher *hasher
	places map[keyHash][]int
}

// Matcher returns a matcher for one goroutine.
func (x *Index) Matcher() *Matcher {
	m := &Matcher{entries: x.entries}
	for secret, places := range x.bySecret {
		m.tables = append(m.tables, hashTable{newHasher([]byte(secret)), places})
	}
	return m
}

// places yields the places of the entries that have a key, in no order.
func (m *Matcher) places(key string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, table := range m.tables {
			for _, i := range table.places[table.hasher.hash(key)] {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// Suppressed reports whether a key has been erased, and not allowed since.
func (m *Matcher) Suppressed(key string) bool {
	last := -1
	for i := range m.places(key) {
		if len(m.entries[i].LettersOf) == 0 {
			last = max(last, i)
		}
	}
	return last >= 0 && !m.entries[last].Allow
}
