package wire

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
)

// AppendTransaction appends a transaction as JSON. Its records must be normalized. They write themselves,
// because a general encoder might rewrite a payload.
func AppendTransaction(b []byte, tx api.Transaction) (_ []byte, err error) {
	b = append(b, `{"appends":[`...)
	for i, a := range tx.Appends {
		if i > 0 {
			b = append(b, ',')
		}
		if b, err = jsontext.AppendQuote(append(b, `{"feed":`...), a.Feed); err != nil {
			return nil, err
		}
		if a.ID != "" {
			if b, err = jsontext.AppendQuote(append(b, `,"id":`...), a.ID); err != nil {
				return nil, err
			}
		}
		b = append(b, `,"records":[`...)
		for j := range a.Records {
			if j > 0 {
				b = append(b, ',')
			}
			b = a.Records[j].AppendJSON(b)
		}
		b = append(b, "]}"...)
	}
	b = append(b, ']')
	if tx.Advance != nil {
		advance, err := json.Marshal(tx.Advance, json.Deterministic(true))
		if err != nil {
			return nil, err
		}
		b = append(append(b, `,"advance":`...), advance...)
	}
	return append(b, '}'), nil
}

// ParseTransaction reads a transaction. It returns the appends, whose records are normalized and do not
// refer to body, and the text of the advance, or nil if there is none.
func ParseTransaction(body []byte) (appends []api.Append, advance []byte, err error) {
	in := newRecordsDecoder(body)
	err = parseObject(in, "the body", []string{"appends", "advance"}, func(name string) error {
		switch kind := in.PeekKind(); {
		case kind == 'n':
			return in.SkipValue()
		case name == "appends":
			appends, err = parseAppends(in)
			return err
		case kind != '{':
			return errTransaction("advance is not an object")
		}
		text, err := in.ReadValue()
		advance = text.Clone()
		return err
	})
	if _, explained := errors.AsType[*api.Error](err); err != nil && !explained {
		return nil, nil, errTransaction(err.Error())
	} else if err != nil {
		return nil, nil, err
	}
	if _, err := in.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, nil, errTransaction("there is more after its closing brace")
	}
	return appends, advance, nil
}

func parseAppends(in *jsontext.Decoder) (appends []api.Append, _ error) {
	if token, err := in.ReadToken(); err != nil || token.Kind() != '[' {
		return nil, errTransaction("appends is not an array")
	}
	for in.PeekKind() != ']' {
		var a api.Append
		err := parseObject(in, "an append", []string{"feed", "id", "records"}, func(name string) (err error) {
			if name == "records" {
				a.Records, err = parseArray(in)
				return InAppend(len(appends), err)
			}
			token, err := in.ReadToken()
			if err != nil || token.Kind() != '"' {
				return errTransaction("an append's " + name + " is not a string")
			}
			if name == "id" {
				a.ID = token.String()
			} else {
				a.Feed = token.String()
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		appends = append(appends, a)
		if err := CheckAppends(appends); err != nil {
			return nil, err
		}
	}
	_, err := in.ReadToken()
	return appends, err
}

// parseObject calls read for each member of an object, which may have each of the fields once.
func parseObject(in *jsontext.Decoder, what string, fields []string, read func(name string) error) error {
	if token, err := in.ReadToken(); err != nil || token.Kind() != '{' {
		return errTransaction(what + " is not an object")
	}
	var seen []string
	for in.PeekKind() != '}' {
		token, err := in.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		switch {
		case !slices.Contains(fields, name):
			return errTransaction(fmt.Sprintf("%s has the unknown field %.60q", what, name))
		case slices.Contains(seen, name):
			return errTransaction(name + " is there twice")
		}
		seen = append(seen, name)
		if err := read(name); err != nil {
			return err
		}
	}
	_, err := in.ReadToken()
	return err
}

func errTransaction(cause string) error {
	const shape = `{"appends": [{"feed": ..., "records": [...]}], "advance": {"subscription": ..., "end": ...}}`
	return api.ErrInvalidRequest.Withf("the transaction is not valid: %.200s; send %s", cause, shape)
}

// CheckAppends refuses a transaction's appends unless each has records and a feed of its own, within the limits.
func CheckAppends(appends []api.Append) error {
	if len(appends) > api.MaxTransactionFeeds {
		return api.ErrTooLarge.Withf("a transaction appends to at most %d feeds", api.MaxTransactionFeeds)
	}
	records := 0
	for i, a := range appends {
		if err := api.CheckName("feed", a.Feed); err != nil {
			return InAppend(i, err)
		}
		if len(a.Records) == 0 {
			return api.ErrInvalidRequest.Withf("the append to feed %q has no records: leave it out", a.Feed)
		}
		if slices.ContainsFunc(appends[:i], func(earlier api.Append) bool { return earlier.Feed == a.Feed }) {
			return api.ErrInvalidRequest.Withf("feed %q has two appends: put its records in one", a.Feed)
		}
		records += len(a.Records)
	}
	if records > api.MaxAppendRecords {
		return api.ErrTooLarge.Withf("a transaction holds at most %d records in all: split it", api.MaxAppendRecords)
	}
	return nil
}

// InAppend says which of a transaction's appends a refusal is about. Any other error is returned as it is.
func InAppend(index int, err error) error {
	problem, ok := errors.AsType[*api.Error](err)
	if !ok {
		return err
	}
	located := *problem
	located.Detail = fmt.Sprintf("appends[%d]: %s", index, problem.Detail)
	return &located
}
