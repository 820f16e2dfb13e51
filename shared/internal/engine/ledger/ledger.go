// Package ledger remembers which keys have been erased, so that no load and no restore brings them back.
//
// Each erasure and each allowance adds an entry to its family's ledger, in the transaction that is its commit point.
// An entry has keyed hashes, and never the keys. A key is suppressed if the last entry that has it is an erasure.
//
// A load reads the feed's count of erasures, leaves out the keys that are then suppressed, and seals its stream on
// condition that the count has not moved. An erasure moves the count before it cleans the open streams. So it either
// finds all of the load's records there, or has the seal refused.
package ledger

import (
	"cmp"
	"context"
	"sync"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

// cachedKeys bounds the hashes that a process keeps for families other than the last that it was asked about.
const cachedKeys = 200_000

// Reader reads ledgers. It is safe for concurrent use.
type Reader struct {
	catalog *catalog.Catalog

	mu     sync.Mutex
	cache  map[catalog.LedgerID]cachedIndex
	cached int // hashes, counting those that have been replaced
}

type cachedIndex struct {
	index     *Index
	familyRev int64 // moves with every new entry
}

// NewReader makes a reader.
func NewReader(cat *catalog.Catalog) *Reader {
	return &Reader{catalog: cat, cache: map[catalog.LedgerID]cachedIndex{}}
}

// Index returns a feed's ledger. For a feed that has had no erasure it is empty, and costs no call.
func (r *Reader) Index(ctx context.Context, f *catalog.Feed) (*Index, error) {
	if f.Floor.Erased.Count == 0 {
		return NewIndex(nil), nil
	}
	family, err := r.catalog.Family(ctx, f.Family)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	known, ok := r.cache[f.Ledger()]
	r.mu.Unlock()
	if ok && known.familyRev == family.Rev {
		return known.index, nil
	}
	entries, err := r.catalog.LedgerEntries(ctx, f.Ledger(), "", 0)
	if err != nil {
		return nil, err
	}
	index := NewIndex(entries)
	r.remember(f.Ledger(), cachedIndex{index, family.Rev})
	return index, nil
}

func (r *Reader) remember(id catalog.LedgerID, known cachedIndex) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cached > cachedKeys {
		clear(r.cache)
		r.cached = 0
	}
	r.cache[id] = known
	r.cached += known.index.hashes
}

// Suppressed returns those of some keys that a load of the feed must leave out, whether it would write or delete them.
func (r *Reader) Suppressed(ctx context.Context, f *catalog.Feed, keys []string) (suppressed []string, err error) {
	index, err := r.Index(ctx, f)
	if err != nil {
		return nil, err
	}
	matcher := index.Matcher()
	for _, key := range keys {
		if matcher.Suppressed(key) {
			suppressed = append(suppressed, key)
		}
	}
	return suppressed, nil
}

// Ask is [Reader.Suppressed] for a client's request.
func (r *Reader) Ask(ctx context.Context, feed string, request api.SuppressedRequest) (answer api.SuppressedKeys, err error) {
	if err := CheckKeys(request.Keys); err != nil {
		return answer, err
	}
	f, err := r.catalog.Feed(ctx, feed)
	if err != nil {
		return answer, err
	}
	answer.Keys, err = r.Suppressed(ctx, f, request.Keys)
	return answer, err
}

// mostListed is the longest page of entries. Each may have 10,000 hashes.
const mostListed = 10

// List returns a page of a feed's ledger, for a backup.
func (r *Reader) List(ctx context.Context, feed string, q api.ListQuery) (page api.Ledger, err error) {
	if q.After != "" && api.CheckName("erasure", q.After) != nil {
		return page, api.ErrInvalidCursor.Withf("after must be the next of an earlier page of the ledger, not %.140q", q.After)
	}
	f, err := r.catalog.Feed(ctx, feed)
	if err != nil {
		return page, err
	}
	limit := min(cmp.Or(q.Limit, mostListed), mostListed)
	page.Entries, err = r.catalog.LedgerEntries(ctx, f.Ledger(), q.After, limit+1)
	if len(page.Entries) > limit {
		page.Entries, page.Next = page.Entries[:limit], page.Entries[limit-1].ID
	}
	return page, err
}
