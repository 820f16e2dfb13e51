package csv

import (
	"bytes"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Writer writes CSV in UTF-8.
type Writer struct {
	Escaped int64 // the cells that have been marked with ', because a spreadsheet would run them

	out    io.Writer
	escape bool
	texts  [][]byte
	line   []byte
}

// NewWriter writes the header.
func NewWriter(out io.Writer, columns []tablefile.Column, escape bool) (*Writer, error) {
	w := &Writer{out: out, escape: escape}
	for _, c := range columns {
		w.texts = append(w.texts, []byte(c.Name))
	}
	return w, w.writeLine(strings.HasPrefix(columns[0].Name, "#")) // Without quotes it would be read as a comment.
}

func (w *Writer) Write(cells []jsontext.Value) error {
	hasLines := false // Without quotes around the others, such a cell would be read as the work of a stray quote.
	for i, cell := range cells {
		w.texts[i] = table.Text(cell)
		hasLines = hasLines || (len(w.texts[i]) < len(cell)-len(`""`) && bytes.IndexByte(w.texts[i], '\n') >= 0)
	}
	return w.writeLine(hasLines)
}

// Finish has nothing to add.
func (w *Writer) Finish() error { return nil }

func (w *Writer) writeLine(quoteAll bool) error {
	var escaped int64
	w.line, escaped = appendRow(w.line[:0], w.texts, w.escape, quoteAll)
	w.line = append(w.line, '\n')
	w.Escaped += escaped
	_, err := w.out.Write(w.line)
	return err
}

// AppendRow appends cells with no line end, and returns how many it has marked with '.
func AppendRow(b []byte, cells [][]byte) (_ []byte, escaped int64) {
	return appendRow(b, cells, true, false)
}

// appendRow quotes more than encoding/csv does: a spreadsheet that splits at semicolons or tabs
// must not find the start of a formula in the middle of a cell.
func appendRow(b []byte, cells [][]byte, escape, quoteAll bool) (_ []byte, escaped int64) {
	for i, cell := range cells {
		if i > 0 {
			b = append(b, ',')
		}
		formula := escape && tablefile.LooksLikeFormula(cell)
		if formula {
			escaped++
		}
		b = appendCell(b, cell, formula, quoteAll)
	}
	return b, escaped
}

// appendCell puts a ' before a formula, and quotes around a cell that needs them.
func appendCell(b, cell []byte, formula, quoteAnyway bool) []byte {
	if !formula && !quoteAnyway && !bytes.ContainsAny(cell, ",;\t\"\r\n") {
		return append(b, cell...)
	}
	if b = append(b, '"'); formula {
		b = append(b, '\'')
	}
	return append(append(b, bytes.ReplaceAll(cell, []byte(`"`), []byte(`""`))...), '"')
}
