package status

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// Report takes a load's word that it has changed nothing, or was refused.
func (m *Monitor) Report(ctx context.Context, feed catalog.Identity, report api.LoadReport) error {
	f, err := m.Catalog.FeedByID(ctx, feed)
	if err != nil {
		return err
	}
	if report.Refusal == nil {
		return m.Catalog.NoteUnchanged(ctx, f, report.EndsLine, m.Clock.Now())
	}
	if report.Refusal.Cause.Text() == "" {
		return api.ErrInvalidRequest.Withf("%.40q is no cause of a refusal", report.Refusal.Cause)
	}
	schema, err := m.Store.View(f).Schema(ctx)
	if err != nil {
		return err
	}
	refusal := private(*report.Refusal, schema)
	refusal.Time = m.Clock.Now().UTC().Truncate(time.Microsecond)
	return m.Catalog.NoteRefusal(ctx, f, refusal, m.Scheduler.NextMaintenance(f.Identity))
}

// private returns a refusal with no text but the names of the schema's columns and of the kinds of check. Any other name
// of a column could be a value, as when a file lacks its header.
func private(given api.LoadRefusal, schema *table.Schema) api.LoadRefusal {
	const longestName = 80 // Every commit pays for the size of the feed's item.
	column := func(names string) string {
		isUnknown := func(name string) bool { return schema == nil || schema.Index(name) < 0 }
		if isUnknown(names) && slices.ContainsFunc(strings.Split(names, ","), isUnknown) {
			return ""
		}
		return strings.ToValidUTF8(names[:min(len(names), longestName)], "")
	}
	check := func(kind api.CheckKind) api.CheckKind {
		if schema != nil && slices.ContainsFunc(schema.Checks, func(c api.Check) bool { return c.Kind == kind }) {
			return kind
		}
		return api.CheckType
	}
	refusal := api.LoadRefusal{Cause: given.Cause, Line: given.Line}
	for _, count := range given.Counts[:min(len(given.Counts), api.MaxNamedCells)] {
		refusal.Counts = append(refusal.Counts, api.CheckCount{Check: check(count.Check), Column: column(count.Column), Cells: count.Cells})
	}
	for _, cell := range given.Cells[:min(len(given.Cells), api.MaxNamedCells)] {
		refusal.Cells = append(refusal.Cells, api.RefusedCell{Line: cell.Line, Column: column(cell.Column), Check: check(cell.Check)})
	}
	return refusal
}
