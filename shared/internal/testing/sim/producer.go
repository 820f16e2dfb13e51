package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

var keys = []string{"k0", "k1", "k2", "k3", "k4"}

func (a *actor) someFeed() string { return pick(a.dice, a.plan.feeds...) }

// newBatch makes up records from so few keys and values that every mode has work to do.
func (a *actor) newBatch(feed string, stream api.StreamNum) *batch {
	b := &batch{name: fmt.Sprint("b", len(a.model.batches)), feed: feed, stream: stream, made: a.now()}
	for range 1 + a.IntN(4) {
		r := api.Record{Headers: map[string]string{batchHeader: b.name}, Value: fmt.Append(nil, "v", a.IntN(6))}
		if a.chance(0.9) {
			r.Key, r.Version = pick(a.dice, keys...), pick[int64](a.dice, 0, 0, 1, 2)
			if a.chance(0.15) {
				r.Form, r.Value = api.Tombstone, nil
			}
		}
		b.records = append(b.records, r)
	}
	a.model.batches[b.name] = b
	return b
}

// send appends a batch. Under an idempotency key it is repeated until there is an answer, and now and
// then by a second client as well.
func (a *actor) send(b *batch, request ingest.Batch) (api.Receipt, error) {
	request.Feed, request.Stream, request.Records = b.feed, b.stream, b.records
	what := fmt.Sprintf("append %s to %s/%d, key %q, seal %v", b.name, b.feed, b.stream, request.Key, request.Seal)
	do := func(ctx context.Context, e *engine.Engine) (api.Receipt, error) { return e.Writer.Append(ctx, request) }
	try := ask[api.Receipt]
	if request.Key != "" {
		try, b.keyed = insist[api.Receipt], true
		if a.faulty && a.chance(0.25) {
			a.spawn(pick(a.dice, 0, a.plan.stall(a.dice, a.now())), func(twin *actor) { _, _ = twin.send(b, request) })
		}
	}
	receipt, err := try(a, what, do)
	a.checkRefusal(b.feed, what, err)
	a.require(!errors.Is(err, api.ErrIdempotencyConflict), "%s: %v", what, err)
	if err == nil {
		a.require(receipt.Count == len(b.records) && (request.Key != "" || !receipt.Duplicate), "%s gave %+v", what, receipt)
		b.acks = append(b.acks, ack{receipt, a.model.holders(b.feed, a.began), a.model.forgotten(b)})
		a.count(fmt.Sprint("an append is acknowledged, duplicate ", receipt.Duplicate))
	}
	return receipt, err
}

// checkRefusal checks that a feed which the last request did not find was missing at some time.
func (a *actor) checkRefusal(feed, what string, err error) {
	if f := a.model.current(feed); f != nil && f.states[0].since < a.began {
		a.require(!errors.Is(err, api.ErrFeedNotFound), "%s: %v", what, err)
	}
}

func (a *actor) maybeKey(b *batch) string { return pick(a.dice, "", b.name, b.name) }

// produce makes a few plain appends.
func (a *actor) produce() {
	feed := a.someFeed()
	var last api.Receipt
	for range 1 + a.IntN(3) {
		b := a.newBatch(feed, 0)
		receipt, err := a.send(b, ingest.Batch{Key: a.maybeKey(b), Seal: a.chance(0.5)})
		if err != nil {
			continue
		}
		inOrder := receipt.Stream > last.Stream || receipt.Stream == last.Stream && receipt.FirstSeq > last.FirstSeq
		a.require(inOrder || len(a.model.holders(feed, 0)) > 1, "batch %s got %+v after %+v", b.name, receipt, last)
		last = receipt
	}
}

// fillStream opens an explicit stream, fills it, and seals, aborts or abandons it.
func (a *actor) fillStream() {
	feed, open := a.someFeed(), api.OpenRequest{TTLS: pick[int64](a.dice, 0, 0, 0, 1)}
	stream, err := insist(a, "open a stream of "+feed, func(ctx context.Context, e *engine.Engine) (api.Stream, error) {
		return e.Writer.Open(ctx, feed, open, fmt.Sprint("open ", a.id))
	})
	if err != nil {
		return
	}
	name := streamName{feed, stream.Stream}
	if open.TTLS != 0 {
		a.model.abortable[name] = true
	}
	var next api.Seq
	for range a.IntN(4) {
		b := a.newBatch(feed, name.number)
		expect := pick(a.dice, nil, new(next))
		if receipt, err := a.send(b, ingest.Batch{Key: a.maybeKey(b), ExpectSeq: expect}); err == nil {
			a.require(expect == nil || receipt.FirstSeq == next, "batch %s expected seq %d and got %+v", b.name, next, receipt)
			next = receipt.FirstSeq + api.Seq(receipt.Count)
		}
	}
	a.sleep(a.upTo(50 * time.Millisecond))
	switch a.IntN(6) {
	case 0:
	case 1:
		a.abort(name)
	case 2:
		a.spawn(a.upTo(100*time.Millisecond), func(rival *actor) { rival.abort(name) })
		a.seal(name, api.SealRequest{})
	case 3:
		a.model.abortable[name] = true
		a.seal(name, api.SealRequest{IfHead: new(a.head(feed))})
	default:
		a.seal(name, api.SealRequest{Message: "done"})
	}
}

func (a *actor) seal(name streamName, request api.SealRequest) {
	stream, err := insist(a, fmt.Sprint("seal ", name), func(ctx context.Context, e *engine.Engine) (api.Stream, error) {
		return e.Writer.Seal(ctx, name.feed, name.number, request)
	})
	if err == nil && stream.Commit != nil {
		made := slices.ContainsFunc(a.model.holders(name.feed, a.began), func(f *feed) bool {
			return *stream.Commit <= f.Head.Commit && f.records[f.ends[*stream.Commit-1]].Stream == name.number
		})
		a.require(made, "stream %v was sealed as commit %d, which is not its own", name, *stream.Commit)
	}
}

func (a *actor) abort(name streamName) {
	a.model.abortable[name] = true
	force := a.chance(0.5)
	err := tell(a, fmt.Sprint("abort ", name), func(ctx context.Context, e *engine.Engine) error {
		return e.Writer.Abort(ctx, name.feed, name.number, force)
	})
	if f := a.model.current(name.feed); err == nil && f != nil && f.states[0].since < a.began {
		s, err := a.model.eye.Catalog.Stream(always, f.Identity, name.number)
		expired := errors.Is(err, storage.ErrNotFound) && a.now()-a.began > catalog.IdempotencyWindow-a.plan.skew // while the answer was frozen
		a.require(expired || err == nil && s.State == api.StreamAborted, "stream %v was aborted, and is %+v: %v", name, s, err)
	}
}

// head is a feed's head, as a client that has just looked knows it.
func (a *actor) head(feed string) api.CommitNum {
	if f := a.model.current(feed); f != nil {
		return f.Head.Commit
	}
	return 0
}

func (a *actor) someCommit(feed string) api.CommitNum {
	return api.CommitNum(a.Int64N(int64(a.head(feed)) + 1))
}
