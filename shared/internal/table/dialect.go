package table

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	errNotDecimalComma = errors.New(
		"has a point that is not between thousands, though the file was said to have decimal commas, under the type")
	errOtherFormat = errors.New("does not have the format that was given for dates of the type")
)

// Dialect is how a file writes the cells of one column, where that cannot be told from them. It turns
// them into cells that mean the same without it.
type Dialect struct {
	DecimalComma   bool // and a point may stand between thousands
	ThousandsComma bool
	Date           DateFormat
	IsText         bool // the format has only text, so JSON is written as that
}

// DateFormat is a way to write dates, such as DD.MM.YYYY. The zero value is none.
type DateFormat struct {
	layout   string
	HasClock bool
}

var dateField = regexp.MustCompile(`^(?i:YYYY|YY|MMMM|MMM|MM?|DD?|HH?|SS|AM|PM|T|[^\pL\pN_])`)

// ParseDateFormat reads a format made of YYYY or YY, MM or MMM, and DD, and perhaps hh, mm, ss and AM.
func ParseDateFormat(format string) (f DateFormat, err error) {
	var parts []string
	for rest := strings.ToUpper(format); rest != ""; rest = rest[len(parts[len(parts)-1]):] {
		if parts = append(parts, dateField.FindString(rest)); parts[len(parts)-1] == "" {
			return f, fmt.Errorf("the date format %.40q has something other than YYYY, YY, MM, MMM, DD, hh, mm, ss and AM", format)
		}
	}
	layouts := map[string]string{
		"YYYY": "2006", "YY": "06", "MMMM": "January", "MMM": "Jan", "MM": "1", "M": "1", "DD": "2", "D": "2",
		"HH": "15", "H": "15", "SS": "05", "AM": "PM",
	}
	if strings.Contains(strings.ToUpper(format), "MMDD") || strings.Contains(strings.ToUpper(format), "DDMM") {
		layouts["MM"], layouts["DD"] = "01", "02"
	}
	if slices.Contains(parts, "AM") || slices.Contains(parts, "PM") {
		layouts["HH"], layouts["H"] = "3", "3"
	}
	var fields []byte
	for _, part := range parts {
		layout, isField := layouts[part]
		switch {
		case part == "MM" && len(fields) > 0 && fields[len(fields)-1] == 'H':
			layout, part = "04", "minutes"
		case !isField:
			f.layout += part
			continue
		}
		f.layout, f.HasClock, fields = f.layout+layout, f.HasClock || part[0] == 'H', append(fields, part[0])
	}
	for _, field := range []string{"Y", "M", "D"} {
		if bytes.Count(fields, []byte(field)) != 1 {
			return f, fmt.Errorf("the date format %.40q needs the year, the month and the day, once each, as in DD.MM.YYYY", format)
		}
	}
	return f, nil
}

// IsZero reports whether there is no format.
func (f DateFormat) IsZero() bool { return f.layout == "" }

// Plain returns a file's cell as it is stored in a column of that type and name.
func (d Dialect) Plain(column string, t Type, cell jsontext.Value) (jsontext.Value, *Misfit) {
	if IsNull(cell) || cell[0] != '"' || (t.Kind.IsNumber() && !d.DecimalComma && t.usuallyFits(cell)) {
		return cell, nil
	}
	var plain []byte
	var err error
	switch {
	case t.Kind.IsNumber():
		plain, err = d.PlainNumber(bytes.TrimSpace(Text(cell)))
	case t.Kind.HasDate() && !d.Date.IsZero():
		plain, err = d.Date.plain(bytes.TrimSpace(Text(cell)))
	case t.Kind == KindJSON && d.IsText:
		if cell, err = jsonOfText(cell); err == nil {
			return cell, nil
		}
	}
	switch {
	case err != nil:
		return nil, &Misfit{Column: column, cell: slices.Clone(cell), within: t, cause: err}
	case plain != nil:
		return AppendQuoted(nil, plain), nil
	}
	return cell, nil
}

// plain returns a date in ISO 8601, or nil if it needs no change.
func (f DateFormat) plain(text []byte) ([]byte, error) {
	date, err := time.Parse(f.layout, string(text))
	if err != nil {
		if m, ok := parseMoment(text); len(text) == 0 || (ok && m.isISO) {
			return nil, nil
		}
		return nil, errOtherFormat
	}
	if f.HasClock {
		return date.AppendFormat(nil, "2006-01-02T15:04:05.999999999"), nil
	}
	return date.AppendFormat(nil, time.DateOnly), nil
}

// grouped matches a number whose thousands may have a space, an apostrophe, a point or a comma between them.
var grouped = regexp.MustCompile(`^([-+\x{2212}]?)(?:(\d*)|([1-9]\d{0,2}(?:[ \x{a0}\x{202f}'’.,]\d{3})+))(?:([.,])(\d+)([eE][-+]?\d+)?)?$`)

// PlainNumber returns a number with a decimal point and nothing between its thousands. It returns nil for
// text that needs no change, and for text that is no number in this dialect.
func (d Dialect) PlainNumber(text []byte) ([]byte, error) {
	n, isNumeral := parseNumeral(text)
	switch {
	case len(text) == 0, isNumeral && (!d.DecimalComma || !n.hasPoint):
		return nil, nil
	case isNumeral && !n.mayBeThousands():
		return nil, errNotDecimalComma
	}
	match := grouped.FindSubmatch(text)
	if match == nil {
		return nil, nil
	}
	sign, whole, mark, fraction := match[1], slices.Concat(match[2], match[3]), match[4], match[5]
	if len(match[3]) == 0 && len(mark) > 0 && len(fraction) == 3 && match[6] == nil && d.groupsWith(mark[0]) {
		if len(whole) < 1 || len(whole) > 3 || whole[0] == '0' {
			return nil, nil
		}
		whole, mark, fraction = slices.Concat(whole, fraction), nil, nil
	}
	decimalMark := byte('.')
	if d.DecimalComma {
		decimalMark = ','
	}
	if mark == nil && len(whole) > 4 && whole[len(whole)-4] == decimalMark { // Three decimals look like one more group.
		whole, mark, fraction = whole[:len(whole)-4], []byte{decimalMark}, whole[len(whole)-3:]
	}
	if bytes.IndexByte(whole, decimalMark) >= 0 || (len(mark) > 0 && mark[0] != decimalMark) || len(whole)+len(fraction) == 0 {
		return nil, nil
	}
	plain := bytes.ReplaceAll(sign, []byte("\u2212"), []byte("-"))
	for _, b := range whole {
		if b-'0' <= 9 {
			plain = append(plain, b)
		}
	}
	return append(appendFraction(plain, fraction, 0), match[6]...), nil
}

func (d Dialect) groupsWith(mark byte) bool {
	return (mark == '.' && d.DecimalComma) || (mark == ',' && d.ThousandsComma)
}

// jsonOfText reads text as the JSON that it spells. Other text stays a string, unless it is a broken object or array.
func jsonOfText(cell jsontext.Value) (jsontext.Value, error) {
	text := jsontext.Value(bytes.TrimSpace(Text(cell)))
	switch {
	case len(text) == 0:
		return Null.Data, nil
	case text[0] == '"':
		return cell, nil
	case text.IsValid():
		parsed, err := JSONCell(text)
		return parsed.Data, err
	case text[0] == '{' || text[0] == '[':
		return cell, errOtherType
	}
	return cell, nil
}
