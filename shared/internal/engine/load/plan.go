package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// plan is how to map the rows that have one list of names.
type plan struct {
	names    []string
	encoder  *table.Encoder
	wanted   []int // the cells of fields.all
	marks    []int // the cell of each of deletedColumns, or -1
	wholeKey bool  // the first of wanted has the key itself, and not its parts
}

func (m *mapper) makePlan(r tablefile.Row) error {
	p := &plan{names: slices.Clone(r.Names)}
	stored := m.storedNames(r.Names)
	ignored := make([]bool, len(stored))
	whole := m.wholeKeyIn(r.Names)
	for i, want := range m.all() {
		if whole >= 0 && i < len(m.key) {
			p.wanted, p.wholeKey, ignored[whole] = append(p.wanted, whole), true, true
			continue
		}
		at, err := m.locate(want, stored, r)
		if err != nil && i == len(m.key) && m.options.MayLackVersion && len(table.Matches(m.options.Ignore, want)) > 0 {
			m.lacksVersion = err
			continue
		} else if err != nil {
			return err
		}
		p.wanted = append(p.wanted, at)
	}
	for _, name := range m.deletedColumns {
		p.marks = append(p.marks, slices.IndexFunc(r.Names, func(column string) bool { return m.refersTo(name, column) }))
	}
	for i, name := range r.Names {
		wasLeftOut := m.options.IgnoreIndex && !m.options.AcceptColumns && slices.Contains(m.index, name)
		ignored[i] = ignored[i] || (wasLeftOut && !m.remembered[stored[i]] && !m.isKey(name))
	}
	for _, name := range m.options.Ignore {
		for _, i := range slices.Concat(table.Matches(r.Names, name), table.Matches(stored, name)) {
			ignored[i] = true
		}
	}
	m.unseen = slices.DeleteFunc(m.unseen, func(name string) bool {
		return len(table.Matches(r.Names, name))+len(table.Matches(stored, name)) > 0
	})
	first := make(map[string]int)
	for i, name := range stored {
		if ignored[i] {
			continue
		}
		if other, twice := first[name]; twice {
			return tablefile.Errorf(r.Line, "the %ss %.80q and %.80q would both be stored as %.80q: give one another name with --rename",
				m.kind, r.Names[other], r.Names[i], name)
		}
		first[name] = i
		if !m.isColumn[name] && len(m.columns) <= tablefile.MaxColumns {
			m.isColumn[name], m.columns = true, append(m.columns, name)
		}
	}
	p.encoder = table.NewEncoder(stored, table.ByName, func(i int) bool { return ignored[i] })
	m.plan = p
	return nil
}

// wholeKeyIn returns the place of the column that `sealfeed table` adds when the rows leave out a key column, or -1.
func (m *mapper) wholeKeyIn(names []string) int {
	isLeftOut := func(key string) bool {
		return len(table.Matches(m.options.Ignore, key)) > 0 && !slices.ContainsFunc(names, func(name string) bool {
			return m.refersTo(key, name)
		})
	}
	if len(names) == 0 || strings.TrimLeft(names[0], "_") != "key" || m.remembered[names[0]] || !slices.ContainsFunc(m.key, isLeftOut) {
		return -1
	}
	return 0
}

// storedNames applies the renames, and then spells each name as the feed remembers it.
func (m *mapper) storedNames(names []string) []string {
	stored := slices.Clone(names)
	for rule, from := range m.renameFrom {
		for _, i := range table.Matches(names, from) {
			stored[i] = m.renameTo[rule]
		}
	}
	for i, name := range stored {
		if m.remembered[name] {
			continue
		}
		if unmarked := strings.TrimPrefix(name, "'"); m.remembered[unmarked] && tablefile.LooksLikeFormula([]byte(unmarked)) {
			stored[i] = unmarked
			continue
		}
		if found := table.Matches(m.options.Columns, name); len(found) == 1 && !slices.Contains(stored, m.options.Columns[found[0]]) {
			stored[i] = m.options.Columns[found[0]]
		}
	}
	return stored
}

// locate finds a key or version column by the name that it is stored under, else by the file's.
func (m *mapper) locate(want string, stored []string, r tablefile.Row) (int, error) {
	found := table.Matches(stored, want)
	if len(found) == 0 {
		found = table.Matches(r.Names, want)
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, tablefile.Errorf(r.Line, "%.80q could be %s %.80q or %.80q: give the name exactly",
			want, m.kind, r.Names[found[0]], r.Names[found[1]])
	}
	cure := ""
	if nested := r.NestedRows(); nested != "" {
		cure = fmt.Sprintf(": if the rows are inside this object, give --rows %s", table.ShellWord(nested))
	} else if len(m.options.Columns) > 0 {
		cure = fmt.Sprintf(": if it has a new name, give --rename %s", table.ShellWord("NEW="+want))
	} else if m.kind == "column" {
		cure = ": if that is not the header, give --separator, --skip or --columns"
	}
	return 0, tablefile.Errorf(r.Line, "there is no %s %.80q, only %s%s", m.kind, want, tablefile.ListNames(r.Names), cure)
}
