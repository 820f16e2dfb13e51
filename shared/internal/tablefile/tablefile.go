// Package tablefile is what the file formats have in common. Each format is a package below this one, with a
// [Reader] and a [Writer].
package tablefile

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

const (
	// SampleBytes is how much of a file decides its format and layout.
	SampleBytes = 256 << 10
	// MaxRowBytes bounds a row as it is written in the file, white space and escapes included.
	MaxRowBytes = 2 * api.MaxRecordJSONBytes
	// MaxColumns is well above a spreadsheet's width, and keeps a line of bare separators from taking memory.
	MaxColumns = 1 << 16
)

// Row is a row of any format. It is good until its reader is called again.
type Row struct {
	Line  int // on which it starts
	Names []string
	Cells []table.Cell // one for each name

	// These are for a header.
	Types []table.Type // of each column, if the format has types; undecided for one that it cannot tell
	Index []string     // the columns that the reader has had to name or recover: an unnamed first one, or a frame's index
}

// A Reader returns a file's rows, and then io.EOF. A fault of the file is an [*Error].
type Reader interface {
	Next() (Row, error)
	// Header returns the columns, if they are known before the rows. A row may still have other names, or another order.
	Header() (Row, bool)
	// Notes returns what the reader has had to assume so far, for a person to check.
	Notes() []string
}

// A Footer holds back the lines that --skip-footer leaves out.
type Footer interface {
	// ReleaseFooter is for after io.EOF. It lets those lines be read as rows.
	ReleaseFooter()
}

// Options tell a [Reader] what it cannot see in the file.
type Options struct {
	api.Reading
	HasKey   func(names []string) bool // reports whether a row names the key columns; nil if there are none
	IsKey    func(column string) bool
	IsUnused func(column string) bool // reports that nothing needs the column's values, so that no fault in them counts
	Knows    func(column string) bool // reports that the feed has the column, or that a rule names it
}

// IndexName is the name of an unnamed first column, as pandas and R write their rows' names.
const IndexName = "index"

// FreeName puts _ before a name until no column has it.
func FreeName(name string, columns []string) string {
	for len(table.Matches(columns, name)) > 0 {
		name = "_" + name
	}
	return name
}

// Column is a column to write.
type Column struct {
	Name string
	Type table.Type
	ID   int  // that Parquet gives the field, if not 0
	Wide bool // some cell is too long to be repeated in the file's statistics
}

// A Writer writes a table. A cell that the format cannot hold gives a [*CellError].
type Writer interface {
	// Write takes a row as stored: a cell for each column, which is nil where the row has no such member.
	Write(cells []jsontext.Value) error
	// Finish completes the file. Without it the file is not whole.
	Finish() error
}

// NestedRows returns the name of a row's largest array of objects, if it has any.
func (r Row) NestedRows() (name string) {
	largest := 0
	for i, c := range r.Cells {
		if c.IsJSON && len(c.Data) > largest && bytes.HasPrefix(c.Data, []byte("[{")) {
			name, largest = r.Names[i], len(c.Data)
		}
	}
	return name
}
