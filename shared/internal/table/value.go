package table

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is what a cell means under its column's type. It may share the cell's memory.
type Value struct {
	Null      bool
	NonFinite bool    // see [Type.IsNonFinite]; only a [Checker] sets it
	Int       int64   // an integer; 1 for true; days since 1970; microseconds since 1970 or, for a time, since midnight
	Float     float64 // a double
	Number    Number  // a decimal, and an integer too
	Bytes     []byte  // text, binary, or JSON
}

// The reasons for which a cell is not of a type. Each ends the sentence that starts with the cell.
var (
	errOtherType      = errors.New("is not of the type")
	errTooManyDigits  = errors.New("has more digits than the type")
	errLeadingZero    = errors.New("has a leading zero, so it may be a code and not of the type")
	errMayBeThousands = errors.New("could have a decimal point, or a point between thousands, under the type")
	errComma          = errors.New("could have a decimal comma, or a comma between thousands, under the type")
	errDayOrMonth     = errors.New("could start with the day or with the month, under the type")
	errLacksZone      = errors.New("has no time zone, so it is not of the type")
	errHasZone        = errors.New("has a time zone, so it is not of the type")
)

// Parse returns the value of a stored cell. Blank text is null under every type but text and json.
func (t Type) Parse(cell jsontext.Value) (Value, error) {
	var v Value
	err := t.parse(cell, &v)
	if err != nil {
		err = t.explain(cell, err)
	}
	return v, err
}

// Convert is [Type.Parse] for output, where a user may have asked for the type. It has no doubts about an integer such as 007.
func (t Type) Convert(cell jsontext.Value) (v Value, err error) {
	err = t.ConvertTo(&v, cell)
	return v, err
}

// ConvertTo is [Type.Convert] without the copying of its result, for a caller that has millions of cells.
func (t Type) ConvertTo(v *Value, cell jsontext.Value) error {
	err := t.parse(cell, v)
	if err == nil {
		return nil
	}
	if errors.Is(err, errLeadingZero) || errors.Is(err, errMayBeThousands) {
		err = Type{Kind: KindDecimal, Precision: integerDigits}.parse(cell, v)
		var fits bool
		if v.Int, fits = v.Number.integer(); err == nil && !fits {
			err = errTooManyDigits
		}
	}
	if err != nil {
		return t.explain(cell, err)
	}
	return nil
}

// ParseIn is [Type.Parse] for a cell of that column.
func (t Type) ParseIn(column string, cell jsontext.Value) (v Value, _ *Misfit) {
	if err := t.parse(cell, &v); err != nil {
		return v, &Misfit{Column: column, cell: cell.Clone(), within: t, cause: err}
	}
	return v, nil
}

func (t Type) explain(cell jsontext.Value, cause error) error {
	return fmt.Errorf("%.40q %w %s", Text(cell), cause, t)
}

// parse is Parse with errors that cost nothing.
func (t Type) parse(cell jsontext.Value, v *Value) error {
	*v = Value{}
	switch {
	case IsNull(cell):
		v.Null = true
		return nil
	case t.Kind == KindJSON:
		v.Bytes = cell
		return nil
	case cell[0] == '{' || cell[0] == '[':
		return errOtherType
	case t.Kind == KindText:
		v.Bytes = Text(cell)
		return nil
	}
	if (t.Kind == KindInteger || t.Kind == KindDecimal) && t.parseUsualExact(cell, v) {
		return nil
	}
	text := bytes.TrimSpace(Text(cell))
	if len(text) == 0 {
		v.Null = true
		return nil
	}
	switch t.Kind {
	case KindInteger, KindDecimal:
		return t.parseExact(text, cell[0] == '"', v)
	case KindDouble:
		return parseDouble(text, v)
	case KindBoolean:
		return parseBoolean(text, v)
	case KindDate, KindTime, KindTimestamp, KindTimestampTZ:
		return t.parseTime(text, v)
	case KindBinary:
		var err error
		if v.Bytes, err = base64.StdEncoding.AppendDecode(nil, text); err != nil || cell[0] != '"' {
			return errOtherType
		}
		return nil
	default:
		return errOtherType
	}
}

// IsNonFinite reports whether a cell is one of those that [api.Column.NonFinite] adds to the type.
func (t Type) IsNonFinite(cell jsontext.Value) bool {
	switch string(cell) {
	case `"NaN"`, `"Infinity"`, `"-Infinity"`:
		return t.Kind == KindDecimal
	case `"infinity"`, `"-infinity"`:
		return t.Kind.HasDate()
	}
	return false
}

var commaNumber = regexp.MustCompile(`^[-+]?[0-9][0-9. ]*,[0-9,.]*[0-9]$`)

func notANumber(text []byte) error {
	if commaNumber.Match(text) {
		return errComma
	}
	return errOtherType
}

// parseExact doubts only text. A JSON number can mean only one thing.
func (t Type) parseExact(text []byte, isText bool, v *Value) error {
	n, ok := parseNumeral(text)
	switch {
	case !ok:
		return notANumber(text)
	case t.Kind == KindInteger && n.hasLeadingZero():
		return errLeadingZero
	case t.Kind == KindInteger && isText && n.mayBeThousands():
		return errMayBeThousands
	}
	if v.Number, ok = n.number(); !ok {
		return errOtherType
	}
	if t.Kind == KindInteger {
		v.Int, ok = v.Number.integer()
	} else {
		ok = len(v.Number.Whole) <= t.Precision-t.Scale && len(v.Number.Fraction) <= t.Scale
	}
	if !ok {
		return errTooManyDigits
	}
	return nil
}

func parseDouble(text []byte, v *Value) (err error) {
	_, isNumeral := parseNumeral(text)
	v.Float, err = strconv.ParseFloat(string(text), 64)
	if err != nil || (!isNumeral && !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0)) { // It also reads hexadecimal.
		return notANumber(text)
	}
	return nil
}

func parseBoolean(text []byte, v *Value) error {
	isTrue, err := strconv.ParseBool(string(text))
	if err != nil {
		isTrue, err = strconv.ParseBool(strings.ToLower(string(text)))
	}
	if err != nil {
		return errOtherType
	}
	if isTrue {
		v.Int = 1
	}
	return nil
}

var numericDate = regexp.MustCompile(`^\d\d?[./-]\d\d?[./-]\d\d(\d\d)?\b`)

// parseTime takes midnight for a date and a date for its midnight, since pandas and spreadsheets do not tell them apart.
func (t Type) parseTime(text []byte, v *Value) error {
	m, ok := parseMoment(text)
	switch {
	case !ok && t.Kind != KindTime && numericDate.Match(text):
		return errDayOrMonth
	case !ok, m.hasDate == (t.Kind == KindTime), t.Kind == KindDate && m.micros != 0:
		return errOtherType
	case m.zone == nil && t.Kind == KindTimestampTZ:
		return errLacksZone
	case m.zone != nil && t.Kind != KindTimestampTZ:
		return errHasZone
	case t.Kind == KindDate:
		v.Int = m.days
	default:
		v.Int = m.days*MicrosPerDay + m.micros - m.offset
	}
	return nil
}

// Compare orders two values of the type, neither of which is null. NaN equals itself, and is less than any other.
func (t Type) Compare(a, b *Value) int {
	switch t.Kind {
	case KindInteger, KindDecimal:
		return a.Number.Compare(b.Number)
	case KindDouble:
		return cmp.Compare(a.Float, b.Float)
	case KindText, KindBinary:
		return bytes.Compare(a.Bytes, b.Bytes)
	case KindJSON:
		cellA, _ := JSONCell(a.Bytes) // It fails only for a repeated name, and then leaves the value as it was.
		cellB, _ := JSONCell(b.Bytes)
		return bytes.Compare(cellA.Data, cellB.Data)
	default:
		return cmp.Compare(a.Int, b.Int)
	}
}

// Equal reports whether two cells mean the same under the type. One that does not fit it equals only its own text.
func (t Type) Equal(a, b jsontext.Value) bool {
	if bytes.Equal(a, b) {
		return true
	}
	var valueA, valueB Value
	if t.parse(a, &valueA) != nil || t.parse(b, &valueB) != nil {
		return false
	}
	if valueA.Null || valueB.Null {
		return valueA.Null == valueB.Null
	}
	return t.Compare(&valueA, &valueB) == 0
}
