package odcs

import (
	"regexp/syntax"
	"strings"
)

// A contract's pattern may match any part of a value, as in JSON Schema, while a check's must match all of it.

const anyText = `(?s:.*)`

func patternOfCheck(inContract string) string {
	if inner, ok := unwrap(inContract, `^(?:`, `)$`); ok {
		return inner
	}
	if isAnchored(inContract) {
		return inContract
	}
	return anyText + `(?:` + inContract + `)` + anyText
}

func patternOfContract(inCheck string) string {
	if inner, ok := unwrap(inCheck, anyText+`(?:`, `)`+anyText); ok {
		return inner
	}
	if isAnchored(inCheck) {
		return inCheck
	}
	return `^(?:` + inCheck + `)$`
}

// unwrap returns what is between a prefix and a suffix, if that is a pattern by itself.
func unwrap(pattern, prefix, suffix string) (string, bool) {
	inner, hasPrefix := strings.CutPrefix(pattern, prefix)
	inner, hasSuffix := strings.CutSuffix(inner, suffix)
	_, err := syntax.Parse(inner, syntax.Perl)
	return inner, hasPrefix && hasSuffix && err == nil
}

func isAnchored(pattern string) bool {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return true // So it stays as it is, for the schema to refuse.
	}
	return parsed.Op == syntax.OpConcat && parsed.Sub[0].Op == syntax.OpBeginText && parsed.Sub[len(parsed.Sub)-1].Op == syntax.OpEndText
}
