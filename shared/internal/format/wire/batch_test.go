package wire_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/testing/recordtest"
)

func TestWhatIsReadCanBeAppendedAgain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := recordtest.Records().Draw(t, "record")
		read := sent
		read.Stream, read.Seq = api.StreamNum(rapid.Int64Min(1).Draw(t, "stream")), api.Seq(rapid.Int64Min(0).Draw(t, "seq"))
		read.Time = record.Micros(rapid.Int64Range(0, 4e15).Draw(t, "time")).Time()
		if rapid.Bool().Draw(t, "sealed") {
			read.Commit, read.Offset = 7, api.Offset(rapid.Int64Min(0).Draw(t, "offset"))
		}
		if rapid.Bool().Draw(t, "described") {
			record.Describe(&read, true)
		}
		text := read.AppendJSON(nil)
		if got := wire.JSONSize(&read); got != len(text) {
			t.Fatalf("JSONSize is %d for the %d bytes of %s", got, len(text), text)
		}
		var decoded api.Record
		err := decoded.UnmarshalJSON(text)
		if diff := cmp.Diff(read, decoded, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatalf("a client reads %s as %v\n%s", text, err, diff)
		}
		again, err := wire.ParseNDJSON(text)
		if diff := cmp.Diff([]api.Record{sent}, again, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatalf("an append takes %s as %v\n%s", text, err, diff)
		}
	})
}

func TestPayloadsKeepWhatWasSent(t *testing.T) {
	for sent, want := range map[string]string{
		`{"value": { "b" : 1.50, "a":[ 1e3, "x y\u00e9<" ], "b": 12345678901234567890 }}`: `` +
			`{"value":{"b":1.50,"a":[1e3,"x y\u00e9<"],"b":12345678901234567890}}`,
		`{"value":"caf\u00e9\n","key":"k","version":"9223372036854775807"}`: `{"key":"k","version":9223372036854775807,"value":"café\n"}`,
		`{"value":"","key":null,"headers":null,"tombstone":false}`:          `{"value":""}`,
		`{"value":false,"fingerprint":"AB","offset":"ignored"}`:             `{"value":false,"fingerprint":"ab"}`,
		`{"value_base64":"","value":null}`:                                  `{"value_base64":""}`,
	} {
		records, err := wire.ParseJSON([]byte(`{"records":[` + sent + `]}`))
		if err != nil {
			t.Errorf("%s: %v", sent, err)
		} else if got := string(records[0].AppendJSON(nil)); got != want {
			t.Errorf("%s became %s, want %s", sent, got, want)
		}
	}
}

func TestRefusedRecordsAreNamedByIndexAndCause(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	for _, test := range []struct {
		text  string
		code  api.Code
		cause string
	}{
		{`{"key":"k","value":null}`, api.ErrInvalidRecord, "tombstone"},
		{`{"value":1,"value_base64":""}`, api.ErrInvalidRecord, "only one"},
		{`{"value":1,"valeu":2}`, api.ErrInvalidRecord, `"valeu"`},
		{`{"value":1,"value":2}`, api.ErrInvalidRecord, "twice"},
		{`{"key":"","value":1}`, api.ErrInvalidRecord, "empty"},
		{`{"key":7,"value":1}`, api.ErrInvalidRecord, "string"},
		{`{"tombstone":true}`, api.ErrInvalidRecord, "needs the key"},
		{`{"key":"\ud800","value":1}`, api.ErrInvalidRecord, "surrogate"},
		{"{\"value\":\"\xff\"}", api.ErrInvalidRecord, "UTF-8"},
		{`{"key":"k","value":1,"version":-1}`, api.ErrInvalidRecord, "version"},
		{`{"key":"k","value":1,"version":1.5}`, api.ErrInvalidRecord, "version"},
		{`{"key":"k","value":1,"version":9223372036854775808}`, api.ErrInvalidRecord, "version"},
		{`{"value":1,"fingerprint":"abc"}`, api.ErrInvalidRecord, "hex"},
		{`{"value":1,"fingerprint":12}`, api.ErrInvalidRecord, "hex"},
		{`{"value_base64":"a"}`, api.ErrInvalidRecord, "base64"},
		{`{"value":1,"headers":{"n":1}}`, api.ErrInvalidRecord, "string"},
		{`[1]`, api.ErrInvalidRecord, "object"},
		{`{"value":1,"key":"` + strings.Repeat("k", 1025) + `"}`, api.ErrTooLarge, "1024"},
		{`{"value":"` + strings.Repeat("v", 1<<20+1) + `"}`, api.ErrTooLarge, "1 MiB"},
		{`{"value":"` + strings.Repeat(`\u0001`, 349_524) + `"}`, api.ErrTooLarge, "2 MiB"},
		{`{"value":` + nested(513) + `}`, api.ErrTooLarge, "512"},
		{`{"value":` + nested(20_000) + `}`, api.ErrTooLarge, "512"},
	} {
		_, asJSON := wire.ParseJSON([]byte(`{"records":[{"value":` + nested(512) + `},` + test.text + `]}`))
		_, asLines := wire.ParseNDJSON([]byte("\ufeff{\"value\":1}\r\n\n" + test.text))
		for _, err := range []error{asJSON, asLines} {
			problem, ok := errors.AsType[*api.Error](err)
			if !ok || problem.Code != test.code || problem.Index == nil || *problem.Index != 1 || !strings.Contains(problem.Detail, test.cause) {
				t.Errorf("%.60s: got %v, want %s for record 1 naming %s", test.text, err, test.code, test.cause)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"records":[{"key":"k","version":"3","value":{"a": [1]},"headers":{"h":"v"}},{"value_base64":"AA==","fingerprint":"00"}]}`))
	f.Add([]byte("{\"key\":\"k\",\"tombstone\":true}\n{\"value\":\"\\u0001\"}\n"))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, parse := range []func([]byte) ([]api.Record, error){wire.ParseJSON, wire.ParseNDJSON} {
			records, err := parse(body)
			if _, ok := errors.AsType[*api.Error](err); err != nil && !ok {
				t.Fatalf("%v is not an error for a user", err)
			}
			for _, r := range records {
				text := r.AppendJSON(nil)
				if again, err := api.ParseRecord(text); err != nil || string(again.AppendJSON(nil)) != string(text) {
					t.Fatalf("%s does not parse to itself: %v", text, err)
				}
			}
		}
	})
}
