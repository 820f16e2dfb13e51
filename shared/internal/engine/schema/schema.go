// Package schema reads and changes a feed's schema, and holds plain appends to it.
//
// A schema changes only with a commit. So a change by itself is an explicit stream with no records, and package gate
// judges it like any other.
package schema

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// streamTTL ends the stream of a request that died before it could close it.
const streamTTL = time.Hour

// Manager is safe for concurrent use.
type Manager struct {
	core.Services
	writer *ingest.Writer
}

// New makes a manager.
func New(services core.Services, writer *ingest.Writer) *Manager {
	return &Manager{Services: services, writer: writer}
}

// Get returns the schema that a feed had at a position, by default its head.
func (m *Manager) Get(ctx context.Context, feed string, at api.Position) (api.Schema, error) {
	return view.Query(ctx, m.Store, feed, func(v *view.View) (api.Schema, error) {
		state, err := v.StateAt(ctx, at)
		if err != nil {
			return api.Schema{}, err
		}
		schema, err := v.SchemaOfState(ctx, state)
		switch {
		case err != nil:
			return api.Schema{}, err
		case schema != nil:
			return schema.Schema, nil
		}
		return api.Schema{}, api.ErrSchemaNotFound.Withf("feed %q has no schema at commit %d", v.Name, state.Commit)
	})
}

// Set gives a feed a schema, if all its rows fit that.
func (m *Manager) Set(ctx context.Context, feed string, given api.Schema) (api.SchemaChange, error) {
	schema, err := table.NewSchema(given)
	if err != nil {
		return api.SchemaChange{}, err
	}
	return m.changeNamed(ctx, feed, schema.Schema, "set the schema")
}

// Drop lets a feed take any record. No load gives it a schema again.
func (m *Manager) Drop(ctx context.Context, feed string) (api.SchemaChange, error) {
	return m.changeNamed(ctx, feed, api.Schema{Dropped: true}, "drop the schema")
}

func (m *Manager) changeNamed(ctx context.Context, feed string, schema api.Schema, message string) (api.SchemaChange, error) {
	f, err := m.Catalog.Feed(ctx, feed)
	if err != nil {
		return api.SchemaChange{}, err
	}
	if err := m.Store.View(f).RequireKeyed("a schema"); err != nil {
		return api.SchemaChange{}, err
	}
	return m.change(ctx, f, schema, message)
}

func (m *Manager) change(ctx context.Context, f *catalog.Feed, schema api.Schema, message string) (api.SchemaChange, error) {
	stream, err := m.writer.OpenIn(ctx, f, streamTTL, "", catalog.Opening{OfSchema: true})
	if err != nil {
		return api.SchemaChange{}, err
	}
	sealed, err := m.writer.SealStream(ctx, stream, api.SealRequest{Message: message, Schema: &schema})
	if err == nil && sealed.State != api.StreamSealed {
		return api.SchemaChange{Stream: stream.Number}, nil
	}
	return api.SchemaChange{Commit: sealed.Commit}, err
}

// Propose checks the schema that a client gives with a seal, and completes it. Without mayDeclare it must be one that
// inference could have made: the feed's first, or the present one with wider types. The feed's exclusive source may give any
// that has the same checks.
func (m *Manager) Propose(ctx context.Context, feed string, given api.Schema, from api.Source, mayDeclare bool) (*api.Schema, error) {
	proposed, err := table.NewSchema(given)
	if err != nil || mayDeclare {
		return &given, err
	}
	return view.Query(ctx, m.Store, feed, func(v *view.View) (*api.Schema, error) {
		next := proposed.Schema
		if next.Version == 0 {
			next.Version = v.Feed.Schema.Version + 1
		}
		if next.Version <= v.Feed.Schema.Version {
			return &next, nil // The seal is a repeat, or the gate will refuse it.
		}
		current, err := v.Schema(ctx)
		if err != nil {
			return nil, err
		}
		isDeclared := func(c api.Column) bool { return c.Declared }
		isInferred := !v.Feed.Schema.Dropped && len(next.Checks) == 0 && !slices.ContainsFunc(next.Columns, isDeclared)
		if current != nil {
			isInferred = table.Widens(current.Schema, next)
		}
		isSources := from.Exclusive && v.Source.Exclusive && !v.Feed.Schema.Dropped && hasChecksOf(next, current)
		if (!isInferred && !isSources) || next.Version != v.Feed.Schema.Version+1 {
			return nil, api.ErrForbidden.Withf("this changes the columns, the declared types or the checks of feed %q, which needs the admin scope",
				v.Name)
		}
		return &next, nil
	})
}

// hasChecksOf reports whether a schema has just the checks of another, which may be nil.
func hasChecksOf(schema api.Schema, other *table.Schema) bool {
	if other == nil {
		return len(schema.Checks) == 0
	}
	return reflect.DeepEqual(schema.Checks, other.Checks)
}

// Check is the [ingest.Check] of a feed's schema. If a plain append needs wider types, it commits those first.
// An explicit stream brings its own when it is sealed, so for that this is only an early warning.
func (m *Manager) Check(ctx context.Context, f *catalog.Feed, b *ingest.Batch) error {
	if f.Schema.Columns == 0 || b.ByServer || b.Deferred {
		return nil
	}
	return m.Retry.Do(ctx, func() error {
		widened, err := m.checkBatch(ctx, f, b)
		if errors.Is(err, api.ErrInvalidRecord) && b.Stream != 0 && m.isSnapshot(ctx, f, b.Stream) {
			return nil
		}
		if err != nil || widened == nil || b.Stream != 0 {
			return err
		}
		// The batch is still attached under the caller's revision. That is safe, since a stream of so old a revision is open
		// only while the schema has not narrowed.
		now, err := m.Catalog.FeedByID(ctx, f.Identity)
		if err != nil {
			return err
		}
		if now.Schema == f.Schema {
			change, err := m.change(ctx, now, *widened, "widen the schema")
			if !errors.Is(err, api.ErrHeadMoved) && (err != nil || change.Commit != nil) {
				return err
			}
		}
		f = now
		return retry.ErrRetry
	})
}

// isSnapshot reports whether a stream takes rows, which are not records of the feed yet.
func (m *Manager) isSnapshot(ctx context.Context, f *catalog.Feed, n api.StreamNum) bool {
	s, err := m.Catalog.Stream(ctx, f.Identity, n)
	return err == nil && s.Snapshot
}

// checkBatch returns the schema that the records need, if that is wider than the feed's.
func (m *Manager) checkBatch(ctx context.Context, f *catalog.Feed, b *ingest.Batch) (*api.Schema, error) {
	schema, err := m.Store.View(f).Schema(ctx)
	if err != nil || schema == nil {
		return nil, err
	}
	if b.Stream == 0 && schema.HasTableChecks() {
		return nil, api.ErrInvalidRequest.Withf("feed %q has a check that is unique, max-change or min-rows. Those are judged against the "+
			"table when a stream is sealed, so it takes no plain appends: use a load, or open a stream and seal it", f.Name)
	}
	checker := schema.NewChecker()
	for i := range b.Records {
		if misfit := checker.Record(&b.Records[i]); misfit != nil {
			return nil, wire.At(i, api.ErrInvalidRecord.Withf("it does not fit the schema of feed %q: %v", f.Name, misfit))
		}
	}
	widened, changed := checker.Widened()
	if !changed {
		return nil, nil
	}
	widened.Version++
	return &widened, nil
}
