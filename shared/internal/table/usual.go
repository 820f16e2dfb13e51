package table

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Nearly every cell is written as programs write it, and raises no doubt. This file has a short cut for those. It only
// ever agrees with the general code, or leaves a cell to that.

// usualNumber is a number of at most [ShortDecimal] digits, with some on both sides of any point. It has no exponent, no plus,
// no leading zero, and no minus before zero.
type usualNumber struct {
	digits          int64 // its value, were there no point
	whole, fraction int   // how many digits are on each side
}

func parseUsualNumber(text []byte) (n usualNumber, ok bool) {
	start := 0
	if len(text) > 0 && text[0] == '-' {
		start = 1
	}
	point := len(text)
	for i := start; i < len(text); i++ {
		switch digit := text[i] - '0'; {
		case digit <= 9:
			n.digits = 10*n.digits + int64(digit)
		case text[i] == '.' && point == len(text) && i < len(text)-1:
			point, n.fraction = i, len(text)-i-1
		default:
			return n, false
		}
	}
	if n.whole = point - start; start > 0 {
		n.digits = -n.digits
	}
	return n, n.whole > 0 && n.whole+n.fraction <= ShortDecimal && (n.whole == 1 || text[start] != '0') && (start == 0 || n.digits != 0)
}

// parseUsualDate reads YYYY-MM-DD as days since 1970.
func parseUsualDate(text []byte) (days int64, ok bool) {
	if len(text) != len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return 0, false
	}
	year, month, day := field(text[:4]), field(text[5:7]), field(text[8:])
	if year < 1 || month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	days = daysBefore(year, month) + int64(day-1)
	return days, day <= 28 || days < daysBefore(year, month+1)
}

// parseUsualTimestamp reads YYYY-MM-DD hh:mm:ss, with that space or a T, as microseconds since 1970.
func parseUsualTimestamp(text []byte) (micros int64, ok bool) {
	if len(text) != len(time.DateTime) || (text[10] != ' ' && text[10] != 'T') || text[13] != ':' || text[16] != ':' {
		return 0, false
	}
	days, ok := parseUsualDate(text[:10])
	hour, minute, second := field(text[11:13]), field(text[14:16]), field(text[17:])
	micros = days*MicrosPerDay + int64((hour*60+minute)*60+second)*MicrosPerSecond
	return micros, ok && uint(hour) < 24 && uint(minute) < 60 && uint(second) < 60
}

func unquoted(cell jsontext.Value) []byte {
	if len(cell) > 1 && cell[0] == '"' {
		return cell[1 : len(cell)-1]
	}
	return cell
}

// Usual returns a [Value]'s Int, or a decimal's [Number.Unscaled], several times faster than [Type.Parse]. If it is not ok, the
// cell may still fit.
func (t Type) Usual(cell jsontext.Value) (value int64, ok bool) {
	text := unquoted(cell)
	switch t.Kind {
	case KindInteger:
		n, ok := parseUsualNumber(text)
		return n.digits, ok && n.fraction == 0
	case KindDecimal:
		n, ok := parseUsualNumber(text)
		for range t.Scale - n.fraction {
			n.digits *= 10
		}
		return n.digits, ok && n.fraction <= t.Scale && n.whole+t.Scale <= min(t.Precision, ShortDecimal)
	case KindDate:
		return parseUsualDate(text)
	case KindTimestamp:
		return parseUsualTimestamp(text)
	case KindBoolean:
		if string(text) == "true" {
			return 1, true
		}
		return 0, string(text) == "false"
	default:
		return 0, false
	}
}

// usuallyFits reports whether a cell is sure to fit.
func (t Type) usuallyFits(cell jsontext.Value) bool {
	if t.Kind == KindText {
		return len(cell) > 0 && cell[0] == '"'
	}
	_, ok := t.Usual(cell)
	return ok
}

// parseUsualExact sets a zero value to what [Type.parseExact] gives, or reports that it cannot.
func (t Type) parseUsualExact(cell jsontext.Value, v *Value) bool {
	text := unquoted(cell)
	n, ok := parseUsualNumber(text)
	switch {
	case ok && t.Kind == KindInteger && n.fraction == 0:
		v.Int = n.digits
	case !ok || t.Kind == KindInteger || n.fraction > t.Scale || n.whole > t.Precision-t.Scale:
		return false
	}
	if v.Number.Negative = n.digits < 0; v.Number.Negative {
		text = text[1:]
	}
	if text[0] != '0' {
		v.Number.Whole = text[:n.whole]
	}
	v.Number.Fraction = trimTrailingZeros(text[len(text)-n.fraction:])
	return true
}

// observeUsual is [Profile.ObserveText] for a string that is like those before it, given with its escapes. It reports whether it was.
func (p *Profile) observeUsual(text []byte) (ok bool) {
	switch {
	case !p.Strings || len(text) == 0:
	case p.Kind == KindText:
		ok = text[0] > '9' && text[0] != '\\' // No number starts so.
	case p.Kind == KindDate:
		_, ok = parseUsualDate(text)
	case p.Kind == KindTimestamp:
		_, ok = parseUsualTimestamp(text)
		ok = ok && p.Fractions.Bare && p.Spelling.Spaced == (text[10] == ' ')
	case p.Kind == KindDecimal && len(text) <= doubleDigits:
		var n usualNumber
		if n, ok = parseUsualNumber(text); ok {
			p.Whole = max(p.Whole, n.whole)
			p.Fractions.observe(text[len(text)-n.fraction:])
		}
	}
	return ok
}
