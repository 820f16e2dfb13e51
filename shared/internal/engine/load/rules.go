package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// JobFor returns the job that a feed's saved rules describe.
func JobFor(rules api.Import, fileName string) Job {
	return Job{
		Options: Options{
			Name: fileName, Key: rules.Key, Version: rules.Version,
			Reading: func(format tablefile.Format) api.Reading { return *format.ReadingIn(&rules.Reading) },
			Ignore:  rules.Ignore.Strings(), Rename: rules.Rename.Strings(), Columns: rules.Columns.Strings(),
		},
		Snapshot: rules.Snapshot, SetsSchema: true, Suppress: true, MaxDeleted: rules.MaxDeleted, MaxChanged: rules.MaxChanged,
		AsOfName: rules.AsOfName,
	}
}

// mergeRules lays the rules of a command line over saved ones: a single value replaces the saved one, and
// ignored and renamed columns add up. It also returns the columns that the given rules name for the first time.
// It leaves the reading options, which wait for the file's format.
func mergeRules(saved, given api.Import) (merged api.Import, newNames []string, err error) {
	merged = saved
	merged.AsOfName = saved.AsOfName || given.AsOfName
	merged.MaxDeleted, merged.MaxChanged = cmp.Or(given.MaxDeleted, saved.MaxDeleted), cmp.Or(given.MaxChanged, saved.MaxChanged)

	renames := saved.Rename.Strings()
	for _, rename := range given.Rename.Strings() {
		from, to := api.SplitRename(rename)
		i := slices.IndexFunc(renames, func(other string) bool {
			otherFrom, _ := api.SplitRename(other)
			return table.SameName(otherFrom, from)
		})
		if i >= 0 {
			renames[i] = rename
		} else if renames = append(renames, rename); !slices.Contains(saved.Columns.Strings(), to) {
			// A rename to a remembered column needs no check of its own: with a typing error, that column would be missing.
			newNames = append(newNames, from)
		}
	}
	ignored, columns := saved.Ignore.Strings(), saved.Columns.Strings()
	for _, name := range given.Ignore.Strings() {
		if len(table.Matches(ignored, name)) > 0 {
			continue
		}
		ignored = append(ignored, name)
		if found := table.Matches(columns, storedName(renames, name)); len(found) > 0 {
			columns = slices.Delete(columns, found[0], found[0]+1)
		} else {
			newNames = append(newNames, name)
		}
	}
	merged.Rename, merged.Ignore, merged.Columns = api.NewStringList(renames...), api.NewStringList(ignored...), api.NewStringList(columns...)

	if given.Version != "" && !table.SameName(storedName(renames, given.Version), saved.Version) {
		merged.Version = storedName(renames, given.Version)
	}
	var key []string
	for name := range strings.SplitSeq(given.Key, ",") {
		key = append(key, storedName(renames, table.TrimName(name)))
	}
	isSaved := func(key []string) bool { return slices.EqualFunc(key, strings.Split(saved.Key, ","), table.SameName) }
	if saved.Key == "" {
		merged.Key = strings.Join(key, ",")
	} else if given.Key != "" && !isSaved(key) && !isSaved(strings.Split(given.Key, ",")) {
		return merged, nil, fmt.Errorf("the feed's key is %q, not %q, and another key would replace every row: "+
			"if the column has a new name, give --rename FILECOL=COL; otherwise load a new feed, or give --reset-rules", saved.Key, given.Key)
	}
	return merged, newNames, nil
}

// storedName returns the name under which a column is stored, given that or its name in the file.
func storedName(renames []string, name string) string {
	stored := name
	for _, rename := range renames {
		from, to := api.SplitRename(rename)
		if table.SameName(to, name) {
			return name
		}
		if table.SameName(from, name) {
			stored = to
		}
	}
	return stored
}

// WithDateFormats adds date formats to saved ones, in place of those for the same columns.
func WithDateFormats(saved api.StringList, given []string) api.StringList {
	rules := saved.Strings()
	for _, rule := range given {
		column, _ := api.SplitRename(rule)
		i := slices.IndexFunc(rules, func(other string) bool {
			otherColumn, _ := api.SplitRename(other)
			return table.SameName(column, otherColumn)
		})
		if i < 0 {
			rules = append(rules, rule)
		} else {
			rules[i] = rule
		}
	}
	return api.NewStringList(rules...)
}
