package compactjson

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf8"
)

// deepest is the most levels that [IsUsual] follows.
const deepest = 32

// IsUsual reports whether text is a valid object or array with no white space. It also says no to what is valid but rare,
// which is deep nesting and \u escapes, so after a no the caller needs a full decoder. Names may repeat.
func IsUsual(text []byte) bool {
	return len(text) > 0 && (text[0] == '{' || text[0] == '[') && checkValue(text, 0, deepest) == len(text)
}

// Each check starts at an index and returns the one after what it has read, or invalid.
const invalid = -1

func checkValue(text []byte, i, levels int) int {
	if i >= len(text) {
		return invalid
	}
	switch text[i] {
	case '"':
		return checkString(text, i)
	case '{':
		return checkList(text, i, '}', levels)
	case '[':
		return checkList(text, i, ']', levels)
	case 't':
		return checkWord(text, i, "true")
	case 'f':
		return checkWord(text, i, "false")
	case 'n':
		return checkWord(text, i, "null")
	}
	return checkNumber(text, i)
}

func has(text []byte, i int, c byte) bool { return uint(i) < uint(len(text)) && text[i] == c }

// checkList checks an object or an array.
func checkList(text []byte, i int, closing byte, levels int) int {
	switch {
	case levels == 0:
		return invalid
	case has(text, i+1, closing):
		return i + 2
	}
	for {
		if closing == '}' {
			if !has(text, i+1, '"') {
				return invalid
			}
			if i = checkString(text, i+1); !has(text, i, ':') {
				return invalid
			}
		}
		switch i = checkValue(text, i+1, levels-1); {
		case has(text, i, closing):
			return i + 1
		case !has(text, i, ','):
			return invalid
		}
	}
}

func checkString(text []byte, opening int) int {
	i := opening + 1
	for ; i+8 <= len(text); i += 8 { // It saves most strings a call of PlainEnd.
		if found := unplain(binary.LittleEndian.Uint64(text[i : i+8])); found != 0 {
			if i += bits.TrailingZeros64(found) / 8; text[i] == '"' {
				return i + 1
			}
			break
		}
	}
	for i = PlainEnd(text, i); i < len(text); i = PlainEnd(text, i) {
		switch c := text[i]; {
		case c == '"':
			return i + 1
		case c == '\\' && i+1 < len(text) && strings.IndexByte(`"\/bfnrt`, text[i+1]) >= 0:
			i += 2
		default:
			_, size := utf8.DecodeRune(text[i:])
			if size == 1 { // a control, another escape, or no UTF-8
				return invalid
			}
			i += size
		}
	}
	return invalid
}

func checkWord(text []byte, i int, word string) int {
	if !bytes.HasPrefix(text[i:], []byte(word)) {
		return invalid
	}
	return i + len(word)
}

func checkNumber(text []byte, i int) int {
	if has(text, i, '-') {
		i++
	}
	if has(text, i, '0') {
		i++
	} else {
		i = checkDigits(text, i)
	}
	if has(text, i, '.') {
		i = checkDigits(text, i+1)
	}
	if has(text, i, 'e') || has(text, i, 'E') {
		if i++; has(text, i, '+') || has(text, i, '-') {
			i++
		}
		i = checkDigits(text, i)
	}
	return i
}

func checkDigits(text []byte, start int) int {
	i := start
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return invalid
	}
	return i
}
