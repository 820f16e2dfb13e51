package fileload

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// objectFile parses NDJSON and JSON arrays, whose rows are objects.
type objectFile struct {
	values *values
	rows   int
	nested string // a member of the first row that could hold the real rows

	row     row
	input   bytes.Buffer
	decoder jsontext.Decoder
}

func (f *objectFile) header() (row, bool) { return row{}, false }

func (f *objectFile) next() (row, error) {
	object, line, err := f.values.next()
	if err != nil {
		return row{line: line}, err
	}
	if object.Kind() != '{' {
		return row{line: line}, errorf(line, "a row must be a JSON object, not %.40q", []byte(object))
	}
	f.row.line = line
	if err := f.split(object); err != nil {
		return f.row, jsonFault(line, err)
	}
	if f.rows++; f.rows == 1 && !f.values.array {
		f.nested = nestedRows(f.row)
	}
	return f.row, nil
}

// split lists an object's members in the order in which they are written.
func (f *objectFile) split(object []byte) error {
	f.input = *bytes.NewBuffer(object)
	f.decoder.Reset(&f.input)
	f.row.names, f.row.cells = f.row.names[:0], f.row.cells[:0]
	if _, err := f.decoder.ReadToken(); err != nil {
		return err
	}
	for f.decoder.PeekKind() != '}' {
		name, err := f.decoder.ReadToken()
		if err != nil {
			return err
		}
		f.row.names = append(f.row.names, name.String())
		value, err := f.decoder.ReadValue()
		if err != nil {
			return err
		}
		end := int(f.decoder.InputOffset())
		c, err := jsonCell(object[end-len(value) : end])
		if err != nil {
			return err
		}
		f.row.cells = append(f.row.cells, c)
	}
	return nil
}

// jsonCell sorts a valid value's members at every depth, and spells its strings one way. Numbers keep their digits.
func jsonCell(value jsontext.Value) (cell, error) {
	var err error
	if kind := value.Kind(); kind == '{' || kind == '[' || bytes.IndexByte(value, '\\') >= 0 {
		value = value.Clone()
		err = value.Format(jsontext.ReorderRawObjects(true))
	}
	return cell{data: value, isJSON: true}, err
}

func jsonFault(line int, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return errorf(line, "the member %.80q is there twice", syntax.JSONPointer.LastToken())
	}
	return errorf(line, "not valid JSON: %.200v", err)
}

// nestedRows returns the name of a row's largest array of objects, if it has any.
func nestedRows(r row) (name string) {
	largest := 0
	for i, c := range r.cells {
		if c.isJSON && len(c.data) > largest && bytes.HasPrefix(c.data, []byte("[{")) {
			name, largest = r.names[i], len(c.data)
		}
	}
	return name
}

func (f *objectFile) notes() []string {
	if f.rows != 1 || f.nested == "" {
		return nil
	}
	return []string{fmt.Sprintf("the file is one object, and so one row: if the rows are inside it, give --rows %s", shellWord(f.nested))}
}
