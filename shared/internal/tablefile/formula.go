package tablefile

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var negativeNumber = regexp.MustCompile(`^-[0-9]+([.,][0-9]+)*([eE][-+]?[0-9]+)?$`)

// LooksLikeFormula reports whether a spreadsheet would run a cell of a CSV file. Such a one is written with a ' in front.
func LooksLikeFormula(cell []byte) bool {
	if len(cell) == 0 || (cell[0] >= 'A' && cell[0] <= 'z') || (cell[0] >= '0' && cell[0] <= '9') {
		return false
	}
	if cell[0] == '\t' || cell[0] == '\r' {
		return true
	}
	first, _ := utf8.DecodeRune(bytes.TrimLeftFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }))
	return strings.ContainsRune("=+-@＝＋－＠", first) && !negativeNumber.Match(cell)
}

// WrittenAs returns what is read from a CSV file to which that text has been written.
func WrittenAs(text []byte) []byte {
	if LooksLikeFormula(text) {
		return append([]byte{'\''}, withLineFeeds(text)...)
	}
	return withLineFeeds(text)
}

// IsWrittenAs reports whether a cell that was read from a file may have been written from that text, with or without its mark.
func IsWrittenAs(text, read []byte) bool {
	return bytes.Equal(text, read) || bytes.Equal(withLineFeeds(text), read) || bytes.Equal(WrittenAs(text), read)
}

func withLineFeeds(text []byte) []byte {
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}
