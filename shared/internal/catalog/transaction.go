package catalog

import (
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

const attrAttached = "attached"

// Transaction is what one transaction of the API writes. Any part may be missing.
type Transaction struct {
	Batches      []AttachRequest // each for another feed
	Subscription *SubscriptionChange
	Idempotency  *TransactionKey
}

// TransactionKey stores a transaction's idempotency record in place of Old.
type TransactionKey struct {
	Scope string // the id of a subscription or a feed
	IdempotencyChange
}

// TransactionRecord is the idempotency record of a transaction. It is stored in the same write as the
// batches, so unlike an append's it proves that they are stored.
type TransactionRecord struct {
	IdempotencyRecord
	Attached []Attachment // in the order of the request's appends
}

// Attachment is the stream that took one of a transaction's batches.
type Attachment struct {
	Feed   Identity      `json:"feed"`
	Stream api.StreamNum `json:"stream"`
}

// Attachments returns the streams that the transaction's batches go to.
func (t Transaction) Attachments() []Attachment {
	attached := make([]Attachment, len(t.Batches))
	for i, batch := range t.Batches {
		attached[i] = Attachment{Feed: batch.Feed.Identity, Stream: batch.Stream}
	}
	return attached
}

// Transact is the commit point of a transaction: it attaches every batch and changes the subscription, or does nothing.
func (c *Catalog) Transact(ctx context.Context, t Transaction) error {
	var writes []storage.Write
	if t.Subscription != nil {
		writes = t.Subscription.writes()
	}
	for _, batch := range t.Batches {
		writes = append(writes, batch.write())
	}
	if key := t.Idempotency; key != nil {
		w := key.New.put(FeedID(key.Scope), key.Key, key.Old)
		w.Set = append(w.Set, encode(attrAttached, t.Attachments()))
		writes = append(writes, w)
	}
	return c.applyAll(ctx, writes)
}

// TransactionRecord returns a key's idempotency record, expired or not, or the zero record.
func (c *Catalog) TransactionRecord(ctx context.Context, scope, key string) (TransactionRecord, error) {
	var stored TransactionRecord
	item, err := c.get(ctx, idempotencyKey(FeedID(scope), key))
	if errors.Is(err, storage.ErrNotFound) {
		return stored, nil
	} else if err != nil {
		return stored, err
	}
	err = errors.Join(decode(item, attrDoc, &stored.IdempotencyRecord), decode(item, attrAttached, &stored.Attached))
	return stored, err
}
