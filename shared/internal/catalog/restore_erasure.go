package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// MatchedKey is a key that an erasure has, and that a restore has met in a segment.
type MatchedKey struct {
	Key     string `json:"key"`
	Version int64  `json:"version,omitzero"` // that outranks its erased records
	Erased  bool   `json:"erased,omitzero"`  // it has lost a record
	Stays   bool   `json:"stays,omitzero"`   // it has a record from after the erasure
}

const (
	sortRestoredEntry = "entry/"
	sortMatched       = "matched/"

	matchedPerItem = 50 // So many of the longest keys fit an item, however JSON spells them.
)

// What a restore knows of erasures waits in a partition of its own, which expires if nothing clears it.
func restoringPartition(id FeedID) string { return "restoring/" + string(id) }

func stage[T any](ctx context.Context, c *Catalog, r *Restore, sort string, document T) error {
	w := put(storage.Key{Partition: restoringPartition(r.ID), Sort: sort}, document)
	w.Set = append(w.Set, storage.Int(storage.ExpiresAttr, r.lastPurge().At.Time().Unix()))
	return c.transact(ctx, w, r.stillOpen())
}

func staged[T any](ctx context.Context, c *Catalog, r *Restore, prefix string) ([]T, error) {
	return queryAs(ctx, c, storage.Query{Partition: restoringPartition(r.ID), From: prefix, To: prefix + "~"}, document[T])
}

// AddRestoredEntry stores a ledger entry that came with a backup. It is refused if the restore is not open.
func (c *Catalog) AddRestoredEntry(ctx context.Context, r *Restore, entry api.LedgerEntry) error {
	return stage(ctx, c, r, sortRestoredEntry+entry.ID, entry)
}

// RestoredEntries returns the ledger entries that came with a backup.
func (c *Catalog) RestoredEntries(ctx context.Context, r *Restore) ([]api.LedgerEntry, error) {
	return staged[api.LedgerEntry](ctx, c, r, sortRestoredEntry)
}

// AddMatchedKeys stores the keys of the segment at an offset. It is refused if the restore is not open.
func (c *Catalog) AddMatchedKeys(ctx context.Context, r *Restore, lo api.Offset, keys []MatchedKey) error {
	n := 0
	for some := range slices.Chunk(keys, matchedPerItem) {
		if err := stage(ctx, c, r, fmt.Sprintf("%s%s/%d", sortMatched, sortable(lo), n), some); err != nil {
			return err
		}
		n++
	}
	return nil
}

// MatchedKeys returns the keys of all segments. One key may come from several.
func (c *Catalog) MatchedKeys(ctx context.Context, r *Restore) ([]MatchedKey, error) {
	items, err := staged[[]MatchedKey](ctx, c, r, sortMatched)
	return slices.Concat(items...), err
}

// ClearRestoring deletes the entries and the keys of a restore that has ended.
func (c *Catalog) ClearRestoring(ctx context.Context, id FeedID) error {
	return c.clear(ctx, restoringPartition(id))
}
