package xlsx

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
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
	columns []tablefile.Column
	styles  []int // of each column; 0 for none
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
	w.columns = make([]tablefile.Column, len(columns))
	if err := w.Write(header); err != nil {
		return w, err
	}
	w.columns, w.styles = columns, make([]int, len(columns))
	for i, c := range columns {
		if code := formatCode(c.Type); code != "" {
			if w.styles[i], err = w.book.NewStyle(&excelize.Style{CustomNumFmt: &code}); err != nil {
				return w, err
			}
		}
	}
	return w, nil
}

func (w *Writer) Write(cells []jsontext.Value) (err error) {
	for i, cell := range cells {
		if value, ok := typedValue(w.columns[i].Type, cell); ok {
			w.values[i] = excelize.Cell{StyleID: w.styles[i], Value: value}
			continue
		}
		if kind := w.columns[i].Type.Kind; (kind == table.KindText || kind == table.KindJSON) && !table.IsNull(cell) {
			cell = table.AppendQuoted(nil, table.Text(cell))
		}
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

// formatCode returns the number format that shows a type's values in full.
func formatCode(t table.Type) string {
	const mostDecimals = 30
	switch t.Kind {
	case table.KindInteger:
		return "0"
	case table.KindDecimal:
		return strings.TrimSuffix("0."+strings.Repeat("0", min(t.Scale, mostDecimals)), ".")
	case table.KindDate:
		return "yyyy-mm-dd"
	case table.KindTime:
		return "hh:mm:ss"
	case table.KindTimestamp:
		return "yyyy-mm-dd hh:mm:ss"
	default:
		return ""
	}
}

// A spreadsheet counts days from 1900, which it takes for a leap year. So it is right only from March of that year.
const (
	serialOf1970 = 25569
	firstSerial  = 61
)

// typedValue returns a cell as a number or a boolean, if a spreadsheet holds its value exactly. Otherwise it stays text.
func typedValue(t table.Type, cell jsontext.Value) (_ any, ok bool) {
	v, err := t.Parse(cell)
	if err != nil || v.Null {
		return nil, false
	}
	switch t.Kind {
	case table.KindInteger, table.KindDecimal, table.KindDouble:
		text := table.Spelling{}.Append(nil, t, &v)
		number, _ := strconv.ParseFloat(string(text), 64)
		return number, len(table.SignificantDigits(text)) <= spreadsheetDigits && !math.IsNaN(number) && !math.IsInf(number, 0)
	case table.KindBoolean:
		return v.Int == 1, true
	case table.KindDate:
		return v.Int + serialOf1970, v.Int+serialOf1970 >= firstSerial
	case table.KindTime:
		return float64(v.Int) / table.MicrosPerDay, v.Int%table.MicrosPerSecond == 0
	case table.KindTimestamp:
		serial := float64(v.Int)/table.MicrosPerDay + serialOf1970
		return serial, v.Int%table.MicrosPerSecond == 0 && serial >= firstSerial
	default:
		return nil, false
	}
}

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
