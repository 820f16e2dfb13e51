package catalog

import (
	"cmp"
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// LedgerID names a family's ledger: what lasts of its erasures and allowances. No purge deletes a ledger, since
// a backup of the family may be restored at any later time.
type LedgerID struct {
	Heritage FeedID `json:"heritage"`
	Family   FeedID `json:"family,omitzero"`
}

// Ledger returns the id of the feed's ledger.
func (f *Feed) Ledger() LedgerID {
	return LedgerID{Heritage: cmp.Or(f.Restored.Heritage, f.Family), Family: f.Family}
}

// The ledgers of one heritage share a partition, so that a restore finds them all.
func ledgerPartition(heritage FeedID) string { return "ledger/" + string(heritage) }

func (l LedgerID) key(entry string) storage.Key {
	return storage.Key{Partition: ledgerPartition(l.Heritage), Sort: string(l.Family) + "/" + entry}
}

func (l LedgerID) put(entry api.LedgerEntry) storage.Write { return put(l.key(entry.ID), entry) }

// LedgerEntries returns up to limit, or with 0 all, of a ledger's entries whose ids sort after after.
func (c *Catalog) LedgerEntries(ctx context.Context, id LedgerID, after string, limit int) ([]api.LedgerEntry, error) {
	first := id.key("")
	q := storage.Query{Partition: first.Partition, From: first.Sort, To: first.Sort + "~", Limit: limit}
	if after != "" {
		q.After = id.key(after).Sort
	}
	return queryAs(ctx, c, q, document[api.LedgerEntry])
}

// HeritageEntries returns the entries of all the ledgers of a heritage, those of deleted feeds too. Some may be repeated.
func (c *Catalog) HeritageEntries(ctx context.Context, heritage FeedID) ([]api.LedgerEntry, error) {
	return queryAs(ctx, c, storage.Query{Partition: ledgerPartition(heritage)}, document[api.LedgerEntry])
}

// AddLedgerEntry stores an entry that changes no live feed's suppressed keys, unless the ledger has one with its id.
func (c *Catalog) AddLedgerEntry(ctx context.Context, id LedgerID, entry api.LedgerEntry) error {
	return ignoreConditionFailure(c.apply(ctx, put(id.key(entry.ID), entry, storage.Absent())))
}

// Allow is the commit point of an allowance. It is refused unless the family is as it was read.
func (c *Catalog) Allow(ctx context.Context, e *Erasure, family Family, entry api.LedgerEntry) error {
	return c.transact(ctx,
		e.put(storage.Absent()),
		e.Ledger().put(entry),
		family.become(e.Family, family.Members),
		check(feedKey(e.Feeds[0].Name), e.Feeds[0].live()...))
}
