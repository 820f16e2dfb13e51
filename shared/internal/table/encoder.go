package table

import (
	"slices"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
)

// Order is the order in which an [Encoder] writes a row's members.
type Order int

// The orders.
const (
	AsGiven Order = iota // that of the columns, as PostgreSQL's rows have
	ByName               // that of RFC 8785, so that a row has one fingerprint whatever the order of a file's columns
)

// Encoder writes rows that have one list of columns as JSON objects.
type Encoder struct{ members []member }

type member struct {
	cell  int
	name  []uint16
	label []byte // the quoted name and a colon
}

// NewEncoder makes an encoder of rows with these columns. It leaves out those for which omit, if not nil, is true.
func NewEncoder(names []string, order Order, omit func(column int) bool) *Encoder {
	e := new(Encoder)
	for i, name := range names {
		if omit == nil || !omit(i) {
			e.members = append(e.members, member{i, utf16.Encode([]rune(name)), append(AppendQuoted(nil, name), ':')})
		}
	}
	if order == ByName {
		slices.SortStableFunc(e.members, func(a, b member) int { return slices.Compare(a.name, b.name) })
	}
	return e
}

// AppendRow appends a row that has a cell for each column.
func (e *Encoder) AppendRow(b []byte, cells []Cell) []byte {
	b = append(b, '{')
	start := len(b)
	for _, m := range e.members {
		cell := cells[m.cell]
		if cell.IsJSON && len(cell.Data) == 0 {
			continue
		}
		if len(b) > start {
			b = append(b, ',')
		}
		b = append(b, m.label...)
		if cell.IsJSON {
			b = append(b, cell.Data...)
		} else {
			b = AppendQuoted(b, cell.Data)
		}
	}
	return append(b, '}')
}

// Key returns a row's key: the text of its one key column, or a JSON array of the texts of several.
func Key(parts [][]byte) string {
	if len(parts) == 1 {
		return string(parts[0])
	}
	key := []byte{'['}
	for _, text := range parts {
		key = append(AppendQuoted(key, text), ',')
	}
	key[len(key)-1] = ']'
	return string(key)
}

// KeyParts returns the parts of a composite key, or nil for any other.
func KeyParts(key string) (parts []string) {
	if json.Unmarshal([]byte(key), &parts) != nil || len(parts) < 2 {
		return nil
	}
	return parts
}
