package postgres

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	spelling "github.com/sealfeed/sealfeed/shared/internal/table"
)

// valueType turns PostgreSQL's text for a value into JSON.
type valueType struct {
	oid       uint32     // of the base type, if it is a domain
	element   *valueType // if it is an array
	delimiter byte       // between an array's elements
	modifier  int32      // that a domain gives its base type, or -1
	varies    bool       // in length
}

// hasJSON reports whether the values are JSON, or arrays of it.
func (t *valueType) hasJSON() bool {
	return t.oid == pgtype.JSONOID || t.oid == pgtype.JSONBOID || (t.element != nil && t.element.hasJSON())
}

// typeCache looks types up in the catalog, once each.
type typeCache struct {
	db    *pgx.Conn
	known map[uint32]*valueType
}

func newTypeCache(db *pgx.Conn) typeCache { return typeCache{db: db, known: map[uint32]*valueType{}} }

func (c typeCache) get(ctx context.Context, oid uint32) (t *valueType, err error) {
	if t, ok := c.known[oid]; ok {
		return t, nil
	}
	var base, element uint32
	var delimiter string
	t = &valueType{oid: oid, modifier: -1, varies: true}
	err = c.db.QueryRow(ctx, `
		SELECT typbasetype, CASE WHEN typinput = 'array_in'::regproc THEN typelem ELSE 0 END, typdelim::text, typtypmod, typlen < 0
		FROM pg_type WHERE oid = $1`, oid).Scan(&base, &element, &delimiter, &t.modifier, &t.varies)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) { // A type that has been dropped, with its columns, stays text.
		return nil, err
	}
	err = nil
	if base != 0 {
		var under *valueType
		if under, err = c.get(ctx, base); err == nil {
			modifier := max(t.modifier, under.modifier)
			*t = *under
			t.modifier = modifier
		}
	} else if element != 0 {
		t.delimiter = delimiter[0]
		t.element, err = c.get(ctx, element)
	}
	if err != nil {
		return nil, err
	}
	c.known[oid] = t
	return t, nil
}

// appendJSON appends a value. Nil is NULL.
func (t *valueType) appendJSON(b, text []byte) []byte {
	if text == nil {
		return append(b, "null"...)
	}
	if t.element != nil {
		return t.appendArray(b, text)
	}
	switch t.oid {
	case pgtype.BoolOID:
		return strconv.AppendBool(b, string(text) == "t")
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.JSONOID, pgtype.JSONBOID:
		return append(b, text...)
	case pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID:
		if n := len(text); n > 0 && '0' <= text[n-1] && text[n-1] <= '9' { // Otherwise it is NaN or an infinity.
			return append(b, text...)
		}
	case pgtype.ByteaOID:
		raw, _ := hex.AppendDecode(nil, bytes.TrimPrefix(text, []byte(`\x`))) // The connection's bytea_output is hex.
		return append(base64.StdEncoding.AppendEncode(append(b, '"'), raw), '"')
	case pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		return append(appendISOTime(append(b, '"'), text), '"')
	}
	return spelling.AppendQuoted(b, text)
}

// appendISOTime rewrites a date or a timestamp such as "2026-03-01 12:30:00.5+00" in ISO 8601. The infinities stay as they are.
func appendISOTime(b, text []byte) []byte {
	text, beforeChrist := bytes.CutSuffix(text, []byte(" BC"))
	year, rest, found := bytes.Cut(text, []byte("-"))
	n, err := strconv.Atoi(string(year))
	switch {
	case !found || err != nil:
		return append(b, text...)
	case beforeChrist && n == 1: // ISO 8601 has a year 0, which is 1 BC.
		b = append(b, "0000"...)
	case beforeChrist:
		b = fmt.Appendf(b, "-%04d", n-1)
	case n > 9999:
		b = append(append(b, '+'), year...)
	default:
		b = append(b, year...)
	}
	day, clock, hasClock := bytes.Cut(rest, []byte(" "))
	b = append(append(b, '-'), day...)
	if !hasClock {
		return b
	}
	clock, inUTC := bytes.CutSuffix(clock, []byte("+00"))
	b = append(append(b, 'T'), clock...)
	if inUTC {
		b = append(b, 'Z')
	}
	return b
}

// appendArray rewrites an array such as {{1,NULL},{"a b",c}}. Bounds before it, as in [0:1]={…}, are dropped.
func (t *valueType) appendArray(b, text []byte) []byte {
	text = text[max(bytes.IndexByte(text, '{'), 0):]
	for len(text) > 0 {
		switch text[0] {
		case '{':
			b, text = append(b, '['), text[1:]
		case '}':
			b, text = append(b, ']'), text[1:]
		case t.delimiter:
			b, text = append(b, ','), text[1:]
		default:
			var element []byte
			element, text = t.cutElement(text)
			b = t.element.appendJSON(b, element)
		}
	}
	return b
}

// cutElement returns the element that text starts with, or nil for NULL, and the rest of text.
func (t *valueType) cutElement(text []byte) (element, rest []byte) {
	if text[0] != '"' {
		end := 0
		for end < len(text) && text[end] != t.delimiter && text[end] != '}' {
			end++
		}
		if string(text[:end]) == "NULL" {
			return nil, text[end:]
		}
		return text[:end], text[end:]
	}
	element = []byte{}
	i := 1
	for ; i < len(text)-1 && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
		element = append(element, text[i])
	}
	return element, text[min(i+1, len(text)):]
}
