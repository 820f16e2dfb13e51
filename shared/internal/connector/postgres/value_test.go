package postgres

import (
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
)

func TestTextBecomesJSON(t *testing.T) {
	of := func(oid uint32) *valueType { return &valueType{oid: oid} }
	arrayOf := func(oid uint32, delimiter byte) *valueType { return &valueType{element: of(oid), delimiter: delimiter} }
	for _, c := range []struct {
		kind       *valueType
		text, want string
	}{
		{of(pgtype.NumericOID), "-12345678901234567890.10", `-12345678901234567890.10`},
		{of(pgtype.Float8OID), "-Infinity", `"-Infinity"`},
		{of(pgtype.ByteaOID), `\x`, `""`},
		{of(pgtype.DateOID), "-infinity", `"-infinity"`},
		{of(pgtype.DateOID), "0001-02-03 BC", `"0000-02-03"`},
		{of(pgtype.DateOID), "12000-02-03", `"+12000-02-03"`},
		{of(pgtype.TimestamptzOID), "0044-03-15 12:00:00.5+00 BC", `"-0043-03-15T12:00:00.5Z"`},
		{arrayOf(pgtype.TextOID, ','), `{NULL,"NULL","","a\\\"}",b}`, `[null,"NULL","","a\\\"}","b"]`},
		{arrayOf(pgtype.Int4OID, ','), `[0:1][1:2]={{1,2},{3,NULL}}`, `[[1,2],[3,null]]`},
		{arrayOf(pgtype.BoxOID, ';'), `{(1,1),(0,0);(2,2),(0,0)}`, `["(1,1),(0,0)","(2,2),(0,0)"]`},
		{arrayOf(pgtype.BoolOID, ','), `{}`, `[]`},
	} {
		if got := string(c.kind.appendJSON(nil, []byte(c.text))); got != c.want {
			t.Errorf("%s became %s, want %s", c.text, got, c.want)
		}
	}
}
