package load

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// draft works out the schema that a file is loaded under. The first of these gives a column its type:
// a declaration, a date format, the feed's schema, the rows that a feed with none has, and the file.
type draft struct {
	job     Job
	current api.Schema
	key     []string
	dialect dialects

	present *survey // of the feed's rows, if those decide anything
	adopts  bool    // they decide the types
	file    *survey // nil if the file decides nothing

	keyParts []*keyPart
}

// newDraft returns nil if the rows are to be stored with no schema.
func newDraft(ctx context.Context, target Target, feed api.Feed, current api.Schema, job Job, reader *Reader) (*draft, error) {
	infers := job.SetsSchema && reader.file.Records == nil && (!feed.Schema.Dropped || len(job.Types) > 0)
	dialect, err := newDialects(reader.file.Format, reader.reading(), feed.Import)
	switch {
	case err != nil:
		return nil, err
	case !current.Exists() && !infers && dialect.given():
		return nil, tablefile.Errorf(0, "the feed has no schema, so nothing says which columns have numbers or dates: "+
			"give it one with `sealfeed schema set`, or leave out --decimal-comma, --thousands-comma and --date-format; "+
			"--reset-rules forgets saved ones")
	case !current.Exists() && !infers:
		return nil, nil
	}
	hints := reader.storedHeader()
	dialect.noteTexts(hints)
	job.SetsSchema = infers
	d := &draft{job: job, current: current, key: reader.mapper.key, dialect: dialect}
	if !infers {
		d.key = current.Key
		return d, nil
	}
	// A file that brings its types knows them better than the feed's cells do.
	d.adopts = !current.Exists() && (job.Changes || (feed.Import.Key != "" && hints.Types == nil))
	if d.adopts || slices.ContainsFunc(d.key, d.changesType) {
		if d.present, err = surveyTable(ctx, target, feed.Head, d.key); err != nil {
			return nil, err
		}
	}
	if job.AcceptColumns || len(job.Columns) == 0 || slices.ContainsFunc(job.Columns, d.needsFile) {
		d.file = &survey{key: d.key, dialect: dialect.Dialect, hints: hints, wanted: d.needsFile}
	}
	return d, nil
}

// takesRowsAsTheyAre reports whether the schema is inferred from the file's rows alone, and so is sure to fit them.
func (d *draft) takesRowsAsTheyAre() bool {
	return !d.current.Exists() && d.present == nil && len(d.job.Types) == 0 && !d.dialect.given()
}

func (d *draft) changesType(name string) bool {
	t, declared := declarationOf(d.job.Types, name)
	column, known := d.currentColumn(name)
	return declared && (!known || column.Type != t.Name())
}

func (d *draft) currentColumn(name string) (api.Column, bool) {
	found := table.Matches(d.current.Names(), name)
	if len(found) != 1 {
		return api.Column{}, false
	}
	return d.current.Columns[found[0]], true
}

// known returns the column as the feed has it, if that has a type.
func (d *draft) known(name string) (column api.Column, ok bool) {
	column, ok = d.currentColumn(name)
	if d.adopts && d.present.byName[name] != nil {
		column, ok = d.present.byName[name].inferred(), true
	}
	isKey, wasKey := len(table.Matches(d.key, name)) > 0, len(table.Matches(d.current.Key, name)) > 0
	if column.Name = name; d.current.Exists() && isKey != wasKey {
		column.KeyFormat, ok = "", ok && (wasKey || column.Declared)
	}
	mayBeNumbers := d.dialect.isNew && !d.job.Changes && !isKey && !column.Declared && column.Type == api.TypeText
	return column, ok && column.Type != api.TypeUndecided && !mayBeNumbers
}

// decided returns the column if its type does not depend on the file's cells.
func (d *draft) decided(name string) (api.Column, bool) {
	column, isKnown := d.known(name)
	if !d.job.SetsSchema {
		return column, isKnown
	}
	t, isDeclared := declarationOf(d.job.Types, name)
	was, _ := table.ParseType(column.Type) // It is undecided unless it is known.
	switch format := d.dialect.of(name).Date; {
	case isDeclared && isKnown && (was == t || (was.Kind == t.Kind && t.Precision == 0)):
		column.Declared = true
	case isDeclared && t.Kind == table.KindDecimal && t.Precision == 0:
		return column, false
	case isDeclared && d.present != nil:
		return d.present.column(name).declared(t), true
	case isDeclared:
		return api.Column{Name: name, Type: t.Name(), Declared: true}, true
	case format.IsZero() || column.Declared || was.Kind.HasDate():
	case format.HasClock:
		return api.Column{Name: name, Type: api.TypeTimestamp}, true
	default:
		return api.Column{Name: name, Type: api.TypeDate}, true
	}
	return column, isKnown
}

func (d *draft) needsFile(name string) bool {
	_, ok := d.decided(name)
	return !ok
}

// schema returns the schema for a file that has been read, before any of its rows widens it.
func (d *draft) schema(feed api.Feed, fileColumns []string, rows eachRow) (*table.Schema, error) {
	if !d.job.SetsSchema {
		return table.NewSchema(d.current)
	}
	if d.file != nil {
		if err := d.file.finish(rows); err != nil {
			return nil, err
		}
	}
	if len(d.names(fileColumns)) == 0 {
		return nil, nil // Every column is ignored, so the rows are only keys.
	}
	return d.build(feed, fileColumns)
}

func (d *draft) build(feed api.Feed, fileColumns []string) (*table.Schema, error) {
	schema, names := d.current, d.names(fileColumns)
	if !schema.Exists() {
		schema = api.Schema{IgnoresIndex: d.job.IgnoreIndex}
	}
	schema.Version, schema.Key, schema.Columns = feed.Schema.Version+1, storedNames(d.key, names), nil
	for _, name := range names {
		schema.Columns = append(schema.Columns, d.column(name))
	}
	for _, declaration := range d.job.Types {
		if err := checkNamed("--type", declaration.Column, names); err != nil {
			return nil, err
		}
	}
	if err := d.dialect.checkNamed(names); err != nil {
		return nil, err
	}
	checked, err := table.NewSchema(schema)
	return checked, tablefile.OnLine(0, err)
}

func (d *draft) names(fileColumns []string) []string {
	names := slices.Clone(d.job.Columns)
	switch {
	case d.job.Changes && d.adopts && len(names) == 0:
		for _, c := range d.present.columns {
			names = append(names, c.name)
		}
	case !d.job.Changes && d.job.AcceptColumns && len(fileColumns) > 0:
		return fileColumns
	}
	for _, name := range fileColumns {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (d *draft) column(name string) api.Column {
	for _, part := range d.keyParts {
		if part != nil && table.SameName(part.column.Name, name) {
			part.column.Name = name
			return part.column
		}
	}
	if column, ok := d.decided(name); ok {
		return column
	}
	seen := d.file.column(name)
	if t, isDeclared := declarationOf(d.job.Types, name); isDeclared {
		return seen.declared(t)
	}
	if _, existed := d.currentColumn(name); existed && seen.profile.Kind == table.KindUndecided {
		column, _ := d.known(name)
		return column // A file's type for a column with no value is only what its writer had to choose.
	}
	return seen.inferred()
}
