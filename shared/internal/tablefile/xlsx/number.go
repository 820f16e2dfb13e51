package xlsx

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// numberFormat is what matters of a cell's format: whether the number is a date, and which zeros it shows.
type numberFormat struct {
	date, clock, elapsed bool
	digits, decimals     int // the fewest before and after the point
}

// builtInFormat returns a format that a workbook names only by its number (ECMA-376, 18.8.30).
func builtInFormat(id int) numberFormat {
	switch id {
	case 2, 4, 7, 8, 39, 40, 43, 44, 60, 62:
		return numberFormat{decimals: 2}
	case 14, 15, 16, 17, 27, 28, 29, 30, 31, 36, 50, 51, 52, 53, 54, 57, 58, 71, 72, 73, 74, 81:
		return numberFormat{date: true}
	case 18, 19, 20, 21, 32, 33, 34, 35, 45, 47, 55, 56, 75, 76, 78, 80:
		return numberFormat{clock: true}
	case 22, 77:
		return numberFormat{date: true, clock: true}
	case 46, 79:
		return numberFormat{elapsed: true}
	}
	return numberFormat{}
}

var (
	literals     = regexp.MustCompile(`"[^"]*"|[\\_*].`)
	elapsedUnits = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	decorations  = regexp.MustCompile(`\[[^\]]*\]|general|am/pm|a/p`)
	// digitPlaces tells an amount with a unit that is not quoted, such as 0.00 USD, from a date with the same letters.
	digitPlaces = regexp.MustCompile(`#|0\.0|^[^ymdhs]*0`)
	// scaled matches percentages, exponents, fractions and thousands, whose zeros are not those of the value.
	scaled = regexp.MustCompile(`%|e[-+]|/|[0#?],+([^0#?,]|$)`)
)

// longestCode is the most characters that Excel allows in a format code.
const longestCode = 255

// parseFormat reads the section of a format code that is for positive numbers.
func parseFormat(code string) numberFormat {
	code, _, _ = strings.Cut(strings.ToLower(literals.ReplaceAllString(code, "")), ";")
	if elapsedUnits.MatchString(code) {
		return numberFormat{elapsed: true}
	}
	code = decorations.ReplaceAllString(code, "")
	var f numberFormat
	if !digitPlaces.MatchString(code) {
		f.clock = strings.ContainsAny(code, "hs")
		f.date = strings.ContainsAny(code, "yd") || (!f.clock && strings.Contains(code, "m"))
	}
	if !f.date && !f.clock && !scaled.MatchString(code) {
		whole, fraction, _ := strings.Cut(code, ".")
		f.digits, f.decimals = min(strings.Count(whole, "0"), longestCode), min(strings.Count(fraction, "0"), longestCode)
	}
	return f
}

// text returns a stored number as a date, or with all its digits and the format's zeros.
func (f numberFormat) text(stored string, date1904, decimalComma bool) (string, error) {
	value, err := strconv.ParseFloat(stored, 64)
	if err != nil || math.IsInf(value, 0) || math.IsNaN(value) {
		return "", fmt.Errorf("%.40q is not a number", stored)
	}
	if f.date || f.clock || f.elapsed {
		return f.dateText(value, date1904)
	}
	// Excel stores 0.9 as 0.90000000000000002. The shortest text that gives the same number is what was typed.
	digits := strings.TrimPrefix(stored, "-")
	if strings.Trim(digits, "0123456789") != "" {
		digits = strconv.FormatFloat(math.Abs(value), 'f', -1, 64)
	}
	whole, fraction, _ := strings.Cut(digits, ".")
	text := strings.Repeat("0", max(f.digits-len(whole), 0)) + whole
	switch fraction += strings.Repeat("0", max(f.decimals-len(fraction), 0)); {
	case fraction == "":
	case decimalComma: // The workbook's text has one, and 1.200 would be read as 1200.
		text += "," + fraction
	default:
		text += "." + fraction
	}
	if value < 0 {
		text = "-" + text
	}
	return text, nil
}

// dateText writes a number of days in ISO 8601, to the millisecond, which is all that a workbook keeps.
// A part that the format hides is written too, unless it is zero.
func (f numberFormat) dateText(days float64, date1904 bool) (string, error) {
	const dayMillis, mostDays = 24 * 60 * 60 * 1000, 2958466
	if math.Abs(days) >= mostDays {
		return "", fmt.Errorf("%v has the format of a date, but is out of the range of dates", days)
	}
	millis := int64(math.Round(days * dayMillis))
	if days >= 1e6 { // As in the year 9999, a spreadsheet's 15 digits then end before the millisecond.
		millis = (millis + 5) / 10 * 10
	}
	if f.elapsed || (!f.date && millis < dayMillis) {
		sign := ""
		if millis < 0 {
			sign, millis = "-", -millis
		}
		return fmt.Sprintf("%s%02d:%s", sign, millis/3_600_000, time.UnixMilli(millis).UTC().Format("04:05.999")), nil
	}
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if date1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if days > 0 && days < 60 { // Excel counts a 29 February 1900.
		epoch = epoch.AddDate(0, 0, 1)
	}
	t := time.UnixMilli(epoch.UnixMilli() + millis).UTC()
	if !f.clock && millis%dayMillis == 0 {
		return t.Format(time.DateOnly), nil
	}
	return t.Format("2006-01-02T15:04:05.999"), nil
}

// isoDate is for a cell that holds its date as text already.
func (f numberFormat) isoDate(stored []byte) []byte {
	if day, clock, ok := bytes.Cut(stored, []byte("T")); ok && f.date && !f.clock && len(bytes.Trim(clock, "0:.Z")) == 0 {
		return day
	}
	return stored
}
