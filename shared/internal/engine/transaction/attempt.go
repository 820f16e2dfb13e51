package transaction

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// errRepeat means that an earlier request under the same idempotency key has stored the transaction.
var errRepeat = errors.New("the transaction is a repeat")

// attempt is one attempt to store a transaction, with one set of WAL objects.
type attempt struct {
	*Coordinator
	request Request
	change  Change // nil if no subscription moves
	id      string // of every batch

	batches    []*ingest.Staged
	targets    []catalog.AttachRequest   // nil unless a write to these streams may yet succeed, or has
	remembered catalog.TransactionRecord // the idempotency record, as it was last read
}

// run returns a receipt for each append.
func (a *attempt) run(ctx context.Context) ([]api.Receipt, error) {
	a.batches = make([]*ingest.Staged, len(a.request.Appends))
	err := a.forEachBatch(func(i int) (err error) {
		batch := ingest.Batch{Feed: a.request.Appends[i].Feed, Records: a.request.Appends[i].Records, Seal: a.request.Seal}
		a.batches[i], err = a.writer.Stage(ctx, batch, a.id)
		return err
	})
	if err != nil {
		return nil, err
	}

	err = a.store(ctx)
	if problem, ok := errors.AsType[*api.Error](err); ok && problem.Status < http.StatusInternalServerError {
		err = a.explainRefusal(ctx, err)
	}
	id, attached := a.id, catalog.Transaction{Batches: a.targets}.Attachments()
	if errors.Is(err, errRepeat) {
		id, attached = a.remembered.Batch, a.remembered.Attached
	} else if err != nil {
		for _, batch := range a.batches {
			batch.Abandon(ctx, a.targets != nil)
		}
		return nil, err
	}

	receipts := make([]api.Receipt, len(a.batches))
	return receipts, a.forEachBatch(func(i int) (err error) {
		receipts[i], err = a.batches[i].Finish(ctx, attached[i], id)
		return err
	})
}

func (a *attempt) forEachBatch(do func(i int) error) error {
	group := workgroup.New()
	for i := range a.batches {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// store puts the WAL objects, and then writes to the table until that succeeds or is refused for good.
func (a *attempt) store(ctx context.Context) error {
	err := a.forEachBatch(func(i int) error { return wire.InAppend(i, a.batches[i].Put(ctx)) })
	if err != nil {
		return err
	}
	if a.change == nil {
		return a.retry.Do(ctx, func() error { return a.write(ctx, string(a.batches[0].Feed().ID), nil) })
	}
	return a.change(ctx, func(ctx context.Context, change catalog.SubscriptionChange) error {
		return a.write(ctx, change.Old.ID, &change)
	})
}

// write tries the table transaction once. Scope is that of the idempotency key.
func (a *attempt) write(ctx context.Context, scope string, change *catalog.SubscriptionChange) error {
	if a.targets == nil {
		targets := make([]catalog.AttachRequest, len(a.batches))
		err := a.forEachBatch(func(i int) (err error) {
			targets[i], err = a.batches[i].Choose(ctx)
			return err
		})
		if err != nil {
			return err
		}
		a.targets = targets
	}
	tx := catalog.Transaction{Batches: a.targets, Subscription: change}
	if key := a.request.Key; key != "" {
		next := catalog.NewIdempotencyRecord(0, a.id, a.digest(), a.clock.Now())
		replacement := catalog.IdempotencyChange{Key: key, Old: a.remembered.IdempotencyRecord, New: next}
		tx.Idempotency = &catalog.TransactionKey{Scope: scope, IdempotencyChange: replacement}
	}
	refusal := a.catalog.Transact(ctx, tx)
	if !errors.Is(refusal, catalog.ErrConditionFailed) {
		return refusal
	}
	if attached, err := a.checkStreams(ctx); attached || err != nil {
		return err
	}
	if err := a.checkKey(ctx, scope); err != nil {
		return err
	}
	return refusal
}

// checkStreams reports whether an earlier copy of a refused write has succeeded. It drops the targets if none can any more.
func (a *attempt) checkStreams(ctx context.Context) (bool, error) {
	attached, closed := make([]bool, len(a.batches)), make([]bool, len(a.batches))
	err := a.forEachBatch(func(i int) (err error) {
		attached[i], closed[i], err = a.batches[i].Check(ctx)
		return err
	})
	if slices.Contains(attached, true) {
		return true, nil
	}
	if slices.Contains(closed, true) || errors.Is(err, ingest.ErrStale) {
		a.targets = nil
	}
	return false, err
}

// checkKey returns errRepeat or a conflict if the idempotency key is taken.
func (a *attempt) checkKey(ctx context.Context, scope string) (err error) {
	if a.request.Key == "" {
		return nil
	}
	a.remembered, err = a.catalog.TransactionRecord(ctx, scope, a.request.Key)
	switch {
	case err != nil || a.remembered.Expired(a.clock.Now()):
		return err
	case a.remembered.Request != a.digest():
		return api.ErrIdempotencyConflict.Withf(
			"this Idempotency-Key was used in the last 24 hours for another request: use a new key for a new transaction")
	}
	return errRepeat
}

// explainRefusal lets the idempotency key overrule a refusal: a repeat finds the subscription moved by its own first request.
func (a *attempt) explainRefusal(ctx context.Context, refusal error) error {
	if a.request.Key == "" || errors.Is(refusal, api.ErrIdempotencyConflict) {
		return refusal
	}
	var scope string
	if a.request.Advance == nil {
		scope = string(a.batches[0].Feed().ID)
	} else {
		stored, err := a.subscriptions.Summary(ctx, a.request.ref())
		if err != nil {
			return err
		}
		scope = stored.ID
	}
	if err := a.checkKey(ctx, scope); err != nil {
		return err
	}
	return refusal
}

// digest tells a repeat from another use of its idempotency key.
func (a *attempt) digest() string {
	sum := sha256.New()
	for _, batch := range a.batches {
		fmt.Fprintf(sum, "%s %x\n", batch.Feed().Name, batch.Digest())
	}
	_ = json.NewEncoder(sum).Encode(a.request.Advance) // It holds only strings.
	return "transaction " + base64.RawURLEncoding.EncodeToString(sum.Sum(nil)[:18])
}
