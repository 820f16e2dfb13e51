package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	spelling "github.com/sealfeed/sealfeed/shared/internal/table"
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
	encoder *spelling.Encoder
	cells   []spelling.Cell
	scratch []byte
}

type column struct {
	tableColumn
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
	var names []string
	for _, c := range columns {
		kind, err := s.types.get(ctx, c.TypeOID)
		if err != nil {
			return nil, err
		}
		l.columns = append(l.columns, column{c, kind, slices.Contains(t.ignored, c.Name)})
		names = append(names, c.Name)
	}
	l.encoder = spelling.NewEncoder(names, spelling.AsGiven, func(i int) bool { return l.columns[i].ignored })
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

// keyOf returns a row's key.
func (l *layout) keyOf(texts [][]byte) string {
	parts := make([][]byte, len(l.key))
	for part, i := range l.key {
		value := l.columns[i].kind.appendJSON(nil, texts[i])
		if parts[part] = value; !spelling.IsNull(value) {
			parts[part] = spelling.Text(value)
		}
	}
	return spelling.Key(parts)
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
	values := l.scratch[:0]
	l.cells = l.cells[:0]
	for i, c := range l.columns {
		value, isFilled := t.filled[i]
		if !isFilled && !c.ignored {
			start := len(values)
			values = c.kind.appendJSON(values, t.texts[i])
			value = values[start:]
		}
		if !c.ignored && len(value) > problem.largestBytes {
			problem.largestColumn, problem.largestBytes = c.Name, len(value)
		}
		l.cells = append(l.cells, spelling.Cell{Data: value, IsJSON: true})
	}
	l.scratch = l.encoder.AppendRow(values, l.cells)

	record := api.Record{Key: problem.key, Form: api.JSON, Value: l.scratch[len(values):]}
	if refused, ok := errors.AsType[*api.Error](record.Normalize()); ok {
		problem.cause = refused.Detail
	} else if problem.key == "" {
		problem.cause = "its key is empty"
	} else {
		return row{record.Key, bytes.Clone(record.Value), t.approximate}, nil
	}
	return row{}, new(problem)
}
