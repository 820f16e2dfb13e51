package xlsx

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zip"
	"github.com/xuri/excelize/v2"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// spreadsheetDigits is how many digits of a number a spreadsheet keeps.
const spreadsheetDigits = 15

// MaxRows is how many rows a sheet holds below its header.
const MaxRows = excelize.TotalRows - 1

// Writer writes a workbook of one sheet.
type Writer struct {
	book    *excelize.File
	sheet   *excelize.StreamWriter
	values  []any // as the library takes them
	written int
}

// NewWriter starts a workbook, whose rows wait in a file in scratchDir. The caller must close it.
func NewWriter(out io.Writer, columns []tablefile.Column, scratchDir string) (_ *Writer, err error) {
	w := &Writer{book: excelize.NewFile(excelize.Options{TmpDir: scratchDir}), values: make([]any, len(columns))}
	// The library would otherwise build the whole archive in memory.
	w.book.SetZipWriter(func(io.Writer) excelize.ZipWriter { return zip.NewWriter(out) })
	if w.sheet, err = w.book.NewStreamWriter(w.book.GetSheetName(0)); err != nil {
		return w, err
	}
	if err := w.sheet.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return w, err
	}
	var header []jsontext.Value
	for _, c := range columns {
		header = append(header, table.AppendQuoted(nil, c.Name))
	}
	return w, w.Write(header)
}

func (w *Writer) Write(cells []jsontext.Value) (err error) {
	for i, cell := range cells {
		if w.values[i], err = sheetValue(cell); err != nil {
			return &tablefile.CellError{Column: i, Cause: err.Error()}
		}
	}
	w.written++
	return w.sheet.SetRow("A"+strconv.Itoa(w.written), w.values)
}

// Finish writes the archive.
func (w *Writer) Finish() error {
	if err := w.sheet.Flush(); err != nil {
		return err
	}
	return w.book.Write(io.Discard)
}

// Close removes the temporary file.
func (w *Writer) Close() error { return w.book.Close() }

// sheetValue returns a cell as the library takes it. It refuses the text that the library would cut or change.
func sheetValue(cell jsontext.Value) (any, error) {
	text := table.Text(cell)
	switch {
	case len(text) == 0:
		return nil, nil
	case cell[0] == 't' || cell[0] == 'f':
		return cell[0] == 't', nil
	case cell.Kind() == '0' && len(table.SignificantDigits(text)) <= spreadsheetDigits && table.FitsDouble(text):
		return strconv.ParseFloat(string(text), 64)
	case len(text) > excelize.TotalCellChars && len(utf16.Encode(bytes.Runes(text))) > excelize.TotalCellChars:
		return nil, fmt.Errorf("the text is longer than the %d characters of a workbook's cell: write .csv or .parquet", excelize.TotalCellChars)
	case bytes.ContainsFunc(text, notInXML):
		return nil, fmt.Errorf("the text %.40q has a control character, which a workbook cannot hold: write .csv or .parquet", text)
	}
	return string(text), nil
}

func notInXML(r rune) bool {
	return (r < ' ' && r != '\t' && r != '\n' && r != '\r') || r == 0xfffe || r == 0xffff
}
