package table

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
	Kind             Kind
	Precision, Scale int  // of a decimal; a precision of 0 leaves both to the cells
	UTC              bool // of a timestamp: it is an instant, and not a local time
}

// Kind is a type without its details.
type Kind string

// The kinds.
const (
	KindText      Kind = "text"
	KindInteger   Kind = "integer"
	KindDecimal   Kind = "decimal"
	KindDouble    Kind = "double"
	KindBoolean   Kind = "boolean"
	KindDate      Kind = "date"
	KindTimestamp Kind = "timestamp"
	KindJSON      Kind = "json"
)

// The most digits of a decimal in 4 bytes, in 8 and in 16.
const (
	TinyDecimal  = 9
	ShortDecimal = 18
	LongDecimal  = 38
)

var decimalType = regexp.MustCompile(`^decimal\((\d\d?), ?(\d\d?)\)$`)

// ParseType reads the name of a type, in any letter case.
func ParseType(name string) (Type, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	aliases := map[string]Kind{"string": KindText, "int": KindInteger, "float": KindDouble, "bool": KindBoolean}
	if k, ok := aliases[name]; ok {
		return Type{Kind: k}, nil
	}
	switch k := Kind(name); k {
	case KindText, KindInteger, KindDecimal, KindDouble, KindBoolean, KindDate, KindTimestamp, KindJSON:
		return Type{Kind: k}, nil
	}
	if match := decimalType.FindStringSubmatch(name); match != nil {
		precision, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi(match[2])
		if precision >= max(scale, 1) && precision <= LongDecimal {
			return Type{Kind: KindDecimal, Precision: precision, Scale: scale}, nil
		}
	}
	return Type{}, fmt.Errorf("unknown type %.40q: use text, integer, decimal, decimal(P,S) with P up to 38, double, boolean, date, "+
		"timestamp or json", name)
}

func (t Type) String() string {
	if t.Kind == KindDecimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return string(t.Kind)
}

// Profile is what a column's cells have in common, from which its type follows. docs/guides/files.md states the rule.
type Profile struct {
	hasBoolean, hasNumber, hasString, hasNested bool
	Widest                                      int

	form      form // of every string so far but the empty ones; its kind is KindText once two differ
	firstText string

	// Of the numbers, and of the strings that are numbers.
	wholeDigits, scale               int // the most before and after the point
	notInt64, notDouble, hasExponent bool
}

// form is one way to write the values of a type as text. Within a form, each value has just one text.
type form struct {
	kind     Kind
	decimals int  // of a number, or of a time's seconds
	spelling byte // which pair of words a boolean uses, or what stands between date and time
	utc      bool
}

// Observe takes a stored cell.
func (p *Profile) Observe(cell jsontext.Value) {
	p.Widest = max(p.Widest, len(cell))
	switch cell[0] {
	case 'n':
	case 't', 'f':
		p.hasBoolean = true
	case '{', '[':
		p.hasNested = true
	case '"':
		p.hasString = true
		p.ObserveText(Text(cell))
	default:
		p.hasNumber = true
		p.notDouble = p.notDouble || !FitsDouble(cell)
		if n, ok := ParseNumber(cell); ok {
			p.observeNumber(cell, n)
		} else {
			p.hasExponent = true
		}
	}
}

// ObserveText takes the text of a string.
func (p *Profile) ObserveText(text []byte) {
	if len(text) == 0 {
		return
	}
	if p.firstText == "" {
		p.firstText = string(text)
	}
	f := form{kind: KindText}
	if n, ok := ParseNumber(text); ok {
		if p.observeNumber(text, n); n.isCanonical() {
			f = form{kind: KindDecimal, decimals: len(n.fraction)}
		}
	} else if p.form.kind != KindText {
		f = formOf(text)
	}
	if p.form.kind == "" {
		p.form = f
	} else if p.form != f {
		p.form = form{kind: KindText}
	}
}

func (p *Profile) observeNumber(text []byte, n Number) {
	p.wholeDigits, p.scale = max(p.wholeDigits, len(n.whole)), max(p.scale, len(n.fraction))
	if len(n.whole) > ShortDecimal {
		_, err := strconv.ParseInt(string(text), 10, 64)
		p.notInt64 = p.notInt64 || err != nil
	}
}

// formOf returns the form of a text that is not a number.
func formOf(text []byte) form {
	switch string(text) {
	case "true", "false":
		return form{kind: KindBoolean, spelling: 'l'}
	case "True", "False":
		return form{kind: KindBoolean, spelling: 'c'}
	case "TRUE", "FALSE":
		return form{kind: KindBoolean, spelling: 'u'}
	}
	// The parser also takes hours of one digit, a comma for the point, and offsets, none of which would come back.
	const seconds = len(time.DateTime)
	local, utc := bytes.CutSuffix(text, []byte("Z"))
	fraction, hasPoint := bytes.CutPrefix(local[min(seconds, len(local)):], []byte("."))
	t, _, ok := ParseTime(text)
	switch {
	case !ok || t.Year() == 0:
	case len(text) == len(time.DateOnly):
		return form{kind: KindDate}
	case len(local) >= seconds && local[13] == ':' && hasPoint == (len(fraction) > 0) && len(fraction) <= 6 && allDigits(fraction):
		return form{kind: KindTimestamp, decimals: len(fraction), spelling: text[len(time.DateOnly)], utc: utc}
	}
	return form{kind: KindText}
}

// ParseTime reads a date, or a date and a time with T or a space between, and perhaps a zone.
func ParseTime(text []byte) (_ time.Time, zoned, ok bool) {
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

// Inferred returns the type that loses nothing of any cell.
func (p *Profile) Inferred() Type {
	kinds := 0
	for _, has := range []bool{p.hasBoolean, p.hasNumber, p.hasString} {
		if has {
			kinds++
		}
	}
	isInteger := !p.hasExponent && p.scale == 0
	fitsDecimal := !p.hasExponent && p.wholeDigits+p.scale <= LongDecimal
	switch {
	case p.hasNested || kinds > 1:
		return Type{Kind: KindJSON}
	case p.hasBoolean:
		return Type{Kind: KindBoolean}
	case !p.hasNumber && p.form.kind == "":
		return Type{Kind: KindText}
	case !p.hasNumber && p.form.kind != KindDecimal:
		return Type{Kind: p.form.kind, UTC: p.form.utc}
	case isInteger && !p.notInt64:
		return Type{Kind: KindInteger}
	case p.hasNumber && !p.notDouble && !isInteger:
		return Type{Kind: KindDouble}
	case fitsDecimal:
		return p.decimal()
	case p.hasNumber:
		return Type{Kind: KindJSON}
	}
	return Type{Kind: KindText}
}

func (p *Profile) decimal() Type {
	if p.wholeDigits+p.scale <= ShortDecimal {
		return Type{Kind: KindDecimal, Precision: ShortDecimal, Scale: p.scale}
	}
	return Type{Kind: KindDecimal, Precision: LongDecimal, Scale: min(p.scale, LongDecimal)}
}

// Completed fills in what the name of a type leaves to the cells.
func (p *Profile) Completed(t Type) Type {
	if t.Kind == KindDecimal && t.Precision == 0 {
		return p.decimal()
	}
	if t.Kind == KindTimestamp {
		_, t.UTC, _ = ParseTime([]byte(p.firstText))
	}
	return t
}
