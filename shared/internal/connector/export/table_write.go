package export

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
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
func (t *Table) Write(ctx context.Context, w io.Writer) (written Written, err error) {
	out := bufio.NewWriterSize(w, 256<<10)
	switch t.options.Format {
	case NDJSON:
		err = t.writeNDJSON(ctx, out)
	case CSV:
		written.Escaped, err = t.writeCSV(ctx, out)
	case XLSX:
		err = t.writeWorkbook(ctx, out)
	case Parquet:
		err = t.writeParquet(ctx, out)
	default:
		err = fmt.Errorf("unknown format %q", t.options.Format)
	}
	if err != nil {
		return Written{}, err
	}
	written.Rows = t.count
	return written, out.Flush()
}

// AppendObject appends a row as a JSON object, with its members in the order of the columns.
func (t *Table) AppendObject(b []byte, row Row) []byte {
	b = append(b, '{')
	for i, cell := range row.Cells {
		if cell != nil {
			b = append(append(append(append(b, t.columns[i].quoted...), ':'), cell...), ',')
		}
	}
	return append(bytes.TrimSuffix(b, []byte(",")), '}')
}

func (t *Table) writeNDJSON(ctx context.Context, out io.Writer) error {
	var line []byte
	return t.Each(ctx, func(row Row) error {
		line = append(t.AppendObject(line[:0], row), '\n')
		_, err := out.Write(line)
		return err
	})
}

func (t *Table) writeCSV(ctx context.Context, out io.Writer) (escaped int64, err error) {
	var line []byte
	cells := make([][]byte, len(t.columns))
	// Without quotes, `load` would take a header that starts with # for a comment, and a lone
	// cell of several lines for the work of a stray quote.
	write := func(quoteAll bool) error {
		line = line[:0]
		for i, cell := range cells {
			formula := !t.options.NoEscape && looksLikeFormula(cell)
			if formula {
				escaped++
			}
			if i > 0 {
				line = append(line, ',')
			}
			line = appendCell(line, cell, formula, quoteAll)
		}
		line = append(line, '\n')
		_, err := out.Write(line)
		return err
	}
	for i, c := range t.columns {
		cells[i] = []byte(c.name)
	}
	if err := write(bytes.HasPrefix(cells[0], []byte("#"))); err != nil {
		return 0, err
	}
	err = t.Each(ctx, func(row Row) error {
		hasLines := false
		for i, cell := range row.Cells {
			cells[i] = Text(cell)
			hasLines = hasLines || (len(cells[i]) < len(cell)-len(`""`) && bytes.IndexByte(cells[i], '\n') >= 0)
		}
		return write(hasLines)
	})
	return escaped, err
}
