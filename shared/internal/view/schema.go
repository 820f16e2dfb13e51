package view

import (
	"context"
	"errors"
	"fmt"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// schemaName tells a version from every other. The commit and its summary are enough, since a stored version never changes.
type schemaName struct {
	feed    catalog.FeedID
	summary api.SchemaSummary
}

func schemaWeight(s *table.Schema) int { return 200 * len(s.Columns) }

// Schema returns the schema that the feed has at its head, or nil if it has none.
func (v *View) Schema(ctx context.Context) (*table.Schema, error) {
	name := schemaName{v.ID, v.Feed.Schema}
	if name.summary.Columns == 0 {
		return nil, nil
	}
	if schema, ok := v.store.schemas.GetIfPresent(name); ok {
		return schema, nil
	}
	stored, err := v.store.catalog.Schema(ctx, v.ID, name.summary.Commit)
	if errors.Is(err, storage.ErrNotFound) {
		if _, err := v.store.catalog.FeedByID(ctx, v.Identity); err != nil {
			return nil, err // It has been deleted and purged since the view was made.
		}
		return nil, v.errSchema(name.summary.Version, err)
	} else if err != nil {
		return nil, err
	}
	schema, err := v.ready(stored)
	if err == nil {
		v.store.schemas.Set(name, schema)
	}
	return schema, err
}

// SchemaAt returns the schema that the feed had just after a commit, or nil if it had none.
func (v *View) SchemaAt(ctx context.Context, commit api.CommitNum) (*table.Schema, error) {
	if commit >= v.Feed.Schema.Commit {
		return v.Schema(ctx)
	}
	versions, err := v.store.catalog.Schemas(ctx, v.Feed, commit)
	if err != nil || len(versions) == 0 {
		return nil, err
	}
	return v.ready(versions[len(versions)-1])
}

func (v *View) ready(stored api.Schema) (*table.Schema, error) {
	if !stored.Exists() {
		return nil, nil
	}
	schema, err := table.NewSchema(stored)
	if err != nil {
		return nil, v.errSchema(stored.Version, err)
	}
	return schema, nil
}

func (v *View) errSchema(version int64, cause error) error {
	return frame.Unreadable(fmt.Sprintf("version %d of the schema of feed %s", version, v.Name), cause)
}

// SchemaOfState returns the schema that the rows have at a place which [View.ResolveState] has found, or nil.
func (v *View) SchemaOfState(ctx context.Context, state cursor.Cursor) (*table.Schema, error) {
	commit, err := v.schemaCommit(ctx, state.Commit, state.Offset)
	if err != nil {
		return nil, err
	}
	return v.SchemaAt(ctx, commit)
}

// SchemasThrough returns all the versions of the schema up to such a place, oldest first.
func (v *View) SchemasThrough(ctx context.Context, commit api.CommitNum, offset api.Offset) ([]api.Schema, error) {
	commit, err := v.schemaCommit(ctx, commit, offset)
	if err != nil {
		return nil, err
	}
	return v.store.catalog.Schemas(ctx, v.Feed, commit)
}

// schemaCommit returns the commit whose schema holds at an offset, which lies at the end of that commit or inside the next.
func (v *View) schemaCommit(ctx context.Context, commit api.CommitNum, offset api.Offset) (api.CommitNum, error) {
	if commit >= v.Head.Commit || v.Feed.Schema.Commit <= commit {
		return commit, nil
	}
	boundary, err := v.BoundaryAt(ctx, offset)
	if boundary.Offset < offset {
		commit++
	}
	return commit, err
}
