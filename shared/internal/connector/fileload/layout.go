package fileload

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
)

const (
	sampleRows   = 200
	maxTitleRows = 30
)

// layout is where a table starts in its file, and how it is written.
type layout struct {
	separator  byte
	spaced     bool
	headerLine int
	titleLines int // those above the header that are not blank
	width      int // cells in a row, if all rows differ from the header by empty cells at the end; else 0
}

// hints are what the options say about a table's layout.
type hints struct {
	api.Reading
	hasKey func(cells []string) bool // reports whether a row names the key columns; nil if there are none
}

var number = regexp.MustCompile(`^[-+]?[0-9][0-9.,]*$`)

// detectLayout reads the start of a table with each separator in turn, and takes the likeliest reading.
// The sample starts after so many lines of the file.
func detectLayout(sample []byte, skip int, separators string, h hints) (layout, error) {
	var readings []reading
	for _, separator := range []byte(separators) {
		r := read(sample, skip, separator, h)
		if len(r.rows) == 0 {
			return layout{}, errorf(0, "the file has no rows")
		}
		readings = append(readings, r)
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return b.compare(a) })
	best := readings[0]
	namedTSV := separators[0] == '\t' && best.separator == '\t'
	if len(readings) > 1 && best.columns() > 1 && best.compare(readings[1]) == 0 && !namedTSV {
		return layout{}, errorf(best.rows[best.header].line, "the separator could be %q or %q: say which with --separator",
			best.separator, readings[1].separator)
	}
	return best.layout(h)
}

// sampleRow is a row that is not blank.
type sampleRow struct {
	line     int
	cells    []string // trimmed
	filled   int      // cells that are not empty
	used     int      // cells up to the last that is not empty
	prose    bool     // a space follows every separator, as in a sentence
	loose    bool     // a space or a quote does
	afterGap bool     // a blank row is just above it
}

func newSampleRow(cells [][]byte, line int, afterGap bool) sampleRow {
	row := sampleRow{line: line, afterGap: afterGap}
	for i, cell := range cells {
		if row.cells = append(row.cells, trimName(string(cell))); row.cells[i] != "" {
			row.filled, row.used = row.filled+1, i+1
		}
	}
	return row
}

// reading is the sample as one separator splits it.
type reading struct {
	separator byte
	spaced    bool
	rows      []sampleRow
	header    int  // its index in rows
	named     bool // the header has the key columns, or the first row as many cells as --columns has names
}

func read(sample []byte, skip int, separator byte, h hints) reading {
	r := reading{separator: separator, spaced: true}
	r.find(sampleOf(sample, skip, separator, true, h.Quote), h)
	// One space after every separator of the header and the rows is a style of writing, not data.
	table := r.rows[min(r.header, len(r.rows)):]
	tight := func(row sampleRow) bool { return !row.loose }
	if separator == '\t' || len(table) < 2 || !table[0].prose || slices.ContainsFunc(table, tight) {
		r.spaced = false
		r.find(sampleOf(sample, skip, separator, false, h.Quote), h)
	}
	return r
}

// sampleOf passes over broken quoting, which is no fault in a title. The real reading reports it elsewhere.
func sampleOf(sample []byte, skip int, separator byte, spaced bool, quote string) []sampleRow {
	lines := bytes.Split(sample, newline)
	in := cellReader{in: bufio.NewReader(bytes.NewReader(sample)), separator: separator, spaced: spaced, quote: quote}
	var rows []sampleRow
	for gap := false; len(rows) < sampleRows; {
		cells, line, err := in.next()
		if _, broken := errors.AsType[*Error](err); broken {
			cells = [][]byte{lines[line-1]}
		} else if err != nil {
			break
		}
		row := newSampleRow(cells, skip+line, gap)
		if err == nil {
			text := outsideQuotes(bytes.Join(lines[line-1:in.line], newline))
			spaces := bytes.Count(text, []byte{separator, ' '})
			row.prose = row.used > 1 && spaces >= row.used-1
			row.loose = spaces+bytes.Count(text, []byte{separator, '"'}) >= row.used-1
		}
		if gap = row.filled == 0; !gap {
			rows = append(rows, row)
		}
	}
	return rows
}

// outsideQuotes leaves one quote in place of each quoted part.
func outsideQuotes(text []byte) []byte {
	var out []byte
	for i, part := range bytes.Split(text, []byte{'"'}) {
		if i%2 == 1 {
			part = []byte{'"'}
		}
		out = append(out, part...)
	}
	return out
}

// find picks the header among rows.
func (r *reading) find(rows []sampleRow, h hints) {
	r.rows, r.header, r.named = rows, 0, false
	switch {
	case len(rows) == 0:
		return
	case h.Columns != "":
		r.named = len(rows[0].cells) == len(h.Columns.Strings())
		return
	case h.FirstLine > 0:
		r.named = h.hasKey != nil && h.hasKey(rows[0].cells)
		return
	}
	top := rows[:min(len(rows), maxTitleRows+1)]
	// The key columns' names give it away. A line of details above it may have them too, but not its width.
	for i, row := range top {
		if h.hasKey == nil || !h.hasKey(row.cells) {
			continue
		}
		if !r.named || r.fit(r.header) < 0.5 && r.fit(i) > r.fit(r.header) {
			r.header, r.named = i, true
		}
	}
	if r.named {
		return
	}
	// Otherwise pass over only what cannot be a header that the rows outgrew: lone cells, sentences,
	// and narrower rows that a blank one sets apart.
	plain, widest := true, 0
	for i, row := range top {
		if i > 0 && row.used > widest && row.filled > 1 && i+1 < len(rows) && (plain && r.split(i) || row.afterGap && r.fit(i) >= 0.5) {
			r.header = i
			return
		}
		sentence := row.prose && i+1 < len(rows) && !rows[i+1].prose
		if plain = plain && (row.filled == 1 || sentence); !sentence {
			widest = max(widest, row.used)
		}
		if row.filled > 1 && row.filled == len(row.cells) && !sentence && r.fit(i) == 1 {
			return
		}
	}
}

// fit is the share of the rows below row i that it could be the header of.
func (r *reading) fit(i int) float64 {
	header, below := r.rows[i], r.rows[i+1:]
	if len(below) == 0 {
		return 1
	}
	fitting := 0
	for _, row := range below {
		if row.used <= header.used && len(row.cells) >= header.used {
			fitting++
		}
	}
	return float64(fitting) / float64(len(below))
}

// split reports whether half the rows below row i have the separator, which a single column's would not.
func (r *reading) split(i int) bool {
	below, split := r.rows[i+1:], 0
	for _, row := range below {
		if len(row.cells) > 1 {
			split++
		}
	}
	return 2*split >= len(below)
}

func (r reading) columns() int { return len(r.rows[r.header].cells) }

// compare is positive if r is the likelier reading.
func (r reading) compare(other reading) int {
	return cmp.Or(
		compareBool(r.named, other.named),
		compareBool(r.columns() > 1, other.columns() > 1),
		cmp.Compare(r.fitOfColumns(), other.fitOfColumns()),
		compareBool(!r.rows[r.header].prose, !other.rows[other.header].prose),
		cmp.Compare(r.columns(), other.columns()),
		cmp.Compare(other.header, r.header),
	)
}

// fitOfColumns is 0 for a single column, which any separator that the file lacks would fit.
func (r reading) fitOfColumns() float64 {
	if r.columns() == 1 {
		return 0
	}
	return r.fit(r.header)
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

// layout refuses a reading that would drop rows of data, or take one for the header.
func (r reading) layout(h hints) (layout, error) {
	header, above, below := r.rows[r.header], r.rows[:r.header], r.rows[r.header+1:]
	l := layout{separator: r.separator, spaced: r.spaced, headerLine: header.line, titleLines: len(above)}
	if h.Columns != "" {
		return l, nil
	}
	numeric := slices.IndexFunc(header.cells, number.MatchString)
	switch {
	case h.FirstLine > 0 || r.named:
	case h.hasKey == nil && len(above) > 0 && !header.afterGap && (header.prose || numeric >= 0):
		return layout{}, errorf(header.line, "this is either a row that does not fit the header on line %d, or the header below a title: "+
			"name the key column, or say with --skip how many lines are above the header", above[len(above)-1].line)
	case numeric >= 0:
		return layout{}, errorf(header.line, "the first row has the number %.40q where a column's name should be: if the file has no header, "+
			"name its columns with --columns; if this is the header, give --skip %d", header.cells[numeric], header.line-1)
	}
	full := 0
	for i := len(above) - 1; i >= 0 && !r.rows[i+1].afterGap; i-- {
		row := above[i]
		if row.prose && !r.spaced || row.filled < header.used || len(row.cells) != len(header.cells) {
			break
		}
		if full++; full > 1 || slices.ContainsFunc(row.cells[:1], number.MatchString) {
			return layout{}, errorf(row.line, "this looks like a row of the table, but the header is below it, on line %d: "+
				"move the header up, or give --skip %d to leave out all that is above it", header.line, header.line-1)
		}
	}
	if len(below) > 0 {
		// A single row with a cell too many is more likely a cell with a separator in it.
		width := len(below[0].cells)
		differs := func(row sampleRow) bool { return len(row.cells) != width || row.used > header.used }
		if width >= header.used && (len(below) > 1 || width < len(header.cells)) && !slices.ContainsFunc(below, differs) {
			l.width = width
		}
	}
	return l, nil
}
