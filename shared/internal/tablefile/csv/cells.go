package csv

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// cellReader splits text into rows of cells. encoding/csv will not do: after a stray quote it reads
// the rest of the file into memory, and it takes an inch mark in a cell only if it is also told to
// guess at broken quoting.
type cellReader struct {
	in        *bufio.Reader
	separator byte
	spaced    bool   // a space after each separator is part of it
	quote     string // as in api.Reading
	width     int    // of the table, once it is known
	line      int    // the last line read

	text  []byte // the row's cells, end to end
	ends  []int
	cells [][]byte
	long  []byte // a line that is longer than in's buffer
}

// Next returns the next row, which is good until the next call, and the line on which it starts.
func (c *cellReader) Next() ([][]byte, int, error) {
	rest, err := c.readLine()
	if err != nil {
		return nil, 0, err
	}
	start := c.line
	if !c.spaced && len(rest) < tablefile.MaxColumns && bytes.IndexByte(rest, '"') < 0 {
		return c.split(rest), start, nil
	}
	c.text, c.ends = c.text[:0], c.ends[:0]
	quotedCells, lastQuoted := 0, 0
	for more := true; more; {
		if len(rest) > 0 && rest[0] == '"' && c.quote != api.QuoteNone && !c.literalQuote(rest) {
			quotedCells, lastQuoted = quotedCells+1, len(c.ends)
			rest, more, err = c.quoted(rest[1:])
			if err != nil {
				return nil, start, err
			}
		} else {
			var cell []byte
			cell, rest, more = bytes.Cut(rest, []byte{c.separator})
			c.text = append(c.text, cell...)
		}
		if c.ends = append(c.ends, len(c.text)); len(c.ends) > tablefile.MaxColumns {
			return nil, start, tablefile.Errorf(start, "the row has more than %d cells", tablefile.MaxColumns)
		}
		if c.spaced && c.separator != ' ' && len(rest) > 0 && rest[0] == ' ' {
			rest = rest[1:]
		}
	}
	c.cells = c.cells[:0]
	from := 0
	for _, end := range c.ends {
		c.cells, from = append(c.cells, c.text[from:end]), end
	}
	if c.line > start && quotedCells == 1 && c.quote == "" && c.holdsRows(lastQuoted) {
		return nil, start, tablefile.Errorf(start, "a quoted cell runs from here to line %d, and holds what look like whole rows: "+
			"if the quotes are part of the text, give --quote none; if it is really one cell, give --quote double", c.line)
	}
	return c.cells, start, nil
}

// split returns the cells of a line that has no quotes, as most have. They need no copying.
func (c *cellReader) split(line []byte) [][]byte {
	c.cells = c.cells[:0]
	for end := bytes.IndexByte(line, c.separator); end >= 0; end = bytes.IndexByte(line, c.separator) {
		c.cells, line = append(c.cells, line[:end]), line[end+1:]
	}
	c.cells = append(c.cells, line)
	return c.cells
}

// holdsRows reports whether each line of the present row would be a whole row if cell i's quotes were plain text.
// That is what a stray quote at the start of one cell does, together with an inch mark at the end of a later one.
func (c *cellReader) holdsRows(i int) bool {
	separator := []byte{c.separator}
	if c.separator == ',' || c.separator == ';' { // These also occur in sentences and addresses.
		count := bytes.Count(c.cells[i], separator)
		if count < 2 || (!c.spaced && bytes.Count(c.cells[i], []byte{c.separator, ' '}) == count) {
			return false
		}
	}
	for line := range bytes.Lines(bytes.Join(c.cells, separator)) {
		if !table.Blank(line) && bytes.Count(line, separator) != c.width-1 {
			return false
		}
	}
	return c.width > 1 && bytes.Contains(c.cells[i], separator)
}

// quoteHint ends the message about a quote that makes no sense.
const quoteHint = "; if quotes are plain text in this file, give --quote none"

// literalQuote spots a cell like `"Big" Joe` between tabs, where many programs never quote.
func (c *cellReader) literalQuote(rest []byte) bool {
	if c.separator != '\t' {
		return false
	}
	cell, _, _ := bytes.Cut(rest[1:], []byte{'\t'})
	_, after, closed := bytes.Cut(bytes.ReplaceAll(cell, []byte(`""`), nil), []byte(`"`))
	return closed && len(bytes.TrimLeft(after, " ")) > 0
}

// quoted reads a cell from after its opening quote, and returns what follows its separator.
func (c *cellReader) quoted(rest []byte) (after []byte, more bool, err error) {
	opened := c.line
	for {
		part, after, found := bytes.Cut(rest, []byte{'"'})
		c.text = append(c.text, part...)
		if !found {
			c.text = append(c.text, '\n')
			if rest, err = c.readLine(); errors.Is(err, io.EOF) {
				return nil, false, tablefile.Errorf(opened, "a quote opens here and is never closed"+quoteHint)
			} else if err != nil {
				return nil, false, err
			}
			if len(c.text)+len(rest) > tablefile.MaxRowBytes {
				return nil, false, tablefile.Errorf(opened, "a quote opens here and is not closed within %d MiB"+quoteHint, tablefile.MaxRowBytes>>20)
			}
			continue
		}
		if len(after) > 0 && after[0] == '"' {
			c.text, rest = append(c.text, '"'), after[1:]
			continue
		}
		if c.separator != ' ' {
			after = bytes.TrimLeft(after, " ")
		}
		switch {
		case len(after) == 0:
			return nil, false, nil
		case after[0] == c.separator:
			return after[1:], true, nil
		case c.line > opened:
			return nil, false, tablefile.Errorf(opened, "a quote opens here and is not closed: the next, on line %d, is followed by %.20q"+quoteHint,
				c.line, after)
		default:
			return nil, false, tablefile.Errorf(opened, `a quoted cell is followed by %.20q: write a quote inside a cell as ""`+quoteHint, after)
		}
	}
}

// readLine returns the next line without its end. It is good until the next call.
func (c *cellReader) readLine() ([]byte, error) {
	line, err := c.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		c.long = append(c.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) {
			line, err = c.in.ReadSlice('\n')
			if c.long = append(c.long, line...); len(c.long) > tablefile.MaxRowBytes {
				return nil, tablefile.Errorf(c.line+1, "the line is longer than %d MiB; a row may have 1 MiB", tablefile.MaxRowBytes>>20)
			}
		}
		line = c.long
	}
	if err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)) {
		return nil, err
	}
	c.line++
	return bytes.TrimSuffix(line, newline), nil
}

var newline = []byte{'\n'}
