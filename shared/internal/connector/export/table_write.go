package export

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/csv"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/json"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/parquet"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/xlsx"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Written counts what [Table.Write] wrote.
type Written struct {
	Rows    int64 `json:"rows"`
	Escaped int64 `json:"escaped"` // cells of a CSV file that were marked with ', because a spreadsheet would run them
}

// Rows is a table that can be shown or written: a [Table], or a [ParquetFile].
type Rows interface {
	Len() int64
	Columns() []tablefile.Column
	Each(ctx context.Context, visit func(Row) error) error
	Write(ctx context.Context, w io.Writer) (Written, error)
}

// WriteTableFile has rows write themselves to a path, in the way that [WriteFile] describes.
func WriteTableFile(ctx context.Context, path string, rows Rows) (written Written, err error) {
	_, err = replaceFile(path, func(w io.Writer, _ string) (int64, error) {
		written, err = rows.Write(ctx, w)
		return written.Rows, err
	})
	return written, err
}

// Write writes the table in the format of its options.
func (t *Table) Write(ctx context.Context, w io.Writer) (written Written, err error) {
	out := bufio.NewWriterSize(w, 256<<10)
	if t.options.Format == tablefile.Parquet {
		err = t.writeColumns(ctx, out)
	} else {
		written.Escaped, err = writeRows(ctx, out, t, t.options)
	}
	if err != nil {
		return Written{}, err
	}
	written.Rows = t.count
	return written, out.Flush()
}

// writeColumns merges the next rows while it writes those before.
func (t *Table) writeColumns(ctx context.Context, out io.Writer) error {
	file := parquet.NewWriter(out, t.columns)
	writing := workgroup.New()
	err := t.rows.each(ctx, func(from []arrow.Batch, picks []arrow.Pick) error {
		if err := writing.Wait(); err != nil {
			return err
		}
		writing.Go(func() error { return file.Write(from, picks) })
		return nil
	})
	if err := cmp.Or(writing.Wait(), err); err != nil {
		return err
	}
	return file.Finish()
}

func writeRows(ctx context.Context, out io.Writer, rows Rows, options TableOptions) (escaped int64, _ error) {
	file, err := newWriter(out, rows, options)
	if closer, ok := file.(io.Closer); ok {
		defer closer.Close()
	}
	if err != nil {
		return 0, err
	}
	err = rows.Each(ctx, func(row Row) error {
		err := file.Write(row.Cells)
		if fault, ok := errors.AsType[*tablefile.CellError](err); ok {
			where := fmt.Sprintf("in the column %.80q", rows.Columns()[fault.Column].Name)
			if row.Key != nil {
				where += fmt.Sprintf(" of the key %.80q", row.Key)
			}
			return fmt.Errorf("%s, %w", where, err)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	if file, ok := file.(*csv.Writer); ok {
		escaped = file.Escaped
	}
	return escaped, file.Finish()
}

func newWriter(out io.Writer, rows Rows, options TableOptions) (tablefile.Writer, error) {
	switch options.Format {
	case tablefile.CSV:
		return csv.NewWriter(out, rows.Columns(), !options.NoEscape)
	case tablefile.XLSX:
		if rows.Len() > xlsx.MaxRows {
			return nil, fmt.Errorf("the table has %d rows, and a sheet holds %d below its header: write .csv or .parquet, or ask for fewer",
				rows.Len(), xlsx.MaxRows)
		}
		return xlsx.NewWriter(out, rows.Columns(), options.ScratchDir)
	default:
		return json.NewWriter(out, rows.Columns()), nil
	}
}
