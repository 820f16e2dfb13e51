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

// storedKey spells the key's columns as the rows do.
func storedKey(key, columns []string) []string {
	key = slices.Clone(key)
	for i, name := range key {
		if found := table.Matches(columns, name); len(found) == 1 {
			key[i] = columns[found[0]]
		}
	}
	return key
}

// Redeclare returns a feed's schema with the declared types, once it has made sure that the present rows fit. For a feed
// that has none, it infers the other types from those rows. The key is needed only if the feed does not name one.
func Redeclare(ctx context.Context, target Pager, feed api.Feed, current api.Schema, key []string, types []Declaration) (api.Schema, error) {
	saved := current.Key
	if !current.Exists() && feed.Import.Key != "" {
		saved = strings.Split(feed.Import.Key, ",")
	}
	if len(key) == 0 {
		key = saved
	}
	if len(key) == 0 {
		return api.Schema{}, ErrNeedsKey
	}
	job := Job{Options: Options{Columns: current.Names(), IgnoreIndex: ignoresIndex(feed, current)}, Types: types, SetsSchema: true}
	present, err := surveyTable(ctx, target, feed.Head, key)
	if err != nil {
		return api.Schema{}, err
	}
	var found []string
	for _, c := range present.columns {
		found = append(found, c.name)
	}
	if !current.Exists() {
		job.Columns = feed.Import.Columns.Strings()
	}
	if len(job.Columns) == 0 && len(found) == 0 { // The feed is empty, so its columns are those that are named.
		found = slices.Clone(key)
		for _, declaration := range types {
			found = append(found, declaration.Column)
		}
	}
	d := draft{job: job, current: current, key: key, present: present, adopts: !current.Exists(), file: present}
	schema, err := d.build(feed, found)
	if err != nil {
		return api.Schema{}, err
	}
	return schema.Schema, checkPresent(winners(ctx, target, feed.Head), schema)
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
