package transaction

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
)

// errRepeat means that an earlier request under the same idempotency key has stored the transaction.
var errRepeat = errors.New("the transaction is a repeat")

// attempt is one attempt to store a transaction, with one set of WAL objects.
type attempt struct {
	*Coordinator
	request Request
	id      string // of every batch

	staged     *ingest.Staged
	attached   []catalog.Attachment      // the streams of the last table write
	remembered catalog.TransactionRecord // the idempotency record, as it was last read
}

// stagedAppends returns the request's appends, each with the id of the feed that it was staged in.
func (a *attempt) stagedAppends() []api.Append {
	appends := make([]api.Append, len(a.request.Appends))
	for i, appended := range a.request.Appends {
		appended.ID = string(a.staged.Feed(i).ID)
		appends[i] = appended
	}
	return appends
}

// run returns a receipt for each append. Change is nil if no subscription moves.
func (a *attempt) run(ctx context.Context, change Change) (_ []api.Receipt, err error) {
	batches := make([]ingest.Batch, len(a.request.Appends))
	for i, appended := range a.request.Appends {
		batches[i] = ingest.Batch{Feed: appended.Feed, FeedID: catalog.FeedID(appended.ID), Records: appended.Records, Seal: a.request.Seal}
	}
	a.staged, err = a.writer.Stage(ctx, batches, a.id)
	switch {
	case a.staged == nil:
		return nil, err
	case err != nil:
	case change == nil:
		err = a.Retry.Do(ctx, func() error { return a.try(ctx, string(a.staged.Feed(0).ID), nil) })
	default:
		err = change(ctx, a.stagedAppends(), func(ctx context.Context, next catalog.SubscriptionChange) error {
			if err := a.noteOutputs(ctx, next.Old.Feed); err != nil {
				return err
			}
			return a.try(ctx, next.Old.ID, &next)
		})
	}
	if problem, ok := errors.AsType[*api.Error](err); ok && problem.Status < http.StatusInternalServerError {
		err = a.explainRefusal(ctx, err)
	}
	switch {
	case err == nil:
		return a.staged.Finish(ctx, a.id, a.attached)
	case errors.Is(err, errRepeat):
		return a.staged.Finish(ctx, a.remembered.Batch, a.remembered.Attached)
	}
	a.staged.Abandon(ctx)
	return nil, err
}

// noteOutputs lets an erasure in the subscription's feed name the feeds that are written from it.
func (a *attempt) noteOutputs(ctx context.Context, source catalog.Identity) error {
	for i, appended := range a.request.Appends {
		if err := a.derived.Output(ctx, source, a.staged.Feed(i), appended.Records); err != nil {
			return err
		}
	}
	return nil
}

// try tries the table transaction once. Scope is that of the idempotency key.
func (a *attempt) try(ctx context.Context, scope string, change *catalog.SubscriptionChange) error {
	err := a.staged.Try(ctx, func(ctx context.Context, batches []catalog.AttachRequest) error {
		tx := catalog.Transaction{Batches: batches, Subscription: change}
		if key := a.request.Key; key != "" {
			next := catalog.NewIdempotencyRecord(0, a.id, a.digest(), a.Clock.Now())
			replacement := catalog.IdempotencyChange{Key: key, Old: a.remembered.IdempotencyRecord, New: next}
			tx.Idempotency = &catalog.TransactionKey{Scope: scope, IdempotencyChange: replacement}
		}
		a.attached = tx.Attachments()
		return a.Catalog.Transact(ctx, tx)
	})
	if errors.Is(err, catalog.ErrConditionFailed) {
		return cmp.Or(a.checkKey(ctx, scope), err)
	}
	return err
}

// checkKey returns errRepeat or a conflict if the idempotency key is taken.
func (a *attempt) checkKey(ctx context.Context, scope string) (err error) {
	if a.request.Key == "" {
		return nil
	}
	a.remembered, err = a.Catalog.TransactionRecord(ctx, scope, a.request.Key)
	switch {
	case err != nil || a.remembered.Expired(a.Clock.Now()):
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
		scope = string(a.staged.Feed(0).ID)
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
	for i, appended := range a.request.Appends {
		fmt.Fprintf(sum, "%s %x\n", appended.Feed, a.staged.Digest(i))
	}
	advance := a.request.Advance
	if advance != nil {
		advance = new(*advance)
		advance.ID = "" // A repeat may have learnt it since.
	}
	_ = json.NewEncoder(sum).Encode(advance) // It holds only strings.
	return "transaction " + base64.RawURLEncoding.EncodeToString(sum.Sum(nil)[:18])
}
