package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// IdempotencyWindow is how long an idempotency key is remembered.
const IdempotencyWindow = 24 * time.Hour

// Pin ties an idempotency key to the one stream in which its batch can be.
type Pin struct {
	Stream  api.StreamNum `json:"stream"`
	Batch   string        `json:"batch"`   // the id under which every repeat links the batch
	Request string        `json:"request"` // a digest of what was asked
	Expires int64         `json:"expires"` // Unix seconds
}

func pinPartition(id FeedID) string { return "pin/" + string(id) }

func pinKey(id FeedID, key string) storage.Key {
	sum := sha256.Sum256([]byte(key))
	return storage.Key{Partition: pinPartition(id), Sort: base64.RawURLEncoding.EncodeToString(sum[:18])}
}

// put stores the pin in place of old, or of none if that is zero.
func (p Pin) put(id FeedID, key string, old Pin) storage.Write {
	w := put(pinKey(id, key), p, storage.Absent())
	if old != (Pin{}) {
		w.If = []storage.Cond{storage.Is(encode(attrDoc, old))}
	}
	w.Set = append(w.Set, storage.Int(storage.ExpiresAttr, p.Expires))
	return w
}

// NewPin makes a pin that lasts the window from now.
func (c *Catalog) NewPin(stream api.StreamNum, batch, request string) Pin {
	return Pin{Stream: stream, Batch: batch, Request: request, Expires: c.clock.Now().Add(IdempotencyWindow).Unix() + 1}
}

// Expired reports whether a pin's key is free to be used again. The zero Pin is expired.
func (c *Catalog) Expired(p Pin) bool { return p.Expires <= c.clock.Now().Unix() }

// SetPin stores next in place of old, which is zero for a new key, and gives the pin that is in
// force afterwards: another request's, if that one came first.
func (c *Catalog) SetPin(ctx context.Context, id FeedID, key string, old, next Pin) (stored Pin, err error) {
	err = c.Retry(ctx, func() error {
		item, err := c.write(ctx, next.put(id, key, old))
		if !errors.Is(err, ErrRefused) {
			stored = next
			return err
		}
		if stored = (Pin{}); item.Attrs != nil {
			if stored, err = document[Pin](item); err != nil {
				return err
			}
		}
		if old = stored; c.Expired(stored) && stored != next {
			return ErrRefused
		}
		return nil
	})
	return stored, err
}

// Pin gives a key's pin, expired or not, or the zero Pin.
func (c *Catalog) Pin(ctx context.Context, id FeedID, key string) (Pin, error) {
	item, err := c.get(ctx, pinKey(id, key))
	if errors.Is(err, storage.ErrNotFound) {
		return Pin{}, nil
	} else if err != nil {
		return Pin{}, err
	}
	return document[Pin](item)
}
