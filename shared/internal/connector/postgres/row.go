package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
)

// row is a key's new state.
type row struct {
	key   string
	value []byte // a JSON object; nil if the key is deleted
	// approximate says that some columns were read from the table after the change, so they may be newer than it,
	// or even belong to a later row with the same key. They must not be passed on to the row's next change.
	approximate bool
}

// layout is the columns in which a table's rows arrive, from a query or from the stream. It is not safe for concurrent use.
type layout struct {
	columns []column
	key     []int // indexes of columns
	scratch []byte
}

type column struct {
	tableColumn
	label   []byte // its name in JSON, with the colon
	kind    *valueType
	ignored bool
}

// tuple is one row as PostgreSQL sends it.
type tuple struct {
	texts [][]byte // nil for NULL
	// filled has the JSON of the columns that an update left out. An empty value means that the column no longer exists.
	filled      map[int]jsontext.Value
	approximate bool // see [row]
}

func (s *session) newLayout(ctx context.Context, t *table, columns []tableColumn) (*layout, error) {
	l := &layout{}
	for _, c := range columns {
		kind, err := s.types.get(ctx, c.TypeOID)
		if err != nil {
			return nil, err
		}
		l.columns = append(l.columns, column{c, append(appendString(nil, c.Name), ':'), kind, slices.Contains(t.ignored, c.Name)})
	}
	for _, name := range t.key {
		l.key = append(l.key, slices.IndexFunc(columns, func(c tableColumn) bool { return c.Name == name }))
	}
	return l, nil
}

// signature returns the name and the type of each column that is stored.
func (l *layout) signature() (columns []string) {
	for _, c := range l.columns {
		if !c.ignored {
			columns = append(columns, fmt.Sprint(c.Name, " ", c.TypeOID))
		}
	}
	return columns
}

// keyOf writes a row's key as a file load does: the text of its one column, or a JSON array of the texts of several.
func (l *layout) keyOf(texts [][]byte) string {
	if len(l.key) == 1 {
		return string(l.keyText(texts, l.key[0]))
	}
	key := []byte{'['}
	for _, i := range l.key {
		key = append(appendString(key, l.keyText(texts, i)), ',')
	}
	key[len(key)-1] = ']'
	return string(key)
}

// keyText returns a column's JSON, or what is inside the quotes if that is a string. It is good until the layout's next use.
func (l *layout) keyText(texts [][]byte, i int) []byte {
	l.scratch = l.columns[i].kind.appendJSON(l.scratch[:0], texts[i])
	if l.scratch[0] != '"' {
		return l.scratch
	}
	text, _ := jsontext.AppendUnquote(nil, l.scratch) // It was quoted just now.
	return text
}

// unstorableError is a row that no record can hold.
type unstorableError struct {
	key           string
	cause         string
	largestColumn string
	largestBytes  int
}

func (e *unstorableError) Error() string {
	return fmt.Sprintf("%s; its largest column is %s, with %d bytes", e.cause, e.largestColumn, e.largestBytes)
}

func storableKey(key string) bool { return key != "" && len(key) <= api.MaxKeyBytes }

// rowOf turns a tuple into a key and a value. The error is an [*unstorableError].
func (l *layout) rowOf(t tuple) (row, error) {
	problem := unstorableError{key: l.keyOf(t.texts)}
	b := append(l.scratch[:0], '{')
	for i, c := range l.columns {
		value, isFilled := t.filled[i]
		if c.ignored || (isFilled && len(value) == 0) {
			continue
		}
		b = append(b, c.label...)
		start := len(b)
		if isFilled {
			b = append(b, value...)
		} else {
			b = c.kind.appendJSON(b, t.texts[i])
		}
		if len(b)-start > problem.largestBytes {
			problem.largestColumn, problem.largestBytes = c.Name, len(b)-start
		}
		b = append(b, ',')
	}
	b[len(b)-1] = '}' // The key's columns are never left out, so there is a comma.
	l.scratch = b

	record := api.Record{Key: problem.key, Form: api.JSON, Value: b}
	if refused, ok := errors.AsType[*api.Error](record.Normalize()); ok {
		problem.cause = refused.Detail
	} else if problem.key == "" {
		problem.cause = "its key is empty"
	} else {
		return row{record.Key, bytes.Clone(record.Value), t.approximate}, nil
	}
	return row{}, new(problem)
}
