package ingest

import (
	"context"
	"crypto/sha256"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wal"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Staged is an append to a feed's auto stream that its caller attaches, as part of a larger table write.
// Its methods return [ErrStale] if the feed has changed so that the batch must be staged again.
type Staged struct {
	attempt *appendAttempt
	closed  api.StreamNum // the last stream that was found closed without the batch
}

// Stage prepares a batch under the given id. It stores nothing yet.
func (w *Writer) Stage(ctx context.Context, b Batch, id string) (*Staged, error) {
	f, err := w.freshFeed(ctx, b.Feed)
	if err == nil {
		f, err = w.markIfSmall(ctx, f, b.Records)
	}
	if err != nil {
		return nil, err
	}
	a := w.newAppend(f, &b, wal.NewBatch(record.MicrosOf(w.clock.Now()), b.Records))
	a.batch.ID = id
	return &Staged{attempt: a}, nil
}

// Feed returns the feed that the batch is for.
func (s *Staged) Feed() catalog.Identity { return s.attempt.feed.Identity }

// Digest identifies the batch's records.
func (s *Staged) Digest() [sha256.Size]byte { return s.attempt.encoded.Digest() }

// Put checks the batch against the feed's settings, and stores its WAL object.
func (s *Staged) Put(ctx context.Context) error {
	if err := s.attempt.admit(ctx); err != nil {
		return err
	}
	return s.attempt.putObject(ctx)
}

// Choose picks an auto stream that is probably open, and returns the request that attaches the batch to it.
// The caller must know that no earlier request can succeed any more.
func (s *Staged) Choose(ctx context.Context) (catalog.AttachRequest, error) {
	err := s.attempt.chooseStream(ctx, s.closed)
	return s.attempt.attachRequest(), err
}

// Check looks at the chosen stream after a refused write. It reports whether the stream has the batch
// after all, and otherwise whether it has closed, and so will never have it.
func (s *Staged) Check(ctx context.Context) (attached, closed bool, err error) {
	a := s.attempt
	stream, err := a.catalog.Stream(ctx, a.feed.Identity, a.target)
	if err == nil {
		stream, err = a.closeIfFull(ctx, stream)
	}
	switch {
	case errors.Is(err, storage.ErrNotFound):
		a.forgetAuto(a.feed.Identity, a.target)
		return false, false, api.ErrUnavailable.Withf("a stream of feed %q is gone, so the outcome of the transaction is unknown", a.Feed)
	case err != nil:
		return false, false, err
	case stream.Contains(a.batch.ID):
		return true, false, nil
	case stream.State != api.StreamOpen:
		s.closed = stream.Number
		return false, true, nil
	case a.isStaleFor(stream):
		return false, false, ErrStale
	}
	return false, false, nil
}

// Finish returns the receipt of the batch with that id, which is this one or an earlier copy of it, and
// handles what follows an append.
func (s *Staged) Finish(ctx context.Context, at catalog.Attachment, id string) (api.Receipt, error) {
	a := s.attempt
	stream, err := a.catalog.Stream(ctx, at.Feed, at.Stream)
	if err != nil || !a.Batch.Seal || (a.opened != nil && a.opened.Number != at.Stream) {
		a.callSealer(ctx)
	}
	if errors.Is(err, storage.ErrNotFound) {
		return api.Receipt{}, api.ErrStreamAborted.Withf("the transaction was stored, but feed %q has been deleted since", a.Feed)
	} else if err != nil {
		return api.Receipt{}, err
	}
	a.batch.ID = id
	receipt, _ := a.acknowledge(ctx, stream)
	return receipt, nil
}

// Abandon cleans up after a transaction that failed. If a write may still attach the batch, the sweep decides about its object.
func (s *Staged) Abandon(ctx context.Context, mayBeAttached bool) {
	s.attempt.callSealer(ctx)
	if mayBeAttached {
		s.attempt.leaveToSweep(ctx)
	} else {
		s.attempt.discard(ctx)
	}
}
