package columns

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/huff0"

	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
)

// mostBytes bounds what a list may claim to hold, in its rows and in the number of its cells. A real one has far less.
const mostBytes = 4 << 20

var errMalformed = errors.New("the columns do not add up to rows")

// Rows is a list of rows, end to end.
type Rows struct {
	Data []byte
	Ends []uint32 // of each row in Data
}

// Row returns a row, which shares the list's memory.
func (r *Rows) Row(i int) []byte {
	start := uint32(0)
	if i > 0 {
		start = r.Ends[i-1]
	}
	return r.Data[start:r.Ends[i]:r.Ends[i]]
}

// decoder is the memory that decoding needs.
type decoder struct {
	in   frame.Reader
	size int // of all the rows

	data []byte // the text, then the cells that were coded, then the glue
	text span   // what is still unread of it

	columns []storedColumn
	cells   []span // of one column after another
	shapes  []shape
	steps   []step // of one shape after another

	numbers, lengths []uint32
	distinct         []span
	huffman          huff0.Scratch
}

type storedColumn struct {
	prefix, suffix span
	next, end      int  // its cells that no row has taken yet
	isConstant     bool // its cells have only the prefix and the suffix, and so are not listed
}

// shape is how to put a row together.
type shape struct {
	first, end int  // of its steps
	last       span // the glue after them
}

// step is a cell of a shape, and its glue: all that comes before it and is the same in every row.
type step struct {
	glue   span
	column int
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Decode replaces the list with what [Append] wrote, and uses its memory again. Wanted, unless it is nil, is asked about each row in
// turn. The others are left empty, which is quicker.
func (r *Rows) Decode(encoded []byte, wanted func(row int) bool) error {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	outer := frame.NewReader(encoded)
	rows, size := outer.Int(), outer.Int()
	d.in, d.size = frame.NewReader(outer.Bytes()), int(size)
	if outer.Err() != nil || max(rows, size) > mostBytes {
		return errMalformed
	}
	text, err := frame.OpenIn(&d.data, outer.Rest())
	if err != nil {
		return err
	}
	d.data, d.text = append(d.data[:0], text...), span{0, uint32(len(text))}
	if err := d.readColumns(); err != nil {
		return err
	}
	d.readShapes()
	d.numbers = readPacked(&d.in, int(rows), d.numbers)
	if d.in.Close() != nil || d.text.length > 0 {
		return errMalformed
	}
	return d.assemble(r, wanted)
}

// takeText passes over so much of the text, and returns its place.
func (d *decoder) takeText(length int64) span {
	if length > int64(d.text.length) {
		d.in.Fail()
		return span{}
	}
	taken := span{d.text.start, uint32(length)}
	d.text = span{taken.start + taken.length, d.text.length - taken.length}
	return taken
}

func (d *decoder) readColumns() error {
	d.columns, d.cells = d.columns[:0], d.cells[:0]
	for range d.in.Count() {
		c := storedColumn{next: len(d.cells)}
		count := d.in.Int()
		if count > int64(d.size-len(d.cells)) { // Each piece of a row has a byte.
			return errMalformed
		}
		if count > 0 {
			c.prefix, c.suffix = d.takeText(d.in.Int()), d.takeText(d.in.Int())
			if err := d.readCells(int(count)); err != nil {
				return err
			}
		}
		c.end, c.isConstant = len(d.cells), count > 0 && len(d.cells) == c.next
		d.columns = append(d.columns, c)
	}
	return nil
}

// readCells lists a column's cells, unless they are all empty.
func (d *decoder) readCells(count int) error {
	switch d.in.Byte() {
	case asText:
		d.cells = d.appendCells(d.cells, count, d.takeText)
	case asDictionary:
		return d.readDictionary(count)
	case asSymbols:
		coded, start := d.in.Bytes(), len(d.data)
		var size int64
		d.cells = d.appendCells(d.cells, count, func(total int64) span {
			size = total
			return span{start: uint32(start)}
		})
		return d.decodeSymbols(coded, size)
	default:
		return errMalformed
	}
	return nil
}

// appendCells reads the lengths of some cells, which lie end to end where place says, given their total.
func (d *decoder) appendCells(cells []span, count int, place func(total int64) span) []span {
	d.lengths = readPacked(&d.in, count, d.lengths)
	var total int64
	for _, length := range d.lengths {
		total += int64(length)
	}
	first, start := len(cells), place(total).start
	cells = slices.Grow(cells, len(d.lengths))[:first+len(d.lengths)]
	for i, length := range d.lengths {
		cells[first+i], start = span{start, length}, start+length
	}
	return cells
}

func (d *decoder) readDictionary(count int) error {
	distinct := d.in.Int()
	if distinct > int64(count) {
		return errMalformed
	}
	d.numbers = readPacked(&d.in, count, d.numbers)
	d.distinct = d.appendCells(d.distinct[:0], int(distinct), d.takeText)
	if len(d.distinct) == 1 && d.distinct[0].length == 0 {
		return nil
	}
	for _, n := range d.numbers {
		if int(n) >= len(d.distinct) {
			return errMalformed
		}
		d.cells = append(d.cells, d.distinct[n])
	}
	return nil
}

// decodeSymbols adds so many bytes to the data.
func (d *decoder) decodeSymbols(coded []byte, size int64) error {
	start := len(d.data)
	if size > int64(d.size-start) {
		return errMalformed
	}
	table, coded, err := huff0.ReadTable(coded, &d.huffman)
	if err != nil {
		return fmt.Errorf("read a column's code: %w", err)
	}
	end := start + int(size)
	d.data = slices.Grow(d.data, int(size))[:end]
	if _, err := table.Decoder().Decompress4X(d.data[start:start:end], coded); err != nil {
		return fmt.Errorf("decode a column: %w", err)
	}
	return nil
}

func (d *decoder) readShapes() {
	d.shapes, d.steps = d.shapes[:0], d.steps[:0]
	limit := len(d.data) + d.size // Every shape is some row's.
	for range d.in.Count() {
		first, glue := len(d.steps), len(d.data)
		endGlue := func() span { return span{uint32(glue), uint32(len(d.data) - glue)} }
		for range d.in.Count() {
			column := d.in.Int()
			if column >= int64(len(d.columns)) || len(d.data) > limit || d.in.Err() != nil {
				d.in.Fail()
				return
			}
			c := &d.columns[column]
			if d.data = append(d.data, c.prefix.in(d.data)...); !c.isConstant {
				d.steps, glue = append(d.steps, step{endGlue(), int(column)}), len(d.data)
			}
			d.data = append(d.data, c.suffix.in(d.data)...)
		}
		d.shapes = append(d.shapes, shape{first, len(d.steps), endGlue()})
	}
}

// assemble puts the rows together, given the shape of each in numbers.
func (d *decoder) assemble(r *Rows, wanted func(row int) bool) error {
	data := append(d.data, make([]byte, slack)...)
	d.data = data
	out, at := slices.Grow(r.Data[:0], d.size+slack)[:d.size+slack], 0
	r.Ends = slices.Grow(r.Ends[:0], len(d.numbers))
	for row, n := range d.numbers {
		if int(n) >= len(d.shapes) {
			return errMalformed
		}
		shape := &d.shapes[n]
		steps := d.steps[shape.first:shape.end]
		if wanted != nil && !wanted(row) {
			for _, step := range steps {
				d.columns[step.column].next++
			}
			r.Ends = append(r.Ends, uint32(at))
			continue
		}
		for _, step := range steps {
			c := &d.columns[step.column]
			if c.next >= c.end || at+int(step.glue.length)+int(d.cells[c.next].length) > d.size {
				return errMalformed
			}
			at = move(out, move(out, at, data, step.glue), data, d.cells[c.next])
			c.next++
		}
		if at+int(shape.last.length) > d.size {
			return errMalformed
		}
		at = move(out, at, data, shape.last)
		r.Ends = append(r.Ends, uint32(at))
	}
	isLeft := func(c storedColumn) bool { return c.next != c.end }
	if r.Data = out[:at]; (wanted == nil && at != d.size) || slices.ContainsFunc(d.columns, isLeft) {
		return errMalformed
	}
	return nil
}
