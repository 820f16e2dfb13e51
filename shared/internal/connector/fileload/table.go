package fileload

import (
	"bufio"
	"cmp"
	"slices"
	"unicode/utf16"

	"github.com/sealfeed/sealfeed/shared/api"
)

// table parses CSV and TSV.
type table struct {
	in         cellReader
	fields     fields
	headerLine int
	names      []string // of each cell of a row; empty where there must be nothing
	members    []member // in the order in which they are written
	wanted     []int    // the cells of fields.all

	object []byte
	texts  [][]byte
}

type member struct {
	cell   int
	prefix []byte // the quoted name and a colon
}

func newTable(text *bufio.Reader, shape layout, fields fields) (*table, error) {
	t := &table{
		in:     cellReader{in: text, separator: shape.separator, spaced: shape.spaced},
		fields: fields, headerLine: shape.headerLine,
	}
	for t.in.line < shape.headerLine-1 {
		if _, err := t.in.readLine(); err != nil {
			return nil, err
		}
	}
	// A header's name may be quoted after a space even where cells are not.
	t.in.spaced = true
	header, line, err := t.in.next()
	if err != nil {
		return nil, err
	}
	t.in.spaced = shape.spaced
	t.names = make([]string, cmp.Or(shape.width, len(header)))
	seen := make(map[string]int)
	for i, cell := range header[:min(len(header), len(t.names))] {
		name := trimName(string(cell))
		if name == "" {
			continue
		}
		if first, twice := seen[name]; twice {
			return nil, errorf(line, "columns %d and %d are both named %.80q: rename one", first+1, i+1, name)
		}
		seen[name], t.names[i] = i, name
		t.members = append(t.members, member{cell: i, prefix: append(appendQuoted(nil, name), ':')})
	}
	// The order of RFC 8785, which rows of JSON get too, so that a row has one fingerprint in any format.
	slices.SortFunc(t.members, func(a, b member) int {
		return slices.Compare(utf16.Encode([]rune(t.names[a.cell])), utf16.Encode([]rune(t.names[b.cell])))
	})
	t.wanted, err = fields.locate(t.names, "column", line)
	return t, err
}

func (t *table) next() (api.Record, int, error) {
	cells, line, err := t.in.next()
	for err == nil && !slices.ContainsFunc(cells, func(cell []byte) bool { return !blank(cell) }) {
		cells, line, err = t.in.next()
	}
	if err == nil {
		err = t.check(cells, line)
	}
	if err != nil {
		return api.Record{}, line, err
	}
	t.object = append(t.object[:0], '{')
	for _, m := range t.members {
		t.object = append(appendQuoted(append(t.object, m.prefix...), cells[m.cell]), ',')
	}
	t.object[len(t.object)-1] = '}'
	t.texts = t.texts[:0]
	for _, i := range t.wanted {
		t.texts = append(t.texts, cells[i])
	}
	record, err := t.fields.record(t.object, t.texts, line)
	return record, line, err
}

func (t *table) check(cells [][]byte, line int) error {
	switch {
	case len(cells) > len(t.names):
		return errorf(line, "the row has %d cells, but the header on line %d has %d: a cell with a %q in it needs quotes around it",
			len(cells), t.headerLine, len(t.names), t.in.separator)
	case len(cells) < len(t.names):
		return errorf(line, "the row has only %d of the %d cells that the header on line %d has; it starts with %.40q",
			len(cells), len(t.names), t.headerLine, cells[0])
	}
	isHeader := len(t.members) > 1
	for i, name := range t.names {
		if name == "" && !blank(cells[i]) {
			return errorf(line, "column %d holds %.40q, but has no name in the header on line %d", i+1, cells[i], t.headerLine)
		}
		isHeader = isHeader && trimName(string(cells[i])) == name
	}
	if isHeader {
		return errorf(line, "the row repeats the header, as when files are joined: remove it")
	}
	return nil
}
