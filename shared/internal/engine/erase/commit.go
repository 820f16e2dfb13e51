package erase

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ledger"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// commit stores an erasure or an allowance together with its entry in the ledger. The family was read before the
// ledger is, so it is refused if another entry has come between.
func (x *Eraser) commit(ctx context.Context, e *catalog.Erasure, family family, keys []string) error {
	// A restore tells by the entry's time which records came before it, and another process's clock may be ahead of this one.
	entry, err := x.entryFor(ctx, e, max(e.Requested, family.lastCommit), keys)
	if err != nil {
		return err
	}
	if !e.Allow {
		return x.Catalog.BeginErasure(ctx, e, family.Family, keys, entry)
	}
	e.Finished = e.Requested
	return x.Catalog.Allow(ctx, e, family.Family, entry)
}

// noteInLedger stores only the entry of an erasure of dead letters.
func (x *Eraser) noteInLedger(ctx context.Context, e *catalog.Erasure, keys []string) error {
	entry, err := x.entryFor(ctx, e, e.Requested, keys)
	if err != nil {
		return err
	}
	return x.Catalog.AddLedgerEntry(ctx, e.Ledger(), entry)
}

func (x *Eraser) entryFor(ctx context.Context, e *catalog.Erasure, at record.Micros, keys []string) (api.LedgerEntry, error) {
	earlier, err := x.Catalog.LedgerEntries(ctx, e.Ledger(), "", 0)
	entry := api.LedgerEntry{ID: e.ID, Time: at.Time(), Allow: e.Allow, KeyToo: e.KeyToo, LettersOf: e.LettersOf}
	return ledger.NewIndex(earlier).Next(entry, keys, x.Rand), err
}
