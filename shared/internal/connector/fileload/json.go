package fileload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
)

// values reads JSON values that follow one another, or the elements of one array.
type values struct {
	in      meter
	decoder *jsontext.Decoder
	started bool
	array   bool
}

func newValues(text io.Reader) *values {
	v := &values{in: meter{in: text}}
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
	if m.taken > maxRowBytes {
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
		if v.started, v.array = true, v.decoder.PeekKind() == '['; v.array {
			_, _ = v.decoder.ReadToken() // It has been peeked at.
		}
	}
	v.in.taken = 0
	if v.array && v.decoder.PeekKind() == ']' {
		if _, err := v.decoder.ReadToken(); err != nil {
			return nil, 0, v.explain(err)
		}
		if v.decoder.PeekKind(); !blank(v.decoder.UnreadBuffer()) {
			return nil, 0, errorf(v.lineOfNext(), "there is more after the array's closing bracket")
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
		return errorf(line, "the JSON value that starts here is longer than %d MiB: a row may have 1 MiB, "+
			"and the rows must be one array or follow one another", maxRowBytes>>20)
	case v.in.err != nil && !errors.Is(v.in.err, io.EOF):
		return v.in.err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errorf(line, "the JSON ends early: the file was cut short, or a bracket or quote is not closed")
	case malformed:
		where := ""
		if at := v.lineAt(int(syntax.ByteOffset - v.decoder.InputOffset())); at > line {
			where = fmt.Sprintf(", on line %d", at)
		}
		return errorf(line, "not valid JSON: %v%s", syntax.Err, where)
	}
	return err
}

// objectFile parses NDJSON and JSON arrays, whose rows are objects.
type objectFile struct {
	values *values
	fields fields

	object  jsontext.Value
	input   bytes.Buffer
	decoder jsontext.Decoder
	names   []string
	members []jsontext.Value
}

func (f *objectFile) next() (api.Record, int, error) {
	value, line, err := f.values.next()
	if err != nil {
		return api.Record{}, line, err
	}
	if value.Kind() != '{' {
		return api.Record{}, line, errorf(line, "a row must be a JSON object, not %.40q", []byte(value))
	}
	// This sorts members at every depth and spells strings one way. Numbers keep their digits.
	f.object = append(f.object[:0], value...)
	if err := f.object.Format(jsontext.ReorderRawObjects(true)); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
			return api.Record{}, line, errorf(line, "the member %.80q is there twice", syntax.JSONPointer.LastToken())
		}
		return api.Record{}, line, errorf(line, "not valid JSON: %.200v", err)
	}
	texts, err := f.texts(line)
	if err != nil {
		return api.Record{}, line, err
	}
	record, err := f.fields.record(f.object, texts, line)
	return record, line, err
}

// floatInteger matches 12.0 and 1.2e1, which would be other keys than the 12 that they stand for.
var floatInteger = regexp.MustCompile(`\.0+$|[eE]`)

// texts returns the row's key and version members as text.
func (f *objectFile) texts(line int) ([][]byte, error) {
	if len(f.fields.key) == 0 {
		return nil, nil
	}
	if err := f.split(); err != nil {
		return nil, err
	}
	wanted, err := f.fields.locate(f.names, "member", line)
	if err != nil {
		return nil, err
	}
	texts := make([][]byte, len(wanted))
	for i, at := range wanted {
		switch value := f.members[at]; value.Kind() {
		case 'n':
		case '"':
			texts[i], _ = jsontext.AppendUnquote(nil, value) // It has been checked.
		case '0':
			if texts[i] = value; i < len(f.fields.key) && floatInteger.Match(value) {
				return nil, errorf(line, "the key %.80q is %.40s, which has been through floating point: write it as an integer or a string", f.names[at], value)
			}
		default:
			return nil, errorf(line, "the member %.80q must be a string or a number, not %.40q", f.names[at], []byte(value))
		}
	}
	return texts, nil
}

// split lists the row's members. They refer to f.object.
func (f *objectFile) split() error {
	f.input = *bytes.NewBuffer(f.object)
	f.decoder.Reset(&f.input, jsontext.AllowDuplicateNames(true))
	f.names, f.members = f.names[:0], f.members[:0]
	if _, err := f.decoder.ReadToken(); err != nil {
		return err
	}
	for f.decoder.PeekKind() != '}' {
		name, err := f.decoder.ReadToken()
		if err != nil {
			return err
		}
		f.names = append(f.names, name.String())
		value, err := f.decoder.ReadValue()
		if err != nil {
			return err
		}
		end := int(f.decoder.InputOffset())
		f.members = append(f.members, f.object[end-len(value):end])
	}
	return nil
}

// recordFile parses records as a read gives them or an append takes them.
type recordFile struct {
	values *values
	text   *textReader
}

func (f *recordFile) next() (api.Record, int, error) {
	value, line, err := f.values.next()
	if err != nil {
		return api.Record{}, line, err
	}
	// No program writes records in Windows-1252, so this is damage, and an append never repairs.
	if f.text.encoding == windows1252 && bytes.ContainsFunc(value, func(r rune) bool { return r > 0x7f }) {
		return api.Record{}, line, errorf(line, "the record is not valid UTF-8")
	}
	record, err := api.ParseRecord(value)
	return record, line, onLine(line, err)
}

// readRecordStart matches the fields that the server puts first in every sealed record.
var readRecordStart = regexp.MustCompile(`^\[?\s*\{\s*"offset":\s*\d+,\s*"commit":\s*\d+,\s*"stream":\s*\d+,\s*"seq":\s*\d+,\s*"time":`)

// startsWithReadRecord knows an export, also after a tool has put its members in another order.
func startsWithReadRecord(start []byte) bool {
	if readRecordStart.Match(start) {
		return true
	}
	first, _, err := newValues(bytes.NewReader(start)).next()
	if err != nil {
		return false
	}
	var read api.Record
	_, err = api.ParseRecord(first)
	return err == nil && read.UnmarshalJSON(first) == nil && read.Stream != 0 && !read.Time.IsZero()
}
