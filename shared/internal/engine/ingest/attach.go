package ingest

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/wal"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// appendAttempt is one attempt to get a batch into a stream of one feed.
type appendAttempt struct {
	*Writer
	*Batch
	feed       *catalog.Feed
	encoded    wal.Batch
	epoch      catalog.Epoch
	batch      catalog.Batch
	ownID      string                    // the batch's id, unless an idempotency record gives it another
	walObject  []byte                    // if it has been encoded yet
	members    []*member                 // if the batch is a shared one
	target     api.StreamNum             // where to attach next
	remembered catalog.IdempotencyRecord // with an idempotency key
	opened     *catalog.Stream           // an auto stream that this append opened, whose sealer it must call
}

func (w *Writer) newAppend(f *catalog.Feed, b *Batch, encoded wal.Batch) *appendAttempt {
	a := &appendAttempt{Writer: w, Batch: b, feed: f, encoded: encoded, epoch: f.WriteEpoch(w.clock.Now()), target: b.Stream}
	a.ownID = catalog.NewID(w.rand)
	a.batch = catalog.Batch{
		ID: a.ownID, BaseName: catalog.NewBaseName(w.rand, a.epoch), Records: int64(len(b.Records)), Bytes: recordBytes(b.Records),
	}
	a.keepInTable()
	return a
}

func (a *appendAttempt) object() string { return a.feed.ID.WALPrefix() + a.batch.BaseName }

// discard deletes the object. The caller knows that no try to attach it can succeed any more.
func (a *appendAttempt) discard(ctx context.Context) {
	if err := a.blobs.Delete(ctx, []string{a.object()}); err != nil {
		telemetry.Ignore(ctx, telemetry.Cleanup, err)
		a.leaveToSweep(ctx)
	}
}

// leaveToSweep has the object deleted later, unless a try to attach it succeeds after all. A feed is
// otherwise swept only after a commit, which an idle one may never have.
func (a *appendAttempt) leaveToSweep(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	telemetry.Ignore(ctx, telemetry.Cleanup, a.scheduler.ScheduleSweep(ctx, a.feed.Identity))
}

func (a *appendAttempt) putObject(ctx context.Context) error {
	object := a.walObject
	if object == nil && a.plainWAL {
		object = a.encoded.PlainObject()
	} else if object == nil {
		object = a.encoded.Object()
	}
	if err := a.blobs.Put(ctx, a.object(), object); err != nil {
		return fmt.Errorf("write %s: %w", a.object(), err)
	}
	return nil
}

// store puts the object and attaches it, and returns the stream that holds the batch.
// A crash between the two leaves an object that nothing references, which the sweep deletes.
func (a *appendAttempt) store(ctx context.Context) (stream *catalog.Stream, err error) {
	if a.mayCommitAtOnce() {
		if stream, err := a.commitAtOnce(ctx); stream != nil || err != nil {
			return stream, err
		}
	}
	group := workgroup.New()
	group.Go(func() error { return a.putObject(ctx) })
	err = a.chooseStream(ctx, 0)
	if err = cmp.Or(group.Wait(), err); err == nil {
		err = a.retry.Do(ctx, func() error {
			stream, err = a.attachToOpenStream(ctx)
			return err
		})
	}
	if slices.ContainsFunc(finalRefusals, func(final error) bool { return errors.Is(err, final) }) {
		a.discard(ctx)
	} else if err != nil {
		a.leaveToSweep(ctx)
	}
	return stream, err
}

// After these errors the batch can never be attached, so its WAL object is deleted. It is kept after
// seq_mismatch, for one: a delayed retry could still succeed.
var finalRefusals = []error{
	ErrStale, errNotShared,
	api.ErrIdempotencyConflict, api.ErrStreamClosed, api.ErrStreamAborted, api.ErrStreamFull, api.ErrFeedNotFound,
}

// errNextStream means that the auto stream closed without the batch, and that the next one is now the target.
var errNextStream = errors.New("the auto stream has closed")

// attachToOpenStream follows the auto stream until it takes the batch. It must not pause on the way: where
// every append seals, a stream is open for less time than a pause, and the writer would never get in.
func (a *appendAttempt) attachToOpenStream(ctx context.Context) (*catalog.Stream, error) {
	const mostStreams = 100
	for range mostStreams {
		if stream, err := a.attach(ctx); !errors.Is(err, errNextStream) {
			return stream, err
		}
	}
	return nil, retry.ErrRetry
}

// chooseStream picks the stream to attach to, other than one that was found closed without the batch. An
// idempotency key is tied to it first. An idempotency record only ever moves off such a stream, so all repeats of
// a request meet in the one stream that can hold the batch.
func (a *appendAttempt) chooseStream(ctx context.Context, closed api.StreamNum) (err error) {
	if a.Stream == 0 {
		if a.target, err = a.autoStream(ctx, closed); err != nil {
			return err
		}
	}
	if a.members != nil {
		return a.rememberMembers(ctx)
	}
	if a.Key == "" {
		return nil
	}
	request := a.remembered.Request
	if request == "" {
		request = a.request()
	}
	if err := a.remember(ctx, request); err != nil {
		return err
	}
	if a.remembered.Request != request {
		return errKeyReused()
	}
	a.target, a.batch.ID = a.remembered.Stream, a.remembered.Batch
	return nil
}

// remember ties the idempotency key to the target stream, unless another request has tied it to one first.
func (a *appendAttempt) remember(ctx context.Context, request string) error {
	if a.remembered.Shared {
		a.batch.ID = a.ownID // The shared batch's other members must not take this batch for theirs.
	}
	next := catalog.NewIdempotencyRecord(a.target, a.batch.ID, request, a.clock.Now())
	return a.retry.Do(ctx, func() error {
		stored, err := a.catalog.SetIdempotencyRecord(ctx, a.feed.ID, catalog.IdempotencyChange{Key: a.Key, Old: a.remembered, New: next})
		if err != nil {
			return err
		}
		a.remembered = stored
		if stored != next && stored.Expired(a.clock.Now()) {
			return retry.ErrRetry
		}
		return nil
	})
}

// request is what tells a repeat from another use of its idempotency key.
func (a *appendAttempt) request() string { return requestDigest(a.Stream, a.encoded) }

func requestDigest(stream api.StreamNum, encoded wal.Batch) string {
	digest := encoded.Digest()
	return fmt.Sprintf("%d %s", stream, base64.RawURLEncoding.EncodeToString(digest[:18]))
}

func (a *appendAttempt) attachRequest() catalog.AttachRequest {
	l := catalog.AttachRequest{
		Feed: a.feed, Stream: a.target, Auto: a.Stream == 0, Batch: a.batch, Epoch: a.epoch,
		Limits: explicitLimits, ExpectSeq: a.ExpectSeq, ByServer: a.ByServer,
	}
	if l.Auto {
		l.Limits = a.autoLimits
	}
	return l
}

// closeIfFull closes an auto stream that has no room for the batch. Another repeat may get in until then,
// so only the closed stream can be trusted.
func (a *appendAttempt) closeIfFull(ctx context.Context, s *catalog.Stream) (*catalog.Stream, error) {
	if s.State != api.StreamOpen || s.Contains(a.batch.ID) || a.autoLimits.Fits(s, a.batch) {
		return s, nil
	}
	if int64(len(s.Batches)) == a.autoLimits.Appends { // Whoever filled it has called the sealer.
		return a.catalog.CloseAuto(ctx, s.Feed, s.Number)
	}
	return a.closeEarly(ctx, s)
}

// closeEarly closes an auto stream before its time, and calls the sealer.
func (a *appendAttempt) closeEarly(ctx context.Context, s *catalog.Stream) (*catalog.Stream, error) {
	s, err := a.catalog.CloseAuto(ctx, s.Feed, s.Number)
	if err == nil {
		a.scheduler.Enqueue(ctx, s.TaskAt(0))
	}
	return s, err
}

// isStaleFor reports whether a stream refuses the batch's epoch, or the settings that it was checked against.
func (a *appendAttempt) isStaleFor(s *catalog.Stream) bool {
	return s.Epoch > a.epoch || s.SettingsRev > a.feed.SettingsRev
}

// attach tries the target once. [retry.ErrRetry] asks for another try.
func (a *appendAttempt) attach(ctx context.Context) (s *catalog.Stream, err error) {
	l := a.attachRequest()
	if a.remembered.Shared {
		s, err = a.settleShared(ctx)
	} else {
		s, err = a.catalog.AttachBatch(ctx, l)
	}
	if err == nil && l.Auto {
		s, err = a.closeIfFull(ctx, s)
	}
	switch {
	case errors.Is(err, storage.ErrNotFound):
		return nil, a.explainMissing(ctx)
	case err != nil:
		return nil, err
	case s.Contains(a.batch.ID) && s.State != api.StreamAborted:
		return s, nil
	case s.State == api.StreamAborted && (!l.Auto || s.Contains(a.batch.ID)):
		return nil, errAborted(s)
	case l.Auto && s.State != api.StreamOpen:
		return nil, cmp.Or(a.chooseStream(ctx, s.Number), errNextStream)
	case s.Auto != l.Auto || s.State != api.StreamOpen:
		return nil, errClosed(s)
	case s.ServerOwned() && !a.ByServer:
		return nil, errServerOwned(s)
	case a.isStaleFor(s):
		return nil, ErrStale
	case a.ExpectSeq != nil && int64(*a.ExpectSeq) != s.Records:
		return nil, api.ErrSeqMismatch.Withf("expect_seq is %d, but the next seq of stream %d is %d", *a.ExpectSeq, s.Number, s.Records)
	case !l.Limits.Fits(s, a.batch):
		return nil, api.ErrStreamFull.Withf(
			"stream %d has %d appends, %d records and %d bytes; the limits are %d, %d and %d (1 GiB): seal it and open another",
			s.Number, len(s.Batches), s.Records, s.Bytes, l.Limits.Appends, l.Limits.Records, l.Limits.Bytes)
	}
	return nil, retry.ErrRetry
}

// explainMissing says why the target has no item.
func (a *appendAttempt) explainMissing(ctx context.Context) error {
	f, err := a.freshFeed(ctx, a.Feed)
	switch {
	case err != nil:
		return err
	case f.ID != a.feed.ID:
		return ErrStale
	case a.Stream == 0:
		// This writer has stalled for so long that the stream is forgotten, and with it whether it took the batch.
		a.forgetAuto(f.Identity, a.target)
		return api.ErrUnavailable.Withf("the append took so long that its outcome is unknown")
	}
	s, err := a.views.View(f).Stream(ctx, a.Stream)
	if err != nil {
		return err
	}
	if s.State == api.StreamOpen {
		return retry.ErrRetry // It has been opened since.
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
	return api.ErrStreamClosed.Withf("the server is filling stream %d of feed %q, and will seal it: open a stream of your own",
		s.Number, s.Feed.Name)
}
