// Package compactjson scans JSON that has no white space, as stored payloads are. Every cell of a table passes through it
// several times, and a general decoder would take longer than all the rest of a load.
package compactjson

import (
	"encoding/binary"
	"math/bits"
)

// Strings are searched eight bytes at a time. Most are too short for bytes.IndexByte to pay for its call.
const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// below sets the high bit of the first byte of a word that is less than n, which is at most 128. Later bytes may get it wrongly.
func below(word, n uint64) uint64 { return (word - n*ones) &^ word & highs }

// equal is below for the first byte that is c.
func equal(word, c uint64) uint64 { return below(word^(c*ones), 1) }

// unplain is below for the first byte that [PlainEnd] looks for.
func unplain(word uint64) uint64 {
	return (((word ^ ('"' * ones)) - ones) | ((word ^ ('\\' * ones)) - ones) | (word - ' '*ones) | word) & highs
}

// PlainEnd returns the index of the first byte from start on that is a quote, a backslash, a control or not ASCII, or else len(text).
func PlainEnd(text []byte, start int) int {
	i := start
	for ; i+8 <= len(text); i += 8 {
		if found := unplain(binary.LittleEndian.Uint64(text[i : i+8])); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && isPlain[text[i]] {
		i++
	}
	return i
}

var isPlain = func() (plain [256]bool) {
	for c := ' '; c < 0x80; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

// ValueEnd returns the index of the colon, comma or bracket that follows the name or value at start, or else len(text).
// It checks nothing, but stays within any text.
func ValueEnd(text []byte, start int) int {
	if start >= len(text) || text[start] != '"' {
		return unquotedEnd(text, start)
	}
	i := start + 1
	for i+8 <= len(text) {
		word := binary.LittleEndian.Uint64(text[i : i+8])
		found := equal(word, '"') | equal(word, '\\')
		if found == 0 {
			i += 8
			continue
		}
		if i += bits.TrailingZeros64(found) / 8; text[i] == '"' {
			return i + 1
		}
		i += len(`\n`)
	}
	for ; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(text)
}

// unquotedEnd is [ValueEnd] for anything but a string.
func unquotedEnd(text []byte, start int) int {
	depth := 0
	for i := start; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = ValueEnd(text, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return i
			}
		case ',', ':':
			if depth == 0 {
				return i
			}
		}
	}
	return len(text)
}
