package export

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Type is the type of a Parquet column.
type Type struct {
	kind             kind
	precision, scale int  // of a decimal; a precision of 0 leaves both to the cells
	utc              bool // of a timestamp: it is an instant, and not a local time
}

type kind string

const (
	kindText      kind = "text"
	kindInteger   kind = "integer"
	kindDecimal   kind = "decimal"
	kindDouble    kind = "double"
	kindBoolean   kind = "boolean"
	kindDate      kind = "date"
	kindTimestamp kind = "timestamp"
	kindJSON      kind = "json"
)

// The most digits of a decimal in 4 bytes, in 8 and in 16.
const (
	tinyDecimal  = 9
	shortDecimal = 18
	longDecimal  = 38
)

var decimalType = regexp.MustCompile(`^decimal\((\d\d?), ?(\d\d?)\)$`)

// ParseType reads the name of a type, in any letter case.
func ParseType(name string) (Type, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	aliases := map[string]kind{"string": kindText, "int": kindInteger, "float": kindDouble, "bool": kindBoolean}
	if k, ok := aliases[name]; ok {
		return Type{kind: k}, nil
	}
	switch k := kind(name); k {
	case kindText, kindInteger, kindDecimal, kindDouble, kindBoolean, kindDate, kindTimestamp, kindJSON:
		return Type{kind: k}, nil
	}
	if match := decimalType.FindStringSubmatch(name); match != nil {
		precision, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi(match[2])
		if precision >= max(scale, 1) && precision <= longDecimal {
			return Type{kind: kindDecimal, precision: precision, scale: scale}, nil
		}
	}
	return Type{}, fmt.Errorf("unknown type %.40q: use text, integer, decimal, decimal(P,S) with P up to 38, double, boolean, date, "+
		"timestamp or json", name)
}

func (t Type) String() string {
	if t.kind == kindDecimal {
		return fmt.Sprintf("decimal(%d,%d)", t.precision, t.scale)
	}
	return string(t.kind)
}

// profile is what a column's cells have in common, from which its type follows. docs/guides/files.md states the rule.
type profile struct {
	hasBoolean, hasNumber, hasString, hasNested bool
	widest                                      int

	form      form // of every string so far but the empty ones; its kind is kindText once two differ
	firstText string

	// Of the numbers, and of the strings that are numbers.
	wholeDigits, scale               int // the most before and after the point
	notInt64, notDouble, hasExponent bool
}

// form is one way to write the values of a type as text. Within a form, each value has just one text.
type form struct {
	kind     kind
	decimals int  // of a number, or of a time's seconds
	spelling byte // which pair of words a boolean uses, or what stands between date and time
	utc      bool
}

func (p *profile) observe(cell jsontext.Value) {
	p.widest = max(p.widest, len(cell))
	switch cell[0] {
	case 'n':
	case 't', 'f':
		p.hasBoolean = true
	case '{', '[':
		p.hasNested = true
	case '"':
		p.hasString = true
		p.observeText(Text(cell))
	default:
		p.hasNumber = true
		p.notDouble = p.notDouble || !fitsDouble(cell)
		if n, ok := parseNumber(cell); ok {
			p.observeNumber(cell, n)
		} else {
			p.hasExponent = true
		}
	}
}

func (p *profile) observeText(text []byte) {
	if len(text) == 0 {
		return
	}
	if p.firstText == "" {
		p.firstText = string(text)
	}
	f := form{kind: kindText}
	if n, ok := parseNumber(text); ok {
		if p.observeNumber(text, n); n.isCanonical() {
			f = form{kind: kindDecimal, decimals: len(n.fraction)}
		}
	} else if p.form.kind != kindText {
		f = formOf(text)
	}
	if p.form.kind == "" {
		p.form = f
	} else if p.form != f {
		p.form = form{kind: kindText}
	}
}

func (p *profile) observeNumber(text []byte, n number) {
	p.wholeDigits, p.scale = max(p.wholeDigits, len(n.whole)), max(p.scale, len(n.fraction))
	if len(n.whole) > shortDecimal {
		_, err := strconv.ParseInt(string(text), 10, 64)
		p.notInt64 = p.notInt64 || err != nil
	}
}

// formOf returns the form of a text that is not a number.
func formOf(text []byte) form {
	switch string(text) {
	case "true", "false":
		return form{kind: kindBoolean, spelling: 'l'}
	case "True", "False":
		return form{kind: kindBoolean, spelling: 'c'}
	case "TRUE", "FALSE":
		return form{kind: kindBoolean, spelling: 'u'}
	}
	// The parser also takes hours of one digit, a comma for the point, and offsets, none of which would come back.
	const seconds = len(time.DateTime)
	local, utc := bytes.CutSuffix(text, []byte("Z"))
	fraction, hasPoint := bytes.CutPrefix(local[min(seconds, len(local)):], []byte("."))
	t, _, ok := parseTime(text)
	switch {
	case !ok || t.Year() == 0:
	case len(text) == len(time.DateOnly):
		return form{kind: kindDate}
	case len(local) >= seconds && local[13] == ':' && hasPoint == (len(fraction) > 0) && len(fraction) <= 6 && allDigits(fraction):
		return form{kind: kindTimestamp, decimals: len(fraction), spelling: text[len(time.DateOnly)], utc: utc}
	}
	return form{kind: kindText}
}

// parseTime reads a date, or a date and a time with T or a space between, and perhaps a zone.
func parseTime(text []byte) (_ time.Time, zoned, ok bool) {
	const day = len(time.DateOnly)
	var buffer [48]byte
	full := append(buffer[:0], text...)
	switch {
	case len(text) < day:
		return time.Time{}, false, false
	case len(text) == day:
		full = append(full, "T00:00:00"...)
	case text[day] == ' ':
		full[day] = 'T'
	}
	if zoned = bytes.ContainsAny(full[day:], "Z+-"); !zoned {
		full = append(full, 'Z')
	}
	t, err := time.Parse(time.RFC3339, string(full))
	return t, zoned, err == nil
}

// inferred returns the type that loses nothing of any cell.
func (p *profile) inferred() Type {
	kinds := 0
	for _, has := range []bool{p.hasBoolean, p.hasNumber, p.hasString} {
		if has {
			kinds++
		}
	}
	isInteger := !p.hasExponent && p.scale == 0
	fitsDecimal := !p.hasExponent && p.wholeDigits+p.scale <= longDecimal
	switch {
	case p.hasNested || kinds > 1:
		return Type{kind: kindJSON}
	case p.hasBoolean:
		return Type{kind: kindBoolean}
	case !p.hasNumber && p.form.kind == "":
		return Type{kind: kindText}
	case !p.hasNumber && p.form.kind != kindDecimal:
		return Type{kind: p.form.kind, utc: p.form.utc}
	case isInteger && !p.notInt64:
		return Type{kind: kindInteger}
	case p.hasNumber && !p.notDouble && !isInteger:
		return Type{kind: kindDouble}
	case fitsDecimal:
		return p.decimal()
	case p.hasNumber:
		return Type{kind: kindJSON}
	}
	return Type{kind: kindText}
}

func (p *profile) decimal() Type {
	if p.wholeDigits+p.scale <= shortDecimal {
		return Type{kind: kindDecimal, precision: shortDecimal, scale: p.scale}
	}
	return Type{kind: kindDecimal, precision: longDecimal, scale: min(p.scale, longDecimal)}
}

// completed fills in what the name of a type leaves to the cells.
func (p *profile) completed(t Type) Type {
	if t.kind == kindDecimal && t.precision == 0 {
		return p.decimal()
	}
	if t.kind == kindTimestamp {
		_, t.utc, _ = parseTime([]byte(p.firstText))
	}
	return t
}
