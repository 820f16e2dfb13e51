package export

import (
	"bytes"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
)

// member is one cell of a row, as JSON.
type member struct {
	column *column
	value  []byte
}

// members yields the quoted names and the values of an object that is valid and compact, as a stored payload is.
// A decoder would check it all again, and take more time than all the rest of writing a table.
func members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for at := len("{"); at < len(object)-len("}"); {
			colon := valueEnd(object, at)
			end := valueEnd(object, colon+1)
			if !yield(object[at:colon], object[colon+1:end]) {
				return
			}
			at = end + len(",")
		}
	}
}

// valueEnd returns the index of the colon, comma or brace that follows the name or value at start.
func valueEnd(text []byte, start int) int {
	depth := 0
	for i := start; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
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

func closingQuote(text []byte, opening int) int {
	for at := opening; ; {
		next := bytes.IndexByte(text[at+1:], '"')
		if next < 0 {
			return len(text)
		}
		at += 1 + next
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}

// keyHolders are the columns that have held the key, or a part of a composite key, in every row so far.
type keyHolders struct {
	whole []*column
	parts [][]*column // nil once that is ruled out
}

// observe takes the members of the row of that number, from 1.
func (h *keyHolders) observe(key string, members []member, row int64) {
	if row == 1 {
		for _, m := range members {
			h.whole = append(h.whole, m.column)
		}
		for range keyParts(key) {
			h.parts = append(h.parts, slices.Clone(h.whole))
		}
	}
	isValue := len(members) == 1 && members[0].column.id == valueID
	narrow := func(columns []*column, text string) []*column {
		return slices.DeleteFunc(columns, func(c *column) bool { return isValue || c.row != row || string(Text(c.cell)) != text })
	}
	h.whole = narrow(h.whole, key)
	if h.parts == nil {
		return
	}
	parts := keyParts(key)
	possible := len(parts) == len(h.parts)
	for i := 0; possible && i < len(parts); i++ {
		h.parts[i] = narrow(h.parts[i], parts[i])
		possible = len(h.parts[i]) > 0
	}
	if !possible {
		h.parts = nil
	}
}

func (h *keyHolders) holdKey() bool { return len(h.whole) > 0 || h.parts != nil }

// keyParts returns the parts of a composite key, or nil for any other.
func keyParts(key string) (parts []string) {
	if json.Unmarshal([]byte(key), &parts) != nil || len(parts) < 2 {
		return nil
	}
	return parts
}
