package catalog

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Each version of a schema is an item, written by the commit that begins it. The feed's item has only the
// summary of the newest, since every commit pays for that item's size.

const attrSchema = "schema"

// schemasAtOnce is how many of the largest schemas fit in a transaction.
const schemasAtOnce = 8

func schemaPartition(id FeedID) string { return "schema/" + string(id) }

func schemaKey(id FeedID, commit api.CommitNum) storage.Key {
	return storage.Key{Partition: schemaPartition(id), Sort: sortable(commit)}
}

// Schema returns the version that a commit began.
func (c *Catalog) Schema(ctx context.Context, id FeedID, commit api.CommitNum) (api.Schema, error) {
	item, err := c.get(ctx, schemaKey(id, commit))
	if err != nil {
		return api.Schema{}, err
	}
	return document[api.Schema](item)
}

// Schemas returns the versions that a feed had by one of its commits, oldest first.
func (c *Catalog) Schemas(ctx context.Context, f *Feed, through api.CommitNum) ([]api.Schema, error) {
	if f.Schema.Version == 0 {
		return nil, nil
	}
	// A query may lag the transaction that wrote the newest, which the feed's item names.
	q := storage.Query{Partition: schemaPartition(f.ID), To: sortable(min(through, f.Schema.Commit-1))}
	schemas, err := queryAs(ctx, c, q, document[api.Schema])
	if err != nil || through < f.Schema.Commit {
		return schemas, err
	}
	newest, err := c.Schema(ctx, f.ID, f.Schema.Commit)
	return append(schemas, newest), err
}

// CopySchemas gives versions to a fork or a restored feed that has not appeared yet.
func (c *Catalog) CopySchemas(ctx context.Context, f *Feed, schemas []api.Schema) error {
	for some := range slices.Chunk(schemas, schemasAtOnce) {
		writes := []storage.Write{check(forkMarkerKey(f.ID), storage.Exists())}
		for _, schema := range some {
			writes, f.Schema = append(writes, put(schemaKey(f.ID, schema.Commit), schema)), schema.Summary()
		}
		if err := c.transact(ctx, writes...); err != nil {
			return err
		}
	}
	return nil
}

// NewSchema is the version that a commit begins.
type NewSchema struct {
	api.Schema
	// Narrows says that it may refuse what the version before takes. Plain appends are checked when they are made, so the
	// committer has seen every auto stream finished, and the commit is refused if a stream has been opened since.
	Narrows bool
}

// withSchema adds a new version to a commit's writes, of which the first is that of the feed's item.
func (f *Feed) withSchema(writes []storage.Write, next *NewSchema, commit api.CommitNum) []storage.Write {
	if next == nil {
		return writes
	}
	schema := next.Schema
	schema.Version, schema.Commit = f.Schema.Version+1, commit
	feed := &writes[0]
	feed.Set = append(feed.Set, encode(attrSchema, schema.Summary()))
	feed.Add = append(feed.Add, storage.Int(attrSettingsRev, 1))
	if next.Narrows {
		feed.If = append(feed.If, storage.Is(storage.Int(attrStreams, int64(f.Streams))))
	}
	return append(writes, put(schemaKey(f.ID, commit), schema))
}

// Refusal is why a closed stream was not published. It is stored, so it has no key or value of any record.
type Refusal struct {
	Code   api.Code `json:"code"`
	Detail string   `json:"detail"`
}

func (r *Refusal) Error() string { return string(r.Code) + ": " + r.Detail }

const attrRefusal = "refusal"
