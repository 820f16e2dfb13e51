package fileload

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
)

// row is a row of any format. It is good until its parser is called again.
type row struct {
	line  int // on which it starts
	names []string
	cells []cell // one for each name
}

// cell is text, or a JSON value in its canonical form.
type cell struct {
	data   []byte
	isJSON bool
}

// A parser returns a format's rows, and then io.EOF.
type parser interface {
	next() (row, error)
	// header returns the names that every row has, if the format has a header.
	header() (row, bool)
	// notes returns what the parser has had to assume so far.
	notes() []string
}

// Reader reads a file's rows as records.
type Reader struct {
	options Options
	file    *unpacked
	format  Format
	text    *textReader // nil for a workbook or Parquet
	parser  parser
	records *recordFile // in place of parser
	mapper  *mapper

	rows    int64
	lastKey string
}

// NewReader reads enough of a file to learn its format and layout. Here and in [Reader.Next] a
// fault of the file is an [*Error]. Any other error is in's own, or that of a temporary file.
func NewReader(in io.Reader, options Options) (*Reader, error) {
	mapper, err := newMapper(options)
	if err != nil {
		return nil, err
	}
	file, err := unpack(in, options.Name)
	if err != nil {
		return nil, err
	}
	r := &Reader{options: options, file: file, mapper: mapper}
	if err := r.open(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close removes the reader's temporary files.
func (r *Reader) Close() { r.file.close() }

func (r *Reader) open() (err error) {
	r.format = cmp.Or(r.options.Format, r.file.format)
	binary := []Format{XLSX, Parquet}
	if r.format != r.file.format && (slices.Contains(binary, r.format) || slices.Contains(binary, r.file.format)) {
		return errorf(0, "the format was given as %s, but the file is %s", r.format, r.file.format)
	}
	var reading api.Reading
	if r.options.Reading != nil {
		reading = r.options.Reading(r.format)
	}
	if err := r.format.checkReading(reading); err != nil {
		return err
	}
	switch r.format {
	case XLSX:
		r.parser, err = openSheet(r.file.archive, reading, r.mapper)
	case Parquet:
		r.parser, err = openParquet(r.file.spooled, r.mapper)
	default:
		err = r.openText(reading)
	}
	if err != nil || r.parser == nil {
		return err
	}
	header, ok := r.parser.header()
	if !ok {
		return nil
	}
	if r.options.Format == "" && isExport(header.names) {
		return errorf(header.line, "this table was written by `sealfeed export`, and loading it would "+
			"bring deleted keys back and store columns such as _offset as data: "+
			"export as .ndjson, which loads back exactly, or give --format %s to load it as plain rows", r.format)
	}
	return r.mapper.start(header)
}

func (r *Reader) openText(reading api.Reading) (err error) {
	if r.text, err = newTextReader(r.file.text, reading.Encoding); err != nil {
		return err
	}
	var lines io.Reader = r.text
	if reading.SkipFooter > 0 {
		lines = newFooterSkipper(lines, reading.SkipFooter)
	}
	text := bufio.NewReaderSize(lines, sampleBytes)
	sample, err := peek(text, sampleBytes)
	if err != nil {
		return err
	}
	start := bytes.TrimSpace(sample)
	switch {
	case len(start) == 0 && len(sample) < sampleBytes:
		return errorf(0, "the file is empty")
	case bytes.HasPrefix(start, []byte("```")) && reading.FirstLine == 0:
		return errorf(1+bytes.Count(sample[:bytes.IndexByte(sample, '`')], newline),
			"the file starts with a Markdown code fence: remove the ``` lines")
	case r.format == CSV || r.format == TSV:
		r.parser, err = openDelimited(text, reading, r.mapper, separatorsOf(r.format, r.options.Format != ""))
		return err
	case r.format != Records && (r.options.Format != "" || !startsWithReadRecord(start)):
		r.parser = &objectFile{values: newValues(text, reading.Rows)}
		return nil
	case r.mapper.hasRules():
		return errorf(0, "the file holds records, which bring their own keys and versions: name no column, "+
			"or give the format as ndjson to store each line whole")
	}
	r.records = &recordFile{values: newValues(text, reading.Rows), text: r.text}
	return nil
}

// keyed reports whether the file's records can have keys.
func (r *Reader) keyed() bool { return r.records != nil || len(r.mapper.key) > 0 }

// Next returns the next record, ready to append, and the line on which its row starts. After the
// last it returns io.EOF, unless the file had no rows at all: that is what a failed export leaves.
func (r *Reader) Next() (api.Record, int, error) {
	record, line, err := r.read()
	switch {
	case err == nil:
		r.rows, r.lastKey = r.rows+1, record.Key
	case !errors.Is(err, io.EOF):
	case r.rows == 0 && !r.options.AllowEmpty:
		err = errorf(0, "the file has no rows")
	case r.rows > 0:
		err = cmp.Or(r.mapper.checkColumns(0), io.EOF) // Without a header, they are known only now.
	}
	return record, line, err
}

func (r *Reader) read() (api.Record, int, error) {
	if r.records != nil {
		return r.records.next()
	}
	row, err := r.parser.next()
	if err != nil {
		return api.Record{}, row.line, err
	}
	record, err := r.mapper.record(row)
	if fault, ok := errors.AsType[*Error](err); ok && r.isLastOfTable() {
		fault.Cause += footerCure
	}
	return record, row.line, err
}

// isLastOfTable reports whether the row just read was the last of a table that has others. It reads on, so it is only for a fault.
func (r *Reader) isLastOfTable() bool {
	t, ok := r.parser.(*table)
	if !ok || r.rows == 0 {
		return false
	}
	_, err := t.next()
	return errors.Is(err, io.EOF)
}

// Notes tells what the reader has had to assume so far, for a person to check.
func (r *Reader) Notes() []string {
	var notes []string
	if r.text != nil && r.text.assumed1252 {
		notes = append(notes, "the file is not UTF-8, and was read as Windows-1252: if its text looks wrong, give --encoding")
	}
	if r.parser != nil {
		notes = append(notes, r.parser.notes()...)
	}
	if totalKey.MatchString(r.lastKey) {
		notes = append(notes, fmt.Sprintf("the last row has the key %q: if it is a row of totals, leave it out with --skip-footer", r.lastKey))
	}
	return notes
}

// mayBeCutShort reports whether a table's last line lacks its end. The other formats show when they are cut.
func (r *Reader) mayBeCutShort() bool {
	return (r.format == CSV || r.format == TSV) && r.text.last != '\n'
}

// isExport recognizes the header of an export, even after a spreadsheet has moved or dropped some of a CSV file's columns.
func isExport(columns []string) bool {
	has := func(names ...string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(columns, name) })
	}
	return has("_key", "_tombstone") || has("_offset", "_commit") || has("offset", "commit", "tombstone", "form", "value_bytes")
}

var totalKey = regexp.MustCompile(`(?i)^\s*(grand )?(totals?|sum):?\s*$`)
