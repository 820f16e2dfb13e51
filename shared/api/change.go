package api

import (
	"bytes"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// DiffQuery asks what differs between two commits.
type DiffQuery struct {
	From, To Position  // by default earliest and the head
	Prefix   string    // only the keys that start with this
	Stream   StreamNum // in place of From and To: what approving this held load would change
}

// KeyValue is a key's winning record at some commit, with its payload.
type KeyValue struct {
	KeyState
	Form  Form // Omitted if the page had no room for the payload
	Value []byte
}

// Change is a [DiffEntry] with values. A side is nil where the key is absent.
type Change struct {
	Key    string    `json:"key"`
	Before *KeyValue `json:"before,omitempty"`
	After  *KeyValue `json:"after,omitempty"`

	// Fields is the sorted names of the top-level members that differ. It is nil unless both sides
	// are JSON objects, and empty if they differ only in the order of their members.
	Fields []string `json:"fields,omitzero"`
	// Omitted says that the two payloads do not fit on one page. The client fetches them, so it is never set there.
	Omitted bool `json:"omitted,omitzero"`
}

// ValueDiff is a [Diff] with values.
type ValueDiff struct {
	From    CommitNum `json:"from"`
	To      CommitNum `json:"to"`
	Added   []Change  `json:"added"`
	Updated []Change  `json:"updated"`
	Deleted []Change  `json:"deleted"`
	Next    string    `json:"next,omitzero"`
	Trimmed bool      `json:"trimmed,omitzero"`
}

// Changes returns the page's three lists as one, in key order.
func (d ValueDiff) Changes() []Change {
	changes := slices.Concat(d.Added, d.Updated, d.Deleted)
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Key, b.Key) })
	return changes
}

// Members returns the JSON text of each top-level member of the payload, or nil unless that is an
// object. Of members with the same name, the last counts.
func (v *KeyValue) Members() map[string]jsontext.Value {
	var members map[string]jsontext.Value
	if v == nil || v.Form != JSON || json.Unmarshal(v.Value, &members, jsontext.AllowDuplicateNames(true)) != nil {
		return nil
	}
	return members
}

// ChangedFields works out [Change.Fields]. Members are compared as text, as fingerprints compare
// payloads, so 1.0 differs from 1.00.
func ChangedFields(before, after *KeyValue) []string {
	was, is := before.Members(), after.Members()
	if was == nil || is == nil {
		return nil
	}
	names := slices.AppendSeq(slices.AppendSeq([]string{}, maps.Keys(was)), maps.Keys(is))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return bytes.Equal(was[name], is[name]) })
}

// AppendJSON appends the change as one line of JSON, with its payloads byte for byte as they are stored.
func (c *Change) AppendJSON(b []byte) []byte {
	b = append(appendString(append(b, `{"key":`...), c.Key), ',')
	if c.Before != nil {
		b = append(c.Before.appendJSON(append(b, `"before":`...)), ',')
	}
	if c.After != nil {
		b = append(c.After.appendJSON(append(b, `"after":`...)), ',')
	}
	if c.Fields != nil {
		b = append(b, `"fields":[`...)
		for i, name := range c.Fields {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendString(b, name)
		}
		b = append(b, "],"...)
	}
	if c.Omitted {
		b = append(b, `"omitted":true,`...)
	}
	return closeObject(b)
}

func (v *KeyValue) appendJSON(b []byte) []byte {
	b = appendNumber(append(b, '{'), `"version":`, v.Version)
	b = appendNumber(b, `"offset":`, int64(v.Offset))
	b = append(appendString(append(b, `"fingerprint":`...), v.Fingerprint), ',')
	payload := Record{Form: v.Form, Value: v.Value}
	return closeObject(payload.appendPayload(b))
}

// MarshalJSON writes the payload in the fields that a record has it in. See [Record.MarshalJSON].
func (v KeyValue) MarshalJSON() ([]byte, error) { return v.appendJSON(nil), nil }

// UnmarshalJSON reads what [KeyValue.MarshalJSON] writes.
func (v *KeyValue) UnmarshalJSON(data []byte) (err error) {
	var fields struct {
		KeyState
		Value  jsontext.Value `json:"value"`
		Base64 *string        `json:"value_base64"`
	}
	if err := json.Unmarshal(data, &fields, jsontext.AllowDuplicateNames(true)); err != nil {
		return err
	}
	*v = KeyValue{KeyState: fields.KeyState, Form: Omitted}
	switch {
	case fields.Base64 != nil:
		v.Form = Binary
		v.Value, err = base64.StdEncoding.DecodeString(*fields.Base64)
	case fields.Value.Kind() == '"':
		v.Form = Text
		v.Value, err = jsontext.AppendUnquote([]byte{}, fields.Value)
	case fields.Value != nil:
		v.Form, v.Value = JSON, fields.Value
	}
	return err
}

// WithoutValues returns the page with no payloads.
func (d ValueDiff) WithoutValues() Diff {
	state := func(side *KeyValue) *KeyState {
		if side == nil {
			return nil
		}
		return &side.KeyState
	}
	entries := func(changes []Change) []DiffEntry {
		list := make([]DiffEntry, len(changes))
		for i, c := range changes {
			list[i] = DiffEntry{Key: c.Key, Before: state(c.Before), After: state(c.After)}
		}
		return list
	}
	return Diff{
		From: d.From, To: d.To, Added: entries(d.Added), Updated: entries(d.Updated), Deleted: entries(d.Deleted),
		Next: d.Next, Trimmed: d.Trimmed,
	}
}
