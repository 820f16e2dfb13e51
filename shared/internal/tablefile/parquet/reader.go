// Package parquet reads the rows of a Parquet file of any schema as JSON values, and writes a table with typed columns.
package parquet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Reader reads a file's rows in order. A row's line is its number.
type Reader struct {
	file    *parquet.File
	columns []*node
	skipped []bool // for each column

	groups []parquet.RowGroup // still to be read
	rows   parquet.Rows       // of the present group
	buffer []parquet.Row
	ready  []parquet.Row
	read   int64

	leaves leaves
	values []jsontext.Value
	row    tablefile.Row
}

// NewReader reads a file's schema. A column that is unused is given as null, whatever its type.
func NewReader(in *io.SectionReader, options tablefile.Options) (*Reader, error) {
	r, err := open(in, in.Size(), options.IsUnused)
	if err != nil {
		return nil, unreadable(0, err)
	}
	if rows := r.file.NumRows(); rows > api.MaxStreamRecords {
		return nil, tablefile.Errorf(0, "the file has %d rows, and one commit takes 10 million: split it", rows)
	}
	var unpacked int64
	for _, group := range r.file.Metadata().RowGroups {
		for _, chunk := range group.Columns {
			unpacked += chunk.MetaData.TotalUncompressedSize
		}
	}
	if unpacked > api.MaxStreamBytes {
		return nil, tablefile.ErrUnpacksTooLarge
	}
	return r, nil
}

func unreadable(line int, err error) error {
	return tablefile.Errorf(line, "the Parquet file cannot be read: %.300v", err)
}

func open(in io.ReaderAt, size int64, skip func(column string) bool) (_ *Reader, err error) {
	defer catch(&err)
	file, err := parquet.OpenFile(in, size, parquet.SkipBloomFilters(true), parquet.SkipPageIndex(true))
	if err != nil {
		return nil, fmt.Errorf("it is damaged or was cut short: %w", err)
	}
	// The library cannot read the empty group that Arrow writes for a batch with no rows.
	groups := slices.DeleteFunc(slices.Clone(file.RowGroups()), func(group parquet.RowGroup) bool { return group.NumRows() == 0 })
	r := &Reader{file: file, groups: groups, buffer: make([]parquet.Row, 64)}
	schema := schemaReader{elements: file.Metadata().Schema[1:]}
	for _, column := range file.Root().Columns() {
		n := schema.node(column)
		if !utf8.ValidString(n.name) {
			return nil, fmt.Errorf("the column name %.80q is not UTF-8", n.name)
		}
		r.columns, r.skipped = append(r.columns, n), append(r.skipped, skip(n.name))
		r.row.Names = append(r.row.Names, n.name)
	}
	r.leaves, r.values = make(leaves, schema.leaves), make([]jsontext.Value, len(r.columns))
	return r, nil
}

// catch turns a panic into an error, since the library panics on some damaged files.
func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("it is damaged: %v", cause)
	}
}

// Header returns the names of the top-level columns.
func (r *Reader) Header() (tablefile.Row, bool) { return tablefile.Row{Names: r.row.Names}, true }

// Notes returns nothing, since nothing is assumed.
func (r *Reader) Notes() []string { return nil }

// Next returns the next row.
func (r *Reader) Next() (tablefile.Row, error) {
	r.row.Line++
	values, err := r.nextValues()
	if errors.Is(err, io.EOF) {
		return r.row, io.EOF
	} else if err != nil {
		return r.row, unreadable(r.row.Line, err)
	}
	r.row.Cells = r.row.Cells[:0]
	for _, value := range values {
		cell, err := table.JSONCell(value)
		if err != nil {
			return r.row, tablefile.JSONFault(r.row.Line, err)
		}
		r.row.Cells = append(r.row.Cells, cell)
	}
	return r.row, nil
}

func (r *Reader) nextValues() (_ []jsontext.Value, err error) {
	defer catch(&err)
	for len(r.ready) == 0 {
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
	clear(r.leaves)
	r.ready[0].Range(func(leaf int, values []parquet.Value) bool {
		r.leaves[leaf] = values
		return true
	})
	r.ready, r.read = r.ready[1:], r.read+1
	for i, column := range r.columns {
		if r.skipped[i] {
			r.values[i] = append(r.values[i][:0], "null"...)
		} else if r.values[i], err = column.appendField(r.values[i][:0], r.leaves); err != nil {
			return nil, fmt.Errorf("in the column %.80q, %w", column.name, err)
		}
	}
	return r.values, nil
}

func (r *Reader) fill() error {
	if r.rows == nil {
		if len(r.groups) > 0 {
			r.rows, r.groups = r.groups[0].Rows(), r.groups[1:]
		} else if r.read != r.file.NumRows() {
			return fmt.Errorf("it is damaged: it has %d of the %d rows that it states", r.read, r.file.NumRows())
		} else {
			return io.EOF
		}
	}
	n, err := r.rows.ReadRows(r.buffer)
	r.ready = r.buffer[:n]
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return fmt.Errorf("it is damaged: %w", err)
	case n == 0: // Closing any sooner would free the values of the last rows.
		rows := r.rows
		r.rows = nil
		return rows.Close()
	}
	return nil
}
