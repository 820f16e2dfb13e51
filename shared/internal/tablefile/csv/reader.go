// Package csv reads and writes tables whose cells have a comma, a tab or another character between them.
package csv

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/grid"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/text"
)

// Separators returns the separators that a file may have, the likeliest first.
func Separators(format tablefile.Format, wasGiven bool) string {
	switch {
	case format == tablefile.TSV && wasGiven:
		return "\t"
	case format == tablefile.TSV:
		return "\t,;|"
	}
	return ",;\t|"
}

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^\n])"?[,;\t ]*\n`)

// NewReader finds the table in a CSV or TSV file, whose buffer must hold [tablefile.SampleBytes].
func NewReader(file *bufio.Reader, options tablefile.Options, separators string) (*grid.Reader, error) {
	in := &cellReader{in: file, quote: options.Quote}
	start, _ := text.Peek(file, 64) // The caller has peeked further.
	skip := options.FirstLine - 1
	if match := separatorLine.FindSubmatch(start); match != nil {
		if len(match[1]) > 1 || match[1][0] == '"' {
			return nil, tablefile.Errorf(1, "%q cannot be the separator: use a comma, a semicolon or a tab", match[1])
		}
		separators, skip = string(match[1]), max(skip, 1)
	}
	if options.Separator != "" {
		separators = options.Separator
	}
	if err := in.skipTo(skip); err != nil {
		return nil, err
	}
	comments, err := skipComments(in, separators, options)
	if err != nil {
		return nil, err
	}
	sample, err := text.Peek(file, tablefile.SampleBytes)
	if err != nil {
		return nil, err
	}
	if end := bytes.LastIndexByte(sample, '\n'); len(sample) == tablefile.SampleBytes && end > 0 {
		sample = sample[:end+1]
	}
	shape, err := detectLayout(sample, in.line, separators, options)
	if err != nil {
		return nil, err
	}
	if err := in.skipTo(shape.HeaderLine - 1); err != nil {
		return nil, err
	}
	shape.TitleLines += comments
	in.separator, in.spaced = shape.Separator, true // A header's name may be quoted after a space even where cells are not.
	t, err := grid.NewReader(in, shape, options)
	if err != nil {
		return nil, err
	}
	in.spaced, in.width = shape.Spaced, len(t.Names())
	return t, nil
}

// skipTo passes over lines until so many have been read.
func (c *cellReader) skipTo(lines int) error {
	for c.line < lines {
		if _, err := c.readLine(); errors.Is(err, io.EOF) {
			return tablefile.Errorf(0, "the file has no rows: it ends after %s", tablefile.Counted(int64(c.line), "line"))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// skipComments passes over the # lines at the start of a file, however many, and returns their number.
func skipComments(in *cellReader, separators string, h tablefile.Options) (comments int, err error) {
	for h.FirstLine == 0 {
		start, err := text.Peek(in.in, text.ChunkBytes/4)
		if err != nil {
			return 0, err
		}
		line, rest, _ := bytes.Cut(start, newline)
		next, _, _ := bytes.Cut(rest, newline)
		if isComment(string(line), string(next), separators, h) {
			comments++
		} else if len(start) == 0 || !table.Blank(line) {
			break
		}
		if _, err := in.readLine(); err != nil {
			return 0, err
		}
	}
	return comments, nil
}

// isComment tells a comment from a header or a row that happens to start with #, such as "#,name" or "#fff,white".
func isComment(line, next, separators string, h tablefile.Options) bool {
	if !strings.HasPrefix(line, "#") {
		return false
	}
	split := func(line string) []string {
		cells := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(separators, r) })
		for i, cell := range cells {
			cells[i] = table.TrimName(strings.Trim(cell, ` "`))
		}
		return cells
	}
	marked := strings.HasPrefix(line, "# ") || strings.HasPrefix(line, "##") || line == "#"
	isLast := !strings.HasPrefix(next, "#")
	switch {
	case h.Columns != "":
		return marked
	case h.HasKey != nil:
		return !h.HasKey(split(line)) || (marked && !isLast) || h.HasKey(split(next))
	}
	return marked || !isLast || !strings.ContainsAny(line, separators)
}
