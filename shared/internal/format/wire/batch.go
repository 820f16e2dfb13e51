// Package wire is how appends and pages travel over HTTP, as JSON or in binary, and how large they are there.
package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
)

var byteOrderMark = []byte("\ufeff")

// ParseNDJSON reads an append of one record a line, skipping blank lines.
// The records are normalized, and do not refer to body.
func ParseNDJSON(body []byte) ([]api.Record, error) {
	records := make([]api.Record, 0, min(bytes.Count(body, []byte("\n"))+1, api.MaxAppendRecords))
	for line := range bytes.Lines(bytes.TrimPrefix(body, byteOrderMark)) {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		var err error
		if records, err = appendParsed(records, line); err != nil {
			return nil, err
		}
	}
	return records, CheckCount(len(records))
}

// ParseJSON reads an append of the form {"records": […]}.
// The records are normalized, and do not refer to body.
func ParseJSON(body []byte) ([]api.Record, error) {
	in := newRecordsDecoder(body)
	if token, err := in.ReadToken(); err != nil || token.Kind() != '{' {
		return nil, errEnvelope("it does not start with {")
	}
	var records []api.Record
	for seen := false; in.PeekKind() != '}'; seen = true {
		name, err := in.ReadToken()
		switch {
		case err != nil:
			return nil, errEnvelope(err.Error())
		case name.String() != "records":
			return nil, errEnvelope(fmt.Sprintf("unknown field %.60q", name.String()))
		case seen:
			return nil, errEnvelope("records is there twice")
		}
		if records, err = parseArray(in); err != nil {
			return nil, err
		}
	}
	if _, err := in.ReadToken(); err != nil {
		return nil, errEnvelope(err.Error())
	}
	if _, err := in.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errEnvelope("there is more after its closing brace")
	}
	return records, CheckCount(len(records))
}

// newRecordsDecoder returns a decoder that only finds each record. ParseRecord judges it, so that the error has its index.
func newRecordsDecoder(body []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(bytes.TrimPrefix(body, byteOrderMark)),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func parseArray(in *jsontext.Decoder) ([]api.Record, error) {
	if token, err := in.ReadToken(); err != nil || token.Kind() != '[' {
		return nil, errEnvelope("records is not an array")
	}
	var records []api.Record
	for in.PeekKind() != ']' {
		text, err := in.ReadValue()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && strings.Count(string(syntax.JSONPointer), "/") > api.MaxNesting+3 {
			return nil, At(len(records), api.ErrTooLarge.Withf("the value is nested too deep; the limit is %d levels", api.MaxNesting))
		} else if err != nil {
			return nil, errEnvelope(err.Error())
		}
		if records, err = appendParsed(records, text); err != nil {
			return nil, err
		}
	}
	_, err := in.ReadToken()
	return records, err
}

func errEnvelope(cause string) error {
	return api.ErrInvalidRequest.Withf(
		`the body is not valid: %.200s; send {"records": [...]}, or one record a line as application/x-ndjson`, cause)
}

func appendParsed(records []api.Record, text []byte) ([]api.Record, error) {
	if err := CheckCount(len(records) + 1); err != nil {
		return nil, err
	}
	r, err := api.ParseRecord(text)
	if err != nil {
		return nil, At(len(records), err)
	}
	return append(records, r), nil
}

// CheckCount refuses a batch of n records if it is empty or too long.
func CheckCount(n int) error {
	switch {
	case n == 0:
		return api.ErrInvalidRequest.Withf("the batch is empty: send at least one record")
	case n > api.MaxAppendRecords:
		return api.ErrTooLarge.Withf("an append holds at most %d records: split the batch", api.MaxAppendRecords)
	}
	return nil
}

// At lays a record's error on the record at that index of its batch.
func At(index int, err error) error {
	problem, ok := errors.AsType[*api.Error](err)
	if !ok {
		problem = api.ErrInvalidRecord.Withf("%v", err)
	}
	located := problem.Code.Withf("record %d: %s", index, problem.Detail)
	located.Index = &index
	return located
}
