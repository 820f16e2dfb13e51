package table

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Spelling is one way to write the values of a type, in which each has just one text. A key column keeps the one
// that it began with, so that every writer gives a row the same key. The zero value is the shortest form of ISO 8601.
type Spelling struct {
	Spaced   bool   `json:"spaced,omitzero"`    // a space stands between date and time, and not a T
	Digits   int    `json:"digits,omitzero"`    // the fewest after a point
	OmitZero bool   `json:"omit_zero,omitzero"` // a whole second or number has no point, whatever Digits says
	Zone     string `json:"zone,omitzero"`      // the offset at which instants are written; empty for Z
	True     string `json:"true,omitzero"`      // "True" or "TRUE"; empty for "true"
}

var keyFormat = regexp.MustCompile(`^(?:YYYY-MM-DD([T ]))?(?:hh:mm:ss|0)(?:\.(f{1,38})|\[\.(f{1,38})\])?(?:Z|([-+]\d\d(?::?\d\d)?))?$`)

// ParseKeyFormat reads what [Spelling.KeyFormat] writes for the type.
func ParseKeyFormat(format string, t Type) (s Spelling, ok bool) {
	if format == "True" || format == "TRUE" {
		s.True = format
	} else if match := keyFormat.FindStringSubmatch(format); match != nil {
		s = Spelling{Spaced: match[1] == " ", Digits: len(match[2] + match[3]), OmitZero: match[3] != "", Zone: match[4]}
	}
	isZone := s.Zone == "" || new(moment).readZone([]byte(s.Zone))
	return s, format == "" || (isZone && s.KeyFormat(t) == format)
}

// KeyFormat writes the spelling as a schema shows it. It is empty for a type that has only one.
func (s Spelling) KeyFormat(t Type) string {
	fraction := ""
	if s.Digits > 0 {
		fraction = "." + strings.Repeat("f", s.Digits)
	}
	if s.OmitZero {
		fraction = "[" + fraction + "]"
	}
	switch t.Kind {
	case KindBoolean:
		return s.True
	case KindDecimal:
		return "0" + fraction
	case KindTime:
		return "hh:mm:ss" + fraction
	case KindTimestamp, KindTimestampTZ:
		return "YYYY-MM-DD" + s.separator() + "hh:mm:ss" + fraction + s.zone(t)
	default:
		return ""
	}
}

func (s Spelling) separator() string {
	if s.Spaced {
		return " "
	}
	return "T"
}

func (s Spelling) zone(t Type) string {
	if s.Zone == "" && t.Kind == KindTimestampTZ {
		return "Z"
	}
	return s.Zone
}

// Append appends the text of a value of the type, which is nothing for null.
func (s Spelling) Append(b []byte, t Type, v *Value) []byte {
	if v.Null {
		return b
	}
	switch t.Kind {
	case KindInteger:
		return v.Number.Append(b, 0)
	case KindDecimal:
		return v.Number.Append(b, s.digitsFor(v.Number.Fraction))
	case KindDouble:
		return strconv.AppendFloat(b, v.Float, 'g', -1, 64)
	case KindBoolean:
		return append(b, s.boolean(v.Int == 1)...)
	case KindDate:
		return time.UnixMicro(v.Int*MicrosPerDay).UTC().AppendFormat(b, time.DateOnly)
	case KindTime, KindTimestamp, KindTimestampTZ:
		return s.appendTime(b, t, v.Int)
	case KindBinary:
		return base64.StdEncoding.AppendEncode(b, v.Bytes)
	case KindJSON:
		return append(b, Text(v.Bytes)...)
	default:
		return append(b, v.Bytes...)
	}
}

func (s Spelling) digitsFor(fraction []byte) int {
	if s.OmitZero && len(fraction) == 0 {
		return 0
	}
	return s.Digits
}

func (s Spelling) boolean(isTrue bool) string {
	switch {
	case s.True == "":
		return strconv.FormatBool(isTrue)
	case isTrue:
		return s.True
	case s.True == "True":
		return "False"
	}
	return "FALSE"
}

func (s Spelling) appendTime(b []byte, t Type, micros int64) []byte {
	var zone moment
	if s.Zone != "" {
		zone.readZone([]byte(s.Zone))
	}
	at := time.UnixMicro(micros + zone.offset).UTC()
	if t.Kind != KindTime {
		b = append(at.AppendFormat(b, time.DateOnly), s.separator()...)
	}
	var fraction []byte
	if at.Nanosecond() > 0 {
		fraction = trimTrailingZeros(fmt.Appendf(nil, "%09d", at.Nanosecond()))
	}
	return append(appendFraction(at.AppendFormat(b, time.TimeOnly), fraction, s.digitsFor(fraction)), s.zone(t)...)
}
