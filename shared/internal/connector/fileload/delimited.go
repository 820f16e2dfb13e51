package fileload

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

// separatorsOf returns the separators that a file may have, the likeliest first.
func separatorsOf(format Format, wasGiven bool) string {
	switch {
	case format == TSV && wasGiven:
		return "\t"
	case format == TSV:
		return "\t,;|"
	}
	return ",;\t|"
}

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^\n])"?[,;\t ]*\n`)

// openDelimited finds the table in a CSV or TSV file.
func openDelimited(text *bufio.Reader, reading api.Reading, m *mapper, separators string) (*table, error) {
	in := &cellReader{in: text, quote: reading.Quote}
	h := m.hints(reading)
	start, _ := peek(text, 64) // The caller has peeked further.
	skip := reading.FirstLine - 1
	if match := separatorLine.FindSubmatch(start); match != nil {
		if len(match[1]) > 1 || match[1][0] == '"' {
			return nil, errorf(1, "%q cannot be the separator: use a comma, a semicolon or a tab", match[1])
		}
		separators, skip = string(match[1]), max(skip, 1)
	}
	if reading.Separator != "" {
		separators = reading.Separator
	}
	if err := in.skipTo(skip); err != nil {
		return nil, err
	}
	comments, err := skipComments(in, separators, h)
	if err != nil {
		return nil, err
	}
	sample, err := peek(text, sampleBytes)
	if err != nil {
		return nil, err
	}
	if end := bytes.LastIndexByte(sample, '\n'); len(sample) == sampleBytes && end > 0 {
		sample = sample[:end+1]
	}
	shape, err := detectLayout(sample, in.line, separators, h)
	if err != nil {
		return nil, err
	}
	if err := in.skipTo(shape.headerLine - 1); err != nil {
		return nil, err
	}
	shape.titleLines += comments
	in.separator, in.spaced = shape.separator, true // A header's name may be quoted after a space even where cells are not.
	t, err := newTable(in, shape, reading, m)
	if err != nil {
		return nil, err
	}
	in.spaced, in.width = shape.spaced, len(t.names)
	return t, nil
}

// skipTo passes over lines until so many have been read.
func (c *cellReader) skipTo(lines int) error {
	for c.line < lines {
		if _, err := c.readLine(); errors.Is(err, io.EOF) {
			return errorf(0, "the file has no rows: it ends after %s", counted(int64(c.line), "line"))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// skipComments passes over the # lines at the start of a file, however many, and returns their number.
func skipComments(in *cellReader, separators string, h hints) (comments int, err error) {
	for h.FirstLine == 0 {
		start, err := peek(in.in, chunkBytes/4)
		if err != nil {
			return 0, err
		}
		line, rest, _ := bytes.Cut(start, newline)
		next, _, _ := bytes.Cut(rest, newline)
		if isComment(string(line), string(next), separators, h) {
			comments++
		} else if len(start) == 0 || !blank(line) {
			break
		}
		if _, err := in.readLine(); err != nil {
			return 0, err
		}
	}
	return comments, nil
}

// isComment tells a comment from a header or a row that happens to start with #, such as "#,name" or "#fff,white".
func isComment(line, next, separators string, h hints) bool {
	if !strings.HasPrefix(line, "#") {
		return false
	}
	split := func(line string) []string {
		cells := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(separators, r) })
		for i, cell := range cells {
			cells[i] = trimName(strings.Trim(cell, ` "`))
		}
		return cells
	}
	marked := strings.HasPrefix(line, "# ") || strings.HasPrefix(line, "##") || line == "#"
	isLast := !strings.HasPrefix(next, "#")
	switch {
	case h.Columns != "":
		return marked
	case h.hasKey != nil:
		return !h.hasKey(split(line)) || (marked && !isLast) || h.hasKey(split(next))
	}
	return marked || !isLast || !strings.ContainsAny(line, separators)
}

// footerSkipper is a reader of text that holds back its last lines, not counting blank ones.
type footerSkipper struct {
	in    cellReader
	lines int
	held  []byte
	ends  []int // in held, of each line that is not blank
	ready []byte
}

func newFooterSkipper(text io.Reader, lines int) *footerSkipper {
	return &footerSkipper{in: cellReader{in: bufio.NewReader(text)}, lines: lines}
}

func (f *footerSkipper) Read(p []byte) (int, error) {
	for len(f.ready) == 0 {
		line, err := f.in.readLine()
		if err != nil {
			return 0, err
		}
		if f.held = append(append(f.held, line...), '\n'); len(f.held) > 4*maxRowBytes {
			return 0, errorf(f.in.line, "--skip-footer would leave out more than %d MiB", 4*maxRowBytes>>20)
		}
		if len(bytes.Trim(line, " \t,;|\x1a")) > 0 {
			f.ends = append(f.ends, len(f.held))
		}
		if len(f.ends) > f.lines {
			end := f.ends[0]
			f.ready, f.held, f.ends = f.held[:end], f.held[end:], f.ends[1:]
			for i := range f.ends {
				f.ends[i] -= end
			}
		}
	}
	n := copy(p, f.ready)
	f.ready = f.ready[n:]
	return n, nil
}
