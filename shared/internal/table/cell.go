// Package table says what a row is: how its cells and its key are spelt in a record, and what types they have.
// Files, PostgreSQL and the server all use it, so that they agree. It does no I/O.
package table

import (
	"bytes"
	"encoding/base64"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/compactjson"
)

// Cell is a value on its way into a row: text, which is stored as a JSON string, or JSON.
// JSON with no data is a member that the row lacks.
type Cell struct {
	Data   []byte
	IsJSON bool
}

// Null is the cell that has no value.
var Null = Cell{Data: []byte("null"), IsJSON: true}

// JSONCell sorts a valid value's members at every depth, and spells its strings one way. Numbers keep their digits.
func JSONCell(value jsontext.Value) (Cell, error) {
	var err error
	if kind := value.Kind(); kind == '{' || kind == '[' || bytes.IndexByte(value, '\\') >= 0 {
		value = value.Clone()
		err = value.Format(jsontext.ReorderRawObjects(true))
	}
	return Cell{Data: value, IsJSON: true}, err
}

// Text returns the cell as [Text] returns a stored one.
func (c Cell) Text() []byte {
	if c.IsJSON {
		return Text(c.Data)
	}
	return c.Data
}

// Text returns a stored cell as text: a string without its quotes, nothing for null, and anything else as JSON.
func Text(cell jsontext.Value) []byte {
	switch {
	case IsNull(cell):
		return nil
	case cell[0] != '"':
		return cell
	case bytes.IndexByte(cell, '\\') < 0:
		return cell[1 : len(cell)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, cell) // It was checked when it was read or stored.
	return text
}

// IsNull reports whether a stored cell is null or absent.
func IsNull(cell jsontext.Value) bool { return len(cell) == 0 || cell[0] == 'n' }

// Blank reports whether text has nothing but white space.
func Blank(text []byte) bool {
	startsVisibly := len(text) > 0 && text[0] > ' ' && text[0] < utf8.RuneSelf
	return !startsVisibly && len(bytes.TrimSpace(text)) == 0
}

// AppendQuoted appends text, which must be valid UTF-8, as a JSON string.
func AppendQuoted[S string | []byte](b []byte, text S) []byte {
	if compactjson.PlainEnd([]byte(text), 0) == len(text) {
		return append(append(append(b, '"'), text...), '"')
	}
	b, _ = jsontext.AppendQuote(b, text)
	return b
}

// WholeValue returns a payload as one cell: JSON as it is, text as a string, and binary as a string of base64.
func WholeValue(form api.Form, payload []byte) jsontext.Value {
	switch form {
	case api.JSON:
		return payload
	case api.Binary:
		return AppendQuoted(nil, base64.StdEncoding.EncodeToString(payload))
	default:
		return AppendQuoted(nil, payload)
	}
}
