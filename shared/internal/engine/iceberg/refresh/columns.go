package refresh

import (
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	spec "github.com/sealfeed/sealfeed/shared/internal/format/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
)

// column is a column of the table, with the type that the feed has for it.
type column struct {
	ID   int            `json:"id"`
	Name string         `json:"name"`
	Type api.ColumnType `json:"type"`
}

func (c column) parsedType() table.Type {
	t, _ := table.ParseType(c.Type) // It comes from a schema.
	return t
}

// icebergType returns a type as Iceberg has it. Format 2 has nothing for JSON but a string.
func icebergType(t table.Type) string {
	switch t.Kind {
	case table.KindInteger:
		return "long"
	case table.KindUndecided, table.KindText, table.KindJSON:
		return "string"
	default:
		return t.String()
	}
}

func fieldsOf(columns []column) []spec.Field {
	fields := make([]spec.Field, len(columns))
	for i, c := range columns {
		fields[i] = spec.Field{ID: c.ID, Name: c.Name, Type: icebergType(c.parsedType())}
	}
	return fields
}

// promotes reports whether Iceberg lets a column go from one type to another.
func promotes(from, to table.Type) bool {
	if from.Kind == table.KindDecimal && to.Kind == table.KindDecimal {
		return from.Scale == to.Scale && from.Precision <= to.Precision
	}
	return icebergType(from) == icebergType(to)
}

// evolve gives the table the columns of a layout. A column keeps its id if Iceberg allows its new type, and so does one that has
// only a new name: it has the place and the type of one that is gone. It drops all the files, unless they still read right.
func (c *contents) evolve(layout arrow.Batch) {
	columns, filesHold := make([]column, len(layout)), true
	isGone := func(old column) bool {
		return !slices.ContainsFunc(layout, func(next arrow.Column) bool { return next.Name == old.Name })
	}
	places := make(map[string]int, len(c.Columns))
	for i, old := range c.Columns {
		places[old.Name] = i
	}
	for i, next := range layout {
		columns[i] = column{Name: next.Name, Type: next.Type.Name()}
		if at, known := places[next.Name]; known {
			was := c.Columns[at].parsedType()
			if promotes(was, next.Type) {
				columns[i].ID = c.Columns[at].ID
			}
			filesHold = filesHold && promotes(was, next.Type) && was.Kind == next.Type.Kind
		} else if i < len(c.Columns) && c.Columns[i].Type == columns[i].Type && isGone(c.Columns[i]) {
			columns[i].ID, filesHold = c.Columns[i].ID, false
		}
		if columns[i].ID == 0 {
			c.LastID++
			columns[i].ID = c.LastID
		}
	}
	if c.Columns = columns; !filesHold {
		c.Files = nil
	}
}
