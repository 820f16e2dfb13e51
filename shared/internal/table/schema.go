package table

import (
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Schema is an [api.Schema] that has been checked and made ready for use. It never changes.
type Schema struct {
	api.Schema
	Types   []Type // of each column
	MinRows int64  // of its check of that; 0 without one

	byName map[string]int
	key    []keyPart

	cellChecks   [][]cellCheck // of each column
	changeChecks []changeCheck
	uniques      [][]int // the columns of each
}

// keyPart is one of the key columns.
type keyPart struct {
	column   int // -1 if rows leave it out
	spelling Spelling
}

// NewSchema checks a schema, and gives its types their usual names. The error is an [*api.Error].
func NewSchema(given api.Schema) (*Schema, error) {
	s := &Schema{Schema: given, byName: make(map[string]int)}
	s.Columns = slices.Clone(given.Columns)
	encoded, err := json.Marshal(given)
	switch {
	case err != nil:
		return nil, api.ErrInvalidRequest.Withf("the schema has text that is not UTF-8")
	case len(encoded) > api.MaxSchemaBytes:
		return nil, api.ErrTooLarge.Withf("the schema has %d bytes as JSON; the limit is %d", len(encoded), api.MaxSchemaBytes)
	case !given.Exists() || len(given.Key) == 0 || given.Dropped:
		return nil, api.ErrInvalidRequest.Withf("a schema needs columns, and the names of its key columns")
	}
	for i := range s.Columns {
		if err := s.addColumn(i); err != nil {
			return nil, err
		}
	}
	for i, name := range s.Key {
		if name == "" || slices.Contains(s.Key[:i], name) {
			return nil, api.ErrInvalidRequest.Withf("the key's columns need names, each a different one")
		}
		if err := s.addKeyPart(name); err != nil {
			return nil, err
		}
	}
	if len(s.Checks) == 0 {
		s.Checks = nil
	}
	return s, s.compileChecks()
}

func (s *Schema) addColumn(i int) error {
	column := &s.Columns[i]
	t, err := ParseType(column.Type)
	switch _, twice := s.byName[column.Name]; {
	case twice:
		return api.ErrInvalidRequest.Withf("the schema has the column %.80q twice", column.Name)
	case err != nil:
		return api.ErrInvalidRequest.Withf("the column %.80q has an %v", column.Name, err)
	case t.Kind == KindDecimal && t.Precision == 0:
		return api.ErrInvalidRequest.Withf("the column %.80q needs its digits, as in decimal(18,2)", column.Name)
	case t.Kind == KindUndecided && column.Declared:
		return api.ErrInvalidRequest.Withf("the column %.80q cannot be declared as undecided", column.Name)
	case column.KeyFormat != "" && !slices.Contains(s.Key, column.Name):
		return api.ErrInvalidRequest.Withf("the column %.80q has a key_format, but is not a key column", column.Name)
	}
	column.Type = t.Name()
	s.byName[column.Name], s.Types = i, append(s.Types, t)
	return nil
}

func (s *Schema) addKeyPart(name string) error {
	part := keyPart{column: s.Index(name)}
	if part.column >= 0 {
		column, t := &s.Columns[part.column], s.Types[part.column]
		var ok bool
		if part.spelling, ok = ParseKeyFormat(column.KeyFormat, t); !ok {
			return api.ErrInvalidRequest.Withf("%.60q is no key_format for the column %.80q, whose type is %s", column.KeyFormat, name, t)
		}
		column.KeyFormat = part.spelling.KeyFormat(t)
	}
	s.key = append(s.key, part)
	return nil
}

// Index returns the place of a column, or -1.
func (s *Schema) Index(name string) int {
	if i, ok := s.byName[name]; ok {
		return i
	}
	return -1
}

// TypeOf returns the type of a column. A name that the schema lacks is taken for json.
func (s *Schema) TypeOf(name string) Type {
	if s.Index(name) < 0 {
		return Type{Kind: KindJSON}
	}
	return s.Types[s.Index(name)]
}

// IsKey reports whether a column is part of the key.
func (s *Schema) IsKey(column int) bool {
	return slices.ContainsFunc(s.key, func(part keyPart) bool { return part.column == column })
}

func (s *Schema) takesNonFinite(column int, cell jsontext.Value) bool {
	return s.Columns[column].NonFinite && s.Types[column].IsNonFinite(cell)
}

// Same reports whether two schemas differ in nothing but their places in a feed's history.
func Same(a, b api.Schema) bool {
	a.Version, a.Commit, b.Version, b.Commit = 0, 0, 0, 0
	return reflect.DeepEqual(a, b) || (!a.Exists() && !b.Exists() && a.Dropped == b.Dropped)
}

// Widens reports whether a schema takes every row that an older one does, and differs from it only as inferred types
// may change by themselves.
func Widens(old, next api.Schema) bool {
	if !old.Exists() || len(next.Columns) != len(old.Columns) {
		return false
	}
	next.Columns = slices.Clone(next.Columns)
	for i, column := range old.Columns {
		from, _ := ParseType(column.Type) // Both have been through NewSchema.
		to, _ := ParseType(next.Columns[i].Type)
		mayChange := from.Kind == KindUndecided || !slices.Contains(old.Key, column.Name)
		if from != to && mayChange && !column.Declared && from.WidensTo(to) {
			next.Columns[i].Type, next.Columns[i].KeyFormat = column.Type, column.KeyFormat
		}
	}
	return Same(old, next)
}

// Splitter finds the cells of stored rows. It is for one goroutine.
type Splitter struct {
	labels Labels
	cells  []jsontext.Value
}

// NewSplitter makes a splitter of the schema's rows.
func (s *Schema) NewSplitter() *Splitter {
	number := func(name []byte) int { return s.Index(string(name)) }
	return &Splitter{labels: Labels{Number: number}, cells: make([]jsontext.Value, len(s.Columns))}
}

// Split returns a cell for each column, which is nil where the row has no such member. They are good until the next call.
// It returns the cells that it has found even if the row has a member that the schema lacks, or one twice.
func (s *Splitter) Split(r *api.Record) (cells []jsontext.Value, misfit *Misfit) {
	clear(s.cells)
	if !IsRow(r) {
		return s.cells, &Misfit{cause: errNotARow}
	}
	for label, value := range s.labels.Members(r.Value) {
		switch {
		case label.Number < 0:
			misfit = &Misfit{Column: label.Name(), cause: errUnknown}
		case s.cells[label.Number] != nil:
			misfit = &Misfit{Column: label.Name(), cause: errTwice}
		default:
			s.cells[label.Number] = value
		}
	}
	return s.cells, misfit
}

// ChangedFields is [api.ChangedFields] without the members that are equal by type, unless the schema is nil.
func (s *Schema) ChangedFields(before, after *api.KeyValue) []string {
	fields := api.ChangedFields(before, after)
	if s == nil || len(fields) == 0 {
		return fields
	}
	was, is := before.Members(), after.Members()
	return slices.DeleteFunc(fields, func(name string) bool { return s.TypeOf(name).Equal(was[name], is[name]) })
}
