package table

import (
	"bytes"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
)

// MergedRow is the outcome of [Schema.MergeRows].
type MergedRow struct {
	Row       []byte
	Conflicts []string // the columns that both sides changed, to different values
	FromLeft  bool     // it has a cell that differs from the right's
	FromRight bool     // it has one that differs from the left's
}

// MergeRows takes from each of two rows the cells that it has changed since a base. A cell that both have changed comes from the
// preferred side. The rows must be JSON objects. The schema may be nil, and cells are then equal only as JSON.
func (s *Schema) MergeRows(base, left, right []byte, prefer api.Side) (merged MergedRow) {
	was, ofLeft, ofRight := cellsByName(base), cellsByName(left), cellsByName(right)
	all := maps.Clone(ofLeft)
	maps.Copy(all, ofRight)
	var names []string
	var cells []Cell
	for _, name := range slices.Sorted(maps.Keys(all)) {
		cell, equal := ofLeft[name], s.equality(name)
		if !equal(cell, ofRight[name]) {
			leftChanged, rightChanged := !equal(was[name], cell), !equal(was[name], ofRight[name])
			if leftChanged && rightChanged {
				merged.Conflicts = append(merged.Conflicts, name)
			}
			if rightChanged && (!leftChanged || prefer == api.Right) {
				cell, merged.FromRight = ofRight[name], true
			} else {
				merged.FromLeft = true
			}
		}
		if cell != nil {
			names, cells = append(names, name), append(cells, Cell{Data: cell, IsJSON: true})
		}
	}
	merged.Row = NewEncoder(names, ByName, nil).AppendRow(nil, cells)
	return merged
}

// equality returns the test of two cells of a column. Without a schema, a missing member is not the same as null.
func (s *Schema) equality(name string) func(a, b jsontext.Value) bool {
	if s != nil {
		return s.TypeOf(name).Equal
	}
	return func(a, b jsontext.Value) bool {
		return bytes.Equal(a, b) || (a != nil && b != nil && Type{Kind: KindJSON}.Equal(a, b))
	}
}

func cellsByName(row []byte) map[string]jsontext.Value {
	cells := make(map[string]jsontext.Value)
	for label, cell := range Members(row) {
		cells[string(Text(label))] = cell
	}
	return cells
}

// IsRow reports whether a record's value is a JSON object.
func IsRow(r *api.Record) bool { return r.Form == api.JSON && r.Value[0] == '{' }
