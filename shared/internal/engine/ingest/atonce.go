package ingest

import (
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/wal"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// atOnce tries to make one transaction of all the table writes of a plain append. It leaves the batch with no stream
// if that is not possible, as whenever another writer is in the way. None of them is then made.
func (b *walBatch) atOnce(ctx context.Context) error {
	if !b.auto() {
		return nil
	}
	if err := b.commitAtOnce(ctx); err != nil || b.stream != nil {
		return err
	}
	return b.attachAtOnce(ctx)
}

// attachAtOnce ties the keys and attaches the batch, and stores its WAL object if that is an item. On a disk that takes one commit,
// and not one after another.
func (b *walBatch) attachAtOnce(ctx context.Context) (err error) {
	w := b.writer
	if !w.options.CheapTransactions {
		return nil
	}
	if !b.ref.InTable() {
		if err := b.put(ctx); err != nil {
			return err
		}
	}
	if b.target, err = b.autoStream(ctx); err != nil {
		return err
	}
	b.sent, b.inDoubt = true, true
	refusal := w.catalog.AttachWithAll(ctx, b.attachRequest(), b.object, b.ties(), w.clock.Now())
	if refusal != nil && !errors.Is(refusal, catalog.ErrConditionFailed) {
		return refusal
	}
	// After a refusal an earlier try may have won. If it has not, it never will: an auto stream that has refused a batch always
	// does, and a key stays taken.
	s, err := w.catalog.Stream(ctx, b.feed.Identity, b.target)
	switch {
	case errors.Is(err, storage.ErrNotFound):
		return b.explainMissing(ctx)
	case err != nil:
		return err
	case s.Contains(b.ref.ID):
		b.stream, b.stored = s, true
	default:
		b.target, b.sent, b.inDoubt = 0, b.stored, false
	}
	return nil
}

// commitAtOnce opens, fills and commits the stream of an append that is to be sealed at once. It needs no WAL object.
func (b *walBatch) commitAtOnce(ctx context.Context) error {
	w, m := b.writer, b.members[0]
	urgent := m.Seal || b.feed.Settings.SealAfterMS == 0
	alone := !b.shared() && m.remembered == catalog.IdempotencyRecord{}
	if !urgent || !alone || !w.options.LightStreams || !b.ref.InTable() || b.knownAuto() != 0 {
		return nil
	}
	unlock, free := w.opening.TryLock(b.feed.ID)
	if !free {
		return nil
	}
	defer unlock()
	f, err := w.freshFeed(ctx, b.feed.Name)
	switch {
	case err != nil:
		return err
	case f.ID != b.feed.ID || f.SettingsRev != b.feed.SettingsRev:
		return ErrStale
	case !f.AutoStreamsSealed():
		return nil
	}
	records, err := wal.Decode(b.object) // as a sealer would read them
	if err != nil {
		return err
	}
	commit := catalog.AtOnce{Opening: w.autoOpening(f), Batch: b.ref}
	if m.Key != "" {
		commit.Idempotency = new(b.tie(m, f.Streams+1))
	}
	b.stream, err = w.sealer.CommitAtOnce(ctx, f, commit, records)
	return err
}
