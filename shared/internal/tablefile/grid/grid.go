// Package grid finds a table among rows of text, as CSV files and sheets have them: below titles, and under a header.
package grid

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// A Grid returns rows of cells, each with the line on which it starts, and then io.EOF.
type Grid interface {
	Next() ([][]byte, int, error)
}

// Reader reads the rows below a header, in CSV, TSV or a sheet.
type Reader struct {
	in     Grid
	shape  Layout
	origin string   // of the names, for messages
	names  []string // of each cell of a row; empty where there must be nothing
	nulls  []string
	isKey  []bool        // for each cell: a key is text, whatever --null says
	row    tablefile.Row // only the cells that have names

	skipGiven bool     // the options say where the table starts
	index     []string // the name that the first column was given, if it had none
	// A trailer has fewer values than any row above it.
	filled, leastFilledAbove int
}

// NewReader reads the header, unless the options give the names.
func NewReader(in Grid, shape Layout, options tablefile.Options) (*Reader, error) {
	t := &Reader{in: in, shape: shape, origin: "--columns", nulls: options.Null.Strings(), skipGiven: options.FirstLine > 0}
	header := options.Columns.Strings()
	if header == nil {
		cells, line, err := in.Next()
		if err != nil {
			return nil, err
		}
		t.origin = fmt.Sprintf("the header on line %d", line)
		for _, cell := range cells {
			header = append(header, string(cell))
		}
	}
	if first := shape.FirstUsed; first >= 0 && first < len(header) && table.TrimName(header[first]) == "" {
		header[first] = tablefile.FreeName(tablefile.IndexName, header)
		t.index = header[first : first+1]
	}
	t.names = make([]string, cmp.Or(shape.Width, len(header)))
	t.isKey = make([]bool, len(t.names))
	seen := make(map[string]int)
	for i, cell := range header[:min(len(header), len(t.names))] {
		name := table.TrimName(cell)
		if name == "" {
			continue
		}
		if first, twice := seen[name]; twice {
			return nil, tablefile.Errorf(shape.HeaderLine, "columns %d and %d are both named %.80q: %s", first+1, i+1, name, t.namingCure())
		}
		seen[name], t.names[i], t.isKey[i] = i, name, options.IsKey(name)
		t.row.Names = append(t.row.Names, name)
	}
	return t, nil
}

func (t *Reader) namingCure() string {
	return fmt.Sprintf("change the header, or replace it with --skip %d --columns NAME,NAME,…", t.shape.HeaderLine)
}

// Header returns the names of the columns.
func (t *Reader) Header() (tablefile.Row, bool) {
	return tablefile.Row{Line: t.shape.HeaderLine, Names: t.row.Names, Index: t.index}, true
}

// Next returns the next row that is not blank.
func (t *Reader) Next() (tablefile.Row, error) {
	cells, line, err := t.in.Next()
	filled := countFilled(cells)
	for ; err == nil && filled == 0; filled = countFilled(cells) {
		cells, line, err = t.in.Next()
	}
	if err == nil {
		err = t.check(cells, line)
	}
	if err != nil {
		return tablefile.Row{Line: line}, err
	}
	if t.filled > 0 {
		t.leastFilledAbove = min(cmp.Or(t.leastFilledAbove, t.filled), t.filled)
	}
	t.filled, t.row.Line, t.row.Cells = filled, line, t.row.Cells[:0]
	for i, text := range cells {
		switch {
		case t.names[i] == "":
		case len(t.nulls) > 0 && !t.isKey[i] && slices.Contains(t.nulls, string(text)):
			t.row.Cells = append(t.row.Cells, table.Null)
		default:
			t.row.Cells = append(t.row.Cells, table.Cell{Data: text})
		}
	}
	return t.row, nil
}

func countFilled(cells [][]byte) (n int) {
	for _, cell := range cells {
		if !table.Blank(cell) {
			n++
		}
	}
	return n
}

// FooterCure ends the message about a row that may be a footer.
const FooterCure = "; if the row is a footer, leave it out with --skip-footer"

func (t *Reader) check(cells [][]byte, line int) error {
	switch {
	case len(cells) > len(t.names) && t.shape.Separator == 0: // a sheet
		return tablefile.Errorf(line, "column %d holds %.40q, but has no name in %s: %s", len(cells),
			cells[len(cells)-1], t.origin, t.namingCure())
	case len(cells) > len(t.names):
		return tablefile.Errorf(line, "the row has %d cells, but %s has %d: a cell with a %q in it needs quotes around it"+FooterCure,
			len(cells), t.origin, len(t.names), t.shape.Separator)
	case len(cells) < len(t.names):
		return tablefile.Errorf(line, "the row has only %d of the %d cells that %s has; it starts with %.40q"+FooterCure,
			len(cells), len(t.names), t.origin, cells[0])
	}
	isHeader := len(t.row.Names) > 1
	for i, name := range t.names {
		if name == "" && !table.Blank(cells[i]) {
			return tablefile.Errorf(line, "column %d holds %.40q, but has no name in %s: %s", i+1, cells[i], t.origin, t.namingCure())
		}
		isHeader = isHeader && t.isName(i, cells[i])
	}
	switch {
	case line == t.shape.HeaderLine && t.looksLikeHeader(cells):
		cure := fmt.Sprintf("leave it out with --skip %d", line)
		if !t.skipGiven {
			cure += fmt.Sprintf("; if it is a row of data, give --skip %d", line-1)
		}
		return tablefile.Errorf(line, "the file has a header with names that --columns gives: %s", cure)
	case isHeader:
		return tablefile.Errorf(line, "the row repeats the header, as when files are joined: remove it")
	}
	return nil
}

// isName reports whether a cell is what the header has in that column.
func (t *Reader) isName(column int, cell []byte) bool {
	if name := t.names[column]; bytes.Contains(cell, []byte(name)) && table.TrimName(string(cell)) == name {
		return true
	}
	return t.index != nil && column == t.shape.FirstUsed && table.Blank(cell)
}

// looksLikeHeader reports whether the first row of a file that should have no header holds the columns' names,
// in any order or letter case. Half of them are enough, unless --skip has said that the rows start here.
func (t *Reader) looksLikeHeader(cells [][]byte) bool {
	named := 0
	for _, cell := range cells {
		if len(table.Matches(t.row.Names, string(cell))) > 0 {
			named++
		}
	}
	if t.skipGiven {
		return named == len(cells) && named > 1
	}
	return 2*named >= len(cells)
}

// ReleaseFooter lets the rows be read that the grid has left out at its end, if it does that itself.
func (t *Reader) ReleaseFooter() {
	if footer, ok := t.in.(tablefile.Footer); ok {
		footer.ReleaseFooter()
	}
}

// LastRowStandsOut reports whether the last row had a single value, in a table whose other rows all have more.
func (t *Reader) LastRowStandsOut() bool {
	return t.filled == 1 && t.leastFilledAbove > 1 && len(t.row.Names) > 2
}

// Notes says what was left out.
func (t *Reader) Notes() []string {
	var notes []string
	switch {
	case t.shape.TitleLines == 1:
		notes = append(notes, "1 line above the header was skipped")
	case t.shape.TitleLines > 1:
		notes = append(notes, fmt.Sprintf("%d lines above the header were skipped", t.shape.TitleLines))
	}
	if t.filled < t.leastFilledAbove && 2*t.filled <= len(t.row.Names) {
		notes = append(notes, fmt.Sprintf("the last row, on line %d, has only %s: if it is a trailer, leave it out with --skip-footer",
			t.row.Line, tablefile.Counted(int64(t.filled), "value")))
	}
	return notes
}

// Names returns the name of each cell of a row, which is empty where there must be nothing.
func (t *Reader) Names() []string { return t.names }
