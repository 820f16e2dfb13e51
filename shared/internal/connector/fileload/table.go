package fileload

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
)

// A grid returns rows of cells, each with the line on which it starts, and then io.EOF.
type grid interface {
	next() ([][]byte, int, error)
}

// table parses the rows below a header, in CSV, TSV or a sheet.
type table struct {
	in     grid
	shape  layout
	origin string   // of the names, for messages
	names  []string // of each cell of a row; empty where there must be nothing
	nulls  []string
	isKey  []bool // for each cell: a key is text, whatever --null says
	row    row    // only the cells that have names

	skipGiven bool // the options say where the table starts
	hadIndex  bool // the first column has no name, but holds something
	// A trailer has fewer values than any row above it.
	filled, leastFilledAbove int
}

// newTable reads the header, unless the options give the names.
func newTable(in grid, shape layout, reading api.Reading, m *mapper) (*table, error) {
	t := &table{in: in, shape: shape, origin: "--columns", nulls: reading.Null.Strings(), skipGiven: reading.FirstLine > 0}
	header := reading.Columns.Strings()
	if header == nil {
		cells, line, err := in.next()
		if err != nil {
			return nil, err
		}
		t.origin = fmt.Sprintf("the header on line %d", line)
		for _, cell := range cells {
			header = append(header, string(cell))
		}
	}
	t.names = make([]string, cmp.Or(shape.width, len(header)))
	t.isKey = make([]bool, len(t.names))
	seen := make(map[string]int)
	for i, cell := range header[:min(len(header), len(t.names))] {
		name := trimName(cell)
		if name == "" {
			continue
		}
		if first, twice := seen[name]; twice {
			return nil, errorf(shape.headerLine, "columns %d and %d are both named %.80q: %s", first+1, i+1, name, t.namingCure())
		}
		seen[name], t.names[i], t.isKey[i] = i, name, m.isKey(name)
		t.row.names = append(t.row.names, name)
	}
	return t, nil
}

func (t *table) namingCure() string {
	return fmt.Sprintf("change the header, or replace it with --skip %d --columns NAME,NAME,…", t.shape.headerLine)
}

func (t *table) header() (row, bool) { return row{line: t.shape.headerLine, names: t.row.names}, true }

func (t *table) next() (row, error) {
	cells, line, err := t.in.next()
	for err == nil && countFilled(cells) == 0 {
		cells, line, err = t.in.next()
	}
	if err == nil {
		err = t.check(cells, line)
	}
	if err != nil {
		return row{line: line}, err
	}
	if t.filled > 0 {
		t.leastFilledAbove = min(cmp.Or(t.leastFilledAbove, t.filled), t.filled)
	}
	t.filled, t.row.line, t.row.cells = countFilled(cells), line, t.row.cells[:0]
	for i, text := range cells {
		switch {
		case t.names[i] == "":
		case !t.isKey[i] && slices.Contains(t.nulls, string(text)):
			t.row.cells = append(t.row.cells, cell{data: jsonNull, isJSON: true})
		default:
			t.row.cells = append(t.row.cells, cell{data: text})
		}
	}
	return t.row, nil
}

var jsonNull = []byte("null")

func countFilled(cells [][]byte) (n int) {
	for _, cell := range cells {
		if !blank(cell) {
			n++
		}
	}
	return n
}

const footerCure = "; if the row is a footer, leave it out with --skip-footer"

func (t *table) check(cells [][]byte, line int) error {
	switch {
	case len(cells) > len(t.names) && t.shape.separator == 0: // a sheet
		return errorf(line, "column %d holds %.40q, but has no name in %s: %s", len(cells), cells[len(cells)-1], t.origin, t.namingCure())
	case len(cells) > len(t.names):
		return errorf(line, "the row has %d cells, but %s has %d: a cell with a %q in it needs quotes around it"+footerCure,
			len(cells), t.origin, len(t.names), t.shape.separator)
	case len(cells) < len(t.names):
		return errorf(line, "the row has only %d of the %d cells that %s has; it starts with %.40q"+footerCure,
			len(cells), len(t.names), t.origin, cells[0])
	}
	isHeader := len(t.row.names) > 1
	for i, name := range t.names {
		if name == "" && !blank(cells[i]) {
			if i > 0 {
				return errorf(line, "column %d holds %.40q, but has no name in %s: %s", i+1, cells[i], t.origin, t.namingCure())
			}
			t.hadIndex = true // pandas and R write the row's number there.
		}
		isHeader = isHeader && trimName(string(cells[i])) == name
	}
	switch {
	case line == t.shape.headerLine && t.looksLikeHeader(cells):
		cure := fmt.Sprintf("leave it out with --skip %d", line)
		if !t.skipGiven {
			cure += fmt.Sprintf("; if it is a row of data, give --skip %d", line-1)
		}
		return errorf(line, "the file has a header with names that --columns gives: %s", cure)
	case isHeader:
		return errorf(line, "the row repeats the header, as when files are joined: remove it")
	}
	return nil
}

// looksLikeHeader reports whether the first row of a file that should have no header holds the columns' names,
// in any order or letter case. Half of them are enough, unless --skip has said that the rows start here.
func (t *table) looksLikeHeader(cells [][]byte) bool {
	named := 0
	for _, cell := range cells {
		if len(matches(t.row.names, string(cell))) > 0 {
			named++
		}
	}
	if t.skipGiven {
		return named == len(cells) && named > 1
	}
	return 2*named >= len(cells)
}

func (t *table) notes() []string {
	var notes []string
	switch {
	case t.shape.titleLines == 1:
		notes = append(notes, "1 line above the header was skipped")
	case t.shape.titleLines > 1:
		notes = append(notes, fmt.Sprintf("%d lines above the header were skipped", t.shape.titleLines))
	}
	if t.hadIndex {
		notes = append(notes, "the first column has no name, and was left out; to keep it, "+t.namingCure())
	}
	if t.filled < t.leastFilledAbove && 2*t.filled <= len(t.row.names) {
		notes = append(notes, fmt.Sprintf("the last row, on line %d, has only %s: if it is a trailer, leave it out with --skip-footer",
			t.row.line, counted(int64(t.filled), "value")))
	}
	return notes
}
