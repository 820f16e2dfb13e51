// Package parquet reads the rows of a Parquet file of any schema as JSON values, and writes a table with typed columns.
//
// The library's reader will not do. It expands whole pages and rows at whatever size a file states, so that a few hundred
// bytes can take gigabytes, and it refuses some files that Spark and Hadoop write. This one decodes a value at a time.
package parquet

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Reader reads a file's rows in order. A row's line is its number.
type Reader struct {
	header  tablefile.Row
	index   *rangeIndex // the first column, if the metadata has one
	columns []*node     // nil for one that is unused

	rows   int64
	groups []rowGroup // still to be read
	left   int64      // rows of the present group

	values []byte
	row    tablefile.Row
}

// NewReader reads a file's schema. A column that is unused is given as null, whatever its type.
func NewReader(in *io.SectionReader, options tablefile.Options) (*Reader, error) {
	r := new(Reader)
	if err := r.open(in, options); err != nil {
		return nil, unreadable(0, err)
	}
	return r, nil
}

func unreadable(line int, err error) error {
	return tablefile.Errorf(line, "the Parquet file cannot be read: %.300v", err)
}

func (r *Reader) open(in *io.SectionReader, options tablefile.Options) error {
	footer, err := readFooter(in)
	if err != nil {
		return err
	}
	if len(footer.Schema) == 0 {
		return damaged("it has no schema")
	}
	root, schema := new(node), schemaReader{pages: newPages(in), elements: footer.Schema[1:]}
	if err := schema.children(root, footer.Schema[0], 0); err != nil {
		return err
	}
	for _, group := range footer.RowGroups {
		if len(group.Chunks) != len(schema.leaves) || group.Rows < 0 {
			return errColumnsDisagree
		}
		r.rows += group.Rows
	}
	frame, lacked := parseFrame(footer.metadata("pandas")), arrowTypesLacked(footer.metadata("ARROW:schema"))
	frame.addLacked(lacked)
	for _, column := range root.children {
		column.lacks = cmp.Or(lacked[column.name], column.lacks)
		r.header.Names, r.header.Types = append(r.header.Names, column.name), append(r.header.Types, column.columnType())
	}
	r.nameStoredIndexes(options)
	r.columns, r.groups = root.children, footer.RowGroups
	for i, name := range r.header.Names {
		if options.IsUnused(name) {
			r.columns[i] = nil
		}
	}
	if index, ok := frame.rangeOf(r.rows); ok {
		name := tablefile.FreeName(cmp.Or(string(table.Text(index.Name)), tablefile.IndexName), r.header.Names)
		r.index, r.header.Index = &index, append(r.header.Index, name)
		r.header.Names = slices.Insert(r.header.Names, 0, name)
		r.header.Types = slices.Insert(r.header.Types, 0, table.Type{Kind: table.KindInteger})
	}
	if r.row.Names = r.header.Names; len(r.row.Names) == 0 {
		r.groups = nil
	}
	return nil
}

// nameStoredIndexes treats the unnamed levels of an index as a CSV file's unnamed column, unless the feed has them by pandas' names.
func (r *Reader) nameStoredIndexes(options tablefile.Options) {
	const mostLevels = 32
	for i, stored := range r.header.Names {
		match := storedIndex.FindStringSubmatch(stored)
		if match == nil || options.Knows(stored) || len(r.header.Index) == mostLevels {
			continue
		}
		name := tablefile.IndexName
		if match[1] != "0" {
			name += "_" + match[1]
		}
		r.header.Names[i] = tablefile.FreeName(name, r.header.Names)
		r.header.Index = append(r.header.Index, r.header.Names[i])
	}
}

// Header returns the names and types of the top-level columns.
func (r *Reader) Header() (tablefile.Row, bool) { return r.header, true }

// Len returns the number of rows that the file says it has.
func (r *Reader) Len() int64 { return r.rows }

// Notes returns nothing, since nothing is assumed.
func (r *Reader) Notes() []string { return nil }

// Next returns the next row.
func (r *Reader) Next() (tablefile.Row, error) {
	r.row.Line++
	for r.left == 0 {
		if len(r.groups) == 0 {
			return r.row, io.EOF
		}
		if err := r.startGroup(); err != nil {
			return r.row, unreadable(r.row.Line, err)
		}
	}
	r.left--
	r.values, r.row.Cells = r.values[:0], r.row.Cells[:0]
	if r.index != nil {
		r.values = strconv.AppendInt(r.values, r.index.Start+int64(r.row.Line-1)*r.index.Step, 10)
		r.row.Cells = append(r.row.Cells, table.Cell{Data: r.values, IsJSON: true})
	}
	for _, column := range r.columns {
		cell, err := r.cell(column)
		if err != nil {
			return r.row, err
		}
		r.row.Cells = append(r.row.Cells, cell)
	}
	return r.row, nil
}

func (r *Reader) startGroup() error {
	group := r.groups[0]
	r.groups, r.left = r.groups[1:], group.Rows
	for _, column := range r.columns {
		if column == nil || group.Rows == 0 {
			continue
		}
		for i, l := range column.leaves {
			if err := l.start(group.Chunks[column.firstLeaf+i]); err != nil {
				return column.locate(err)
			}
		}
	}
	return nil
}

func (n *node) locate(err error) error { return fmt.Errorf("in the column %.80q, %w", n.name, err) }

func (r *Reader) cell(column *node) (_ table.Cell, err error) {
	if column == nil {
		return table.Null, nil
	}
	start := len(r.values)
	if r.values, err = column.appendField(r.values); err != nil {
		return table.Cell{}, unreadable(r.row.Line, column.locate(err))
	}
	for _, l := range column.leaves {
		if l.ended != (r.left == 0) || (!l.ended && l.repetition != 0) {
			return table.Cell{}, unreadable(r.row.Line, column.locate(errColumnsDisagree))
		}
	}
	cell, err := table.JSONCell(r.values[start:])
	if err != nil {
		return cell, tablefile.JSONFault(r.row.Line, err)
	}
	return cell, nil
}
