package postgres

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
	spelling "github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// copyIn sends rows to a table by COPY, and returns how many there were. With marks, a last column says which are deleted.
func (t *targetTable) copyIn(ctx context.Context, into string, rows mirror.Rows, marks bool) (int64, error) {
	reader, writer := io.Pipe()
	group := workgroup.New()
	group.Go(func() (err error) {
		err = errors.New("the rows were cut short") // unless this returns
		defer func() { writer.CloseWithError(err) }()
		return writeCopy(writer, t.layout, rows, marks)
	})
	tag, err := t.tx.Conn().PgConn().CopyFrom(ctx, reader, "COPY "+into+" FROM STDIN")
	_ = reader.Close() // It never fails.
	if cause := group.Wait(); cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return 0, cause
	}
	return tag.RowsAffected(), err
}

// writeCopy writes rows in COPY's text format.
func writeCopy(out io.Writer, l *mirror.Layout, rows mirror.Rows, marks bool) error {
	const chunk = 60 << 10
	var b []byte
	for row, err := range rows {
		if err != nil {
			return err
		}
		if b, err = appendRow(b, l, row); err != nil {
			return err
		}
		switch {
		case !marks:
			b[len(b)-1] = '\n'
		case row.Deleted:
			b = append(b, "t\n"...)
		default:
			b = append(b, "f\n"...)
		}
		if len(b) >= chunk {
			if _, err := out.Write(b); err != nil {
				return err
			}
			b = b[:0]
		}
	}
	_, err := out.Write(b)
	return err
}

var (
	errNUL     = errors.New("PostgreSQL cannot store the character U+0000")
	errNullKey = errors.New("a part of a primary key cannot be empty, unless it is text")
)

// appendRow appends a row's fields, each followed by a tab.
func appendRow(b []byte, l *mirror.Layout, row *mirror.Row) ([]byte, error) {
	for i, cell := range row.Cells {
		c := &l.Columns[i]
		next, isNull, err := appendField(b, c.Type, cell, l.Mirrored)
		switch {
		case !isNull:
		case !slices.Contains(l.Key, i):
			next = append(next, `\N`...)
		case c.Type.Kind != spelling.KindText && c.Type.Kind != spelling.KindUndecided:
			err = errNullKey
		}
		if err != nil {
			return nil, refusef("in the column %.80q of the key %.200q: %w", c.Name, row.Key, err)
		}
		b = append(next, '\t')
	}
	return b, nil
}

// appendField appends PostgreSQL's text for a cell, or nothing for null.
func appendField(b []byte, t spelling.Type, cell jsontext.Value, mirrored bool) (_ []byte, isNull bool, err error) {
	text := spelling.Text(cell)
	switch {
	case spelling.IsNull(cell):
		return b, true, nil
	case t.Kind == spelling.KindText:
		b, err = appendEscaped(b, text)
		return b, false, err
	case t.Kind == spelling.KindJSON && hasEscapedNUL(cell):
		return b, false, errNUL
	case t.Kind == spelling.KindJSON:
		b, err = appendEscaped(b, cell)
		return b, false, err
	case isSpeltForPostgres(t, cell, text), t.Kind == spelling.KindBinary && mirrored && len(text) == 0:
		return append(b, text...), false, nil
	}
	if t.Kind == spelling.KindDecimal && t.Precision == 0 { // The server has checked that it fits.
		text = bytes.TrimSpace(text)
		return append(b, text...), len(text) == 0, nil
	}
	v, err := t.Convert(cell)
	switch {
	case err != nil || v.Null:
		return b, v.Null, err
	case t.Kind == spelling.KindBinary:
		return hex.AppendEncode(append(b, `\\x`...), v.Bytes), false, nil
	}
	return spelling.Spelling{}.Append(b, t, &v), false, nil
}

// isSpeltForPostgres recognises the usual spellings, which need no conversion. The cell is known to fit its type.
func isSpeltForPostgres(t spelling.Type, cell jsontext.Value, text []byte) bool {
	switch t.Kind {
	case spelling.KindInteger:
		return cell[0] != '"' && !slices.ContainsFunc(cell, func(c byte) bool { return c == '.' || c > '9' })
	case spelling.KindDecimal:
		return cell[0] != '"' || t.IsNonFinite(cell)
	case spelling.KindBoolean:
		return cell[0] == 't' || cell[0] == 'f'
	case spelling.KindDate, spelling.KindTimestamp, spelling.KindTimestampTZ:
		isISO := len(text) >= len("2006-01-02") && text[4] == '-' && text[7] == '-' && len(text) == len(cell)-len(`""`)
		return (isISO && (t.Kind != spelling.KindTimestampTZ || text[len(text)-1] == 'Z')) || t.IsNonFinite(cell)
	default:
		return false
	}
}

var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r', 0: '0'}

func appendEscaped(b, text []byte) ([]byte, error) {
	start := 0
	for i, c := range text {
		if copyEscapes[c] == 0 {
			continue
		}
		if c == 0 {
			return b, errNUL
		}
		b, start = append(append(b, text[start:i]...), '\\', copyEscapes[c]), i+1
	}
	return append(b, text[start:]...), nil
}

func hasEscapedNUL(value jsontext.Value) bool {
	nul := []byte(`\u0000`)
	return bytes.Contains(value, nul) && bytes.Contains(bytes.ReplaceAll(value, []byte(`\\`), nil), nul)
}
