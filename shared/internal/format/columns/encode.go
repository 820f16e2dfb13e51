package columns

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/klauspost/compress/huff0"
	"github.com/zeebo/xxh3"

	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
)

// fewestRows is the least for which the description of each column pays.
const fewestRows = 32

// Row is where a row is in a buffer. It starts where the one before ends, and has anything before its payload.
type Row struct{ Payload, End int }

// encoder is the memory that encoding needs.
type encoder struct {
	cutter
	data []byte // the rows, with slack after them

	fields, text []byte // the two parts of the result
	numbers      []uint32
	distinct     []span
	huffman      huff0.Scratch
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// Append appends rows by column. If they are too few or have too little in common, it appends nothing and returns false.
func Append(b, data []byte, rows []Row) (_ []byte, ok bool) {
	if len(rows) < fewestRows || max(len(rows), len(data)) > mostBytes {
		return b, false
	}
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	if !e.cut(data, rows) {
		return b, false
	}
	e.data, e.text = slices.Grow(data, slack)[:len(data)+slack], e.text[:0]
	e.fields = frame.AppendInt(e.fields[:0], len(e.columns))
	for i := range e.columns {
		e.addColumn(&e.columns[i])
	}
	e.addShapes()
	b = frame.AppendBytes(frame.AppendInt(frame.AppendInt(b, len(rows)), len(data)), e.fields)
	return frame.Append(b, e.text, frame.Fast), true
}

func (e *encoder) addShapes() {
	e.fields = frame.AppendInt(e.fields, len(e.shapes))
	for _, at := range e.shapes {
		e.numbers = e.numbers[:0]
		for ; at != 0; at = e.nodes[at].parent {
			e.numbers = append(e.numbers, uint32(e.nodes[at].column))
		}
		e.fields = frame.AppendInt(e.fields, len(e.numbers))
		for _, column := range slices.Backward(e.numbers) {
			e.fields = frame.AppendInt(e.fields, int(column))
		}
	}
	e.fields = appendPacked(e.fields, e.rowShapes)
}

func (e *encoder) addColumn(c *column) {
	if e.fields = frame.AppendInt(e.fields, len(c.cells)); len(c.cells) == 0 {
		return
	}
	prefix, suffix := e.trim(c.cells)
	e.fields = frame.AppendInt(frame.AppendInt(e.fields, len(c.label)+len(prefix)), len(suffix))
	e.text = append(append(append(e.text, c.label...), prefix...), suffix...)
	if e.findDistinct(c.cells) {
		e.fields = appendPacked(frame.AppendInt(append(e.fields, asDictionary), len(e.distinct)), e.numbers)
		e.addLengths(e.distinct)
		e.text = e.gather(e.text, e.distinct)
		return
	}
	start := len(e.text)
	e.text = e.gather(e.text, c.cells)
	if coded := e.code(e.text[start:], len(c.cells)); coded != nil {
		e.fields, e.text = frame.AppendBytes(append(e.fields, asSymbols), coded), e.text[:start]
	} else {
		e.fields = append(e.fields, asText)
	}
	e.addLengths(c.cells)
}

// trim takes off what all the cells start and end with.
func (e *encoder) trim(cells []span) (prefix, suffix []byte) {
	shortest := cells[0].length
	for _, s := range cells {
		shortest = min(shortest, s.length)
	}
	first := cells[0].in(e.data)
	prefix = first[:e.sharedStart(cells, shortest)]
	suffix = first[len(first)-e.sharedEnd(cells, shortest-uint32(len(prefix))):] // The two must not overlap in any cell.
	for i := range cells {
		cells[i].start += uint32(len(prefix))
		cells[i].length -= uint32(len(prefix) + len(suffix))
	}
	return prefix, suffix
}

// sharedStart returns how many bytes all the cells start with, up to most. It compares eight at a time.
func (e *encoder) sharedStart(cells []span, most uint32) int {
	for shared := uint32(0); shared < most; shared += 8 {
		first, differences := e.word(cells[0].start+shared), uint64(0)
		for _, s := range cells {
			differences |= first ^ e.word(s.start+shared)
		}
		if differences != 0 {
			return min(int(shared)+bits.TrailingZeros64(differences)/8, int(most))
		}
	}
	return int(most)
}

// sharedEnd is sharedStart for their ends. It may find fewer if the first cell is at the very start of the data.
func (e *encoder) sharedEnd(cells []span, most uint32) int {
	shared := uint32(0)
	for ; shared < most && shared+8 <= cells[0].start+cells[0].length; shared += 8 {
		first, differences := e.word(cells[0].start+cells[0].length-shared-8), uint64(0)
		for _, s := range cells {
			differences |= first ^ e.word(s.start+s.length-shared-8)
		}
		if differences != 0 {
			return min(int(shared)+bits.LeadingZeros64(differences)/8, int(most))
		}
	}
	return int(min(shared, most))
}

func (e *encoder) word(at uint32) uint64 { return binary.LittleEndian.Uint64(e.data[at : at+8]) }

// findDistinct lists the different cells, and each cell's place among them, unless they are too many for that to pay.
func (e *encoder) findDistinct(cells []span) bool {
	const mostDistinct, probeCells = 255, 32
	var slots [1024]uint8 // a place plus one
	e.distinct, e.numbers = e.distinct[:0], e.numbers[:0]
	for i, s := range cells {
		cell := s.in(e.data)
		at := xxh3.Hash(cell) % uint64(len(slots))
		for slots[at] != 0 && !bytes.Equal(e.distinct[slots[at]-1].in(e.data), cell) {
			at = (at + 1) % uint64(len(slots))
		}
		if slots[at] == 0 {
			if len(e.distinct) >= min(mostDistinct, len(cells)/4+1) || (i == probeCells && len(e.distinct) == i) {
				return false
			}
			e.distinct = append(e.distinct, s)
			slots[at] = uint8(len(e.distinct))
		}
		e.numbers = append(e.numbers, uint32(slots[at]-1))
	}
	return true
}

func (e *encoder) addLengths(cells []span) {
	e.numbers = e.numbers[:0]
	for _, cell := range cells {
		e.numbers = append(e.numbers, cell.length)
	}
	e.fields = appendPacked(e.fields, e.numbers)
}

// gather appends the cells end to end.
func (e *encoder) gather(b []byte, cells []span) []byte {
	at, end := len(b), len(b)
	for _, cell := range cells {
		end += int(cell.length)
	}
	b = slices.Grow(b, end-at+slack)[:end+slack]
	for _, cell := range cells {
		at = move(b, at, e.data, cell)
	}
	return b[:end]
}

// code returns the Huffman code of some cells, or nil unless they are short and have few symbols, as numbers, times and ids
// do. Such cells have no repeats that would be worth zstd's search for them.
func (e *encoder) code(text []byte, cells int) []byte {
	const fewestBytes, longestCell, sampleBytes, mostSymbols = 256, 40, 256, 20
	if len(text) < fewestBytes || len(text) > min(longestCell*cells, huff0.BlockSizeMax) {
		return nil
	}
	var seen [256]bool
	symbols := 0
	for _, c := range text[:sampleBytes] {
		if !seen[c] {
			seen[c], symbols = true, symbols+1
		}
	}
	if symbols > mostSymbols {
		return nil
	}
	e.huffman.Reuse = huff0.ReusePolicyNone
	coded, _, err := huff0.Compress4X(text, &e.huffman)
	if err != nil { // It would be no shorter.
		return nil
	}
	return coded
}
