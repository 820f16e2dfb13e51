// Package gate decides whether an explicit stream may be published. The sealer asks it, so it sees what every
// writer of such a stream has sent, against the very head that the commit follows.
//
// Plain appends are acknowledged before they are sealed, so package schema checks those when they arrive.
package gate

import (
	"context"
	"fmt"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Inspection is the gate's look at one stream, under one version of its feed's schema.
// Its methods return a [*catalog.Refusal] if the stream must be aborted.
type Inspection struct {
	store   *view.Store
	stream  *catalog.Stream
	base    api.SchemaSummary
	date    record.Date // the feed's
	current api.Schema
	next    api.Schema     // before the stream's records widen it
	checker *table.Checker // nil if that has no columns
	checked api.Offset     // the feed's rows before here fit the new schema

	schema   *table.Schema // next, made ready
	head     api.CommitNum // that the audit is of
	audit    *table.Audit  // nil without checks of the whole table, and once it is done
	breaches []string
}

// Begin starts on a closed stream.
func Begin(ctx context.Context, store *view.Store, f *catalog.Feed, s *catalog.Stream) (*Inspection, error) {
	i := &Inspection{store: store, stream: s, base: f.Schema, head: f.Head.Commit, current: api.Schema{Dropped: f.Schema.Dropped}}
	if s.Auto || s.Erasure {
		i.next = i.current
		return i, nil
	}
	if s.IsOutsider() && f.Source.Exclusive {
		return nil, asRefusal(f.Source.CheckOverride(f.Name, false))
	}
	i.date = f.Head.AsOf
	if err := CheckDate(f, s.AsOf, s.Load != nil); err != nil {
		return nil, asRefusal(err)
	}
	schema, err := store.View(f).Schema(ctx)
	if err != nil {
		return nil, err
	}
	if schema != nil {
		i.current = schema.Schema
	}
	if i.next = i.current; s.Schema != nil {
		if schema, err = i.propose(f, *s.Schema); err != nil {
			return nil, err
		}
	}
	if schema != nil {
		i.schema, i.checker = schema, schema.NewChecker()
	}
	if schema != nil && schema.HasTableChecks() {
		i.beginAudit(schema)
	}
	return i, nil
}

func (i *Inspection) propose(f *catalog.Feed, proposed api.Schema) (*table.Schema, error) {
	switch {
	case proposed.Version != 0 && proposed.Version != f.Schema.Version+1:
		return nil, refuse(api.ErrHeadMoved, "the schema of feed %q is at version %d, so the next is not %d: read it again, and start over",
			f.Name, f.Schema.Version, proposed.Version)
	case !f.Settings.Keyed:
		return nil, refuse(api.ErrFeedNotKeyed, "a schema needs a keyed feed, and %q was created with keyed: false", f.Name)
	case !proposed.Exists():
		i.next = api.Schema{Dropped: proposed.Dropped}
		return nil, nil
	}
	schema, err := table.NewSchema(proposed)
	if err != nil {
		return nil, refuse(api.ErrInvalidRequest, "%v", err)
	}
	i.next = schema.Schema
	return schema, nil
}

func refuse(code api.Code, format string, args ...any) error {
	return &catalog.Refusal{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Holds reports whether the inspection is still good for a feed that has been read again.
func (i *Inspection) Holds(f *catalog.Feed) bool {
	if i.stream.Auto || i.stream.Erasure {
		return true
	}
	if (needsDate(i.stream) && i.date != f.Head.AsOf) || (i.stream.IsOutsider() && f.Source.Exclusive) {
		return false
	}
	needsHead := i.schema != nil && i.schema.HasTableChecks()
	return i.base == f.Schema && (!needsHead || i.head == f.Head.Commit)
}

// Record checks one of the stream's records, and may correct the spelling of its key.
func (i *Inspection) Record(r *api.Record) error {
	if i.checker == nil || view.IsPlaceholder(r) {
		return nil
	}
	if misfit := i.checker.Record(r); misfit != nil {
		return refuse(api.ErrInvalidRecord, "record %d of stream %d does not fit the schema of feed %q: %s",
			r.Seq, i.stream.Number, i.stream.Feed.Name, misfit.Private())
	}
	if i.audit == nil {
		return nil
	}
	return asRefusal(i.audit.WriteCells(r, i.checker.Cells(), int64(r.Seq)))
}

// NewSchema returns the version that the commit begins, or nil. It is known once all the records have been checked.
func (i *Inspection) NewSchema() *catalog.NewSchema {
	next := i.next
	if i.checker != nil {
		next, _ = i.checker.Widened()
	}
	if table.Same(next, i.current) {
		return nil
	}
	return &catalog.NewSchema{Schema: next, Narrows: next.Exists() && !table.Widens(i.current, next)}
}

// Table checks the rows that the commit leaves as they are against its new schema. Called again, it looks only at
// what has been committed since.
func (i *Inspection) Table(ctx context.Context, f *catalog.Feed, packs []catalog.Pack) error {
	schema, err := table.NewSchema(i.NewSchema().Schema)
	if err != nil {
		return refuse(api.ErrTooLarge, "%v", err) // It has passed once, and has since only grown.
	}
	return i.store.ReadFrom(ctx, f.Identity, f, func(v *view.View) error {
		if max(i.checked, v.Floor.Trimmed.Offset) >= v.Head.Offset {
			return nil
		}
		preview, err := v.Preview(ctx, packs)
		if err != nil {
			return err
		}
		var misfits []string
		checker := schema.NewFixedChecker()
		err = preview.Winners(ctx, i.checked, v.Head.Offset, func(r *api.Record) bool {
			if misfit := checker.Stored(*r); misfit != nil {
				misfits = append(misfits, fmt.Sprintf("at offset %d, %s", r.Offset, misfit.Private()))
			}
			return len(misfits) < api.MaxNamedCells
		})
		if err != nil {
			return err
		}
		if len(misfits) > 0 {
			return refuse(api.ErrInvalidRecord, "feed %q has rows that do not fit the new schema: %s", f.Name, strings.Join(misfits, "; "))
		}
		i.checked = v.Head.Offset
		return nil
	})
}
