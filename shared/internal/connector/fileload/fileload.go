// Package fileload turns files into records, and loads them into a feed as one commit.
//
// A file passes through four stages: unpacking, decoding to UTF-8 with LF line ends (for the text formats),
// the parser of its format, and the rules that turn a row into a record. [Reader] joins them. [Load] sends
// what it reads to a [Target], which is a server for the command line and the engine for the S3 inbox.
package fileload

import (
	"errors"
	"fmt"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Options say how to read a file.
type Options struct {
	Name    string // the file's name, if it has one
	Format  Format
	Key     string // the key column, or several with commas between
	Version string // the version column

	// Reading returns the reading options for the format that the file turns out to have. It may be nil.
	Reading func(Format) api.Reading

	Ignore        []string // columns to leave out
	Rename        []string // each is FILECOL=COL
	Required      []string // names in Ignore and Rename that the file must have, to catch a typing error
	Columns       []string // that the feed remembers; if there are any, the file must have just those
	AcceptColumns bool     // let the file have other columns
	AllowEmpty    bool     // let the file have no rows
}

// Error is a fault in a file, or a reason not to load it. Trying again will not help.
type Error struct {
	Line  int // from 1, or the row of a sheet or a Parquet file; 0 if the fault is the whole file's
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
