package sim

import (
	"context"
	"errors"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
)

// produceTogether is a queue's messages, delivered side by side. Some come again, at any time and in any company.
func (a *actor) produceTogether() {
	feed := a.someFeed()
	var batches []*batch
	for range 2 + a.IntN(3) {
		b := a.newBatch(feed, 0)
		b.keyed = true
		batches = append(batches, b)
	}
	for _, delay := range []bool{false, true} {
		again := slices.DeleteFunc(slices.Clone(batches), func(*batch) bool { return a.chance(0.5) })
		after := a.upTo(a.plan.span / 20)
		if delay {
			after = a.plan.stall(a.dice, a.now())
		}
		a.spawn(after, func(twin *actor) { twin.sendTogether(feed, again) })
	}
	a.sendTogether(feed, batches)
}

func (a *actor) sendTogether(feed string, batches []*batch) {
	requests, what := make([]ingest.Batch, len(batches)), "append to "+feed
	for i, b := range batches {
		requests[i], what = ingest.Batch{Feed: feed, Records: b.records, Key: b.name}, what+" "+b.name
	}
	outcomes, err := ask(a, what, func(ctx context.Context, e *engine.Engine) ([]ingest.Outcome, error) {
		return e.Writer.AppendAll(ctx, requests), nil
	})
	if err != nil {
		return
	}
	for i, b := range batches {
		got := outcomes[i]
		a.checkRefusal(feed, what, got.Err)
		a.require(!errors.Is(got.Err, api.ErrIdempotencyConflict) && !errors.Is(got.Err, api.ErrCorrupt), "%s: %v", what, got.Err)
		if got.Err != nil {
			continue
		}
		a.require(got.Count == len(b.records), "%s gave %+v for %s", what, got.Receipt, b.name)
		b.acks = append(b.acks, ack{got.Receipt, a.model.holders(feed, a.began), a.model.forgotten(b)})
		if f := a.model.current(feed); f != nil {
			if stored, _ := a.model.eye.Catalog.IdempotencyRecord(always, f.ID, b.name); stored.Shared && got.Duplicate {
				a.count("a repeat finds a shared batch")
			} else if stored.Shared {
				a.count("appends share a batch")
			}
		}
	}
}

// observeSmall counts the shorter ways that a commit has taken.
func (m *model) observeSmall(f *feed, was *catalog.Feed, stream *catalog.Stream) {
	log := m.manifest(f).Log
	for what, happened := range map[string]bool{
		"a light stream is sealed":      stream.Light,
		"a commit is made at once":      stream.Number > was.Streams,
		"a pack is inline":              log[len(log)-1].Inline != "",
		"a WAL object was in the table": stream.Number <= was.Streams && slices.ContainsFunc(stream.Batches, catalog.Batch.InTable),
	} {
		if happened {
			m.count(what)
		}
	}
}

// observeWatch checks that a feed has its watch task for as long as a light stream is unfinished.
func (m *model) observeWatch(f *catalog.Feed) {
	unfinished, err := m.eye.Catalog.UnfinishedLight(always, f, 1, f.Streams)
	if len(unfinished) == 0 || f.Deleting {
		return
	}
	stored, taskErr := m.eye.Catalog.TaskExists(always, catalog.WatchTask(f.Identity))
	m.require(stored && f.Light.Watched, "nothing watches stream %d of feed %s: %v", unfinished[0].Number, f.Name, errors.Join(err, taskErr))
}
