package api

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// The fields of a record in JSON. A field's index is its bit in recordReader.seen.
var recordFields = []string{
	"key", "value", "version", "value_base64", "tombstone", "headers", "fingerprint",
	"offset", "commit", "stream", "seq", "time", "size", "sha256",
}

// serverFieldBytes is room for the fields that the server adds, so that a record of the largest
// size can be read and appended again.
const serverFieldBytes = 512

// UnmarshalJSON reads a record as a server gives it, skipping fields that it does not know.
func (r *Record) UnmarshalJSON(data []byte) error {
	return readRecord(r, data, false)
}

// ParseRecord reads a record as a producer sends it, and refuses what an append would. The fields
// that the server adds are dropped. The error is an [*Error]. The record does not refer to data.
func ParseRecord(data []byte) (Record, error) {
	var r Record
	if len(data) > MaxRecordJSONBytes+serverFieldBytes {
		return Record{}, errRecordSize(len(data))
	}
	if err := readRecord(&r, data, true); err != nil {
		return Record{}, err
	}
	return r, r.check()
}

type recordReader struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
	strict  bool // reading a producer's record
	seen    uint
}

var recordReaders = sync.Pool{New: func() any { return new(recordReader) }}

func readRecord(r *Record, data []byte, strict bool) error {
	in := recordReaders.Get().(*recordReader)
	defer recordReaders.Put(in)
	in.input, in.strict, in.seen = *bytes.NewBuffer(data), strict, 0
	in.decoder.Reset(&in.input, jsontext.AllowDuplicateNames(true)) // A payload keeps its members as sent.

	*r = Record{Form: Omitted}
	err := in.object(r)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if strings.Count(string(syntax.JSONPointer), "/") > MaxNesting+1 {
			return ErrTooLarge.Withf("the value is nested too deep; the limit is %d levels", MaxNesting)
		}
		return ErrInvalidRecord.Withf("the record is not valid JSON in UTF-8: %v, at byte %d", syntax.Err, syntax.ByteOffset)
	}
	return err
}

func (in *recordReader) object(r *Record) error {
	if in.decoder.PeekKind() != '{' {
		return ErrInvalidRecord.Withf(`a record is a JSON object, such as {"key": "k", "value": "v"}`)
	}
	if err := in.members(func(name []byte) error { return in.field(r, name) }); err != nil {
		return err
	}
	if _, err := in.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return ErrInvalidRecord.Withf("there is more after the record's closing brace")
	}
	return nil
}

// members reads an object, calling each with the decoder before a member's value.
// The name is good until that is read.
func (in *recordReader) members(each func(name []byte) error) error {
	if _, err := in.decoder.ReadToken(); err != nil {
		return err
	}
	for in.decoder.PeekKind() != '}' {
		name, err := in.decoder.ReadValue()
		if err != nil {
			return err
		}
		if err := each(unquote(name)); err != nil {
			return err
		}
	}
	_, err := in.decoder.ReadToken()
	return err
}

func (in *recordReader) field(r *Record, rawName []byte) error {
	i := slices.IndexFunc(recordFields, func(name string) bool { return name == string(rawName) })
	if i < 0 {
		if in.strict && in.decoder.PeekKind() != 'n' {
			return ErrInvalidRecord.Withf(
				"unknown field %.60q: a record has key, version, value, value_base64, tombstone, headers and fingerprint", rawName)
		}
		return in.decoder.SkipValue()
	}
	name := recordFields[i]
	if in.decoder.PeekKind() == 'n' {
		return in.decoder.SkipValue()
	}
	if in.seen&(1<<i) != 0 {
		return ErrInvalidRecord.Withf("field %q is there twice", name)
	}
	in.seen |= 1 << i
	if name == "headers" {
		return in.headers(r)
	}
	value, err := in.decoder.ReadValue()
	if err != nil {
		return err
	}
	switch name {
	case "key", "version", "fingerprint":
		return r.setIdentity(name, value)
	case "value", "value_base64", "tombstone":
		return r.setPayload(name, value)
	}
	if in.strict {
		return nil
	}
	return r.setServerField(name, value)
}

func (in *recordReader) headers(r *Record) error {
	if in.decoder.PeekKind() != '{' {
		return ErrInvalidRecord.Withf("headers must be an object of strings")
	}
	return in.members(func(rawName []byte) error {
		name := string(rawName)
		value, err := in.decoder.ReadValue()
		if err != nil {
			return err
		}
		if value.Kind() != '"' {
			return ErrInvalidRecord.Withf("header %.40q must be a string", name)
		}
		if _, twice := r.Headers[name]; twice {
			return ErrInvalidRecord.Withf("header %.40q is there twice", name)
		}
		if r.Headers == nil {
			r.Headers = make(map[string]string)
		}
		r.Headers[name] = string(unquote(value))
		return nil
	})
}

func (r *Record) setIdentity(name string, value jsontext.Value) error {
	var err error
	switch name {
	case "key":
		if value.Kind() != '"' {
			return ErrInvalidRecord.Withf("key must be a string")
		}
		if r.Key = string(unquote(value)); r.Key == "" {
			return ErrInvalidRecord.Withf("the key is empty: give one, or leave the field out")
		}
	case "version":
		version, err := strconv.ParseUint(string(unquote(value)), 10, 63)
		if err != nil {
			return errVersion()
		}
		r.Version, r.HasVersion = int64(version), true
	default:
		r.Fingerprint, err = hex.AppendDecode(nil, unquote(value))
		if err != nil || value.Kind() != '"' || len(r.Fingerprint) == 0 {
			return errFingerprint()
		}
	}
	return nil
}

func (r *Record) setPayload(name string, value jsontext.Value) error {
	if name == "tombstone" && value.Kind() == 'f' {
		return nil
	}
	if r.Form != Omitted {
		return ErrInvalidRecord.Withf("a record has only one of value, value_base64 and tombstone")
	}
	switch name {
	case "value":
		return r.setValue(bytes.Clone(value))
	case "tombstone":
		if value.Kind() != 't' {
			return ErrInvalidRecord.Withf("tombstone must be true or false")
		}
		r.Form = Tombstone
	default:
		payload, err := base64.StdEncoding.AppendDecode(nil, unquote(value))
		if err != nil || value.Kind() != '"' {
			return ErrInvalidRecord.Withf("value_base64 must be a string in standard base64, with padding")
		}
		r.Form, r.Value = Binary, payload
	}
	return nil
}

// setValue makes valid JSON text the payload. It may keep value, but does not change it.
func (r *Record) setValue(value jsontext.Value) error {
	switch value.Kind() {
	case 'n':
		return errNoPayload()
	case '"':
		r.Form, r.Value = Text, unquote(bytes.TrimSpace(value))
		return nil
	default:
	}
	if len(value) > 2*MaxNesting { // Each level takes two bytes.
		if depth := nesting(value); depth > MaxNesting {
			return ErrTooLarge.Withf("the value is nested %d levels deep; the limit is %d", depth, MaxNesting)
		}
	}
	if spaced(value) {
		value = value.Clone()
		if err := value.Compact(); err != nil {
			return err
		}
	}
	r.Form, r.Value = JSON, value
	return nil
}

// nesting returns how deep valid JSON nests.
func nesting(value []byte) (deepest int) {
	depth := 0
	for i := 0; i < len(value); i++ {
		switch value[i] {
		case '"':
			i = stringEnd(value, i)
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		}
	}
	return deepest
}

// spaced reports whether valid JSON has white space between tokens. Every payload passes through it
// twice, so it leaps from one space to the next where it can.
func spaced(value []byte) bool {
	has := func(c byte) bool { return bytes.IndexByte(value, c) >= 0 }
	if has('\t') || has('\r') || has('\n') { // A string has these only as escapes.
		return true
	}
	for escapes := has('\\'); ; {
		space := bytes.IndexByte(value, ' ')
		if space < 0 {
			return false
		}
		// Find the end of the string that the space is in, if it is in one.
		end := -1
		if !escapes && bytes.Count(value[:space], []byte{'"'})%2 == 1 {
			end = stringEnd(value, space)
		}
		for escapes && end < space {
			start := bytes.IndexByte(value[end+1:space], '"')
			if start < 0 {
				break
			}
			end = stringEnd(value, end+1+start)
		}
		if end < space {
			return true
		}
		value = value[end+1:]
	}
}

// stringEnd finds the quote that ends a string, given the one that opens it or any space in it.
func stringEnd(value []byte, i int) int {
	for i++; value[i] != '"'; i++ {
		if value[i] == '\\' {
			i++
		}
	}
	return i
}

func (r *Record) setServerField(name string, value jsontext.Value) (err error) {
	switch name {
	case "time":
		r.Time, err = time.Parse(time.RFC3339Nano, string(unquote(value)))
	case "sha256":
		r.SHA256, err = hex.AppendDecode(nil, unquote(value))
	default:
		var n int64
		n, err = strconv.ParseInt(string(value), 10, 64)
		switch name {
		case "offset":
			r.Offset = Offset(n)
		case "commit":
			r.Commit = CommitNum(n)
		case "stream":
			r.Stream = StreamNum(n)
		case "seq":
			r.Seq = Seq(n)
		case "size":
			r.Size = int(n)
		}
	}
	if err != nil {
		return ErrInvalidRecord.Withf("field %q: %v", name, err)
	}
	return nil
}

// unquote returns the text of a valid JSON string, and any other valid value as it is.
// The result may share value's memory.
func unquote(value []byte) []byte {
	switch {
	case value[0] != '"':
		return value
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, value) // The decoder has checked it.
	return text
}
