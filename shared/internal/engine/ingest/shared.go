package ingest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wal"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// A shared batch has at most so many appends, each of them small.
const mostMembers = storage.MaxTransactionItems

// errNotShared means that a shared batch has been given up, and will never be attached.
var errNotShared = errors.New("an idempotency key of a shared batch is taken")

// Outcome is the answer to one of several appends.
type Outcome struct {
	api.Receipt
	Err error
}

// member is one append that may become part of a shared batch.
type member struct {
	Batch
	Outcome
	answered   bool
	skip       int64                     // how many records come before its own in the shared batch
	request    string                    // its digest, if it has an idempotency key
	remembered catalog.IdempotencyRecord // what the shared batch has stored for that key
}

// mayShare reports whether an append is a small and plain one.
func (b *Batch) mayShare() bool {
	return b.Stream == 0 && b.FeedID == "" && !b.Seal && recordBytes(b.Records) <= smallBytes &&
		cmp.Or(wire.CheckCount(len(b.Records)), CheckIdempotencyKey(b.Key)) == nil
}

// AppendAll is [Writer.Append] for each of some batches, at less cost: the small ones of a feed are stored as one.
// Each keeps its own idempotency key, and succeeds or fails by itself.
func (w *Writer) AppendAll(ctx context.Context, batches []Batch) []Outcome {
	members, byFeed := make([]member, len(batches)), map[string][]*member{}
	for i, b := range batches {
		members[i].Batch = b
		byFeed[b.Feed] = append(byFeed[b.Feed], &members[i])
	}
	group := workgroup.New()
	for _, all := range byFeed {
		group.Go(func() error {
			for some := range slices.Chunk(all, mostMembers) {
				w.share(ctx, some)
				for _, m := range some {
					w.answerAlone(ctx, m)
				}
			}
			return nil
		})
	}
	panicked := group.Wait()
	outcomes := make([]Outcome, len(batches))
	for i := range members {
		if outcomes[i] = members[i].Outcome; !members[i].answered {
			outcomes[i].Err = panicked
		}
	}
	return outcomes
}

// answerAlone stores a member as an append of its own, unless it has its answer.
func (w *Writer) answerAlone(ctx context.Context, m *member) {
	if !m.answered {
		m.Receipt, m.Err = w.appendAlone(ctx, m.Batch, m.remembered)
		m.answered = true
	}
}

// share stores as one batch those appends to a feed that can be. It leaves the others unanswered, as it does all of them
// if anything is amiss: an append of its own sorts out a repeat, a refusal or a feed that has changed.
func (w *Writer) share(ctx context.Context, candidates []*member) {
	if len(candidates) < 2 {
		return
	}
	f, err := w.feed(ctx, candidates[0].Feed)
	if err != nil {
		return
	}
	members, records := chooseMembers(f, candidates)
	if len(members) < 2 {
		return
	}
	if f, err = w.markIfSmall(ctx, f, members[0].Records); err != nil || checkVersions(f, records) != nil {
		return
	}
	a := w.newAppend(f, &Batch{Feed: f.Name, Records: records}, wal.NewBatch(record.MicrosOf(w.clock.Now()), records))
	a.members = members
	receipt, err := a.run(ctx)
	if errors.Is(err, errNotShared) || errors.Is(err, ErrStale) {
		return
	}
	problem, refused := errors.AsType[*api.Error](err)
	for _, m := range members {
		m.remembered = catalog.IdempotencyRecord{} // The batch may be in the stream that it names.
		m.answered, m.Err = !refused || problem.Status >= http.StatusInternalServerError, err
		if err == nil {
			m.Receipt = api.Receipt{Stream: receipt.Stream, FirstSeq: receipt.FirstSeq + api.Seq(m.skip), Count: len(m.Records)}
		}
	}
}

// chooseMembers returns the appends that go into one batch, and their records.
func chooseMembers(f *catalog.Feed, candidates []*member) (members []*member, records []api.Record) {
	keys := make(map[string]bool, len(candidates))
	for _, m := range candidates {
		if !m.mayShare() || keys[m.Key] || len(records)+len(m.Records) > api.MaxAppendRecords || checkVersions(f, m.Records) != nil {
			continue
		}
		if m.Key != "" {
			keys[m.Key], m.request = true, requestDigest(0, wal.NewBatch(0, m.Records))
		}
		m.skip = int64(len(records))
		members, records = append(members, m), append(records, m.Records...)
	}
	return members, records
}

// rememberMembers ties every member's idempotency key to the shared batch in the target stream. Unless it gets all of
// them it gives the batch up, which is safe whatever has become of the writes.
func (a *appendAttempt) rememberMembers(ctx context.Context) error {
	keyed := slices.DeleteFunc(slices.Clone(a.members), func(m *member) bool { return m.Key == "" })
	changes, now := make([]catalog.IdempotencyChange, len(keyed)), a.clock.Now()
	for i, m := range keyed {
		next := catalog.NewIdempotencyRecord(a.target, a.batch.ID, m.request, now)
		next.Shared, next.Skip = true, m.skip
		changes[i] = catalog.IdempotencyChange{Key: m.Key, Old: m.remembered, New: next}
	}
	if a.keysTogether {
		if a.catalog.SetIdempotencyRecords(ctx, a.feed.ID, changes) != nil {
			return errNotShared
		}
		for i, m := range keyed {
			m.remembered = changes[i].New
		}
		return nil
	}
	group := workgroup.New()
	for i, m := range keyed {
		group.Go(func() error {
			stored, err := a.catalog.SetIdempotencyRecord(ctx, a.feed.ID, changes[i])
			if err != nil || stored != changes[i].New {
				return errNotShared
			}
			m.remembered = stored
			return nil
		})
	}
	return group.Wait()
}

// settleShared is the attach of a repeat whose first request is part of a shared batch. The repeat has only some of that
// batch's records, so it cannot attach it. It closes the stream instead, which decides for good whether the batch is there.
func (a *appendAttempt) settleShared(ctx context.Context) (*catalog.Stream, error) {
	s, err := a.catalog.Stream(ctx, a.feed.Identity, a.target)
	if err != nil || s.State != api.StreamOpen || s.Contains(a.batch.ID) {
		return s, err
	}
	return a.closeEarly(ctx, s)
}
