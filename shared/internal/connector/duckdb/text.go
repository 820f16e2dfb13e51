package duckdb

import (
	"fmt"
	"strings"
)

// Name is a table's name as a query has it, cut at the dots that are outside quotes.
type Name []string

func (n Name) String() string { return strings.Join(n, ".") }

func (n Name) quoted() string {
	parts := make([]string, len(n))
	for i, part := range n {
		parts[i] = identifier(part)
	}
	return strings.Join(parts, ".")
}

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// opaque is an expression for any text. The program reads its input by lines, and would change some line ends in a [literal].
func opaque(text string) string { return fmt.Sprintf("decode(from_hex('%x'))", text) }
