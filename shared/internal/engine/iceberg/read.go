package iceberg

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Table is a table that has a snapshot.
type Table struct {
	Feed catalog.Identity
	catalog.IcebergTable
}

// Find returns a table of a visible feed, or [api.ErrFeedNotFound].
func (t *Tables) Find(ctx context.Context, name api.IcebergName, visible func(feed string) bool) (Table, error) {
	notFound := api.ErrFeedNotFound.Withf("there is no table %.200q that this token may read: "+
		"`sealfeed feed update FEED --iceberg 5m` makes one of a feed", name)
	if api.CheckName("namespace", name.Namespace) != nil || len(name.Table) > api.MaxNameBytes {
		return Table{}, notFound
	}
	_, f, err := t.holder(ctx, name)
	switch {
	case err != nil:
		return Table{}, err
	case f == nil || !visible(f.Name):
		return Table{}, notFound
	}
	state, err := t.Catalog.IcebergTable(ctx, f.ID)
	if err == nil && state.Published.Metadata == "" {
		err = api.ErrFeedNotFound.Withf("the table %s has no snapshot now: `sealfeed iceberg refresh %s` makes one, or says why not",
			name, f.Name)
	}
	return Table{f.Identity, state}, err
}

// ErrLost is in the error for a file of a table that is missing or damaged. A refresh then makes the table anew.
var ErrLost = errors.New("a file of the Iceberg table is missing or damaged")

// Get returns the whole of one of a table's files.
func (t *Tables) Get(ctx context.Context, object string) ([]byte, error) {
	content, err := t.Blobs.Get(ctx, object, 0, storage.ToEnd)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, fmt.Errorf("%w: there is no %s", ErrLost, object)
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", object, err)
	}
	return content, nil
}

// Metadata returns the JSON in one of a table's metadata files.
func (t *Tables) Metadata(ctx context.Context, object string) ([]byte, error) {
	content, err := t.Get(ctx, object)
	if err != nil {
		return nil, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(content))
	if err == nil {
		content, err = io.ReadAll(unzipped)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrLost, object, err)
	}
	return content, nil
}

// Describe returns the state of a feed's table.
func (t *Tables) Describe(ctx context.Context, feed string) (api.IcebergTable, error) {
	f, state, err := t.state(ctx, catalog.Identity{Name: feed})
	if err != nil {
		return api.IcebergTable{}, err
	}
	return describe(f, state), nil
}

// state reads a feed that has the setting, and its table.
func (t *Tables) state(ctx context.Context, feed catalog.Identity) (*catalog.Feed, catalog.IcebergTable, error) {
	f, err := t.Catalog.FeedByID(ctx, feed)
	if err != nil {
		return nil, catalog.IcebergTable{}, err
	}
	if f.Settings.IcebergS == 0 {
		return nil, catalog.IcebergTable{}, api.ErrInvalidRequest.Withf(
			"feed %q is not an Iceberg table: `sealfeed feed update %s --iceberg 5m` makes it one", f.Name, f.Name)
	}
	state, err := t.Catalog.IcebergTable(ctx, f.ID)
	return f, state, err
}

func describe(f *catalog.Feed, state catalog.IcebergTable) api.IcebergTable {
	p := state.Published
	out := api.IcebergTable{
		IcebergName: api.IcebergNameOf(f.Name), Snapshot: p.ID, Commit: p.Commit, Rows: p.Rows, Bytes: p.Bytes, Written: p.Written,
		Error: state.Failure.Detail,
	}
	if p.Begun != 0 {
		out.Refreshed = p.Begun.Time()
	}
	return out
}
