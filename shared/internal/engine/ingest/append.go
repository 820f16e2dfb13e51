package ingest

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wal"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

// Batch is one append.
type Batch struct {
	Feed      string
	FeedID    catalog.FeedID // if set, a new feed of the same name is not found
	Records   []api.Record   // normalized
	Key       string         // the idempotency key, if any
	Stream    api.StreamNum  // an explicit stream, or 0 for the auto stream
	ExpectSeq *api.Seq       // only with Stream
	ByServer  bool           // only with Stream: the server is filling a stream of its own
	Seal      bool           // only without Stream: answer once the batch is readable
}

// ErrStale means that the feed is not as it was remembered, and that the batch is in none of its streams.
var ErrStale = errors.New("the feed has changed")

// Append stores a batch, whole or not at all. With Seal, a receipt with no Commit means that the
// batch is durable but not readable yet.
func (w *Writer) Append(ctx context.Context, b Batch) (api.Receipt, error) {
	if w.groups != nil && b.mayShare() {
		return w.appendInGroup(ctx, b)
	}
	return w.appendAlone(ctx, b, catalog.IdempotencyRecord{})
}

// appendAlone stores a batch by itself. Abandoned, unless it is zero, is what a shared batch that will never be
// attached has stored for the idempotency key.
func (w *Writer) appendAlone(ctx context.Context, b Batch, abandoned catalog.IdempotencyRecord) (api.Receipt, error) {
	if err := cmp.Or(wire.CheckCount(len(b.Records)), CheckIdempotencyKey(b.Key)); err != nil {
		return api.Receipt{}, err
	}
	f, err := w.feed(ctx, b.Feed)
	if err == nil {
		f, err = w.markIfSmall(ctx, f, b.Records)
	}
	if err != nil {
		return api.Receipt{}, err
	}
	encoded := wal.NewBatch(record.MicrosOf(w.clock.Now()), b.Records)
	var receipt api.Receipt
	err = w.retry.Do(ctx, func() error {
		a := w.newAppend(f, &b, encoded)
		a.remembered = abandoned
		err := a.admit(ctx)
		if err == nil {
			receipt, err = a.run(ctx)
		}
		// A new batch in an open stream proves that the feed lives. Any other answer may rest on a stale memory.
		problem, refused := errors.AsType[*api.Error](err)
		if errors.Is(err, ErrStale) || refused && problem.Status < http.StatusInternalServerError || err == nil && receipt.Duplicate {
			now, readErr := w.freshFeed(ctx, b.Feed)
			if readErr != nil {
				return readErr
			}
			if errors.Is(err, ErrStale) || now.ID != f.ID || now.SettingsRev != f.SettingsRev {
				f = now
				return retry.ErrRetry
			}
		}
		return err
	})
	return receipt, err
}

// admit refuses a batch that the feed does not take, unless the feed took it before its settings changed.
func (a *appendAttempt) admit(ctx context.Context) error {
	if err := (catalog.Identity{Name: a.Feed, ID: a.FeedID}).Confirm(a.feed); err != nil {
		return err
	}
	refusal := checkVersions(a.feed, a.Records)
	if refusal == nil || a.Key == "" {
		return refusal
	}
	remembered, err := a.catalog.IdempotencyRecord(ctx, a.feed.ID, a.Key)
	if err != nil || remembered.Expired(a.clock.Now()) || remembered.Request != a.request() {
		return cmp.Or(err, refusal)
	}
	s, err := a.catalog.Stream(ctx, a.feed.Identity, remembered.Stream)
	if errors.Is(err, storage.ErrNotFound) || err == nil && !s.Contains(remembered.Batch) {
		return refusal
	}
	return err
}

func checkVersions(f *catalog.Feed, records []api.Record) error {
	if !f.Settings.RequireVersion {
		return nil
	}
	for i := range records {
		if r := &records[i]; r.Key != "" && !r.HasVersion && r.Version == 0 {
			return wire.At(i, api.ErrInvalidRecord.Withf("feed %q has require_version, so a record with a key needs a version", f.Name))
		}
	}
	return nil
}

// run stores the batch in one feed, and handles what follows.
func (a *appendAttempt) run(ctx context.Context) (api.Receipt, error) {
	stream, err := a.store(ctx)
	if err != nil || !a.Batch.Seal || (a.opened != nil && stream.Number != a.opened.Number) {
		a.callSealer(ctx) // Only now, or a stream that seals at once would close before its first batch is in.
	}
	if err != nil {
		return api.Receipt{}, err
	}
	receipt, stream := a.acknowledge(ctx, stream)
	if stream.State == api.StreamAborted {
		return api.Receipt{}, errAborted(stream)
	}
	return receipt, nil
}

// callSealer has the auto stream that this append opened, if any, sealed in its time.
func (a *appendAttempt) callSealer(ctx context.Context) {
	if a.opened != nil {
		a.scheduler.Enqueue(ctx, a.opened.Task())
	}
}

// acknowledge returns the receipt for a batch that is in a stream, and that stream as it is after any seal.
func (a *appendAttempt) acknowledge(ctx context.Context, stream *catalog.Stream) (api.Receipt, *catalog.Stream) {
	stored, first, _ := stream.Find(a.batch.ID)
	receipt := api.Receipt{Stream: stream.Number, FirstSeq: first, Count: int(stored.Records), Duplicate: stored.BaseName != a.batch.BaseName}
	if a.remembered.Shared {
		receipt.FirstSeq, receipt.Count = first+api.Seq(a.remembered.Skip), len(a.Records)
	}
	if receipt.Duplicate {
		a.discard(ctx)
	} else if a.appended != nil {
		a.countAppends()
	}
	if a.Batch.Seal && !stream.Finished() {
		stream = a.sealNow(ctx, stream)
	} else if a.Stream == 0 && !receipt.Duplicate && !stream.Finished() && int64(len(stream.Batches)) == a.autoLimits.Appends {
		a.forgetAuto(a.feed.Identity, stream.Number)
		a.scheduler.Enqueue(ctx, stream.TaskAt(0))
	}
	if a.Batch.Seal {
		receipt.Commit = stream.Commit
	}
	return receipt, stream
}

// countAppends reports each append of a batch that has just been stored.
func (a *appendAttempt) countAppends() {
	if a.members == nil {
		a.appended(a.batch.Bytes)
	}
	for _, m := range a.members {
		a.appended(recordBytes(m.Records))
	}
}

// sealNow seals a stream within the request if it can, and else leaves it to the sealer.
func (w *Writer) sealNow(ctx context.Context, stream *catalog.Stream) *catalog.Stream {
	if stream.Auto {
		w.forgetAuto(stream.Feed, stream.Number)
	}
	inline, cancel := storage.InlineTimeout(ctx)
	defer cancel()
	finished, err := w.sealer.Finish(inline, stream.Feed, stream.Number)
	if err != nil {
		telemetry.Ignore(ctx, telemetry.InlineSeal, err)
		w.scheduler.Enqueue(ctx, stream.TaskAt(0))
	}
	return cmp.Or(finished, stream)
}
