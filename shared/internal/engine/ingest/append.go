package ingest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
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
	Deferred  bool           // only with Stream: hold the records to the schema only when it is sealed, since that may bring another
	Seal      bool           // only without Stream: answer once the batch is readable

	caller catalog.Caller // of the context that it came with
}

// Outcome is the answer to one of several appends.
type Outcome struct {
	api.Receipt
	Err error
}

// ErrStale means that the feed is not as it was remembered, and that the batch is in none of its streams.
var ErrStale = errors.New("the feed has changed")

// errUnstored is the outcome of an append that has not been tried, or only in a shared batch that was given up.
var errUnstored = errors.New("the append has not been stored")

// member is one append on its way through the writer.
type member struct {
	Batch
	outcome    Outcome
	skip       int64                     // how many records come before its own in the stored batch
	request    string                    // its digest, once that is needed
	remembered catalog.IdempotencyRecord // its idempotency record, as far as is known
	abandoned  catalog.IdempotencyRecord // one that names a shared batch which will never be attached
}

func newMember(ctx context.Context, b Batch) *member {
	b.caller = catalog.CallerOf(ctx)
	err := cmp.Or(wire.CheckCount(len(b.Records)), CheckIdempotencyKey(b.Key), errUnstored)
	return &member{Batch: b, outcome: Outcome{Err: err}}
}

func (m *member) unstored() bool { return errors.Is(m.outcome.Err, errUnstored) }

// Append stores a batch, whole or not at all. With Seal, a receipt with no Commit means that the
// batch is durable but not readable yet.
func (w *Writer) Append(ctx context.Context, b Batch) (api.Receipt, error) {
	m := newMember(ctx, b)
	if w.options.GroupCommit && m.mayShare() {
		w.appendInGroup(ctx, m)
	}
	w.appendAlone(ctx, m)
	return m.outcome.Receipt, m.outcome.Err
}

// AppendAll is [Writer.Append] for each of some batches, at less cost: the small ones of a feed are stored as one.
// Each keeps its own idempotency key, and succeeds or fails by itself.
func (w *Writer) AppendAll(ctx context.Context, batches []Batch) []Outcome {
	members, byFeed := make([]*member, len(batches)), map[string][]*member{}
	for i, b := range batches {
		members[i] = newMember(ctx, b)
		byFeed[b.Feed] = append(byFeed[b.Feed], members[i])
	}
	group := workgroup.New()
	for _, all := range byFeed {
		group.Go(func() error {
			for some := range slices.Chunk(all, mostMembers) {
				w.appendShared(ctx, some)
				for _, m := range some {
					w.appendAlone(ctx, m)
				}
			}
			return nil
		})
	}
	panicked := group.Wait()
	outcomes := make([]Outcome, len(batches))
	for i, m := range members {
		outcomes[i] = m.outcome
		if m.unstored() {
			outcomes[i].Err = panicked
		}
	}
	return outcomes
}

// appendAlone stores a member in a batch of its own, unless it has its outcome.
func (w *Writer) appendAlone(ctx context.Context, m *member) {
	if m.unstored() {
		w.checkAndWrite(ctx, []*member{m})
	}
}

// checkAndWrite gives an outcome to each of some appends to one feed. It checks them against the feed as it is
// remembered, and writes those that pass as one batch. If the feed turns out to have changed, it does both again.
func (w *Writer) checkAndWrite(ctx context.Context, members []*member) {
	f, err := w.feed(ctx, members[0].Feed)
	if err != nil {
		fail(members, err)
		return
	}
	err = w.retry.Do(ctx, func() error {
		if admitted := w.admit(ctx, f, members); len(admitted) > 0 {
			w.write(ctx, f, admitted)
		}
		members = slices.DeleteFunc(members, (*member).settled)
		if len(members) == 0 {
			return nil
		}
		now, err := w.freshFeed(ctx, f.Name)
		if err != nil {
			return err
		}
		if now.ID == f.ID && now.SettingsRev == f.SettingsRev {
			members = slices.DeleteFunc(members, func(m *member) bool { return !errors.Is(m.outcome.Err, ErrStale) })
		}
		if len(members) == 0 {
			return nil
		}
		f = now
		return retry.ErrRetry
	})
	if err != nil {
		fail(members, err)
	}
}

// settled reports whether a member's outcome stands whatever has become of the feed. A new batch in an open stream
// proves that the feed lives, but a refusal or a duplicate may rest on a stale memory.
func (m *member) settled() bool {
	problem, ok := errors.AsType[*api.Error](m.outcome.Err)
	refused := ok && problem.Status < http.StatusInternalServerError
	return !refused && !m.outcome.Duplicate && !errors.Is(m.outcome.Err, ErrStale)
}

func fail(members []*member, err error) {
	for _, m := range members {
		m.outcome = Outcome{Err: err}
	}
}
