package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Staged is the batches of one table write, each for another feed. An append has one, and a transaction any number.
type Staged struct{ batches []*walBatch }

// Attach is a table write that attaches all of some batches or none. If it is refused, the error is [catalog.ErrConditionFailed].
type Attach func(context.Context, []catalog.AttachRequest) error

// Try is the protocol of every append. It returns nil once the batches are durable, and [catalog.ErrConditionFailed] to
// be called again, when it repeats only the steps that it must. After [ErrStale] the appends must be checked again.
func (s *Staged) Try(ctx context.Context, attach Attach) error {
	// 1. Store each batch as a WAL object, under a fresh name. Nothing references it yet, so a crash
	// from here until step 3 leaves only an orphan, which package gc deletes.
	puts := workgroup.New()
	for _, b := range s.batches {
		puts.Go(func() error { return b.put(ctx) })
	}

	// 2. Meanwhile choose its stream, and tie each member's idempotency key to that. A batch and its keys leave
	// a stream only once that has closed without it. So all the tries and repeats of a request meet in the one
	// stream that can hold the batch, which takes it once.
	chosen := s.each(func(b *walBatch) error { return b.choose(ctx) })
	if err := cmp.Or(puts.Wait(), cmp.Or(chosen...)); err != nil {
		return err
	}

	// 3. Attach the batches to their streams' items. This is the commit point. Each stream must be open, have room,
	// lack the batch, and accept the object's epoch and the settings that the records were checked against.
	requests := make([]catalog.AttachRequest, len(s.batches))
	for i, b := range s.batches {
		requests[i], b.inDoubt = b.attachRequest(), true
	}
	refusal := attach(ctx, requests)
	if !errors.Is(refusal, catalog.ErrConditionFailed) {
		return refusal
	}

	// 4. After a refusal, look in the streams. If one has its batch, an earlier try has won and they all have.
	// If one can never take its batch, no earlier try can win any more.
	verdicts := s.each(func(b *walBatch) error { return b.examine(ctx) })
	if slices.Contains(verdicts, nil) {
		return nil
	}
	for _, b := range s.batches {
		b.inDoubt = !slices.ContainsFunc(verdicts, isFinal)
	}
	for _, verdict := range verdicts {
		if !errors.Is(verdict, catalog.ErrConditionFailed) {
			return verdict
		}
	}
	return cmp.Or(cmp.Or(verdicts...), refusal)
}

// each does something for all the batches side by side, and returns the errors in their order.
func (s *Staged) each(do func(*walBatch) error) []error {
	if len(s.batches) == 1 {
		return []error{do(s.batches[0])}
	}
	errs := make([]error, len(s.batches))
	group := workgroup.New()
	for i, b := range s.batches {
		group.Go(func() error {
			errs[i] = workgroup.Call(func() error { return do(b) })
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	return errs
}

// Abandon cleans up after a write that has failed.
func (s *Staged) Abandon(ctx context.Context) {
	for _, b := range s.batches {
		b.callSealer(ctx)
		b.discard(ctx)
	}
}

// write stores members that have passed f's checks as one batch, and gives each its outcome.
func (w *Writer) write(ctx context.Context, f *catalog.Feed, members []*member) {
	b := w.newBatch(f, members)
	staged := Staged{batches: []*walBatch{b}}
	err := b.atOnce(ctx)
	if err == nil && b.stream == nil {
		err = w.retry.Do(ctx, func() error {
			// It must not pause between streams: where every append seals, each is open for less time than a pause.
			const mostStreams = 100
			err := errNextStream
			for n := 0; n < mostStreams && errors.Is(err, errNextStream); n++ {
				err = staged.Try(ctx, b.attach)
			}
			return err
		})
	}
	if err != nil {
		staged.Abandon(ctx)
		b.releaseKeys(err)
		fail(members, err)
		return
	}
	b.acknowledge(ctx)
	if b.stream.State == api.StreamAborted {
		fail(members, errAborted(b.stream))
	}
}

// acknowledge gives the members their receipts, once the stream has their batch, and sees to its seal.
func (b *walBatch) acknowledge(ctx context.Context) {
	w, seal := b.writer, b.members[0].Seal
	if !seal || (b.opened != nil && b.opened.Number != b.stream.Number) {
		b.callSealer(ctx) // Only now, or a stream that seals at once would close before its first batch is in.
	}
	stored, first, _ := b.stream.Find(b.ref.ID)
	duplicate := stored.BaseName != b.ref.BaseName
	if b.inDoubt = false; duplicate {
		b.discard(ctx)
	}
	switch {
	case b.stream.Finished():
	case seal:
		b.stream = w.sealNow(ctx, b.stream)
	case b.auto() && !duplicate && w.filled(b.stream):
		w.forgetAuto(b.feed.Identity, b.stream.Number)
		w.scheduler.Enqueue(ctx, b.stream.TaskAt(0))
	}
	for _, m := range b.members {
		receipt := api.Receipt{Stream: b.stream.Number, FirstSeq: first + api.Seq(m.skip), Count: len(m.Records), Duplicate: duplicate}
		receipt.FeedID = string(b.stream.Feed.ID)
		if seal {
			receipt.Commit = b.stream.Commit
		}
		m.outcome = Outcome{Receipt: receipt}
		if !duplicate && w.options.Appended != nil {
			w.options.Appended(recordBytes(m.Records))
		}
	}
}
