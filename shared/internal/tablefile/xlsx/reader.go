package xlsx

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/zip"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/grid"
)

// NewReader finds the table in a workbook, by the rules of a CSV file. The closer removes its temporary files, even after an error.
func NewReader(archive *zip.Reader, options tablefile.Options) (*grid.Reader, io.Closer, error) {
	book := newWorkbook(archive)
	book.decimalComma = options.DecimalComma
	rows, err := findTable(book, options)
	return rows, book, err
}

// Close removes the temporary files.
func (w *workbook) Close() error { return w.shared.close() }

func findTable(book *workbook, options tablefile.Options) (*grid.Reader, error) {
	if err := book.open(); err != nil {
		return nil, workbookFault(0, err)
	}
	name, err := chooseSheet(book, options.Sheet)
	if err != nil {
		return nil, err
	}
	sheet, err := book.Sheet(name)
	if err != nil {
		return nil, workbookFault(0, err)
	}
	g := &sheetGrid{sheet: sheet, firstLine: options.FirstLine, footer: options.SkipFooter}
	if err := g.readAhead(grid.SampleRows); err != nil {
		return nil, err
	}
	sample := g.sample()
	if len(sample) == 0 {
		return nil, tablefile.Errorf(0, "the sheet %.80q has no rows", name)
	}
	var r grid.Sample
	r.Find(sample, options)
	shape, err := r.Layout(options)
	if err != nil {
		return nil, err
	}
	for _, title := range g.ahead[:r.Header] {
		g.aheadBytes -= title.memory()
	}
	g.ahead, g.width, shape.Width = g.ahead[r.Header:], sample[r.Header].Used, 0
	if options.Columns != "" {
		g.width = len(options.Columns.Strings())
	}
	t, err := grid.NewReader(g, shape, options)
	if err != nil {
		return nil, err
	}
	for _, name := range t.Names() {
		g.names, g.unused = append(g.names, name), append(g.unused, options.IsUnused(name))
	}
	if g.merges, err = book.readMerges(name); err != nil {
		return nil, workbookFault(0, err)
	}
	return t, nil
}

func workbookFault(line int, err error) error {
	if failure, ok := errors.AsType[scratchError](err); ok {
		return failure.error
	}
	return tablefile.Errorf(line, "the workbook cannot be read: %.300v", err)
}

// chooseSheet returns the sheet that is asked for, or else the only one with data.
func chooseSheet(book *workbook, asked string) (string, error) {
	names := book.SheetNames()
	if asked != "" {
		found := table.Matches(names, asked)
		if len(found) != 1 {
			return "", tablefile.Errorf(0, "there is no sheet %.80q, only %s: name one with --sheet", asked, tablefile.ListNames(names))
		}
		return names[found[0]], nil
	}
	var withData []string
	for _, name := range names {
		sheet, err := book.Sheet(name)
		if err != nil {
			return "", workbookFault(0, err)
		}
		if _, err := sheet.Next(); !errors.Is(err, io.EOF) { // A fault is reported if the sheet is read.
			withData = append(withData, name)
		}
	}
	switch len(withData) {
	case 0:
		return "", tablefile.Errorf(0, "the workbook is empty")
	case 1:
		return withData[0], nil
	}
	return "", tablefile.Errorf(0, "the workbook has %d sheets with data (%s): name one with --sheet",
		len(withData), tablefile.ListNames(withData))
}

// sheetGrid gives a sheet's rows one width, and leaves out those that --skip and --skip-footer name.
type sheetGrid struct {
	sheet             *Sheet
	firstLine, footer int
	width             int
	ahead             []SheetRow // read, but not yet returned
	aheadBytes        int
	ended             bool

	names     []string         // of each column
	merges    *merges          // nil until the header has been read
	unused    []bool           // for each column: no rule needs its values
	firstZero *tablefile.Error // what to say if the formulas that are saved as 0 turn out never to have been calculated
}

// maxAheadBytes bounds the memory of the rows that are read ahead.
const maxAheadBytes = 16 << 20

func (r SheetRow) memory() int {
	const sliceBytes = 24
	return r.Bytes + sliceBytes*cap(r.Cells)
}

// readAhead reads until n rows are known not to be in the footer, or fewer if they are large, or the sheet ends.
func (g *sheetGrid) readAhead(n int) error {
	for !g.ended && len(g.ahead)-g.footer < n {
		if g.aheadBytes > maxAheadBytes && len(g.ahead) > g.footer {
			return nil
		} else if g.aheadBytes > maxAheadBytes {
			return tablefile.Errorf(0, "--skip-footer would leave out more than %d MiB", maxAheadBytes>>20)
		}
		row, err := g.sheet.Next()
		switch {
		case errors.Is(err, io.EOF):
			g.ended = true
		case err != nil:
			return workbookFault(row.Number, err)
		case row.Number >= g.firstLine:
			g.ahead, g.aheadBytes = append(g.ahead, row), g.aheadBytes+row.memory()
		}
	}
	return nil
}

// sample returns the rows read ahead, all as wide as the widest, as a spreadsheet would save them.
func (g *sheetGrid) sample() []grid.SampleRow {
	rows := g.ahead[:max(len(g.ahead)-g.footer, 0)]
	width := 0
	for _, r := range rows {
		width = max(width, len(r.Cells))
	}
	var sample []grid.SampleRow
	for i, r := range rows {
		afterGap := i > 0 && rows[i-1].Number < r.Number-1
		sample = append(sample, grid.NewSampleRow(withWidth(r.Cells, width), r.Number, afterGap))
	}
	return sample
}

// ReleaseFooter lets the rows that were left out at the end be read.
func (g *sheetGrid) ReleaseFooter() { g.footer = 0 }

func (g *sheetGrid) Next() ([][]byte, int, error) {
	if err := g.readAhead(1); err != nil {
		return nil, 0, err
	}
	if len(g.ahead) <= g.footer {
		if g.firstZero != nil && g.sheet.ZerosArePlaceholders() {
			return nil, 0, g.firstZero
		}
		return nil, 0, io.EOF
	}
	r := g.ahead[0]
	g.ahead, g.aheadBytes = g.ahead[1:], g.aheadBytes-r.memory()
	if fault := g.formulaFault(r.Number, r.Unsaved, "has no saved value"); fault != nil {
		return nil, r.Number, fault
	}
	if g.firstZero == nil {
		g.firstZero = g.formulaFault(r.Number, r.Zeros, "was never calculated, and is saved as 0 like all the others")
	}
	cells := withWidth(r.Cells, g.width)
	if g.merges != nil {
		g.merges.fill(r.Number, cells, g.names)
	}
	return cells, r.Number, nil
}

// formulaFault refuses the first of a row's cells whose value is needed, if any is.
func (g *sheetGrid) formulaFault(line int, cells []int, fault string) *tablefile.Error {
	for _, i := range cells {
		if i >= len(g.unused) || !g.unused[i] {
			return tablefile.Errorf(line, "in column %d, a formula %s: open the workbook in a spreadsheet program, recalculate and save it, "+
				"or leave the cell out with --ignore or --skip-footer", i+1, fault)
		}
	}
	return nil
}

// withWidth adds or drops blank cells at the end of a row.
func withWidth(cells [][]byte, width int) [][]byte {
	for len(cells) > width && len(bytes.TrimSpace(cells[len(cells)-1])) == 0 {
		cells = cells[:len(cells)-1]
	}
	return append(slices.Clip(cells), make([][]byte, max(width-len(cells), 0))...)
}
