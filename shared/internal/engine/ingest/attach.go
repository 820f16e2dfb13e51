package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// errNextStream means that the auto stream closed without the batch, which must go to the next.
var errNextStream = fmt.Errorf("the auto stream has closed: %w", catalog.ErrConditionFailed)

// choose picks the batch's stream, unless it has one, and ties the members' idempotency keys to it.
func (b *walBatch) choose(ctx context.Context) (err error) {
	if b.target != 0 {
		return nil
	}
	first := b.members[0]
	b.target = first.Stream
	if b.auto() {
		b.target, err = b.autoStream(ctx)
	}
	switch {
	case err != nil:
		return err
	case b.shared():
		return b.tieAll(ctx)
	case first.Key != "":
		return b.tieOne(ctx, first)
	}
	return nil
}

func (b *walBatch) limits() catalog.StreamLimits {
	if b.auto() {
		return catalog.StreamLimits{Appends: b.writer.options.AutoAppends, Records: api.MaxStreamRecords, Bytes: autoBytes}
	}
	return catalog.StreamLimits{Appends: api.MaxStreamAppends, Records: api.MaxStreamRecords, Bytes: api.MaxStreamBytes}
}

func (b *walBatch) attachRequest() catalog.AttachRequest {
	first := b.members[0]
	return catalog.AttachRequest{
		Feed: b.feed, Stream: b.target, Auto: b.auto(), Batch: b.ref, Epoch: b.epoch,
		Limits: b.limits(), ExpectSeq: first.ExpectSeq, ByServer: first.ByServer,
	}
}

// attach is the [Attach] of a batch that is no part of a transaction: one update, which gives the stream back.
func (b *walBatch) attach(ctx context.Context, requests []catalog.AttachRequest) (err error) {
	b.stream = nil
	if b.repeatsShared() {
		return catalog.ErrConditionFailed
	}
	b.stream, err = b.writer.catalog.AttachBatch(ctx, requests[0])
	if errors.Is(err, storage.ErrNotFound) || (err == nil && !b.stream.Contains(b.ref.ID)) {
		return catalog.ErrConditionFailed
	}
	return err
}

// examine says why the target has refused the batch. It returns nil if the stream has the batch after all,
// and [catalog.ErrConditionFailed] if another try may succeed.
func (b *walBatch) examine(ctx context.Context) (err error) {
	s := b.stream
	if s == nil || b.joint {
		s, err = b.writer.catalog.Stream(ctx, b.feed.Identity, b.target)
	}
	if err == nil && s.State == api.StreamOpen && !s.Contains(b.ref.ID) && b.auto() {
		s, err = b.closeIfInTheWay(ctx, s)
	}
	b.stream = s
	first, limits := b.members[0], b.limits()
	switch {
	case errors.Is(err, storage.ErrNotFound):
		return b.explainMissing(ctx)
	case err != nil:
		return err
	case s.Contains(b.ref.ID):
		return nil
	case b.auto() && s.State != api.StreamOpen:
		b.target, b.closed = 0, s.Number
		return errNextStream
	case s.State == api.StreamAborted:
		return errAborted(s)
	case s.Auto != b.auto() || s.State != api.StreamOpen:
		return errClosed(s)
	case s.ServerOwned() && !first.ByServer:
		return errServerOwned(s)
	case s.Epoch > b.epoch || s.SettingsRev > b.feed.SettingsRev:
		return ErrStale
	case first.ExpectSeq != nil && int64(*first.ExpectSeq) != s.Records:
		return api.ErrSeqMismatch.Withf("expect_seq is %d, but the next seq of stream %d is %d", *first.ExpectSeq, s.Number, s.Records)
	case !limits.Fits(s, b.ref):
		return api.ErrStreamFull.Withf(
			"stream %d has %d appends, %d records and %d bytes; the limits are %d, %d and %d (4 GiB): seal it and open another",
			s.Number, len(s.Batches), s.Records, s.Bytes, limits.Appends, limits.Records, limits.Bytes)
	}
	return catalog.ErrConditionFailed
}

// isFinal reports whether a stream will refuse a batch for ever. After seq_mismatch, for one, a delayed try could still succeed.
func isFinal(verdict error) bool {
	finals := []error{errNextStream, ErrStale, api.ErrStreamClosed, api.ErrStreamAborted, api.ErrStreamFull, api.ErrFeedNotFound}
	return slices.ContainsFunc(finals, func(final error) bool { return errors.Is(verdict, final) })
}

// closeIfInTheWay closes an open auto stream that this batch cannot get into. Another repeat may get in until then,
// so only the closed stream can be trusted.
func (b *walBatch) closeIfInTheWay(ctx context.Context, s *catalog.Stream) (*catalog.Stream, error) {
	if b.limits().Fits(s, b.ref) && !b.repeatsShared() {
		return s, nil
	}
	w := b.writer
	closed, err := w.catalog.CloseAuto(ctx, s.Feed, s.Number)
	if err == nil && !w.filled(s) { // Whoever filled it has called the sealer.
		w.scheduler.Enqueue(ctx, s.TaskAt(0))
	}
	return closed, err
}

// explainMissing says why the target has no item.
func (b *walBatch) explainMissing(ctx context.Context) error {
	w := b.writer
	w.forgetAuto(b.feed.Identity, b.target)
	if b.joint { // The other feeds may have their batches, whatever has become of this one.
		return api.ErrUnavailable.Withf("a stream of feed %q is gone, so the outcome of the transaction is unknown", b.feed.Name)
	}
	f, err := w.freshFeed(ctx, b.feed.Name)
	switch {
	case err != nil:
		return err
	case f.ID != b.feed.ID:
		return ErrStale
	case b.auto(): // This writer has stalled for so long that the stream is forgotten, and with it whether it took the batch.
		return api.ErrUnavailable.Withf("the append took so long that its outcome is unknown")
	}
	s, err := w.views.View(f).Stream(ctx, b.target)
	if err != nil {
		return err
	}
	if s.State == api.StreamOpen {
		return catalog.ErrConditionFailed // It has been opened since.
	}
	return errClosed(s)
}

func errAborted(s *catalog.Stream) error {
	return api.ErrStreamAborted.Withf("stream %d of feed %q was aborted, and its records are gone: send them again in a new stream", s.Number,
		s.Feed.Name)
}

func errClosed(s *catalog.Stream) error {
	if s.Auto && s.State == api.StreamOpen {
		return api.ErrStreamClosed.Withf("stream %d is the auto stream, which only takes the feed's plain appends: open an explicit stream",
			s.Number)
	}
	return api.ErrStreamClosed.Withf("stream %d of feed %q is %s: open a new stream", s.Number, s.Feed.Name, s.State)
}

func errServerOwned(s *catalog.Stream) error {
	switch {
	case s.Held != nil:
		return api.ErrStreamClosed.Withf("stream %d of feed %q is a load that is held for review: it can only be approved or rejected",
			s.Number, s.Feed.Name)
	case s.Upload != nil:
		return api.ErrStreamClosed.Withf("the rows of stream %d of feed %q are being loaded, so it takes no more", s.Number, s.Feed.Name)
	}
	return api.ErrStreamClosed.Withf("the server is filling stream %d of feed %q, and will seal it: open a stream of your own",
		s.Number, s.Feed.Name)
}
