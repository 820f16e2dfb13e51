package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/grid"
)

// Options say how to read a file.
type Options struct {
	Name    string // the file's name, if it has one
	Format  tablefile.Format
	Key     string // the key column, or several with commas between
	Version string // the version column

	// Reading returns the reading options for the format that the file turns out to have. It may be nil.
	Reading func(tablefile.Format) api.Reading

	Ignore        []string // columns to leave out
	Rename        []string // each is FILECOL=COL
	Required      []string // names in Ignore and Rename that the file must have, to catch a typing error
	Columns       []string // that the feed remembers; if there are any, the file must have just those
	AcceptColumns bool     // let the file have other columns
	Partial       bool     // let the file lack some of Columns
	IgnoreIndex   bool     // leave out an unnamed first column or a frame's index, unless it is among Columns
	DeletedWhen   []string // each is COL=VALUE: such rows are deletes, and that column is left out
	// MayLackVersion lets the file lack a version column that is ignored, as `sealfeed table` writes it, if no row changes.
	MayLackVersion bool
	AllowEmpty     bool // let the file have no rows
}

// A Source opens what is to be loaded. It is given the options for each format that this may turn out to have.
type Source func(ctx context.Context, name string, format tablefile.Format, options func(tablefile.Format) tablefile.Options) (*File, error)

// File is an open source. It has either Rows or Records.
type File struct {
	Format  tablefile.Format
	Rows    tablefile.Reader
	Records RecordReader
	Text    Text             // nil unless the format is text
	Footer  tablefile.Footer // nil if the file can have none
	Close   func()
}

// A RecordReader returns records that bring their own keys, each with the line on which it starts, and then io.EOF.
type RecordReader interface {
	Next() (api.Record, int, error)
}

// Text tells what has been seen of a file's text so far.
type Text interface {
	EndsLine() bool
	MisreadsUTF8() bool
}

// Reader reads a file's rows as records.
type Reader struct {
	options Options
	file    *File
	mapper  *mapper

	rows int64
	last lastRow

	// A file with no header may lack a column only because no row has a value in it. With mayLack that is
	// left to the caller, who refuses it with lacking if it would store any of the rows.
	mayLack bool
	lacking error
}

// NewReader reads enough of a file to learn its format and layout. Here and in [Reader.Next] a
// fault of the file is a [*tablefile.Error]. Any other error is the source's own, or that of a temporary file.
func NewReader(ctx context.Context, source Source, options Options) (*Reader, error) {
	mapper, err := newMapper(options)
	if err != nil {
		return nil, err
	}
	file, err := source(ctx, options.Name, options.Format, mapper.fileOptions)
	if err != nil {
		return nil, err
	}
	r := &Reader{options: options, file: file, mapper: mapper}
	if err := r.start(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Reader) start() error {
	switch {
	case r.file.Records != nil && r.mapper.hasRules():
		return tablefile.Errorf(0, "the file holds records, which bring their own keys and versions: name no column, "+
			"or give the format as ndjson to store each line whole")
	case r.file.Records != nil:
		return nil
	}
	if header, ok := r.file.Rows.Header(); ok {
		return r.mapper.start(header)
	}
	return nil
}

// Close removes the reader's temporary files.
func (r *Reader) Close() { r.file.Close() }

// hasLines reports whether the file is text in which only a missing line end can show that a row is cut short.
func (r *Reader) hasLines() bool {
	return r.file.Format == tablefile.CSV || r.file.Format == tablefile.TSV
}

// keyed reports whether the file's records can have keys.
func (r *Reader) keyed() bool { return r.file.Records != nil || len(r.mapper.key) > 0 }

// Next reads the next record, ready to append, and returns the line on which its row starts. The payload is good until the next
// call. After the last it returns io.EOF, unless the file had no rows at all: that is what a failed export leaves.
func (r *Reader) Next(record *api.Record) (line int, err error) {
	if line, err = r.read(record); err == nil {
		r.rows++
		return line, nil
	}
	switch _, hasBadKey := errors.AsType[keyMisfit](err); {
	case hasBadKey:
		r.rows++
	case !errors.Is(err, io.EOF):
	case r.rows == 0 && !r.options.AllowEmpty:
		err = tablefile.Errorf(0, "the file has no rows")
	case r.rows > 0:
		err = cmp.Or(r.checkColumns(), io.EOF)
	}
	return line, err
}

// checkColumns is for a file with no header, whose columns are known only at its end.
func (r *Reader) checkColumns() error {
	err := r.mapper.checkColumns(0)
	if added, _ := r.mapper.otherColumns(); r.mayLack && len(added)+len(r.mapper.unseen) == 0 {
		r.lacking = err
		return nil
	}
	return err
}

func (r *Reader) reading() api.Reading { return r.mapper.fileOptions(r.file.Format).Reading }

// storedHeader returns the file's header, if it has one, with the names that its columns are stored under.
func (r *Reader) storedHeader() (header tablefile.Row) {
	if r.file.Rows != nil {
		header, _ = r.file.Rows.Header()
		header.Names = r.mapper.storedNames(header.Names)
	}
	return header
}

func (r *Reader) read(record *api.Record) (line int, err error) {
	if r.file.Records != nil {
		*record, line, err = r.file.Records.Next()
		return line, err
	}
	row, err := r.file.Rows.Next()
	if err != nil {
		return row.Line, err
	}
	err = r.mapper.record(&row, record)
	if r.last.note(&row, record.Key); err == nil {
		return row.Line, nil
	}
	if fault, ok := errors.AsType[*tablefile.Error](err); ok && r.isLastOfTable() {
		fault.Cause += grid.FooterCure
	} else if _, isGrid := r.file.Rows.(*grid.Reader); ok && isGrid && r.rows == 0 && record.Key == "" {
		fault.Cause += fmt.Sprintf("; if the row belongs to the header, as units do, give --skip %d and the names with --columns", row.Line)
	}
	return row.Line, err
}

// isLastOfTable reports whether the row just read was the last of a table that has others. It reads on, so it is only for a fault.
func (r *Reader) isLastOfTable() bool {
	t, ok := r.file.Rows.(*grid.Reader)
	if !ok || r.rows == 0 {
		return false
	}
	_, err := t.Next()
	return errors.Is(err, io.EOF)
}

// footerKey returns the key that the first line of the footer would have as a row, if any. It is for after io.EOF.
func (r *Reader) footerKey() (key string, line int) {
	if r.file.Footer == nil || r.reading().SkipFooter == 0 {
		return "", 0
	}
	r.file.Footer.ReleaseFooter()
	row, err := r.file.Rows.Next()
	if err != nil {
		return "", 0
	}
	var record api.Record
	if r.mapper.record(&row, &record) != nil {
		return "", 0
	}
	return record.Key, row.Line
}

// Notes tells what the reader has had to assume so far, for a person to check.
func (r *Reader) Notes() []string {
	var notes []string
	if r.file.Rows != nil {
		notes = r.file.Rows.Notes()
	}
	return notes
}
