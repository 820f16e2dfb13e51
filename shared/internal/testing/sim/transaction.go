package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/engine/transaction"
)

// output is the batches of one transaction, however often it is sent.
type output struct {
	name    string
	batches []*batch
	inputs  []api.Offset // of the page that it moves past, if any
	stored  bool         // the model has seen the write that moved past that page
}

// outputProperty is the subscription's property in which a transaction names itself, so that the model can tell which it was.
const outputProperty = "output"

func (a *actor) newOutput(inputs []api.Offset) (*output, transaction.Request) {
	out := &output{name: fmt.Sprint("t", len(a.model.outputs)), inputs: inputs}
	a.model.outputs[out.name] = out
	request := transaction.Request{Key: pick(a.dice, "", out.name), Seal: a.chance(0.5)}
	for _, feed := range slices.Compact([]string{a.someFeed(), a.someFeed()}) {
		b := a.newBatch(feed, 0)
		b.keyed = request.Key != ""
		out.batches, request.Appends = append(out.batches, b), append(request.Appends, api.Append{Feed: feed, Records: b.records})
	}
	return out, request
}

// appendTogether appends to two feeds, all or nothing.
func (a *actor) appendTogether() {
	out, request := a.newOutput(nil)
	for _, b := range out.batches {
		b.scope = out.batches[0].feed
	}
	a.transact(out, request)
}

// transform reads pages, sometimes ahead of the saved position, and commits an output for each. Often a rival does too.
func (a *actor) transform() {
	feed := a.someFeed()
	ref := a.bind(feed)
	q := api.SubscriptionQuery{Segments: pick(a.dice, "", "", "0-63"), PageQuery: api.PageQuery{Limit: pick(a.dice, 1, 2, 5)}}
	for range 1 + a.IntN(3) {
		page, ok := a.pollPage(feed, ref, q, 0)
		if !ok || len(page.Records) == 0 {
			return
		}
		if a.chance(0.5) {
			a.spawn(pick(a.dice, 0, 0, a.plan.stall(a.dice, a.now())), func(rival *actor) { rival.commitPage(ref, page) })
		}
		a.commitPage(ref, page)
		q.From = pick(a.dice, "", page.End)
	}
}

func (a *actor) commitPage(ref subscription.Ref, page api.Page) {
	out, request := a.newOutput(offsets(page.Records))
	request.Advance = &api.TransactionAdvance{Subscription: ref.Name, End: page.End, Properties: map[string]string{outputProperty: out.name}}
	a.transact(out, request)
}

// transact sends a transaction. It is repeated until there is an answer if a key or a position makes that safe.
func (a *actor) transact(out *output, request transaction.Request) {
	try := ask[api.TransactionResult]
	if request.Key != "" || request.Advance != nil {
		try = insist[api.TransactionResult]
	}
	what := fmt.Sprintf("transact %s, past %v, key %q, seal %v", out.name, out.inputs, request.Key, request.Seal)
	result, err := try(a, what, func(ctx context.Context, e *engine.Engine) (api.TransactionResult, error) {
		return e.Transactions.Commit(ctx, request)
	})
	a.require(!errors.Is(err, api.ErrIdempotencyConflict), "%s: %v", what, err)
	if err != nil {
		return
	}
	a.count(fmt.Sprint("a transaction is acknowledged, duplicate ", result.Appends[0].Duplicate))
	a.require(request.Advance == nil || out.stored, "%s was acknowledged, and has not moved its subscription", what)
	for i, b := range out.batches {
		since := a.began
		if result.Appends[i].Duplicate {
			since = b.made // A repeat gets the first receipt, even if that names a feed that has been deleted since.
		}
		b.acks = append(b.acks, ack{result.Appends[i], a.model.holders(b.feed, since), a.model.forgotten(b)})
	}
}

// observeTransaction checks a write that both appends and moves a subscription: between two seeks, no record has two outputs.
func (m *model) observeTransaction(name string) {
	stored, err := m.eye.Catalog.SubscriptionSummary(always, name)
	if !m.require(err == nil, "read subscription %s: %v", name, err) {
		return
	}
	if stored.Push != nil {
		m.observeSetAside(stored)
		return
	}
	out, s := m.outputs[stored.Properties[outputProperty]], m.subscriptions[name]
	if out.stored = true; s == nil {
		return // Its feed has been deleted.
	}
	for _, offset := range out.inputs {
		m.require(!s.processed[offset], "offset %d of subscription %s has a second output, %s", offset, name, out.name)
		s.processed[offset] = true
	}
}

// checkOutputs checks, once every stream has finished, that each transaction is stored whole or not at all.
func (m *model) checkOutputs() {
	for _, name := range slices.Sorted(maps.Keys(m.outputs)) {
		out := m.outputs[name]
		anyPlaced := slices.ContainsFunc(out.batches, m.isPlaced)
		m.require(out.inputs == nil || out.stored || !anyPlaced, "transaction %s has appended, and has not moved its subscription", name)
		for _, b := range out.batches {
			stored := anyPlaced || out.stored
			m.require(!stored || m.isPlaced(b) || m.mayBeLost(b), "transaction %s is stored without batch %s", name, b.name)
		}
	}
}

func (m *model) isPlaced(b *batch) bool {
	return slices.ContainsFunc(m.feeds, func(f *feed) bool {
		_, placed := f.placed[b]
		return placed
	})
}

// mayBeLost reports whether a batch's feed has been deleted, or has had a stream aborted.
func (m *model) mayBeLost(b *batch) bool {
	deleted := slices.ContainsFunc(m.holders(b.feed, b.made), func(f *feed) bool { return f.deleted != never })
	recreated := len(m.holders(b.feed, 0)) > 1 // Then an abort that was meant for the old feed may hit an auto stream.
	return deleted || recreated
}
