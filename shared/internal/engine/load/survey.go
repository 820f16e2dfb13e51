package load

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// survey infers the types of columns from rows.
type survey struct {
	key     []string
	dialect table.Dialect // for the numbers of any column but a key
	hints   tablefile.Row // the header, if it brings types
	wanted  func(column string) bool

	columns []*surveyed // as they first appear
	byName  map[string]*surveyed
	labels  table.Labels // whose numbers are places in columns
}

// surveyed is what a survey has seen of one column.
type surveyed struct {
	name    string
	number  int // its place among the columns
	skipped bool
	isKey   bool

	profile table.Profile
	hint    table.Type // that the file brings, for as long as every cell fits it
	twins   table.Twins
}

func (s *survey) column(name string) *surveyed {
	if c, seen := s.byName[name]; seen {
		return c
	}
	c := &surveyed{name: name, number: len(s.columns), isKey: len(table.Matches(s.key, name)) > 0}
	c.skipped = s.wanted != nil && !s.wanted(name)
	if i := slices.Index(s.hints.Names, name); i >= 0 && i < len(s.hints.Types) {
		c.hint = s.hints.Types[i]
	}
	if s.byName == nil {
		s.byName = make(map[string]*surveyed)
	}
	s.byName[name], s.columns = c, append(s.columns, c)
	return c
}

// cells calls visit with each cell of a row whose column is wanted.
func (s *survey) cells(r *api.Record, visit func(*surveyed, jsontext.Value)) error {
	if r.Form != api.JSON || r.Value[0] != '{' {
		return nil
	}
	if s.labels.Number == nil {
		s.labels.Number = func(name []byte) int { return s.column(string(name)).number }
	}
	for label, cell := range s.labels.Members(r.Value) {
		if c := s.columns[label.Number]; !c.skipped {
			visit(c, s.plain(c, cell))
		}
	}
	if len(s.columns) > tablefile.MaxColumns {
		return tablefile.Errorf(0, "the rows have more than %d different members, which is too many for a table", tablefile.MaxColumns)
	}
	return nil
}

// plain undoes a dialect that the user has named. Without one, digits in groups may be a code or a telephone number.
func (s *survey) plain(c *surveyed, cell jsontext.Value) jsontext.Value {
	if c.isKey || cell[0] != '"' || (!s.dialect.DecimalComma && !s.dialect.ThousandsComma) {
		return cell
	}
	switch number, err := s.dialect.PlainNumber(table.Text(cell)); {
	case err != nil:
		return jsontext.Value(`"no number in this file"`)
	case number != nil:
		return table.AppendQuoted(nil, number)
	}
	return cell
}

func (s *survey) observe(r *api.Record) error { return s.cells(r, (*surveyed).observe) }

func (c *surveyed) observe(cell jsontext.Value) {
	c.profile.Observe(cell)
	if c.hint.Kind == table.KindUndecided {
		return
	}
	if _, err := c.hint.Parse(cell); err != nil { // such as a time with nanoseconds
		c.hint = table.Type{}
	}
}

// finish looks at the rows again if the type of some column depends on that.
func (s *survey) finish(rows eachRow) error {
	again := false
	for _, c := range s.columns {
		if c.skipped = c.skipped || c.isKey || c.hint.Kind != table.KindUndecided || !c.profile.MayHaveTwins(); !c.skipped {
			c.twins.Type, again = c.profile.Type(), true
		}
	}
	if !again {
		return nil
	}
	return rows(func(r *api.Record) error {
		return s.cells(r, func(c *surveyed, cell jsontext.Value) { c.twins.Observe(cell) })
	})
}

// inferred returns the column with the type that its cells have.
func (c *surveyed) inferred() api.Column {
	t := c.profile.Type()
	switch {
	case c.isKey:
		return c.inferredKey()
	case c.hint.Kind != table.KindUndecided:
		t = c.hint
	case c.twins.Found:
		t = table.Type{Kind: table.KindText}
	}
	return api.Column{Name: c.name, Type: t.Name()}
}

func (c *surveyed) inferredKey() api.Column {
	t, spelling := c.profile.KeyType()
	decimals, isOne := c.profile.OneSpelling()
	switch c.hint.Kind {
	case table.KindText, table.KindBinary:
		t = c.hint
	case table.KindDecimal:
		if isOne {
			t, spelling = c.hint, decimals
		}
	default:
	}
	return api.Column{Name: c.name, Type: t.Name(), KeyFormat: spelling.KeyFormat(t)}
}

// declared returns the column with a type that a user has chosen. The cells fill in what the type's name leaves open.
func (c *surveyed) declared(t table.Type) api.Column {
	if t.Kind == table.KindDecimal && t.Precision == 0 {
		t = c.profile.Decimal()
	}
	column := api.Column{Name: c.name, Type: t.Name(), Declared: true}
	if spelling, ok := c.profile.OneSpelling(); ok && c.isKey {
		column.KeyFormat = spelling.KeyFormat(t)
	}
	return column
}

// surveyTable looks at all of a feed's present rows.
func surveyTable(ctx context.Context, target Pager, head api.CommitNum, key []string) (*survey, error) {
	s, rows := &survey{key: key}, winners(ctx, target, head)
	if err := rows(s.observe); err != nil {
		return nil, err
	}
	return s, s.finish(rows)
}
