// Package json reads tables whose rows are JSON objects, in an array or one after another, and writes them a line each.
package json

import (
	"bytes"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Reader reads NDJSON and JSON arrays, whose rows are objects.
type Reader struct {
	values *values
	rows   int
	nested string // a member of the first row that could hold the real rows

	row     tablefile.Row
	input   bytes.Buffer
	decoder jsontext.Decoder
}

// NewReader reads the rows of text, or those of the array that the option Rows names.
func NewReader(text io.Reader, options tablefile.Options) *Reader {
	return &Reader{values: newValues(text, options.Rows)}
}

// Header reports that there is none.
func (f *Reader) Header() (tablefile.Row, bool) { return tablefile.Row{}, false }

// Next returns the next object, with its members in the order in which they are written.
func (f *Reader) Next() (tablefile.Row, error) {
	object, line, err := f.values.next()
	if err != nil {
		return tablefile.Row{Line: line}, err
	}
	if object.Kind() != '{' {
		return tablefile.Row{Line: line}, tablefile.Errorf(line, "a row must be a JSON object, not %.40q", []byte(object))
	}
	f.row.Line = line
	if err := f.split(object); err != nil {
		return f.row, tablefile.JSONFault(line, err)
	}
	if f.rows++; f.rows == 1 && !f.values.array {
		f.nested = f.row.NestedRows()
	}
	return f.row, nil
}

// split lists an object's members in the order in which they are written.
func (f *Reader) split(object []byte) error {
	f.input = *bytes.NewBuffer(object)
	f.decoder.Reset(&f.input)
	f.row.Names, f.row.Cells = f.row.Names[:0], f.row.Cells[:0]
	if _, err := f.decoder.ReadToken(); err != nil {
		return err
	}
	for f.decoder.PeekKind() != '}' {
		name, err := f.decoder.ReadToken()
		if err != nil {
			return err
		}
		f.row.Names = append(f.row.Names, name.String())
		value, err := f.decoder.ReadValue()
		if err != nil {
			return err
		}
		end := int(f.decoder.InputOffset())
		c, err := table.JSONCell(object[end-len(value) : end])
		if err != nil {
			return err
		}
		f.row.Cells = append(f.row.Cells, c)
	}
	return nil
}

// Notes remarks on a file that is one object.
func (f *Reader) Notes() []string {
	if f.rows != 1 || f.nested == "" {
		return nil
	}
	return []string{
		fmt.Sprintf("the file is one object, and so one row: if the rows are inside it, give --rows %s", table.ShellWord(f.nested)),
	}
}
