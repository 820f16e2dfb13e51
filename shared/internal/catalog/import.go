package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// importWindow is how long an inbox file is remembered: twice as long as SQS can keep its event.
const importWindow = 28 * 24 * time.Hour

// Import names the one stream that may publish an upload: a file of the inbox, or the rows of an [Upload].
type Import struct {
	Stream api.StreamNum `json:"stream"` // 0 if it changed nothing
	api.SealRequest
	Result *api.LoadResult `json:"result,omitempty"` // of rows that were not refused, less what is in the seal or follows from it
}

// The slash keeps it apart from the idempotency records, with which it is cleared.
func importKey(id FeedID, upload string) storage.Key {
	key := idempotencyKey(id, upload)
	key.Sort = "import/" + key.Sort
	return key
}

// Import returns what is stored for an upload, or nil.
func (c *Catalog) Import(ctx context.Context, id FeedID, upload string) (*Import, error) {
	item, err := c.get(ctx, importKey(id, upload))
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	stored, err := document[Import](item)
	return &stored, err
}

// SetImport stores next in place of old, which is nil for none, or is refused.
func (c *Catalog) SetImport(ctx context.Context, id FeedID, upload string, old *Import, next Import, now time.Time) error {
	w := put(importKey(id, upload), next, storage.Absent())
	if old != nil {
		w.If = []storage.Cond{storage.Is(encode(attrDoc, old))}
	}
	w.Set = append(w.Set, storage.Int(storage.ExpiresAttr, now.Add(importWindow).Unix()))
	return c.apply(ctx, w)
}
