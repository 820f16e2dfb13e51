package catalog

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Ancestor is a feed whose history another shares, through a commit.
type Ancestor struct {
	ID     FeedID        `json:"id"`
	Name   string        `json:"name"`
	Commit api.CommitNum `json:"commit"`
	Offset api.Offset    `json:"offset"` // of the first record after that commit
}

// nearAncestors is how many ancestors a feed's item lists. Every commit is billed by that item's
// size, so the more distant ones have items of their own.
const nearAncestors = 32

func ancestorPartition(id FeedID) string { return "ancestors/" + string(id) }

// distantAncestors returns the writes that store the ancestors for which a new feed's item has no room.
func (f *Feed) distantAncestors() (writes []storage.Write) {
	for depth := nearAncestors; depth < len(f.Lineage); depth++ {
		writes = append(writes, put(storage.Key{Partition: ancestorPartition(f.ID), Sort: sortable(int64(depth))}, f.Lineage[depth]))
	}
	return writes
}

// Ancestors returns every feed that f was forked from, directly or not, the parent first.
func (c *Catalog) Ancestors(ctx context.Context, f *Feed) ([]Ancestor, error) {
	if len(f.Lineage) < nearAncestors {
		return f.Lineage, nil
	}
	distant, err := queryAs(ctx, c, storage.Query{Partition: ancestorPartition(f.ID)}, document[Ancestor])
	return slices.Concat(f.Lineage, distant), err
}
