package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// mapper turns rows into records: it leaves columns out, renames them, finds the key and the version,
// and checks the file's columns against those that the feed remembers.
type mapper struct {
	fields
	options    Options
	renameFrom []string
	renameTo   []string
	remembered map[string]bool
	kind       string // what the format calls a column

	columns  []string        // as stored, in the order in which the file brings them
	isColumn map[string]bool // the same, as a set
	unseen   []string        // those of Options.Required that no row has had

	plan   *plan
	object []byte
	texts  [][]byte
}

// plan is how to map the rows that have one list of names.
type plan struct {
	names   []string
	encoder *table.Encoder
	wanted  []int // the cells of fields.all
}

func newMapper(options Options) (*mapper, error) {
	fields, err := parseFields(options)
	m := &mapper{
		fields: fields, options: options, kind: "member",
		remembered: make(map[string]bool), isColumn: make(map[string]bool), unseen: slices.Clone(options.Required),
	}
	for _, rename := range options.Rename {
		from, to := api.SplitRename(rename)
		m.renameFrom, m.renameTo = append(m.renameFrom, from), append(m.renameTo, to)
	}
	for _, name := range options.Columns {
		m.remembered[name] = true
	}
	return m, err
}

func (m *mapper) hasRules() bool { return len(m.key)+len(m.options.Ignore)+len(m.renameFrom) > 0 }

// renamed returns the name that the rules give a column of the file.
func (m *mapper) renamed(name string) string {
	if found := table.Matches(m.renameFrom, name); len(found) > 0 {
		return m.renameTo[found[0]]
	}
	return name
}

// refersTo reports whether want, as a rule spells it, refers to a column of the file.
func (m *mapper) refersTo(want, column string) bool {
	return table.SameName(want, column) || table.SameName(want, m.renamed(column))
}

func (m *mapper) isKey(column string) bool {
	return slices.ContainsFunc(m.key, func(key string) bool { return m.refersTo(key, column) })
}

// isUnused reports whether no rule needs the values of a column.
func (m *mapper) isUnused(column string) bool {
	return slices.Contains(m.options.Ignore, column) && !m.isKey(column) && !m.refersTo(m.version, column)
}

// fileOptions tells a format's reader about the rules.
func (m *mapper) fileOptions(format tablefile.Format) tablefile.Options {
	options := tablefile.Options{IsKey: m.isKey, IsUnused: m.isUnused}
	if m.options.Reading != nil {
		options.Reading = m.options.Reading(format)
	}
	if len(m.key) > 0 {
		options.HasKey = m.hasKey
	}
	return options
}

func (m *mapper) hasKey(names []string) bool {
	lacks := func(key string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return m.refersTo(key, name) })
	}
	return !slices.ContainsFunc(m.key, lacks)
}

// start checks a header, so that a file with the wrong columns is refused before any row is read.
func (m *mapper) start(header tablefile.Row) error {
	m.kind = "column"
	if err := m.makePlan(header); err != nil {
		return err
	}
	return m.checkColumns(header.Line)
}

func (m *mapper) record(r tablefile.Row) (api.Record, error) {
	if m.plan == nil || !slices.Equal(m.plan.names, r.Names) {
		if err := m.makePlan(r); err != nil {
			return api.Record{}, err
		}
	}
	m.object = m.plan.encoder.AppendRow(m.object[:0], r.Cells)
	m.texts = m.texts[:0]
	for i, at := range m.plan.wanted {
		text, err := m.text(i, r.Names[at], r.Cells[at], r.Line)
		if err != nil {
			return api.Record{}, err
		}
		m.texts = append(m.texts, text)
	}
	return m.identify(m.object, m.texts, r.Line)
}

func (m *mapper) makePlan(r tablefile.Row) error {
	p := &plan{names: slices.Clone(r.Names)}
	stored := m.storedNames(r.Names)
	for _, want := range m.all() {
		at, err := m.locate(want, stored, r)
		if err != nil {
			return err
		}
		p.wanted = append(p.wanted, at)
	}
	ignored := make([]bool, len(stored))
	for _, name := range m.options.Ignore {
		for _, i := range slices.Concat(table.Matches(r.Names, name), table.Matches(stored, name)) {
			ignored[i] = true
		}
	}
	m.unseen = slices.DeleteFunc(m.unseen, func(name string) bool { return len(table.Matches(r.Names, name))+len(table.Matches(stored, name)) > 0 })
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
		return 0, tablefile.Errorf(r.Line, "%.80q could be %s %.80q or %.80q: give the name exactly", want, m.kind, r.Names[found[0]], r.Names[found[1]])
	}
	cure := ""
	if nested := r.NestedRows(); nested != "" {
		cure = fmt.Sprintf(": if the rows are inside this object, give --rows %s", tablefile.ShellWord(nested))
	} else if len(m.options.Columns) > 0 {
		cure = fmt.Sprintf(": if it has a new name, give --rename %s", tablefile.ShellWord("NEW="+want))
	} else if m.kind == "column" {
		cure = ": if that is not the header, give --separator, --skip or --columns"
	}
	return 0, tablefile.Errorf(r.Line, "there is no %s %.80q, only %s%s", m.kind, want, tablefile.ListNames(r.Names), cure)
}

// checkColumns compares the columns seen so far with the rules.
func (m *mapper) checkColumns(line int) error {
	if len(m.unseen) > 0 {
		return tablefile.Errorf(line, "there is no %s %s to ignore or rename, only %s", m.kind, tablefile.ListNames(m.unseen), tablefile.ListNames(m.plan.names))
	}
	if len(m.options.Columns) == 0 || m.options.AcceptColumns {
		return nil
	}
	added := slices.DeleteFunc(slices.Clone(m.columns), func(name string) bool { return m.remembered[name] })
	missing := slices.DeleteFunc(slices.Clone(m.options.Columns), func(name string) bool { return m.isColumn[name] })
	var faults []string
	if len(added) > 0 {
		faults = append(faults, "adds "+tablefile.ListNames(added))
	}
	if len(missing) > 0 {
		faults = append(faults, "lacks "+tablefile.ListNames(missing))
	}
	cure := "to leave a column out from now on, give --ignore COL"
	switch {
	case len(faults) == 0:
		return nil
	case len(added) == 1 && len(missing) == 1:
		cure = fmt.Sprintf("if the column was renamed, give --rename %s", tablefile.ShellWord(added[0]+"="+missing[0]))
	case len(added) > 0 && len(missing) > 0:
		cure = "if a column was renamed, give --rename FILECOL=COL"
	}
	return tablefile.Errorf(line, "the file's columns are not the feed's: it %s; %s; to take the file's columns, which changes every row, "+
		"give --accept-columns", strings.Join(faults, " and "), cure)
}
