package tablefile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Error is a fault in a file, or a reason not to load it. Trying again will not help.
type Error struct {
	Line   int // from 1, or the row of a sheet or a Parquet file; 0 if the fault is the whole file's
	Cause  string
	Kind   api.RefusalCause // empty if the file cannot be read
	Counts []api.CheckCount
	Cells  []BadCell // the first of those that Cause counts
}

func (e *Error) Error() string {
	text := e.Cause
	if e.Line > 0 {
		text = fmt.Sprintf("line %d: %s", e.Line, e.Cause)
	}
	for _, cell := range e.Cells {
		text += "; " + cell.String()
	}
	return text
}

// BadCell is a cell that does not fit a schema. It has a line if it is in a file, and a key if it is in a feed.
type BadCell struct {
	Line   int           `json:"line,omitzero"`
	Key    string        `json:"key,omitzero"`
	Column string        `json:"column,omitzero"`
	Check  api.CheckKind `json:"check,omitzero"`
	Cause  string        `json:"cause"`
	Cure   string        `json:"cure,omitzero"` // the options that would settle it
}

func (c BadCell) String() string {
	text := fmt.Sprintf("line %d: %s", c.Line, c.Cause)
	if c.Key != "" {
		text = fmt.Sprintf("key %.80q: %s", c.Key, c.Cause)
	}
	if c.Cure != "" {
		text += " (" + c.Cure + ")"
	}
	return text
}

// Errorf makes an [Error].
func Errorf(line int, format string, args ...any) *Error {
	return &Error{Line: line, Cause: fmt.Sprintf(format, args...)}
}

// Refuse makes an [Error] for a file that can be read, but must not be loaded.
func Refuse(kind api.RefusalCause, line int, format string, args ...any) *Error {
	return &Error{Kind: kind, Line: line, Cause: fmt.Sprintf(format, args...)}
}

// OnLine lays an API error about one record on that record's line.
func OnLine(line int, err error) error {
	if problem, ok := errors.AsType[*api.Error](err); ok {
		return &Error{Line: line, Cause: problem.Detail}
	}
	return err
}

// CellError is a cell that a format cannot hold.
type CellError struct {
	Column int
	Cause  string
}

func (e *CellError) Error() string { return e.Cause }

// ListNames quotes some names for a message.
func ListNames(names []string) string {
	const most = 12
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	switch {
	case len(names) == 0:
		return "an empty row"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}

// Counted writes a number with its noun, as in "1 row" and "2 rows".
func Counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// JSONFault words the error of a JSON value that is no cell.
func JSONFault(line int, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return Errorf(line, "the member %.80q is there twice", syntax.JSONPointer.LastToken())
	}
	return Errorf(line, "not valid JSON: %.200v", err)
}
