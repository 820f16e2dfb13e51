package export

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/csv"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/json"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/parquet"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/xlsx"
)

// Written counts what [Table.Write] wrote.
type Written struct {
	Rows    int64 `json:"rows"`
	Escaped int64 `json:"escaped"` // cells of a CSV file that were marked with ', because a spreadsheet would run them
}

// WriteFile is [Table.Write] to a path, in the way that the function [WriteFile] describes.
func (t *Table) WriteFile(ctx context.Context, path string) (written Written, err error) {
	_, err = replaceFile(path, func(w io.Writer, _ string) (int64, error) {
		written, err = t.Write(ctx, w)
		return written.Rows, err
	})
	return written, err
}

// Write writes the table in the format of its options.
func (t *Table) Write(ctx context.Context, w io.Writer) (Written, error) {
	out := bufio.NewWriterSize(w, 256<<10)
	file, err := t.newWriter(out)
	if closer, ok := file.(io.Closer); ok {
		defer closer.Close()
	}
	if err != nil {
		return Written{}, err
	}
	err = t.Each(ctx, func(row Row) error {
		err := file.Write(row.Cells)
		if fault, ok := errors.AsType[*tablefile.CellError](err); ok {
			return fmt.Errorf("in the column %.80q of the key %.80q, %w", t.columns[fault.Column].name, row.Key, err)
		}
		return err
	})
	if err != nil {
		return Written{}, err
	}
	if err := file.Finish(); err != nil {
		return Written{}, err
	}
	written := Written{Rows: t.count}
	if file, ok := file.(*csv.Writer); ok {
		written.Escaped = file.Escaped
	}
	return written, out.Flush()
}

func (t *Table) newWriter(out io.Writer) (tablefile.Writer, error) {
	columns, err := t.Columns()
	if err != nil {
		return nil, err
	}
	switch t.options.Format {
	case tablefile.CSV:
		return csv.NewWriter(out, columns, !t.options.NoEscape)
	case tablefile.XLSX:
		if t.count > xlsx.MaxRows {
			return nil, fmt.Errorf("the table has %d rows, and a sheet holds %d below its header: write .csv or .parquet, or give --prefix",
				t.count, xlsx.MaxRows)
		}
		return xlsx.NewWriter(out, columns, t.options.ScratchDir)
	case tablefile.Parquet:
		return parquet.NewWriter(out, columns), nil
	default:
		return json.NewWriter(out, columns), nil
	}
}

// Columns returns the columns in order, with their types if the format has any.
func (t *Table) Columns() ([]tablefile.Column, error) {
	const widestWithBounds = 256
	columns := make([]tablefile.Column, len(t.columns))
	for i, c := range t.columns {
		columns[i] = tablefile.Column{Name: c.name, Type: t.typeOf(c), Wide: c.widest > widestWithBounds}
	}
	names := t.Names()
	for _, name := range slices.Sorted(maps.Keys(t.options.Types)) {
		found := table.Matches(names, name)
		if len(found) == 0 {
			return nil, fmt.Errorf("--type names the column %.80q, but the table has only %.40q", name, names)
		}
		columns[found[0]].Type = completed(t.options.Types[name], &t.columns[found[0]].profile)
	}
	return columns, nil
}

func (t *Table) typeOf(c *column) table.Type {
	switch {
	case c == t.all[keyID]:
		return table.Type{Kind: table.KindText}
	case t.options.Schema != nil:
		return t.options.Schema.TypeOf(c.name)
	case t.options.Format == tablefile.Parquet:
		return c.profile.Untyped()
	}
	return table.Type{}
}

// completed fills in what the name of a type leaves to the cells.
func completed(t table.Type, cells *table.Profile) table.Type {
	switch {
	case t.Kind == table.KindDecimal && t.Precision == 0:
		return cells.Decimal()
	case t.Kind == table.KindTimestamp && cells.Kind == table.KindTimestampTZ:
		return table.Type{Kind: table.KindTimestampTZ}
	}
	return t
}
