package csv

import (
	"bufio"
	"bytes"
	"errors"
	"slices"

	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/grid"
)

// detectLayout reads the start of a table with each separator in turn, and takes the likeliest reading.
// The sample starts after so many lines of the file.
func detectLayout(sample []byte, skip int, separators string, h tablefile.Options) (grid.Layout, error) {
	var readings []grid.Sample
	for _, separator := range []byte(separators) {
		r := read(sample, skip, separator, h)
		if len(r.Rows) == 0 {
			return grid.Layout{}, tablefile.Errorf(0, "the file has no rows")
		}
		readings = append(readings, r)
	}
	slices.SortStableFunc(readings, func(a, b grid.Sample) int { return b.Compare(a) })
	best := readings[0]
	namedTSV := separators[0] == '\t' && best.Separator == '\t'
	if len(readings) > 1 && best.Columns() > 1 && best.Compare(readings[1]) == 0 && !namedTSV {
		return grid.Layout{}, tablefile.Errorf(best.Rows[best.Header].Line, "the separator could be %q or %q: say which with --separator",
			best.Separator, readings[1].Separator)
	}
	return best.Layout(h)
}

func read(sample []byte, skip int, separator byte, h tablefile.Options) grid.Sample {
	r := grid.Sample{Separator: separator, Spaced: true}
	r.Find(sampleOf(sample, skip, separator, true, h.Quote), h)
	// One space after every separator of the header and the rows is a style of writing, not data.
	below := r.Rows[min(r.Header, len(r.Rows)):]
	tight := func(row grid.SampleRow) bool { return !row.Loose }
	if separator == '\t' || len(below) < 2 || !below[0].Prose || slices.ContainsFunc(below, tight) {
		r.Spaced = false
		r.Find(sampleOf(sample, skip, separator, false, h.Quote), h)
	}
	return r
}

// sampleOf passes over broken quoting, which is no fault in a title. The real reading reports it elsewhere.
func sampleOf(sample []byte, skip int, separator byte, spaced bool, quote string) []grid.SampleRow {
	lines := bytes.Split(sample, newline)
	in := cellReader{in: bufio.NewReader(bytes.NewReader(sample)), separator: separator, spaced: spaced, quote: quote}
	var rows []grid.SampleRow
	for gap := false; len(rows) < grid.SampleRows; {
		cells, line, err := in.Next()
		if _, broken := errors.AsType[*tablefile.Error](err); broken {
			cells = [][]byte{lines[line-1]}
		} else if err != nil {
			break
		}
		row := grid.NewSampleRow(cells, skip+line, gap)
		if err == nil {
			text := outsideQuotes(bytes.Join(lines[line-1:in.line], newline))
			spaces := bytes.Count(text, []byte{separator, ' '})
			row.Prose = row.Used > 1 && spaces >= row.Used-1
			row.Loose = spaces+bytes.Count(text, []byte{separator, '"'}) >= row.Used-1
		}
		if gap = row.Filled == 0; !gap {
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
