package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// IdempotencyWindow is how long an idempotency key is remembered.
const IdempotencyWindow = 24 * time.Hour

// IdempotencyRecord ties an idempotency key to the one stream in which its batch can be.
type IdempotencyRecord struct {
	Stream  api.StreamNum `json:"stream"`
	Batch   string        `json:"batch"`   // the id under which every repeat attaches the batch
	Request string        `json:"request"` // a digest of what was asked
	Expires int64         `json:"expires"` // Unix seconds

	// A shared batch holds several appends. This one's records come after Skip others.
	Shared bool  `json:"shared,omitzero"`
	Skip   int64 `json:"skip,omitzero"`
}

func idempotencyPartition(id FeedID) string { return "pin/" + string(id) }

func idempotencyKey(id FeedID, key string) storage.Key {
	sum := sha256.Sum256([]byte(key))
	sort := base64.RawURLEncoding.EncodeToString(sum[:18])
	if digits := wire.TimeOfKey(key); digits != "" {
		sort = "~" + digits + sort // These come last, in order of time, so a busy feed's new ones share a page of the table.
	}
	return storage.Key{Partition: idempotencyPartition(id), Sort: sort}
}

// put stores the idempotency record in place of old, or of none if that is zero.
func (p IdempotencyRecord) put(id FeedID, key string, old IdempotencyRecord) storage.Write {
	w := put(idempotencyKey(id, key), p, storage.Absent())
	if old != (IdempotencyRecord{}) {
		w.If = []storage.Cond{storage.Is(encode(attrDoc, old))}
	}
	w.Set = append(w.Set, storage.Int(storage.ExpiresAttr, p.Expires))
	return w
}

// NewIdempotencyRecord makes a record that lasts the window from now.
func NewIdempotencyRecord(stream api.StreamNum, batch, request string, now time.Time) IdempotencyRecord {
	return IdempotencyRecord{Stream: stream, Batch: batch, Request: request, Expires: now.Add(IdempotencyWindow).Unix() + 1}
}

// Expired reports whether the record's key is free to be used again. The zero record is expired.
func (p IdempotencyRecord) Expired(now time.Time) bool { return p.Expires <= now.Unix() }

// SetIdempotencyRecord makes a change, and returns the record that is stored afterwards. If another
// request came first that is the other's record, which may have expired, or even been removed since.
func (c *Catalog) SetIdempotencyRecord(ctx context.Context, id FeedID, change IdempotencyChange) (IdempotencyRecord, error) {
	item, err := c.write(ctx, change.New.put(id, change.Key, change.Old))
	switch {
	case !errors.Is(err, ErrConditionFailed):
		return change.New, err
	case item.Attrs == nil:
		return IdempotencyRecord{}, nil
	}
	return document[IdempotencyRecord](item)
}

// IdempotencyRecord returns a key's idempotency record, expired or not, or the zero record.
func (c *Catalog) IdempotencyRecord(ctx context.Context, id FeedID, key string) (IdempotencyRecord, error) {
	return getOrZero[IdempotencyRecord](ctx, c, idempotencyKey(id, key))
}

// SetIdempotencyRecords makes all of some changes, each to another key, or is refused.
func (c *Catalog) SetIdempotencyRecords(ctx context.Context, id FeedID, changes []IdempotencyChange) error {
	writes := make([]storage.Write, len(changes))
	for i, change := range changes {
		writes[i] = change.New.put(id, change.Key, change.Old)
	}
	return c.applyAll(ctx, writes)
}
