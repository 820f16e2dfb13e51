package xlsx

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"slices"
	"strconv"

	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

const maxColumns = 16384

// Sheet reads one worksheet. It holds nothing that needs closing.
type Sheet struct {
	book  *workbook
	in    *tokens
	row   int // the number of the last row read
	width int // of the last row read

	calculated bool // some formula has had a saved value other than 0
}

// Sheet starts to read the worksheet of that name.
func (w *workbook) Sheet(name string) (*Sheet, error) {
	part, err := w.openPart(w.parts[name])
	if err != nil {
		return nil, err
	}
	return &Sheet{book: w, in: newTokens(part)}, nil
}

// SheetRow is a row that is not blank. The caller may keep its cells, but not change them.
type SheetRow struct {
	Number int // from 1
	Cells  [][]byte
	Bytes  int // of their text
	// These are indexes of cells that hold formulas: those with no saved value, whose text is "=", and those saved as 0.
	Unsaved, Zeros []int
}

// Next returns the next row. After the last it returns io.EOF. With an error, the row has only its number.
func (s *Sheet) Next() (SheetRow, error) {
	for {
		start, err := s.in.nextStart("row")
		if err != nil {
			return SheetRow{Number: s.row}, err
		}
		s.row++
		if given, err := strconv.Atoi(attribute(start, "r")); err == nil && given > 0 {
			s.row = given
		}
		row, err := s.readRow()
		if err != nil {
			return SheetRow{Number: s.row}, err
		}
		if slices.ContainsFunc(row.Cells, func(cell []byte) bool { return len(bytes.TrimSpace(cell)) > 0 }) {
			s.width = len(row.Cells)
			return row, nil
		}
	}
}

// ZerosArePlaceholders reports whether the formulas read so far were never calculated. XlsxWriter
// saves each as 0, and leaves the work to the program that opens the file.
func (s *Sheet) ZerosArePlaceholders() bool { return s.book.recalculate && !s.calculated }

func (s *Sheet) readRow() (SheetRow, error) {
	row, column := SheetRow{Number: s.row, Cells: make([][]byte, 0, s.width)}, 0
	err := s.in.children(func(element xml.StartElement) error {
		if element.Name.Local != "c" {
			return nil
		}
		previous := column
		if column = columnOf(attribute(element, "r")); column == 0 {
			column = previous + 1
		}
		if column <= previous || column > maxColumns {
			return fmt.Errorf("the cell %.20q is out of place", attribute(element, "r"))
		}
		text, err := s.readCell(element, &row, column-1)
		if err != nil {
			return fmt.Errorf("in column %d, %w", column, err)
		}
		if row.Bytes += len(text); row.Bytes > tablefile.MaxRowBytes {
			return fmt.Errorf("the row has more than %d MiB of text; a row may have 1 MiB", tablefile.MaxRowBytes>>20)
		}
		if len(text) > 0 {
			row.Cells = append(append(row.Cells, make([][]byte, column-1-len(row.Cells))...), text)
		}
		return nil
	})
	return row, err
}

// columnOf returns the column of a reference such as AB12, from 1, or 0 if it has none.
func columnOf(reference string) (column int) {
	for _, letter := range []byte(reference) {
		if letter < 'A' || letter > 'Z' || column > maxColumns {
			break
		}
		column = 26*column + int(letter-'A') + 1
	}
	return column
}

// readCell returns the text of a row's cell, and notes in the row if that comes from a formula that may not have been calculated.
func (s *Sheet) readCell(element xml.StartElement, row *SheetRow, index int) ([]byte, error) {
	var value []byte
	isFormula, hasValue := false, false
	err := s.in.children(func(child xml.StartElement) (err error) {
		switch child.Name.Local {
		case "v":
			hasValue = true
			value, err = s.in.appendText(nil)
		case "is":
			hasValue = true
			value, err = s.in.appendRichText(nil)
		case "f":
			isFormula = true
		}
		return err
	})
	kind := attribute(element, "t")
	isText := kind == "str" || kind == "inlineStr"
	switch {
	case err != nil:
		return nil, err
	case !isFormula:
	case !hasValue, len(value) == 0 && !isText:
		row.Unsaved = append(row.Unsaved, index)
		return []byte("="), nil
	case string(value) == "0" && (kind == "" || kind == "n"):
		row.Zeros = append(row.Zeros, index)
	default:
		s.calculated = true
	}
	switch {
	case isText:
		return value, nil
	case len(value) == 0 || kind == "e":
		return value, nil
	case kind == "s":
		i, err := strconv.ParseInt(string(bytes.TrimSpace(value)), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the shared string %.20q is missing", value)
		}
		return s.book.shared.at(i)
	case kind == "b" && (string(value) == "1" || string(value) == "true"):
		return []byte("TRUE"), nil
	case kind == "b":
		return []byte("FALSE"), nil
	case kind == "d":
		return s.format(element).isoDate(value), nil
	}
	text, err := s.format(element).text(string(bytes.TrimSpace(value)), s.book.date1904, s.book.decimalComma)
	return []byte(text), err
}

func (s *Sheet) format(cell xml.StartElement) numberFormat {
	style := 0
	if given := attribute(cell, "s"); given != "" {
		style, _ = strconv.Atoi(given) // A style that makes no sense is the default one.
	}
	if style < 0 || style >= len(s.book.formats) {
		return numberFormat{}
	}
	return s.book.formats[style]
}
