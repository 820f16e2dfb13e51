package catalog

import (
	"context"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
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
	return getAs[Import](ctx, c, importKey(id, upload), nil)
}

// SetImport stores next in place of old, which is nil for none, or is refused.
func (c *Catalog) SetImport(ctx context.Context, id FeedID, upload string, old *Import, next Import, now time.Time) error {
	return c.apply(ctx, replaceImport(importKey(id, upload), old, next, now))
}

func replaceImport[T Import | Turn](key storage.Key, old *T, next T, now time.Time) storage.Write {
	w := put(key, next, storage.Absent())
	if old != nil {
		w.If = []storage.Cond{storage.Is(encode(attrDoc, old))}
	}
	w.Set = append(w.Set, storage.Int(storage.ExpiresAttr, now.Add(importWindow).Unix()))
	return w
}

// Rank orders a feed's snapshot files.
type Rank struct {
	Date     api.Date      `json:"date,omitzero"` // its business date
	Uploaded record.Micros `json:"uploaded,omitzero"`
}

// Turn names the snapshot file that was last given its turn to be published. The files of a feed take turns one by one.
type Turn struct {
	Import Import `json:"import"`
	Upload string `json:"upload"` // a digest of its name, so that no two turns are equal
	Rank   Rank   `json:"rank"`
	Before Rank   `json:"before"` // the highest of the files that took effect before it
}

func turnKey(id FeedID) storage.Key {
	return storage.Key{Partition: importKey(id, "").Partition, Sort: "import/turn"}
}

// Turn returns a feed's last turn, or nil.
func (c *Catalog) Turn(ctx context.Context, id FeedID) (*Turn, error) {
	return getAs[Turn](ctx, c, turnKey(id), nil)
}

// TakeTurn is [Catalog.SetImport] on the further condition that the feed's last turn is still last, which may be nil.
func (c *Catalog) TakeTurn(ctx context.Context, id FeedID, upload string, old *Import, last *Turn, next Turn, now time.Time) error {
	key := importKey(id, upload)
	next.Upload = key.Sort
	return c.transact(ctx, replaceImport(key, old, next.Import, now), replaceImport(turnKey(id), last, next, now))
}
