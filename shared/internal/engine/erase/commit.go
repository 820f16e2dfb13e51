package erase

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ledger"
)

// commit stores an erasure or an allowance together with its entry in the ledger. The family was read before the
// ledger is, so it is refused if another entry has come between.
func (x *Eraser) commit(ctx context.Context, e *catalog.Erasure, family catalog.Family, keys []string) error {
	earlier, err := x.catalog.LedgerEntries(ctx, e.Ledger(), "", 0)
	if err != nil {
		return err
	}
	entry := api.LedgerEntry{ID: e.ID, Time: e.Requested.Time(), Allow: e.Allow, KeyToo: e.KeyToo}
	entry = ledger.NewIndex(earlier).Next(entry, keys, x.rand)
	if !e.Allow {
		return x.catalog.BeginErasure(ctx, e, family, keys, entry)
	}
	e.Finished = e.Requested
	return x.catalog.Allow(ctx, e, family, entry)
}
