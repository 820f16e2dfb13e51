package ingest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Stage checks a transaction's appends, each to another feed's auto stream, and stores their WAL objects. All the
// batches get the given id. The caller goes on with [Staged.Try], and ends with [Staged.Finish] or [Staged.Abandon].
// If all the feeds were found, there is a Staged even beside an error.
func (w *Writer) Stage(ctx context.Context, appends []Batch, id string) (*Staged, error) {
	s := &Staged{batches: make([]*walBatch, len(appends))}
	refusals := make([]error, len(appends))
	group := workgroup.New()
	for i := range appends {
		group.Go(func() error {
			f, err := w.freshFeed(ctx, appends[i].Feed)
			if err != nil {
				return err
			}
			appends[i].caller = catalog.CallerOf(ctx)
			refusals[i] = wire.InAppend(i, w.check(ctx, f, &appends[i]))
			b := w.newBatch(f, []*member{{Batch: appends[i]}})
			b.joint, b.ref.ID = true, id
			s.batches[i] = b
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := cmp.Or(refusals...); err != nil {
		return s, err
	}
	return s, cmp.Or(s.each(func(b *walBatch) error { return b.put(ctx) })...)
}

// Feed returns the feed of the ith append.
func (s *Staged) Feed(i int) catalog.Identity { return s.batches[i].feed.Identity }

// Digest identifies the records of the ith append.
func (s *Staged) Digest(i int) [sha256.Size]byte { return s.batches[i].encoded.Digest() }

// Finish returns the receipts of the batches with that id in those streams, which are these or an earlier copy of them.
func (s *Staged) Finish(ctx context.Context, id string, at []catalog.Attachment) ([]api.Receipt, error) {
	receipts := make([]api.Receipt, len(s.batches))
	errs := s.each(func(b *walBatch) (err error) {
		i := slices.Index(s.batches, b)
		b.stream, err = b.writer.catalog.Stream(ctx, at[i].Feed, at[i].Stream)
		if errors.Is(err, storage.ErrNotFound) {
			err = api.ErrStreamAborted.Withf("the transaction was stored, but feed %q has been deleted since", b.feed.Name)
		}
		if err != nil {
			b.callSealer(ctx)
			return err
		}
		b.ref.ID = id
		b.acknowledge(ctx)
		receipts[i] = b.members[0].outcome.Receipt
		return nil
	})
	return receipts, cmp.Or(errs...)
}
