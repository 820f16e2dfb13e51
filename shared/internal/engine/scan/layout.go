package scan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// source says where a column's cells come from.
type source int

const (
	fromMember    source = iota
	fromKey              // for rows that do not hold their keys
	fromPayload          // for the payloads that are not rows
	fromEither           // a member, or else such a payload
	fromField            // of the record
	fromValidFrom        // of a version in a history, as are the next two
	fromValidTo
	fromCommit
)

// column is one column of a scan.
type column struct {
	name    string
	typ     table.Type
	source  source
	field   api.ScanField  // with fromField
	profile *table.Profile // of its cells, if they have been surveyed
}

var (
	textType    = table.Type{Kind: table.KindText}
	integerType = table.Type{Kind: table.KindInteger}
	fieldTypes  = map[api.ScanField]table.Type{
		api.FieldKey: textType, api.FieldOffset: integerType, api.FieldCommit: integerType, api.FieldVersion: integerType,
		api.FieldTombstone: {Kind: table.KindBoolean},
	}
)

// layOut chooses the columns that the request asks for.
func (j *job) layOut(overrides []override) ([]column, error) {
	all := j.ownColumns()
	if err := j.checkShape(all); err != nil {
		return nil, err
	}
	if j.History {
		all = j.withValidity(all)
	}
	for _, o := range overrides {
		i, err := find(all, "types", o.column)
		if err != nil {
			return nil, err
		}
		all[i].typ = o.completed(all[i].profile)
	}
	for i := 0; j.Stored && i < len(all); i++ {
		all[i].typ = table.Type{Kind: table.KindJSON}
	}
	columns := all
	if j.Columns != nil {
		columns = nil
		for _, name := range j.Columns {
			i, err := find(all, "columns", name)
			if err != nil {
				return nil, err
			}
			if slices.Contains(columns, all[i]) {
				return nil, api.ErrInvalidRequest.Withf("columns names %.80q twice", name)
			}
			columns = append(columns, all[i])
		}
	}
	for i, field := range j.Fields {
		typ, known := fieldTypes[field]
		if !known || slices.Contains(j.Fields[:i], field) {
			return nil, api.ErrInvalidRequest.Withf("fields takes each of %v at most once, not %.40q", slices.Sorted(maps.Keys(fieldTypes)), field)
		}
		columns = append(columns, column{name: freeName(all, "_"+string(field)), typ: typ, source: fromField, field: field})
	}
	if len(columns) == 0 {
		return nil, api.ErrInvalidRequest.Withf("the scan would have no columns: ask for some, or for fields")
	}
	return columns, nil
}

// checkShape refuses to go on if the survey had to be made again, and has found other columns. An erasure can cause that.
func (j *job) checkShape(columns []column) error {
	if j.survey == nil {
		return nil
	}
	var text strings.Builder
	for _, c := range columns {
		fmt.Fprintf(&text, "%q %s\n", c.name, c.typ)
	}
	shape := digest(text.String())
	if j.place.shape != 0 && j.place.shape != shape {
		return api.ErrInvalidCursor.Withf("the columns of feed %q have changed since the scan began: start it again", j.view.Name)
	}
	j.place.shape = shape
	return nil
}

// ownColumns returns all the rows' columns, and those that a table adds for keys and for payloads that are not rows.
func (j *job) ownColumns() []column {
	columns := j.memberColumns()
	s := cmp.Or(j.survey, new(survey))
	own := slices.Clip(columns)
	if !j.Lasting && (len(columns) == 0 || !j.holdsKey()) {
		columns = slices.Insert(own, 0, column{name: freeName(own, "key"), typ: textType, source: fromKey, profile: &s.Keys})
	}
	switch {
	case !s.HasValues:
		return columns
	case !j.Lasting:
		return append(columns, column{name: freeName(own, wholeValue), typ: j.infer(&s.Values), source: fromPayload, profile: &s.Values})
	}
	// So that its name never depends on which rows came first.
	shared := column{name: wholeValue, typ: j.infer(&s.AnyValues), source: fromEither, profile: &s.AnyValues}
	if i := slices.IndexFunc(columns, func(c column) bool { return c.name == wholeValue }); i >= 0 {
		columns[i] = shared
		return columns
	}
	return append(columns, shared)
}

// memberColumns puts the columns that the schema has, or that the feed remembers, first, and the others as they first appear.
// A remembered column that no row has is left out, since it may be newer than the commit, unless there are no rows at all.
func (j *job) memberColumns() (columns []column) {
	s := cmp.Or(j.survey, new(survey))
	others := make(map[string]*member)
	for i := range s.Members {
		if s.Members[i].Seen {
			others[s.Members[i].Name] = &s.Members[i]
		}
	}
	first := j.view.Settings.Import.Columns.Strings()
	if j.schema != nil {
		first = j.schema.Names()
	}
	for _, name := range first {
		if m := others[name]; m != nil || j.schema != nil || s.Rows == 0 {
			columns = append(columns, j.columnOf(cmp.Or(m, &member{Name: name})))
		}
		delete(others, name)
	}
	byAppearance := func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.FirstKey, b.FirstKey), cmp.Compare(a.FirstPlace, b.FirstPlace), cmp.Compare(a.Name, b.Name))
	}
	for _, m := range slices.SortedFunc(maps.Values(others), byAppearance) {
		columns = append(columns, j.columnOf(m))
	}
	return columns
}

func (j *job) columnOf(m *member) column {
	if j.schema != nil && j.schema.Index(m.Name) >= 0 && !m.Misfit {
		return column{name: m.Name, typ: j.schema.TypeOf(m.Name), profile: &m.Profile}
	}
	return column{name: m.Name, typ: j.infer(&m.Profile), profile: &m.Profile}
}

func (j *job) infer(cells *table.Profile) table.Type {
	if t := cells.Untyped(); !j.Lasting || !cells.Strings || t.Kind == table.KindJSON {
		return t
	}
	return textType
}

// holdsKey reports whether the rows' own columns have their keys.
func (j *job) holdsKey() bool {
	if j.schema != nil {
		return !slices.ContainsFunc(j.schema.Key, func(name string) bool { return j.schema.Index(name) < 0 })
	}
	return j.survey.Rows == 0 || j.survey.Holders.holdKey()
}

// freeName puts underscores before a name until no column has it, in any letter case.
func freeName(columns []column, name string) string {
	for slices.ContainsFunc(columns, func(c column) bool { return strings.EqualFold(c.name, name) }) {
		name = "_" + name
	}
	return name
}

// find returns the place of the column that a parameter names.
func find(columns []column, parameter, name string) (int, error) {
	names := make([]string, len(columns))
	for i := range columns {
		names[i] = columns[i].name
	}
	if found := table.Matches(names, name); len(found) > 0 {
		return found[0], nil
	}
	const mostNamed = 100
	return 0, api.ErrInvalidRequest.Withf("%s names the column %.80q, but the table has only %.40q",
		parameter, name, names[:min(len(names), mostNamed)])
}

// override is a type that the request gives a column.
type override struct {
	column string
	typ    table.Type
}

func parseTypes(types map[string]api.ColumnType) (overrides []override, _ error) {
	for _, name := range slices.Sorted(maps.Keys(types)) {
		t, err := table.ParseType(types[name])
		if err != nil {
			return nil, api.ErrInvalidRequest.Withf("the column %.80q is given an %v", name, err)
		}
		overrides = append(overrides, override{name, t})
	}
	return overrides, nil
}

func (o override) dependsOnCells() bool {
	return (o.typ.Kind == table.KindDecimal && o.typ.Precision == 0) || o.typ.Kind == table.KindTimestamp
}

// completed fills in what the name of a type leaves to the cells.
func (o override) completed(cells *table.Profile) table.Type {
	switch {
	case o.typ.Kind == table.KindDecimal && o.typ.Precision == 0:
		return cells.Decimal()
	case o.typ.Kind == table.KindTimestamp && cells.Kind == table.KindTimestampTZ:
		return table.Type{Kind: table.KindTimestampTZ}
	}
	return o.typ
}
