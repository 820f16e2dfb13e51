package export

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// TableOptions say how to lay out and write a table.
type TableOptions struct {
	Format     tablefile.Format
	Schema     *table.Schema         // at the table's commit, if the feed has one
	Order      []string              // the columns that the feed remembers, which come first
	Types      map[string]table.Type // of Parquet columns, in place of those that the cells suggest
	NoEscape   bool                  // in CSV, do not mark the cells that a spreadsheet would run
	ScratchDir string                // for a table that is too large for memory; by default the system's
}

// Table is the present rows of a feed, in key order, with their columns.
// Neither the columns nor their types are known before the last row, so the rows wait, on disk if there are many.
type Table struct {
	options TableOptions
	rows    sorter
	count   int64

	all     []*column // by id
	byName  map[string]*column
	columns []*column // those to write, in order
	holders keyHolders

	members []member // of the present row
	encoded []byte
}

// The ids of the two columns that a table may add to its rows' own.
const (
	keyID = iota
	valueID
)

type column struct {
	id      int
	name    string
	quoted  []byte // the name as a payload spells it
	profile table.Profile
	widest  int // of its cells

	// Where it first appears, in key order. The key is empty while no row has it.
	firstKey   string
	firstPlace int

	row  int64  // the last one that had it, from 1
	cell []byte // in that row
}

// ReadTable reads winning records, in any order. It leaves out tombstones, and records with no key.
func ReadTable(ctx context.Context, winners Records, options TableOptions) (*Table, error) {
	t := &Table{
		options: options, rows: sorter{dir: options.ScratchDir, runBytes: defaultRunBytes},
		all: []*column{{id: keyID, name: "key"}, {id: valueID, name: "value"}}, byName: make(map[string]*column),
	}
	if options.Schema != nil {
		t.options.Order = options.Schema.Names()
		for _, name := range t.options.Order {
			if _, err := t.columnNamed(table.AppendQuoted(nil, name)); err != nil {
				return nil, err
			}
		}
	}
	for record, err := range winners {
		if err == nil && record.Key != "" && record.Form != api.Tombstone {
			err = t.add(&record)
		}
		if err != nil {
			t.Close()
			return nil, err
		}
	}
	t.chooseColumns()
	if err := ctx.Err(); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close removes the table's temporary file.
func (t *Table) Close() { t.rows.close() }

// Len returns the number of rows.
func (t *Table) Len() int64 { return t.count }

// Names returns the names of the columns, in order.
func (t *Table) Names() []string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return names
}

func (t *Table) add(r *api.Record) error {
	t.count++
	isRow, err := t.split(r)
	if err != nil {
		return err
	}
	if !isRow {
		t.members = append(t.members[:0], member{column: t.all[valueID], value: table.WholeValue(r.Form, r.Value)})
	}
	if t.options.Schema == nil {
		t.holders.observe(r.Key, t.members, t.count)
	}
	typed := t.options.Format == tablefile.Parquet && (t.options.Schema == nil || len(t.options.Types) > 0)
	if typed && len(t.options.Types) > 0 { // The added key column is text, unless --type gives it a type that depends on its cells.
		t.all[keyID].profile.ObserveText([]byte(r.Key))
	}
	t.encoded = t.encoded[:0]
	for place, m := range t.members {
		c := m.column
		if c.firstKey == "" || r.Key < c.firstKey {
			c.firstKey, c.firstPlace = r.Key, place
		}
		if c.widest = max(c.widest, len(m.value)); typed {
			c.profile.Observe(m.value)
		}
		t.encoded = binary.AppendUvarint(binary.AppendUvarint(t.encoded, uint64(c.id)), uint64(len(m.value)))
		t.encoded = append(t.encoded, m.value...)
	}
	return t.rows.add(r.Key, t.encoded)
}

// split finds the members of a payload and their columns. It is no row unless it is an object with each name once.
func (t *Table) split(r *api.Record) (isRow bool, err error) {
	if r.Form != api.JSON || r.Value[0] != '{' {
		return false, nil
	}
	previous := t.members
	t.members = t.members[:0]
	for name, value := range table.Members(r.Value) {
		var c *column
		if place := len(t.members); place < len(previous) && bytes.Equal(previous[place].column.quoted, name) {
			c = previous[place].column
		} else if c, err = t.columnNamed(name); err != nil {
			return false, err
		}
		if c.row == t.count {
			return false, nil
		}
		c.row, c.cell = t.count, value
		t.members = append(t.members, member{c, value})
	}
	return true, nil
}

func (t *Table) columnNamed(quoted []byte) (*column, error) {
	name := table.Text(quoted)
	if c, known := t.byName[string(name)]; known {
		return c, nil
	}
	if len(t.all) >= maxColumns {
		return nil, fmt.Errorf("the rows have more than %d different members, which is too many for a table: use `sealfeed export`", maxColumns)
	}
	c := &column{id: len(t.all), name: string(name), quoted: bytes.Clone(quoted)}
	t.all, t.byName[c.name] = append(t.all, c), c
	return c, nil
}

// chooseColumns puts the remembered columns first, and the others as they first appear. A remembered
// column that no row has is left out, since it may be newer than the commit, unless there are no rows at all.
func (t *Table) chooseColumns() {
	places := make(map[string]int) // negative, so that any other column comes after
	for i, name := range t.options.Order {
		places[name] = i - len(t.options.Order)
		if t.count == 0 && t.options.Schema == nil {
			t.columns = append(t.columns, &column{name: name})
		}
	}
	for _, c := range t.all[valueID+1:] {
		if c.firstKey != "" || (t.options.Schema != nil && places[c.name] < 0) {
			t.columns = append(t.columns, c)
		}
	}
	slices.SortFunc(t.columns, func(a, b *column) int {
		return cmp.Or(cmp.Compare(places[a.name], places[b.name]), cmp.Compare(a.firstKey, b.firstKey), cmp.Compare(a.firstPlace, b.firstPlace))
	})
	own := t.Names()
	withFreeName := func(c *column) *column {
		for slices.ContainsFunc(own, func(name string) bool { return strings.EqualFold(name, c.name) }) {
			c.name = "_" + c.name
		}
		return c
	}
	if len(t.columns) == 0 || !t.holdsKey() {
		t.columns = slices.Insert(t.columns, 0, withFreeName(t.all[keyID]))
	}
	if t.all[valueID].firstKey != "" {
		t.columns = append(t.columns, withFreeName(t.all[valueID]))
	}
}

// holdsKey reports whether the rows' own columns have their keys.
func (t *Table) holdsKey() bool {
	if schema := t.options.Schema; schema != nil {
		return !slices.ContainsFunc(schema.Key, func(name string) bool { return schema.Index(name) < 0 })
	}
	return t.count == 0 || t.holders.holdKey()
}

// Row is a row's cells as JSON values, one for each column, and nil where it has no such member.
type Row struct {
	Key   []byte
	Cells []jsontext.Value
}

// Clone returns a copy that shares no memory with the row.
func (r Row) Clone() Row {
	clone := Row{Key: bytes.Clone(r.Key)}
	for _, cell := range r.Cells {
		clone.Cells = append(clone.Cells, cell.Clone())
	}
	return clone
}

// Each calls visit for each row, in key order. The row is good until visit returns.
func (t *Table) Each(ctx context.Context, visit func(Row) error) error {
	placeOf := make([]int, len(t.all))
	for place, c := range t.columns {
		placeOf[c.id] = place
	}
	row, addsKey := Row{Cells: make([]jsontext.Value, len(t.columns))}, t.columns[0] == t.all[keyID]
	var quotedKey []byte
	return t.rows.each(func(key, encoded []byte) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		clear(row.Cells)
		if row.Key = key; addsKey {
			quotedKey = table.AppendQuoted(quotedKey[:0], key)
			row.Cells[0] = quotedKey
		}
		for len(encoded) > 0 {
			id, n := binary.Uvarint(encoded)
			row.Cells[placeOf[id]], encoded = cutField(encoded[n:])
		}
		return visit(row)
	})
}
