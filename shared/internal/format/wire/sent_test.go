package wire_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

func sent(records ...api.Record) (body []byte) {
	for i := range records {
		body = wire.AppendSent(body, &records[i])
	}
	return body
}

func TestABadRecordInBinaryIsRefusedByItsIndex(t *testing.T) {
	headers := map[string]string{}
	for i := range api.MaxHeaders + 1 {
		headers[fmt.Sprint(i)] = ""
	}
	for word, body := range map[string][]byte{
		"cut short":  sent(api.Record{Value: []byte("whole")})[:5],
		"malformed":  {0x40, 0, 0},
		"twice":      {0x10, 0, 0, 2, 1, 'a', 0, 1, 'a', 0},
		"65 headers": sent(api.Record{Headers: headers}),
		"version":    sent(api.Record{Key: "k", Version: -1}),
		"valid JSON": sent(api.Record{Form: api.JSON, Value: []byte(`1, "key": "k"`)}),
		"UTF-8":      sent(api.Record{Key: "\xff"}),
		"a value":    sent(api.Record{Form: 8}),
		"tombstone":  sent(api.Record{Form: api.Tombstone}),
	} {
		_, err := wire.ParseBinary(append(sent(api.Record{}), body...), nil)
		if e, ok := errors.AsType[*api.Error](err); !ok || e.Index == nil || *e.Index != 1 || !strings.Contains(e.Detail, word) {
			t.Errorf("got %v, want record 1 refused with %q", err, word)
		}
	}
	for n, want := range map[int]error{0: api.ErrInvalidRequest, api.MaxAppendRecords: nil, api.MaxAppendRecords + 1: api.ErrTooLarge} {
		if _, err := wire.ParseBinary(sent(make([]api.Record, n)...), nil); !errors.Is(err, want) {
			t.Errorf("%d records gave %v, want %v", n, err, want)
		}
	}
}

// Binary takes nothing that JSON would not, and means the same by it.
func FuzzParseBinary(f *testing.F) {
	f.Add(sent(pageOfEveryForm().Records[:4]...))
	f.Add(sent(api.Record{Form: api.JSON, Value: []byte(` "a\u0062" `)}, api.Record{Key: "k", Form: api.JSON, Value: []byte("[1, 2]\n")}))
	f.Fuzz(func(t *testing.T, body []byte) {
		records, err := wire.ParseBinary(body, nil)
		if err != nil {
			return
		}
		var lines []byte
		for i := range records {
			if r := &records[i]; r.Key == "" {
				r.Version, r.HasVersion = 0, false // A version is stored only with a key.
			}
			lines = append(records[i].AppendJSON(lines), '\n')
		}
		want, err := wire.ParseNDJSON(lines)
		if diff := cmp.Diff(want, records, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	})
}
