package load

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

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

	keyParts                      []*keyPart // of each key column whose type is known, if the rows have a schema
	deletedColumns, deletedValues []string
	index                         []string // the header's
	lacksVersion                  error    // refuses the file if any row would be stored

	plan   *plan
	object []byte
	texts  [][]byte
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
	for _, rule := range options.DeletedWhen {
		column, value, _ := strings.Cut(rule, "=")
		m.deletedColumns, m.deletedValues = append(m.deletedColumns, column), append(m.deletedValues, strings.TrimSpace(value))
	}
	m.options.Ignore, m.unseen = slices.Concat(options.Ignore, m.deletedColumns), append(m.unseen, m.deletedColumns...)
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
	return table.SameName(want, column) || string(tablefile.WrittenAs([]byte(want))) == column || table.SameName(want, m.renamed(column))
}

func (m *mapper) isKey(column string) bool {
	return slices.ContainsFunc(m.key, func(key string) bool { return m.refersTo(key, column) })
}

// isUnused reports whether no rule needs the values of a column.
func (m *mapper) isUnused(column string) bool {
	return slices.Contains(m.options.Ignore, column) && !m.isKey(column) && !m.refersTo(m.version, column) &&
		len(table.Matches(m.deletedColumns, column)) == 0
}

// knows reports whether the feed has a column, or a rule names it.
func (m *mapper) knows(column string) bool {
	return m.remembered[column] || len(table.Matches(slices.Concat(m.all(), m.options.Ignore, m.renameFrom), column)) > 0
}

// fileOptions tells a format's reader about the rules.
func (m *mapper) fileOptions(format tablefile.Format) tablefile.Options {
	options := tablefile.Options{IsKey: m.isKey, IsUnused: m.isUnused, Knows: m.knows}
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
	return !slices.ContainsFunc(m.key, lacks) || m.wholeKeyIn(names) >= 0
}

// start checks a header, so that a file with the wrong columns is refused before any row is read.
func (m *mapper) start(header tablefile.Row) error {
	m.kind, m.index = "column", header.Index
	if err := m.makePlan(header); err != nil {
		return err
	}
	return m.checkColumns(header.Line)
}

// record makes a row's record, whose payload is good until the next call.
func (m *mapper) record(r *tablefile.Row, record *api.Record) error {
	*record = api.Record{}
	if m.plan == nil || !slices.Equal(m.plan.names, r.Names) {
		if err := m.makePlan(*r); err != nil {
			return err
		}
	}
	m.object = m.plan.encoder.AppendRow(m.object[:0], r.Cells)
	m.texts = m.texts[:0]
	for i, at := range m.plan.wanted {
		text, err := m.identifier(i, r.Names[at], r.Cells[at], r.Line)
		if err != nil {
			return err
		}
		m.texts = append(m.texts, text)
	}
	record.Form, record.Value = api.JSON, m.object
	err := m.identify(record, m.texts, r.Line)
	if err == nil && !isPlainlyValid(record, r.Cells) {
		err = tablefile.OnLine(r.Line, record.Normalize())
	}
	if m.plan.wholeKey {
		record.Key = string(m.texts[0])
	}
	for i, at := range m.plan.marks {
		if at >= 0 && bytes.EqualFold(bytes.TrimSpace(r.Cells[at].Text()), []byte(m.deletedValues[i])) {
			record.Form, record.Value = api.Tombstone, nil
		}
	}
	return err
}

// isPlainlyValid reports whether a row's record needs no [api.Record.Normalize]. The encoder makes valid, compact JSON of any text.
func isPlainlyValid(r *api.Record, cells []table.Cell) bool {
	isJSON := func(cell table.Cell) bool { return cell.IsJSON }
	return len(r.Value) <= api.MaxPayloadBytes && len(r.Key) <= api.MaxKeyBytes && utf8.ValidString(r.Key) &&
		!slices.ContainsFunc(cells, isJSON)
}

// identifier returns the cell of the i'th of [fields.all] as text.
func (m *mapper) identifier(i int, name string, cell table.Cell, line int) ([]byte, error) {
	if i >= len(m.keyParts) || m.keyParts[i] == nil || m.plan.wholeKey {
		return m.text(i, name, cell, line)
	}
	const exactDigits = 15 // of an integer that has been through floating point
	if cell.IsJSON && m.keyParts[i].within.Kind == table.KindInteger && (len(cell.Data) > exactDigits || bytes.ContainsAny(cell.Data, "eE")) {
		if _, err := m.text(i, name, cell, line); err != nil {
			return nil, err
		}
	}
	text, misfit := m.keyParts[i].text(cell)
	if misfit != nil {
		return nil, keyMisfit{misfit}
	}
	return text, nil
}

// otherColumns returns those that the file has had so far and the feed has not, and the other way round.
func (m *mapper) otherColumns() (added, missing []string) {
	added = slices.DeleteFunc(slices.Clone(m.columns), func(name string) bool { return m.remembered[name] })
	if m.options.Partial {
		return added, nil
	}
	return added, slices.DeleteFunc(slices.Clone(m.options.Columns), func(name string) bool { return m.isColumn[name] })
}

// checkColumns compares the columns seen so far with the rules.
func (m *mapper) checkColumns(line int) error {
	if len(m.unseen) > 0 {
		return tablefile.Errorf(line, "there is no %s %s to ignore or rename, only %s", m.kind,
			tablefile.ListNames(m.unseen), tablefile.ListNames(m.plan.names))
	}
	if len(m.options.Columns) == 0 || m.options.AcceptColumns {
		return nil
	}
	added, missing := m.otherColumns()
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
		cure = fmt.Sprintf("if the column was renamed, give --rename %s", table.ShellWord(added[0]+"="+missing[0]))
	case len(added) > 0 && len(missing) > 0:
		cure = "if a column was renamed, give --rename FILECOL=COL"
	}
	return tablefile.Refuse(api.RefusedColumns, line,
		"the file's columns are not the feed's: it %s; %s; to take the file's columns, which changes every row, "+
			"give --accept-columns", strings.Join(faults, " and "), cure)
}
