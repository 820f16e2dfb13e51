package json

import (
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Writer writes NDJSON: an object a line, with its members in the order of the columns.
type Writer struct {
	out     io.Writer
	encoder *table.Encoder
	cells   []table.Cell
	line    []byte
}

// NewWriter makes a writer of rows with these columns.
func NewWriter(out io.Writer, columns []tablefile.Column) *Writer {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return &Writer{out: out, encoder: table.NewEncoder(names, table.AsGiven, nil), cells: make([]table.Cell, len(columns))}
}

// AppendObject appends a row without writing it.
func (w *Writer) AppendObject(b []byte, cells []jsontext.Value) []byte {
	for i, cell := range cells {
		w.cells[i] = table.Cell{Data: cell, IsJSON: true}
	}
	return w.encoder.AppendRow(b, w.cells)
}

func (w *Writer) Write(cells []jsontext.Value) error {
	w.line = append(w.AppendObject(w.line[:0], cells), '\n')
	_, err := w.out.Write(w.line)
	return err
}

// Finish has nothing to add.
func (w *Writer) Finish() error { return nil }
