package xlsx

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"strconv"
)

const maxColumns = 16384

// Sheet reads one worksheet. It holds nothing that needs closing.
type Sheet struct {
	book  *Workbook
	in    *tokens
	row   int // the number of the last row read
	width int // of the last row read
}

// Sheet starts to read the worksheet of that name.
func (w *Workbook) Sheet(name string) (*Sheet, error) {
	part, err := w.openPart(w.parts[name])
	if err != nil {
		return nil, err
	}
	return &Sheet{book: w, in: newTokens(part)}, nil
}

// Next returns the next row that is not blank, and its number from 1. After the last it returns io.EOF.
// The caller may keep the cells, but not change them.
func (s *Sheet) Next() (cells [][]byte, number int, err error) {
	for blank := true; blank; {
		start, err := s.in.nextStart("row")
		if err != nil {
			return nil, s.row, err
		}
		s.row++
		if given, err := strconv.Atoi(attribute(start, "r")); err == nil && given > 0 {
			s.row = given
		}
		if cells, err = s.readRow(); err != nil {
			return nil, s.row, err
		}
		for _, cell := range cells {
			blank = blank && len(bytes.TrimSpace(cell)) == 0
		}
	}
	s.width = len(cells)
	return cells, s.row, nil
}

func (s *Sheet) readRow() ([][]byte, error) {
	cells, column := make([][]byte, 0, s.width), 0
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
		text, err := s.readCell(element)
		if err != nil {
			return fmt.Errorf("in column %d, %w", column, err)
		}
		if len(text) > 0 {
			cells = append(append(cells, make([][]byte, column-1-len(cells))...), text)
		}
		return nil
	})
	return cells, err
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

func (s *Sheet) readCell(element xml.StartElement) ([]byte, error) {
	var value []byte
	isFormula := false
	err := s.in.children(func(child xml.StartElement) (err error) {
		switch child.Name.Local {
		case "v":
			value, err = s.in.appendText(nil)
		case "is":
			value, err = s.in.appendRichText(nil)
		case "f":
			isFormula = true
		}
		return err
	})
	switch kind := attribute(element, "t"); {
	case err != nil:
		return nil, err
	case kind == "str" || kind == "inlineStr":
		return value, nil
	case len(value) == 0 && isFormula:
		return nil, fmt.Errorf("a formula has no saved value: open the workbook in a spreadsheet program and save it")
	case len(value) == 0 || kind == "e":
		return value, nil
	case kind == "s":
		i, err := strconv.Atoi(string(bytes.TrimSpace(value)))
		if text, ok := s.book.sharedString(i); ok && err == nil {
			return text, nil
		}
		return nil, fmt.Errorf("the shared string %.20q is missing", value)
	case kind == "b" && (string(value) == "1" || string(value) == "true"):
		return []byte("TRUE"), nil
	case kind == "b":
		return []byte("FALSE"), nil
	case kind == "d":
		return s.format(element).isoDate(value), nil
	}
	text, err := s.format(element).text(string(bytes.TrimSpace(value)), s.book.date1904)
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
