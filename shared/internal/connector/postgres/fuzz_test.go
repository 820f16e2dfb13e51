package postgres

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"
)

var fuzzedTypes = []uint32{
	pgtype.TextOID, pgtype.BoolOID, pgtype.Int8OID, pgtype.NumericOID, pgtype.ByteaOID, pgtype.DateOID, pgtype.TimestamptzOID,
}

// A text that is not of its column's type, as when the catalog is ahead of the stream, must not stop the process.
func FuzzValue(f *testing.F) {
	for i, text := range []string{`a"b`, "t", "-12", "NaN", `\x00ff`, "0001-02-03 BC", "2026-03-01 12:30:00.5+00"} {
		f.Add(uint8(i), []byte(text))
		f.Add(uint8(i), []byte(`[0:1]={{"`+text+`",NULL}}`))
		f.Add(uint8(i), []byte{})
	}
	f.Fuzz(func(t *testing.T, which uint8, text []byte) {
		plain := &valueType{oid: fuzzedTypes[int(which)%len(fuzzedTypes)]}
		for _, kind := range []*valueType{plain, {element: plain, delimiter: ','}} {
			if got := kind.appendJSON(nil, text); len(got) > 8*len(text)+8 {
				t.Errorf("%q became %q", text, got)
			}
		}
	})
}

// arrayElement spells an element as PostgreSQL does.
func arrayElement(text string) string {
	if text != "" && !strings.EqualFold(text, "null") && !strings.ContainsAny(text, "{},\"\\ \t\n\r\v\f") {
		return text
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

func FuzzArray(f *testing.F) {
	f.Add("NULL", `a\"}`, "")
	f.Add("{", ",", "é [0:1]=")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		if !utf8.ValidString(a) || !utf8.ValidString(b) || !utf8.ValidString(c) {
			return
		}
		text := "[0:1][1:2]={{" + arrayElement(a) + ",NULL},{" + arrayElement(b) + "," + arrayElement(c) + "}}"
		encoded := (&valueType{element: &valueType{oid: pgtype.TextOID}, delimiter: ','}).appendJSON(nil, []byte(text))
		var got [][]*string
		if err := json.Unmarshal(encoded, &got); err != nil || len(got) != 2 {
			t.Fatalf("%s became %s: %v", text, encoded, err)
		}
		same := func(x, y *string) bool { return x == y || (x != nil && y != nil && *x == *y) }
		if !slices.EqualFunc(got[0], []*string{&a, nil}, same) || !slices.EqualFunc(got[1], []*string{&b, &c}, same) {
			t.Errorf("%s became %s", text, encoded)
		}
	})
}

func FuzzTimestamp(f *testing.F) {
	f.Add(int64(1_772_368_200_500_000))
	f.Fuzz(func(t *testing.T, micros int64) {
		at := time.UnixMicro(micros).UTC()
		if at.Year() < 1 || at.Year() > 9999 {
			return
		}
		text := at.Format("2006-01-02 15:04:05.999999-07")
		var got time.Time
		encoded := (&valueType{oid: pgtype.TimestamptzOID}).appendJSON(nil, []byte(text))
		if err := json.Unmarshal(encoded, &got); err != nil || !got.Equal(at) {
			t.Errorf("%s became %s: %v", text, encoded, err)
		}
	})
}
