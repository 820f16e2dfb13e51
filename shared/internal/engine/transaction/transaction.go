// Package transaction appends to several feeds and moves a subscription, all or nothing.
//
// Its appends take the way of any other, [ingest.Staged.Try]. Only the commit point is larger: one table transaction
// attaches every batch, replaces the subscription's item and stores the idempotency record. Each part keeps the
// conditions that it has on its own, so the subscription must still be where the page began.
//
// If that is refused and no stream has its batch, the coordinator looks for the idempotency record, since a repeat
// may have won. Otherwise it works out the subscription's next state again.
package transaction

import (
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/engine/derived"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
)

// Coordinator runs transactions. It is safe for concurrent use.
type Coordinator struct {
	core.Services
	writer        *ingest.Writer
	subscriptions *subscription.Manager
	derived       *derived.Tracker
}

// New makes a coordinator.
func New(services core.Services, writer *ingest.Writer, subscriptions *subscription.Manager, tracker *derived.Tracker) *Coordinator {
	return &Coordinator{Services: services, writer: writer, subscriptions: subscriptions, derived: tracker}
}

// Request is one transaction. Its records are normalized.
type Request struct {
	api.Transaction
	Key  string // the idempotency key, if any
	Seal bool   // answer once the records are readable
	// Allow, if set, can refuse the caller the feed of the subscription.
	Allow func(feed string) error
}

// Change works out a subscription's next state, and has store write it. The appends are the transaction's, with their feeds' ids.
type Change func(ctx context.Context, appends []api.Append, store subscription.Store) error

// Commit stores all of a transaction or none of it. With Seal, a receipt with no Commit means that its
// records are durable but not readable yet.
func (c *Coordinator) Commit(ctx context.Context, req Request) (result api.TransactionResult, err error) {
	if err := req.check(); err != nil {
		return result, err
	}
	if req.Advance == nil {
		result.Appends, err = c.run(ctx, req, nil)
		return result, err
	}
	var moved api.Subscription
	result.Subscription = &moved
	result.Appends, err = c.run(ctx, req, func(ctx context.Context, appends []api.Append, store subscription.Store) (err error) {
		page := subscription.PageCommit{End: req.Advance.End, Properties: req.Advance.Properties, Appends: appends}
		moved, err = c.subscriptions.CommitPage(ctx, req.ref(), page, store)
		return err
	})
	if err == nil && moved.Name == "" { // It was a repeat.
		moved, err = c.subscriptions.Describe(ctx, req.ref())
	}
	return result, err
}

// Append stores one append in the same write as a change to a subscription, and tries to seal it.
func (c *Coordinator) Append(ctx context.Context, appended api.Append, change Change) error {
	_, err := c.run(ctx, Request{Transaction: api.Transaction{Appends: []api.Append{appended}}, Seal: true}, change)
	return err
}

func (c *Coordinator) run(ctx context.Context, req Request, change Change) (receipts []api.Receipt, err error) {
	err = c.Retry.Do(ctx, func() error {
		a := &attempt{Coordinator: c, request: req, id: catalog.NewID(c.Rand)}
		if receipts, err = a.run(ctx, change); errors.Is(err, ingest.ErrStale) {
			return retry.ErrRetry
		}
		return err
	})
	return receipts, err
}

func (r Request) ref() subscription.Ref {
	return subscription.Ref{Name: r.Advance.Subscription, Pin: catalog.NewPin(r.Advance.ID), Allow: r.Allow}
}

func (r Request) check() error {
	switch {
	case len(r.Appends) == 0 && r.Advance == nil:
		return api.ErrInvalidRequest.Withf("the transaction is empty: give appends, advance or both")
	case r.Advance != nil && r.Advance.End == "":
		return api.ErrInvalidRequest.Withf("advance.end is missing: give the end of a page of the subscription")
	}
	if r.Advance != nil {
		if err := api.CheckName("subscription", r.Advance.Subscription); err != nil {
			return err
		}
	}
	if err := wire.CheckAppends(r.Appends); err != nil {
		return err
	}
	return ingest.CheckIdempotencyKey(r.Key)
}
