package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// steers reports whether a terminal would act on r, or reorder text by it, instead of showing it.
func steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// harmless writes what would steer a terminal as escapes, such as \n and \x1b.
func harmless(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if steers(r) || r == utf8.RuneError && size == 1 {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}

// harmlessJSON escapes the steering characters that JSON allows in a string. The lines keep their meaning.
func harmlessJSON(lines []byte) []byte {
	b := make([]byte, 0, len(lines))
	for _, r := range string(lines) {
		if r != '\n' && steers(r) {
			b = fmt.Appendf(b, `\u%04x`, r)
		} else {
			b = utf8.AppendRune(b, r)
		}
	}
	return b
}

// shorten cuts a cell of a table that has many rows.
func shorten(text string) string {
	const most = 120
	n := 0
	for i := range text {
		if n++; n > most {
			return text[:i] + "…"
		}
	}
	return text
}

func number[N ~int | ~int64](n N) string { return strconv.FormatInt(int64(n), 10) }

// when returns text if there is something to show, and else an empty cell.
func when(set bool, text string) string {
	if set {
		return text
	}
	return ""
}

func numberOrNone[N ~int64](n *N) string {
	if n == nil {
		return ""
	}
	return number(*n)
}

func timestamp(t time.Time) string { return when(!t.IsZero(), t.UTC().Format(time.RFC3339)) }

func byteSize[N ~int | ~int64](n N) string {
	if n < 1024 {
		return number(n) + " B"
	}
	size, units := float64(n)/1024, "KMGTPE"
	for size >= 1024 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}
