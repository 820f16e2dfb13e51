// Package fileload turns files into records, and loads them into a feed as one commit.
//
// A file passes through three stages, each in bounded memory: unpacking, decoding to UTF-8 with LF
// line ends, and the parser of its format. [Reader] joins them. [Load] sends what it reads to a
// [Target], which is a server for the command line and the engine for the S3 inbox.
package fileload

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Format is the kind of a file. The zero value means that the name or the content tells.
type Format string

// The formats.
const (
	CSV     Format = "csv"
	TSV     Format = "tsv"
	NDJSON  Format = "ndjson"
	JSON    Format = "json"    // an array of objects
	Records Format = "records" // records as a read gives them
)

// ParseFormat reads a format's name in any letter case.
func ParseFormat(name string) (Format, error) {
	switch format := Format(strings.ToLower(name)); format {
	case "", CSV, TSV, NDJSON, JSON, Records:
		return format, nil
	case "jsonl":
		return NDJSON, nil
	}
	return "", fmt.Errorf("unknown format %.40q: use csv, tsv, ndjson, json or records", name)
}

// Options say how to read a file.
type Options struct {
	Name    string // the file's name, if it has one
	Format  Format
	Key     string // the key column, or several with commas between
	Version string // the version column
}

// Error is a fault in a file, or a reason not to load it. Trying again will not help.
type Error struct {
	Line  int // from 1; 0 if the fault is the whole file's
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Cause
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
}

func errorf(line int, format string, args ...any) *Error {
	return &Error{Line: line, Cause: fmt.Sprintf(format, args...)}
}

// onLine lays an API error about one record on that record's line.
func onLine(line int, err error) error {
	if problem, ok := errors.AsType[*api.Error](err); ok {
		return &Error{Line: line, Cause: problem.Detail}
	}
	return err
}

const (
	// sampleBytes is how much of a file decides its format and layout.
	sampleBytes = 256 << 10
	// maxRowBytes bounds a row as it is written in the file, white space and escapes included.
	maxRowBytes = 2 * api.MaxRecordJSONBytes
)

// A parser gives a format's rows as records, each with the line on which it starts, and then io.EOF.
type parser interface {
	next() (api.Record, int, error)
}

// Reader reads a file's rows as records.
type Reader struct {
	text    *textReader
	parser  parser
	keyed   bool
	skipped int // lines above a table's header
	rows    int64
	lastKey string
}

// NewReader reads enough of a file to learn its format and layout. Here and in [Reader.Next] a
// fault of the file is an [*Error], and any other error is in's own.
func NewReader(in io.Reader, options Options) (*Reader, error) {
	fields, err := parseFields(options)
	if err != nil {
		return nil, err
	}
	unpacked, err := unpack(in)
	if err != nil {
		return nil, err
	}
	r := &Reader{keyed: len(fields.key) > 0}
	if r.text, err = newTextReader(unpacked); err != nil {
		return nil, err
	}
	text := bufio.NewReaderSize(r.text, sampleBytes)
	sample, err := text.Peek(sampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	start := bytes.TrimSpace(sample)
	switch {
	case len(start) == 0 && err != nil:
		return nil, errorf(0, "the file is empty")
	case bytes.HasPrefix(start, []byte("```")):
		return nil, errorf(1+bytes.Count(sample[:bytes.IndexByte(sample, '`')], newline),
			"the file starts with a Markdown code fence: remove the ``` lines")
	}

	switch format := chooseFormat(options, start); format {
	case CSV, TSV:
		shape, err := detectLayout(sample, fields, format, options.Format == TSV)
		if err != nil {
			return nil, err
		}
		r.skipped = shape.titleLines
		table, err := newTable(text, shape, fields)
		if err != nil {
			return nil, err
		}
		if options.Format == "" && isExport(table.names) {
			return nil, errorf(table.headerLine, "this table was written by `sealfeed export`, and loading it would "+
				"bring deleted keys back and store columns such as _offset as data: "+
				"export as .ndjson, which loads back exactly, or give --format %s to load it as plain rows", format)
		}
		r.parser = table
	case Records:
		if r.keyed {
			return nil, errorf(0, "the file holds records, which bring their own keys and versions: name no key column, "+
				"or give the format as ndjson to store each line whole")
		}
		r.keyed, r.parser = true, &recordFile{values: newValues(text), text: r.text}
	default:
		r.parser = &objectFile{values: newValues(text), fields: fields}
	}
	return r, nil
}

// Next returns the next record, ready to append, and the line on which its row starts. After the
// last it returns io.EOF, unless the file had no rows at all: that is what a failed export leaves.
func (r *Reader) Next() (api.Record, int, error) {
	record, line, err := r.parser.next()
	switch {
	case err == nil:
		r.rows, r.lastKey = r.rows+1, record.Key
	case errors.Is(err, io.EOF) && r.rows == 0:
		err = errorf(0, "the file has no rows")
	}
	return record, line, err
}

// Notes tells what the reader has had to assume so far, for a person to check.
func (r *Reader) Notes() []string {
	var notes []string
	if r.text.encoding == windows1252 {
		notes = append(notes, "the file is not UTF-8, and was read as Windows-1252")
	}
	switch {
	case r.skipped == 1:
		notes = append(notes, "1 line above the header was skipped")
	case r.skipped > 1:
		notes = append(notes, fmt.Sprintf("%d lines above the header were skipped", r.skipped))
	}
	if totalKey.MatchString(r.lastKey) {
		notes = append(notes, fmt.Sprintf("the last row has the key %q: if it is a row of totals, remove it", r.lastKey))
	}
	return notes
}

// isExport recognizes the header of an exported table, even after a spreadsheet has moved or dropped some columns.
func isExport(columns []string) bool {
	has := func(name string) bool { return slices.Contains(columns, name) }
	return (has("_key") && has("_tombstone")) || (has("_offset") && has("_commit"))
}

var totalKey = regexp.MustCompile(`(?i)^\s*(grand )?(totals?|sum):?\s*$`)

// chooseFormat takes the format from the options, else the name, else the start of the text.
func chooseFormat(options Options, start []byte) Format {
	if options.Format != "" {
		return options.Format
	}
	switch path.Ext(strings.TrimSuffix(strings.ToLower(options.Name), ".gz")) {
	case ".csv":
		return CSV
	case ".tsv", ".tab":
		return TSV
	case ".json", ".ndjson", ".jsonl":
	default:
		if !startsAsJSON(start) {
			return CSV
		}
	}
	if startsWithReadRecord(start) {
		return Records
	}
	return NDJSON // Its parser takes an array too.
}

// startsAsJSON tells JSON from a table whose first cell is like "[Order ID]" or "{GUID}".
func startsAsJSON(start []byte) bool {
	if len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return false
	}
	rest := bytes.TrimSpace(start[1:])
	return len(rest) == 0 || slices.Contains([]byte(`"'{}[]-0123456789`), rest[0])
}
