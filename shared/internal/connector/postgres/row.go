package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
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

func (r row) record(version int64) api.Record {
	record := api.Record{Key: r.key, Version: version, HasVersion: true, Form: api.JSON, Value: r.value}
	if r.value == nil {
		record.Form = api.Tombstone
	}
	if len(r.value) >= largeRow && !r.approximate {
		sign(&record)
	}
	return record
}

// size is the most bytes that its record has.
func (r row) size() int {
	if len(r.value) >= largeRow {
		return len(r.key) + len(r.value) + signatureBytes
	}
	return len(r.key) + len(r.value)
}

// layout is the columns in which a table's rows arrive, from a query or from the stream. It is not safe for concurrent use.
type layout struct {
	columns []column
	key     []int // indexes of columns
	hasJSON bool  // some column's text is passed on as it is
	mayOmit bool  // some column can be large enough for an update to leave it out
	types   *mirror.Types

	encoder  *spelling.Encoder
	cells    []spelling.Cell
	scratch  []byte
	keyParts [][]byte
	keyText  []byte
}

type column struct {
	tableColumn
	kind    *valueType
	ignored bool
	watched int // its place among the feed's types, if those must see its cells; or -1
}

// tuple is one row as PostgreSQL sends it.
type tuple struct {
	texts       [][]byte               // nil for NULL
	filled      map[int]jsontext.Value // the JSON of the columns that an update left out
	approximate bool                   // see [row]
}

func newLayout(ctx context.Context, types typeCache, columns []tableColumn, key, ignored []string) (*layout, error) {
	l := &layout{keyParts: make([][]byte, len(key))}
	var names []string
	for _, c := range columns {
		kind, err := types.get(ctx, c.TypeOID)
		if err != nil {
			return nil, err
		}
		l.columns, names = append(l.columns, column{c, kind, slices.Contains(ignored, c.Name), -1}), append(names, c.Name)
		l.hasJSON, l.mayOmit = l.hasJSON || kind.hasJSON(), l.mayOmit || kind.varies
	}
	l.encoder = spelling.NewEncoder(names, spelling.AsGiven, func(i int) bool { return l.columns[i].ignored })
	for _, name := range key {
		l.key = append(l.key, slices.Index(names, name))
	}
	return l, nil
}

// watch has the feed's types made to fit each row from now on.
func (l *layout) watch(ctx context.Context, feed *mirror.Feed) (err error) {
	if l.types, err = feed.Types(ctx); err != nil {
		return err
	}
	for i, c := range l.columns {
		if !c.ignored {
			l.columns[i].watched = l.types.Watched(c.Name)
		}
	}
	return nil
}

// keyOf returns a row's key.
func (l *layout) keyOf(texts [][]byte) string {
	l.keyText = l.keyText[:0]
	for part, i := range l.key {
		start := len(l.keyText)
		l.keyText = l.columns[i].kind.appendJSON(l.keyText, texts[i])
		cell := l.keyText[start:]
		text := spelling.Text(cell)
		// The JSON string "1" keeps its quotes, or it would have the key of the number.
		if spelling.IsNull(cell) || (l.columns[i].kind.hasJSON() && jsontext.Value(text).IsValid()) {
			text = cell
		}
		l.keyParts[part] = text
	}
	return spelling.Key(l.keyParts)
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

// rowOf turns a tuple into a key and a value. A row that cannot be stored has only its key.
func (l *layout) rowOf(t tuple) (row, *unstorableError) {
	r := row{key: l.keyOf(t.texts), approximate: t.approximate}
	values := l.scratch[:0]
	l.cells = l.cells[:0]
	for i := range l.columns {
		value, isFilled := t.filled[i]
		if c := &l.columns[i]; !isFilled && !c.ignored {
			start := len(values)
			values = c.kind.appendJSON(values, t.texts[i])
			value = values[start:]
		}
		l.cells = append(l.cells, spelling.Cell{Data: value, IsJSON: true})
	}
	l.scratch = l.encoder.AppendRow(values, l.cells)
	value, cause := l.check(r.key, l.scratch[len(values):])
	if cause != "" {
		return r, l.unstorable(r.key, cause)
	}
	for i := range l.columns {
		if watched := l.columns[i].watched; watched >= 0 {
			l.types.Observe(watched, l.cells[i].Data)
		}
	}
	r.value = bytes.Clone(value)
	return r, nil
}

// check returns the value of the last row as it is stored, or why it cannot be.
func (l *layout) check(key string, value []byte) (stored []byte, cause string) {
	const surelyFits = 64 << 10
	if !slices.ContainsFunc(l.keyParts, func(part []byte) bool { return !spelling.Blank(part) }) {
		return nil, "its key is empty"
	}
	if !l.hasJSON && len(value) < surelyFits && storableKey(key) {
		return value, ""
	}
	record := api.Record{Key: key, Form: api.JSON, Value: value}
	if refused, ok := errors.AsType[*api.Error](record.Normalize()); ok {
		return nil, refused.Detail
	}
	return record.Value, ""
}

func (l *layout) unstorable(key, cause string) *unstorableError {
	problem := &unstorableError{key: key, cause: cause}
	for i, cell := range l.cells {
		if len(cell.Data) > problem.largestBytes {
			problem.largestColumn, problem.largestBytes = l.columns[i].Name, len(cell.Data)
		}
	}
	return problem
}
