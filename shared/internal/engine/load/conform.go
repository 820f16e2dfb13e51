package load

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// conformer makes a file's rows into rows of a schema, and tells whether they differ from those that the feed has.
type conformer struct {
	schema    *table.Schema
	checker   *table.Checker
	dialect   dialects
	dialects  []table.Dialect // of each column
	partial   bool            // a member that a row lacks keeps its cell
	checkKey  bool            // the rows' keys were not made from the schema's key columns
	mayReject bool            // a bad row may be left out, and must then widen no type

	misfits []*table.Misfit // of the last row

	given, stored *table.Splitter
	encoder       *table.Encoder
	cells         []table.Cell
}

func newConformer(schema *table.Schema, dialect dialects) *conformer {
	c := &conformer{
		schema: schema, checker: schema.NewChecker(), dialect: dialect,
		given: schema.NewSplitter(), stored: schema.NewSplitter(),
		encoder: table.NewEncoder(schema.Names(), table.ByName, nil), cells: make([]table.Cell, len(schema.Columns)),
	}
	for _, column := range schema.Columns {
		c.dialects = append(c.dialects, dialect.of(column.Name))
	}
	return c
}

// conform gives a row the cells to store, and reports whether any differs from the old row's. Each cell that is equal
// keeps its stored spelling. Old is nil if the key has no row. A row that has misfits is left as it was.
func (c *conformer) conform(r *row, old *api.Record) (differs bool) {
	if c.misfits = c.misfits[:0]; c.mayReject {
		c.checker.Checkpoint()
	}
	given, misfit := c.given.Split(&r.Record)
	if misfit != nil {
		c.misfits = append(c.misfits, misfit)
		return true
	}
	var stored []jsontext.Value
	if differs = old == nil; old != nil {
		stored, misfit = c.stored.Split(old)
		differs = misfit != nil
	}
	rewritten := false
	for i, cell := range given {
		if stored != nil && c.repeats(i, cell, stored[i]) {
			cell = stored[i]
		} else if cell, misfit = c.plain(i, cell); misfit != nil {
			c.misfits = append(c.misfits, misfit)
		} else if stored != nil && c.schema.Types[i].Equal(cell, stored[i]) {
			cell = stored[i]
		} else {
			differs = true
		}
		c.cells[i], rewritten = table.Cell{Data: cell, IsJSON: true}, rewritten || !bytes.Equal(cell, given[i])
		given[i] = cell
	}
	if stored != nil && differs {
		if misfit := c.schema.CheckChange(stored, given); misfit != nil {
			c.misfits = append(c.misfits, misfit)
		}
	}
	if len(c.misfits) > 0 {
		c.checker.Undo()
		return true
	}
	if differs && rewritten {
		r.Value = c.encoder.AppendRow(nil, c.cells)
	}
	if c.checkKey {
		if misfit := c.checker.Record(&r.Record); misfit != nil {
			c.misfits = append(c.misfits, misfit)
		}
	}
	return differs
}

// cellsOf returns the cells that a row would have, without checking them. They are good until the next call.
func (c *conformer) cellsOf(r *row, old *api.Record, partial bool) []jsontext.Value {
	given, _ := c.given.Split(&r.Record)
	stored, _ := c.stored.Split(old)
	for i, cell := range given {
		if cell == nil && partial {
			given[i] = stored[i]
		} else if plain, misfit := c.dialects[i].Plain(c.schema.Columns[i].Name, c.schema.Types[i], cell); misfit == nil {
			given[i] = plain
		}
	}
	return given
}

// repeats reports whether the file says nothing new of a cell: it leaves it out, or has it as `sealfeed table` writes it.
func (c *conformer) repeats(column int, given, stored jsontext.Value) bool {
	switch {
	case given == nil && c.partial:
		return true // If it does not fit, the server names it.
	case c.dialect.isNew && c.schema.Types[column].Kind.IsNumber():
		return false // The same text now has another meaning.
	case c.schema.Types[column].Kind == table.KindJSON && c.dialects[column].IsText:
		if given != nil && bytes.Equal(table.Text(given), stored) { // A frame writes a JSON string with its quotes.
			return true
		}
	}
	isWritten := c.dialect.IsText && c.isWrittenAs(table.Text(stored), table.Text(given)) && !table.IsNull(given)
	return (isWritten || bytes.Equal(given, stored)) && c.checker.Cell(column, stored) == nil
}

func (c *conformer) isWrittenAs(text, read []byte) bool {
	if last := len(read) - 1; c.dialect.keepsQuotes && last > 0 && read[0] == '"' && read[last] == '"' {
		// Only the quotes that CSV needs: a vendor's new ones around plain text are a change.
		inner := bytes.ReplaceAll(read[1:last], []byte(`""`), []byte(`"`))
		return tablefile.IsWrittenAs(text, inner) && (bytes.ContainsRune(text, '"') || !bytes.Equal(text, inner))
	}
	return tablefile.IsWrittenAs(text, read)
}

func (c *conformer) plain(column int, cell jsontext.Value) (jsontext.Value, *table.Misfit) {
	cell, misfit := c.dialects[column].Plain(c.schema.Columns[column].Name, c.schema.Types[column], cell)
	if misfit != nil {
		return nil, misfit
	}
	return cell, c.checker.Cell(column, cell)
}

// overlay returns a row with the members of an older one that it lacks.
func overlay(older, newer *api.Record) []byte {
	var names []string
	var cells []table.Cell
	seen := make(map[string]bool)
	for _, r := range []*api.Record{newer, older} {
		if r.Form != api.JSON || r.Value[0] != '{' {
			return newer.Value
		}
		for label, value := range table.Members(r.Value) {
			if name := string(table.Text(label)); !seen[name] {
				seen[name], names, cells = true, append(names, name), append(cells, table.Cell{Data: value, IsJSON: true})
			}
		}
	}
	return table.NewEncoder(names, table.ByName, nil).AppendRow(nil, cells)
}
