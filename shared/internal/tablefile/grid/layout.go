package grid

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

const (
	// SampleRows is how many rows decide the layout.
	SampleRows   = 200
	maxTitleRows = 30
)

// Layout is where a table starts in its file, and how it is written.
type Layout struct {
	Separator  byte
	Spaced     bool
	HeaderLine int
	TitleLines int // those above the header that are not blank
	Width      int // cells in a row, if all rows differ from the header by empty cells at the end; else 0
	FirstUsed  int // the first column in which the header or one of the first rows has anything
}

var number = regexp.MustCompile(`^[-+]?[0-9][0-9.,]*$`)

// SampleRow is a row that is not blank.
type SampleRow struct {
	Line     int
	cells    []string // trimmed
	Filled   int      // cells that are not empty
	Used     int      // cells up to the last that is not empty
	Prose    bool     // a space follows every separator, as in a sentence
	Loose    bool     // a space or a quote does
	afterGap bool     // a blank row is just above it
}

// NewSampleRow describes a row of cells.
func NewSampleRow(cells [][]byte, line int, afterGap bool) SampleRow {
	row := SampleRow{Line: line, afterGap: afterGap}
	for i, cell := range cells {
		if row.cells = append(row.cells, table.TrimName(string(cell))); row.cells[i] != "" {
			row.Filled, row.Used = row.Filled+1, i+1
		}
	}
	return row
}

// Sample is the first rows, as one separator splits it.
type Sample struct {
	Separator byte
	Spaced    bool
	Rows      []SampleRow
	Header    int  // its index in rows
	named     bool // the header has the key columns, or the first row as many cells as --columns has names
}

// Find picks the header among rows.
func (r *Sample) Find(rows []SampleRow, h tablefile.Options) {
	r.Rows, r.Header, r.named = rows, 0, false
	switch {
	case len(rows) == 0:
		return
	case h.Columns != "":
		r.named = len(rows[0].cells) == len(h.Columns.Strings())
		return
	case h.FirstLine > 0:
		r.named = h.HasKey != nil && h.HasKey(rows[0].cells)
		return
	}
	top := rows[:min(len(rows), maxTitleRows+1)]
	// The key columns' names give it away. A line of details above it may have them too, but not its width.
	for i, row := range top {
		if h.HasKey == nil || !h.HasKey(row.cells) {
			continue
		}
		if !r.named || r.fit(r.Header) < 0.5 && r.fit(i) > r.fit(r.Header) {
			r.Header, r.named = i, true
		}
	}
	if r.named {
		return
	}
	// Otherwise pass over only what cannot be a header that the rows outgrew: lone cells, sentences,
	// and narrower rows that a blank one sets apart.
	plain, widest := true, 0
	for i, row := range top {
		if i > 0 && row.Used > widest && row.Filled > 1 && i+1 < len(rows) && (plain && r.split(i) || row.afterGap && r.fit(i) >= 0.5) {
			r.Header = i
			return
		}
		sentence := row.Prose && i+1 < len(rows) && !rows[i+1].Prose
		if plain = plain && (row.Filled == 1 || sentence); !sentence {
			widest = max(widest, row.Used)
		}
		if row.Filled > 1 && row.Filled == len(row.cells) && !sentence && r.fit(i) == 1 {
			return
		}
	}
}

// fit is the share of the rows below row i that it could be the header of.
func (r *Sample) fit(i int) float64 {
	header, below := r.Rows[i], r.Rows[i+1:]
	if len(below) == 0 {
		return 1
	}
	fitting := 0
	for _, row := range below {
		if row.Used <= header.Used && len(row.cells) >= header.Used {
			fitting++
		}
	}
	return float64(fitting) / float64(len(below))
}

// split reports whether half the rows below row i have the separator, which a single column's would not.
func (r *Sample) split(i int) bool {
	below, split := r.Rows[i+1:], 0
	for _, row := range below {
		if len(row.cells) > 1 {
			split++
		}
	}
	return 2*split >= len(below)
}

// Columns is how many cells the header has.
func (r Sample) Columns() int { return len(r.Rows[r.Header].cells) }

// Compare is positive if r is the likelier Sample.
func (r Sample) Compare(other Sample) int {
	return cmp.Or(
		compareBool(r.named, other.named),
		compareBool(r.Columns() > 1, other.Columns() > 1),
		cmp.Compare(r.fitOfColumns(), other.fitOfColumns()),
		compareBool(!r.Rows[r.Header].Prose, !other.Rows[other.Header].Prose),
		cmp.Compare(r.Columns(), other.Columns()),
		cmp.Compare(other.Header, r.Header),
	)
}

// fitOfColumns is 0 for a single column, which any separator that the file lacks would fit.
func (r Sample) fitOfColumns() float64 {
	if r.Columns() == 1 {
		return 0
	}
	return r.fit(r.Header)
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// Layout refuses a reading that would drop rows of data, or take one for the header.
func (r Sample) Layout(h tablefile.Options) (Layout, error) {
	header, above, below := r.Rows[r.Header], r.Rows[:r.Header], r.Rows[r.Header+1:]
	l := Layout{Separator: r.Separator, Spaced: r.Spaced, HeaderLine: header.Line, TitleLines: len(above)}
	l.FirstUsed = header.Used
	for _, row := range r.Rows[r.Header:] {
		l.FirstUsed = min(l.FirstUsed, slices.IndexFunc(row.cells, func(cell string) bool { return cell != "" }))
	}
	if h.Columns != "" {
		return l, nil
	}
	numeric := slices.IndexFunc(header.cells, number.MatchString)
	switch {
	case h.FirstLine > 0 || r.named:
	case h.HasKey == nil && len(above) > 0 && !header.afterGap && (header.Prose || numeric >= 0):
		return Layout{}, tablefile.Errorf(header.Line,
			"this is either a row that does not fit the header on line %d, or the header below a title: "+
				"name the key column, or say with --skip how many lines are above the header", above[len(above)-1].Line)
	case numeric >= 0:
		return Layout{}, tablefile.Errorf(header.Line,
			"the first row has the number %.40q where a column's name should be: if the file has no header, "+
				"name its columns with --columns; if this is the header, give --skip %d", header.cells[numeric], header.Line-1)
	}
	full := 0
	for i := len(above) - 1; i >= 0 && !r.Rows[i+1].afterGap; i-- {
		row := above[i]
		if row.Prose && !r.Spaced || row.Filled < header.Used || len(row.cells) != len(header.cells) {
			break
		}
		if full++; full > 1 || slices.ContainsFunc(row.cells[:1], number.MatchString) {
			return Layout{}, tablefile.Errorf(row.Line, "this looks like a row of the table, but the header is below it, on line %d: "+
				"move the header up, or give --skip %d to leave out all that is above it", header.Line, header.Line-1)
		}
	}
	if len(below) > 0 {
		// A single row with a cell too many is more likely a cell with a separator in it.
		width := len(below[0].cells)
		differs := func(row SampleRow) bool { return len(row.cells) != width || row.Used > header.Used }
		if width >= header.Used && (len(below) > 1 || width < len(header.cells)) && !slices.ContainsFunc(below, differs) {
			l.Width = width
		}
	}
	return l, nil
}
