package ingest

import (
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/wal"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Check refuses an append that a feed does not take. It sees every append before anything is stored: plain or to a
// stream, alone or in company, a client's, a transaction's or the server's own.
//
// The feed's item may be out of date. A batch is attached only to a stream that accepts the item's SettingsRev, and is
// otherwise checked again. So whatever changes a check's verdict must move that revision, and then fence the open streams.
type Check func(ctx context.Context, f *catalog.Feed, b *Batch) error

// admit returns the members that pass the checks, and gives the others their refusals.
func (w *Writer) admit(ctx context.Context, f *catalog.Feed, members []*member) []*member {
	admitted := make([]*member, 0, len(members))
	for _, m := range members {
		if err := w.check(ctx, f, &m.Batch); err != nil {
			m.outcome = Outcome{Err: err}
		} else {
			admitted = append(admitted, m)
		}
	}
	return admitted
}

func (w *Writer) check(ctx context.Context, f *catalog.Feed, b *Batch) error {
	if err := (catalog.Identity{Name: b.Feed, ID: b.FeedID}).Confirm(f); err != nil {
		return err
	}
	for _, check := range w.options.Checks {
		if refusal := check(ctx, f, b); refusal != nil {
			return w.unlessStored(ctx, f, b, refusal)
		}
	}
	return nil
}

// unlessStored returns the refusal, unless the append is a repeat of one that the feed took under earlier settings.
func (w *Writer) unlessStored(ctx context.Context, f *catalog.Feed, b *Batch, refusal error) error {
	if b.Key == "" {
		return refusal
	}
	remembered, err := w.catalog.IdempotencyRecord(ctx, f.ID, b.Key)
	if err != nil {
		return err
	}
	if remembered.Expired(w.clock.Now()) || remembered.Request != requestDigest(b.Stream, wal.NewBatch(0, b.Records)) {
		return refusal
	}
	s, err := w.catalog.Stream(ctx, f.Identity, remembered.Stream)
	if errors.Is(err, storage.ErrNotFound) || (err == nil && !s.Contains(remembered.Batch)) {
		return refusal
	}
	return err
}

func checkVersions(_ context.Context, f *catalog.Feed, b *Batch) error {
	if !f.Settings.RequireVersion {
		return nil
	}
	for i := range b.Records {
		if r := &b.Records[i]; r.Key != "" && !r.HasVersion && r.Version == 0 {
			return wire.At(i, api.ErrInvalidRecord.Withf("feed %q has require_version, so a record with a key needs a version", f.Name))
		}
	}
	return nil
}
