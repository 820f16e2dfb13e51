package export

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zip"
	"github.com/xuri/excelize/v2"
)

// spreadsheetDigits is how many digits of a number a spreadsheet keeps.
const spreadsheetDigits = 15

func (t *Table) writeWorkbook(ctx context.Context, out io.Writer) error {
	if t.count >= excelize.TotalRows {
		return fmt.Errorf("the table has %d rows, and a sheet holds %d below its header: write .csv or .parquet, or give --prefix",
			t.count, excelize.TotalRows-1)
	}
	book := excelize.NewFile(excelize.Options{TmpDir: t.options.ScratchDir})
	defer book.Close()
	// The library would otherwise build the whole archive in memory.
	book.SetZipWriter(func(io.Writer) excelize.ZipWriter { return zip.NewWriter(out) })
	sheet, err := book.NewStreamWriter(book.GetSheetName(0))
	if err != nil {
		return err
	}
	if err := sheet.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return err
	}
	values, written := make([]any, len(t.columns)), 0
	write := func(row Row) (err error) {
		for i, cell := range row.Cells {
			if values[i], err = sheetValue(cell); err != nil {
				return t.cellError(row, i, err)
			}
		}
		written++
		return sheet.SetRow("A"+strconv.Itoa(written), values)
	}
	var header Row
	for _, c := range t.columns {
		header.Cells = append(header.Cells, appendQuoted(nil, c.name))
	}
	if err := write(header); err != nil {
		return err
	}
	if err := t.Each(ctx, write); err != nil {
		return err
	}
	if err := sheet.Flush(); err != nil {
		return err
	}
	return book.Write(io.Discard)
}

func (t *Table) cellError(row Row, i int, err error) error {
	return fmt.Errorf("in the column %.80q of the key %.80q, %w", t.columns[i].name, row.Key, err)
}

// sheetValue returns a cell as the library takes it. It refuses the text that the library would cut or change.
func sheetValue(cell jsontext.Value) (any, error) {
	text := Text(cell)
	switch {
	case len(text) == 0:
		return nil, nil
	case cell[0] == 't' || cell[0] == 'f':
		return cell[0] == 't', nil
	case cell.Kind() == '0' && len(significantDigits(text)) <= spreadsheetDigits && fitsDouble(text):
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
