package cli

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/rivo/uniseg"
)

var errOutput = errors.New("cannot write the output")

// view says how values of one type are printed.
type view[T any] struct {
	columns []string
	cells   func(T) []string       // one for each column, in any text: it is made harmless later
	json    func([]byte, T) []byte // appends one as JSON; by default, as its field tags say
	none    string                 // said on a terminal in place of an empty table
}

// tables reports whether the output is for a person.
func (c *cli) tables() bool { return c.stdoutIsTerminal && !c.json }

// printOne prints a value whole: as a line of JSON, or with a line for each column that has something in it.
func printOne[T any](c *cli, v view[T], value T) error {
	if !c.tables() {
		return newPrinter(c, v).print(value)
	}
	var t textTable
	for i, cell := range v.cells(value) {
		if cell != "" {
			t.add(strings.ToLower(v.columns[i]), harmless(cell))
		}
	}
	return c.write(t.take(nil))
}

// show is printOne for the results of a call: show(c, feedView)(feed.Describe(ctx)).
func show[T any](c *cli, v view[T]) func(T, error) error {
	return func(value T, err error) error {
		if err != nil {
			return err
		}
		return printOne(c, v, value)
	}
}

// printAll prints values as a table or as lines of JSON. What came before an error is printed too.
func printAll[T any](c *cli, v view[T], values iter.Seq2[T, error]) error {
	const rowsAtOnce = 1000
	p := newPrinter(c, v)
	var rows []T
	for value, err := range values {
		if err != nil {
			return errors.Join(err, p.print(rows...))
		}
		if rows = append(rows, value); len(rows) == rowsAtOnce {
			if err := p.print(rows...); err != nil {
				return err
			}
			rows = rows[:0]
		}
	}
	if err := p.print(rows...); err != nil {
		return err
	}
	p.finish()
	return nil
}

// printer prints values as they arrive, under one header.
type printer[T any] struct {
	cli     *cli
	view    view[T]
	table   textTable
	buffer  []byte
	printed int
}

func newPrinter[T any](c *cli, v view[T]) *printer[T] { return &printer[T]{cli: c, view: v} }

// print holds nothing back: when it returns nil, the values have been written.
func (p *printer[T]) print(values ...T) (err error) {
	if len(values) == 0 {
		return nil
	}
	if p.cli.tables() {
		p.buffer = p.appendRows(p.buffer[:0], values)
	} else if p.buffer, err = p.appendLines(p.buffer[:0], values); err != nil {
		return err
	}
	p.printed += len(values)
	return p.cli.write(p.buffer)
}

func (p *printer[T]) appendRows(b []byte, values []T) []byte {
	if p.printed == 0 {
		p.table.add(p.view.columns...)
	}
	for _, value := range values {
		cells := p.view.cells(value)
		for i, cell := range cells {
			cells[i] = harmless(shorten(cell))
		}
		p.table.add(cells...)
	}
	return p.table.take(b)
}

func (p *printer[T]) appendLines(b []byte, values []T) ([]byte, error) {
	for _, value := range values {
		if p.view.json != nil {
			b = append(p.view.json(b, value), '\n')
			continue
		}
		line, err := json.Marshal(value, json.Deterministic(true))
		if err != nil {
			return nil, err
		}
		b = append(append(b, line...), '\n')
	}
	if p.cli.stdoutIsTerminal {
		b = harmlessJSON(b)
	}
	return b, nil
}

// finish tells a person that there was nothing, which silence would not.
func (p *printer[T]) finish() {
	if p.printed == 0 && p.cli.tables() {
		p.cli.notef("%s", p.view.none)
	}
}

func (c *cli) write(b []byte) error {
	_, err := standardOutput{c.stdout}.Write(b)
	return err
}

// notef prints one line for a person, on standard error.
func (c *cli) notef(format string, args ...any) {
	fmt.Fprintln(c.stderr, harmless(fmt.Sprintf(format, args...)))
}

// textTable lines up columns. Unlike a tabwriter it counts wide characters as two cells, and keeps its
// widths from one batch of rows to the next.
type textTable struct {
	widths []int
	rows   [][]string
}

func (t *textTable) add(cells ...string) {
	t.widen(cells...)
	t.rows = append(t.rows, cells)
}

// widen makes room for a row that may come later.
func (t *textTable) widen(cells ...string) {
	for i, cell := range cells {
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], uniseg.StringWidth(cell))
	}
}

// take appends the rows that were added since the last call.
func (t *textTable) take(b []byte) []byte {
	for _, row := range t.rows {
		for len(row) > 0 && row[len(row)-1] == "" {
			row = row[:len(row)-1]
		}
		for i, cell := range row {
			if b = append(b, cell...); i < len(row)-1 {
				b = append(b, slices.Repeat([]byte{' '}, t.widths[i]-uniseg.StringWidth(cell)+2)...)
			}
		}
		b = append(b, '\n')
	}
	t.rows = nil
	return b
}
