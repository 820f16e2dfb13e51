package load

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Declaration is a type that a user gives a column.
type Declaration struct {
	Column string
	Type   table.Type
}

// ParseDeclaration reads COL=TYPE.
func ParseDeclaration(text string) (Declaration, error) {
	column, name := api.SplitRename(text)
	if column == "" {
		return Declaration{}, tablefile.Errorf(0, "a type is given as COL=TYPE, not %.80q", text)
	}
	t, err := table.ParseType(name)
	if err == nil && t.Kind == table.KindUndecided {
		err = tablefile.Errorf(0, "the column %.80q cannot be declared as undecided", column)
	}
	return Declaration{column, t}, err
}

func declarationOf(declarations []Declaration, column string) (_ table.Type, ok bool) {
	i := slices.IndexFunc(declarations, func(d Declaration) bool { return d.Column == column })
	if i < 0 {
		i = slices.IndexFunc(declarations, func(d Declaration) bool { return table.SameName(d.Column, column) })
	}
	if i < 0 {
		return table.Type{}, false
	}
	return declarations[i].Type, true
}

// checkNamed refuses an option that names no column, as a typing error does.
func checkNamed(flag, name string, columns []string) error {
	if len(table.Matches(columns, name)) > 0 {
		return nil
	}
	return tablefile.Errorf(0, "%s names the column %.80q, but there is only %s", flag, name, tablefile.ListNames(columns))
}

// storedNames spells names, such as the key's, as the columns do.
func storedNames(names, columns []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		if found := table.Matches(columns, name); len(found) == 1 {
			names[i] = columns[found[0]]
		}
	}
	return names
}

// Terms are what a user asks of a feed's schema.
type Terms struct {
	Key      []string // needed only if the feed does not name one
	Columns  []string // that it must have, beside those that the other terms name
	Types    []Declaration
	Widening []string    // the columns whose Types are only a start, and widen as inferred ones do
	Checks   []api.Check // all of them
}

// named returns the columns that the terms speak of, some perhaps twice.
func (t Terms) named() []string {
	names := slices.Clone(t.Columns)
	for _, declaration := range t.Types {
		names = append(names, declaration.Column)
	}
	for _, check := range t.Checks {
		names = append(names, check.Columns...)
	}
	return names
}

// Redeclare returns a feed's schema under the terms, once it has made sure that the present rows fit. For a feed
// that has none, it infers the other types from those rows.
func Redeclare(ctx context.Context, target Pager, feed api.Feed, current api.Schema, terms Terms) (api.Schema, error) {
	key := terms.Key
	if len(key) == 0 && current.Exists() {
		key = current.Key
	} else if len(key) == 0 && feed.Import.Key != "" {
		key = strings.Split(feed.Import.Key, ",")
	} else if len(key) == 0 {
		return api.Schema{}, ErrNeedsKey
	}
	present, err := surveyTable(ctx, target, feed.Head, key)
	if err != nil {
		return api.Schema{}, err
	}
	var found []string
	for _, c := range present.columns {
		found = append(found, c.name)
	}
	job := Job{Options: Options{Columns: current.Names(), IgnoreIndex: ignoresIndex(feed, current)}, SetsSchema: true}
	if !current.Exists() {
		job.Columns = feed.Import.Columns.Strings()
	}
	if len(job.Columns) == 0 && len(found) == 0 { // The feed is empty, so its columns are those that are named.
		found = slices.Concat(terms.Columns, key, terms.named())
	}
	d := draft{job: job, current: current, key: key, present: present, adopts: !current.Exists(), file: present}
	d.current.Checks = nil
	d.job.Types = slices.DeleteFunc(slices.Clone(terms.Types), func(declaration Declaration) bool {
		// Any number will do, and the column has numbers already.
		column, _ := d.known(declaration.Column)
		was, _ := table.ParseType(column.Type)
		return slices.Contains(terms.Widening, declaration.Column) && declaration.Type == table.Type{Kind: table.KindDecimal} &&
			was.Kind.IsNumber()
	})
	typed, err := d.build(feed, found)
	if err != nil {
		return api.Schema{}, err
	}
	schema, err := terms.complete(typed.Schema, current.Checks)
	if err != nil {
		return api.Schema{}, err
	}
	return schema.Schema, checkPresent(winners(ctx, target, feed.Head), schema)
}

// complete gives a schema with the declared types the rest of the terms. The checks that it had keep their order.
func (t Terms) complete(schema api.Schema, had []api.Check) (*table.Schema, error) {
	names := schema.Names()
	for _, name := range t.named() {
		if len(table.Matches(names, name)) == 0 {
			return nil, tablefile.Errorf(0, "the feed has no column %.80q, only %s", name, tablefile.ListNames(names))
		}
	}
	for _, name := range storedNames(t.Widening, names) {
		if i := slices.Index(names, name); i >= 0 {
			schema.Columns[i].Declared = false
		}
	}
	for _, check := range t.Checks {
		check.Columns = storedNames(check.Columns, names)
		schema.Checks = append(schema.Checks, check)
	}
	place := func(check api.Check) uint { // A new one has -1, which is the largest.
		return uint(slices.IndexFunc(had, func(old api.Check) bool { return old.Name() == check.Name() }))
	}
	slices.SortStableFunc(schema.Checks, func(a, b api.Check) int { return cmp.Compare(place(a), place(b)) })
	checked, err := table.NewSchema(schema)
	return checked, tablefile.OnLine(0, err)
}

// checkPresent names the first rows that do not fit a schema.
func checkPresent(rows eachRow, schema *table.Schema) error {
	var bad badCells
	checker := schema.NewFixedChecker()
	err := rows(func(r *api.Record) error {
		if misfit := checker.Stored(*r); misfit != nil {
			bad.add(tablefile.BadCell{Key: r.Key}, misfit)
		}
		return nil
	})
	return cmp.Or(err, bad.refusal("row"))
}

// ignoresIndex reports whether a feed was first loaded by a release that left out unnamed columns.
func ignoresIndex(feed api.Feed, current api.Schema) bool {
	return current.IgnoresIndex || (!current.Exists() && feed.Import.Key != "" && feed.Head > 0)
}
