package table

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// TrimName drops what cannot be seen around a column's name.
func TrimName(name string) string {
	return strings.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' })
}

// SameName reports whether two spellings name one column.
func SameName(a, b string) bool { return strings.EqualFold(TrimName(a), TrimName(b)) }

// Matches returns the index of name in names or, if it is not there as written, those of its other spellings.
func Matches(names []string, name string) (found []int) {
	if i := slices.Index(names, name); i >= 0 {
		return []int{i}
	}
	for i, other := range names {
		if SameName(other, name) {
			found = append(found, i)
		}
	}
	return found
}

var plainWord = regexp.MustCompile(`^[\pL\pN_=.-]+$`)

// ShellWord quotes a name from a file where a message suggests typing it.
func ShellWord(text string) string {
	if text = fmt.Sprintf("%.170s", text); plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
