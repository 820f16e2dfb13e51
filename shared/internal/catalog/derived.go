package catalog

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Derived is a feed that has been written from another. It may have been deleted since, or restored.
// Its item outlives both feeds, as a ledger does.
type Derived struct {
	Name   string   `json:"name"`
	Ledger LedgerID `json:"ledger"`
}

func outputPartition(heritage FeedID) string { return "outputs/" + string(heritage) }
func letterPartition(source string) string   { return "letters/" + source }

// AddOutput notes that a transaction writes to a feed from one of that heritage.
func (c *Catalog) AddOutput(ctx context.Context, heritage FeedID, output Derived) error {
	key := storage.Key{Partition: outputPartition(heritage), Sort: output.Name + "/" + string(output.Ledger.Heritage)}
	return c.apply(ctx, put(key, output))
}

// Outputs returns the feeds that transactions have written from those of a heritage, by name.
func (c *Catalog) Outputs(ctx context.Context, heritage FeedID) ([]Derived, error) {
	return queryAs(ctx, c, storage.Query{Partition: outputPartition(heritage)}, document[Derived])
}

// AddLetterFeed notes that a feed has dead letters from one of that name.
func (c *Catalog) AddLetterFeed(ctx context.Context, source string, feed Derived) error {
	return c.apply(ctx, put(storage.Key{Partition: letterPartition(source), Sort: string(feed.Ledger.Family)}, feed))
}

// LetterFeeds returns one feed of each family that has had dead letters from a feed of that name.
func (c *Catalog) LetterFeeds(ctx context.Context, source string) ([]Derived, error) {
	return queryAs(ctx, c, storage.Query{Partition: letterPartition(source)}, document[Derived])
}
