package fileload

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/sealfeed/sealfeed/shared/api"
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
	members []member // in the order in which they are written
	wanted  []int    // the cells of fields.all
}

type member struct {
	cell   int
	name   string
	prefix []byte // the quoted name and a colon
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
	if found := matches(m.renameFrom, name); len(found) > 0 {
		return m.renameTo[found[0]]
	}
	return name
}

// refersTo reports whether want, as a rule spells it, refers to a column of the file.
func (m *mapper) refersTo(want, column string) bool {
	return sameName(want, column) || sameName(want, m.renamed(column))
}

func (m *mapper) isKey(column string) bool {
	return slices.ContainsFunc(m.key, func(key string) bool { return m.refersTo(key, column) })
}

// isUnused reports whether no rule needs the values of a column.
func (m *mapper) isUnused(column string) bool {
	return slices.Contains(m.options.Ignore, column) && !m.isKey(column) && !m.refersTo(m.version, column)
}

func (m *mapper) hints(reading api.Reading) hints {
	if len(m.key) == 0 {
		return hints{Reading: reading}
	}
	return hints{reading, func(cells []string) bool {
		lacks := func(key string) bool {
			return !slices.ContainsFunc(cells, func(cell string) bool { return m.refersTo(key, cell) })
		}
		return !slices.ContainsFunc(m.key, lacks)
	}}
}

// start checks a header, so that a file with the wrong columns is refused before any row is read.
func (m *mapper) start(header row) error {
	m.kind = "column"
	if err := m.makePlan(header); err != nil {
		return err
	}
	return m.checkColumns(header.line)
}

func (m *mapper) record(r row) (api.Record, error) {
	if m.plan == nil || !slices.Equal(m.plan.names, r.names) {
		if err := m.makePlan(r); err != nil {
			return api.Record{}, err
		}
	}
	m.object = append(m.object[:0], '{')
	for i, member := range m.plan.members {
		if i > 0 {
			m.object = append(m.object, ',')
		}
		m.object = append(m.object, member.prefix...)
		if c := r.cells[member.cell]; c.isJSON {
			m.object = append(m.object, c.data...)
		} else {
			m.object = appendQuoted(m.object, c.data)
		}
	}
	m.object = append(m.object, '}')
	m.texts = m.texts[:0]
	for i, at := range m.plan.wanted {
		text, err := m.text(i, r.names[at], r.cells[at], r.line)
		if err != nil {
			return api.Record{}, err
		}
		m.texts = append(m.texts, text)
	}
	return m.identify(m.object, m.texts, r.line)
}

func (m *mapper) makePlan(r row) error {
	p := &plan{names: slices.Clone(r.names)}
	stored := m.storedNames(r.names)
	for _, want := range m.all() {
		at, err := m.locate(want, stored, r)
		if err != nil {
			return err
		}
		p.wanted = append(p.wanted, at)
	}
	ignored := make([]bool, len(stored))
	for _, name := range m.options.Ignore {
		for _, i := range slices.Concat(matches(r.names, name), matches(stored, name)) {
			ignored[i] = true
		}
	}
	m.unseen = slices.DeleteFunc(m.unseen, func(name string) bool { return len(matches(r.names, name))+len(matches(stored, name)) > 0 })
	for i, name := range stored {
		if ignored[i] {
			continue
		}
		p.members = append(p.members, member{cell: i, name: name, prefix: append(appendQuoted(nil, name), ':')})
		if !m.isColumn[name] && len(m.columns) <= maxColumns {
			m.isColumn[name], m.columns = true, append(m.columns, name)
		}
	}
	// The order of RFC 8785, which nested objects get too, so that a row has one fingerprint in any format.
	slices.SortStableFunc(p.members, func(a, b member) int {
		return slices.Compare(utf16.Encode([]rune(a.name)), utf16.Encode([]rune(b.name)))
	})
	for i := 1; i < len(p.members); i++ {
		if a, b := p.members[i-1], p.members[i]; a.name == b.name {
			return errorf(r.line, "the %ss %.80q and %.80q would both be stored as %.80q: give one another name with --rename",
				m.kind, r.names[a.cell], r.names[b.cell], a.name)
		}
	}
	m.plan = p
	return nil
}

// storedNames applies the renames, and then spells each name as the feed remembers it.
func (m *mapper) storedNames(names []string) []string {
	stored := slices.Clone(names)
	for rule, from := range m.renameFrom {
		for _, i := range matches(names, from) {
			stored[i] = m.renameTo[rule]
		}
	}
	for i, name := range stored {
		if m.remembered[name] {
			continue
		}
		if found := matches(m.options.Columns, name); len(found) == 1 && !slices.Contains(stored, m.options.Columns[found[0]]) {
			stored[i] = m.options.Columns[found[0]]
		}
	}
	return stored
}

// locate finds a key or version column by the name that it is stored under, else by the file's.
func (m *mapper) locate(want string, stored []string, r row) (int, error) {
	found := matches(stored, want)
	if len(found) == 0 {
		found = matches(r.names, want)
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, errorf(r.line, "%.80q could be %s %.80q or %.80q: give the name exactly", want, m.kind, r.names[found[0]], r.names[found[1]])
	}
	cure := ""
	if nested := nestedRows(r); nested != "" {
		cure = fmt.Sprintf(": if the rows are inside this object, give --rows %s", shellWord(nested))
	} else if len(m.options.Columns) > 0 {
		cure = fmt.Sprintf(": if it has a new name, give --rename %s", shellWord("NEW="+want))
	} else if m.kind == "column" {
		cure = ": if that is not the header, give --separator, --skip or --columns"
	}
	return 0, errorf(r.line, "there is no %s %.80q, only %s%s", m.kind, want, listNames(r.names), cure)
}

// checkColumns compares the columns seen so far with the rules.
func (m *mapper) checkColumns(line int) error {
	if len(m.unseen) > 0 {
		return errorf(line, "there is no %s %s to ignore or rename, only %s", m.kind, listNames(m.unseen), listNames(m.plan.names))
	}
	if len(m.options.Columns) == 0 || m.options.AcceptColumns {
		return nil
	}
	added := slices.DeleteFunc(slices.Clone(m.columns), func(name string) bool { return m.remembered[name] })
	missing := slices.DeleteFunc(slices.Clone(m.options.Columns), func(name string) bool { return m.isColumn[name] })
	var faults []string
	if len(added) > 0 {
		faults = append(faults, "adds "+listNames(added))
	}
	if len(missing) > 0 {
		faults = append(faults, "lacks "+listNames(missing))
	}
	cure := "to leave a column out from now on, give --ignore COL"
	switch {
	case len(faults) == 0:
		return nil
	case len(added) == 1 && len(missing) == 1:
		cure = fmt.Sprintf("if the column was renamed, give --rename %s", shellWord(added[0]+"="+missing[0]))
	case len(added) > 0 && len(missing) > 0:
		cure = "if a column was renamed, give --rename FILECOL=COL"
	}
	return errorf(line, "the file's columns are not the feed's: it %s; %s; to take the file's columns, which changes every row, "+
		"give --accept-columns", strings.Join(faults, " and "), cure)
}
