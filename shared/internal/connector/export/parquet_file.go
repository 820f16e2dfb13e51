package export

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/parquet"
)

// ParquetFile is the [Rows] of a Parquet file, in its own order. They have no keys, and can be gone through once.
type ParquetFile struct {
	file    *io.SectionReader
	reader  *parquet.Reader
	options TableOptions
	columns []tablefile.Column
}

// OpenParquet reads a file's columns.
func OpenParquet(file *io.SectionReader, options TableOptions) (*ParquetFile, error) {
	reader, err := parquet.NewReader(file, tablefile.Options{
		IsUnused: func(string) bool { return false },
		Knows:    func(string) bool { return true },
	})
	if err != nil {
		return nil, err
	}
	f := &ParquetFile{file: file, reader: reader, options: options}
	header, _ := reader.Header()
	for i, name := range header.Names {
		f.columns = append(f.columns, tablefile.Column{Name: name, Type: header.Types[i]})
	}
	return f, nil
}

// Len returns the number of rows.
func (f *ParquetFile) Len() int64 { return f.reader.Len() }

// Columns returns the columns in order.
func (f *ParquetFile) Columns() []tablefile.Column { return f.columns }

// Each calls visit for each row, which is good until visit returns.
func (f *ParquetFile) Each(ctx context.Context, visit func(Row) error) error {
	row := Row{Cells: make([]jsontext.Value, len(f.columns))}
	for {
		read, err := f.reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, cell := range read.Cells {
			if row.Cells[i] = cell.Data; !cell.IsJSON {
				row.Cells[i] = table.AppendQuoted(nil, cell.Data)
			}
		}
		if err := cmp.Or(visit(row), ctx.Err()); err != nil {
			return err
		}
	}
}

// Write writes the rows in the format of the options.
func (f *ParquetFile) Write(ctx context.Context, w io.Writer) (written Written, err error) {
	out := bufio.NewWriterSize(w, 256<<10)
	if f.options.Format == tablefile.Parquet {
		_, err = io.Copy(out, io.NewSectionReader(f.file, 0, f.file.Size()))
	} else {
		written.Escaped, err = writeRows(ctx, out, f, f.options)
	}
	if err != nil {
		return Written{}, err
	}
	written.Rows = f.Len()
	return written, out.Flush()
}
