package json

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// values reads JSON values that follow one another, or the elements of one array, which may be inside an object.
type values struct {
	in      meter
	decoder *jsontext.Decoder
	member  string // that holds the array, if the file is one object
	started bool
	array   bool
}

func newValues(text io.Reader, member string) *values {
	v := &values{in: meter{in: text}, member: member}
	// Rows are checked for repeated names later; a record's payload may have them.
	v.decoder = jsontext.NewDecoder(&v.in, jsontext.AllowDuplicateNames(true))
	return v
}

// meter counts the lines that the decoder has taken, and stops it from buffering a huge value.
type meter struct {
	in    io.Reader
	lines int
	taken int   // bytes since the last value
	err   error // in's own, which the decoder would wrap
}

var errRowTooLong = errors.New("row too long")

func (m *meter) Read(p []byte) (n int, err error) {
	if m.taken > tablefile.MaxRowBytes {
		m.err = errRowTooLong
		return 0, m.err
	}
	// Short reads keep the count of lines not yet parsed cheap.
	n, m.err = m.in.Read(p[:min(len(p), 8<<10)])
	m.lines += bytes.Count(p[:n], newline)
	m.taken += n
	return n, m.err
}

// next returns the next value, which is good until the next call, and the line on which it starts.
func (v *values) next() (jsontext.Value, int, error) {
	if !v.started {
		if err := v.enterMember(); err != nil {
			return nil, 0, err
		}
		if v.started, v.array = true, v.decoder.PeekKind() == '['; v.array {
			_, _ = v.decoder.ReadToken() // It has been peeked at.
		}
	}
	v.in.taken = 0
	if v.array && v.decoder.PeekKind() == ']' {
		if _, err := v.decoder.ReadToken(); err != nil {
			return nil, 0, v.explain(err)
		}
		if err := v.leaveMember(); err != nil {
			return nil, 0, err
		}
		if v.decoder.PeekKind(); !table.Blank(v.decoder.UnreadBuffer()) {
			return nil, 0, tablefile.Errorf(v.lineOfNext(), "there is more after the array's closing bracket")
		}
		_, err := v.decoder.ReadToken()
		return nil, 0, v.explain(err)
	}
	value, err := v.decoder.ReadValue()
	if err != nil {
		return nil, 0, v.explain(err)
	}
	return value, v.lineAt(0) - bytes.Count(value, newline), nil
}

// enterMember moves to the array that v.member names, if it names one. Dots lead into nested objects.
func (v *values) enterMember() error {
	for path := v.member; path != ""; {
		if kind := v.decoder.PeekKind(); kind != '{' && kind != 0 {
			return tablefile.Errorf(v.lineOfNext(), "--rows names the member %.80q, but what starts here is not a JSON object", path)
		}
		if _, err := v.decoder.ReadToken(); err != nil {
			return v.explain(err)
		}
		found, others, err := v.seekMember(path)
		if err != nil {
			return err
		}
		if found == "" {
			return tablefile.Errorf(0, "--rows names the member %.80q, but there is only %s", path, tablefile.ListNames(others))
		}
		path = strings.TrimPrefix(path[len(found):], ".")
	}
	if kind := v.decoder.PeekKind(); v.member != "" && kind != '[' && kind != 0 {
		return tablefile.Errorf(v.lineOfNext(), "the member %.80q, which --rows names, is not an array", v.member)
	}
	return nil
}

// seekMember skips an object's members until one is the path or its start. If none is, it stops before the closing brace.
func (v *values) seekMember(path string) (found string, others []string, err error) {
	for v.decoder.PeekKind() != '}' {
		v.in.taken = 0
		token, err := v.decoder.ReadToken()
		if err != nil {
			return "", nil, v.explain(err)
		}
		name := token.String()
		if name != "" && strings.HasPrefix(path+".", name+".") {
			return name, others, nil
		}
		if len(others) < tablefile.MaxColumns {
			others = append(others, name)
		}
		for depth := v.decoder.StackDepth(); ; {
			v.in.taken = 0
			if _, err := v.decoder.ReadToken(); err != nil {
				return "", nil, v.explain(err)
			}
			if v.decoder.StackDepth() == depth {
				break
			}
		}
	}
	return "", others, nil
}

// leaveMember reads to the end of the objects around the array, so that a file that is cut short is noticed.
func (v *values) leaveMember() error {
	for v.decoder.StackDepth() > 0 {
		again, _, err := v.seekMember(v.decoder.StackPointer().LastToken())
		if err != nil {
			return err
		}
		if again != "" {
			return tablefile.Errorf(v.lineOfNext(), "the member %.80q is there twice", again)
		}
		if _, err := v.decoder.ReadToken(); err != nil {
			return v.explain(err)
		}
	}
	return nil
}

// lineAt returns the line of the byte that is so far past the last value.
func (v *values) lineAt(ahead int) int {
	unread := v.decoder.UnreadBuffer()
	return 1 + v.in.lines - bytes.Count(unread[min(max(ahead, 0), len(unread)):], newline)
}

func (v *values) lineOfNext() int {
	unread := v.decoder.UnreadBuffer()
	rest := bytes.TrimLeft(unread, ", \t\n")
	if len(rest) == 0 {
		return v.lineAt(0)
	}
	return v.lineAt(len(unread) - len(rest))
}

func (v *values) explain(err error) error {
	line := v.lineOfNext()
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(v.in.err, errRowTooLong):
		return tablefile.Errorf(line, "the JSON value that starts here is longer than %d MiB: a row may have 1 MiB, "+
			"and if the rows are an array inside an object, name its member with --rows", tablefile.MaxRowBytes>>20)
	case v.in.err != nil && !errors.Is(v.in.err, io.EOF):
		return v.in.err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return tablefile.Errorf(line, "the JSON ends early: the file was cut short, or a bracket or quote is not closed")
	case malformed:
		where := ""
		if at := v.lineAt(int(syntax.ByteOffset - v.decoder.InputOffset())); at > line {
			where = fmt.Sprintf(", on line %d", at)
		}
		return tablefile.Errorf(line, "not valid JSON: %v%s", syntax.Err, where)
	}
	return err
}

var newline = []byte{'\n'}
