// Package columns stores a list of rows by column, and gives each back byte for byte. docs/formats.md gives the layout.
//
// A row is cut where the members of a JSON object start, and the pieces that have the same name make up a column. What all
// the cells of a column start and end with is stored once. Only the encoder knows about JSON, and nothing but the size of
// the result depends on that: a row is whatever its pieces add up to.
package columns

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
)

// The ways to store a column's cells.
const (
	asText       = iota // among the text, which is compressed as a whole
	asDictionary        // each different cell among the text, once
	asSymbols           // under a Huffman code of the column's own, which suits digits
)

// span is the place of some bytes in a buffer.
type span struct{ start, length uint32 }

func (s span) in(buffer []byte) []byte { return buffer[s.start:][:s.length] }

// slack is the room that [move] needs after the bytes that it reads and writes.
const slack = 16

// move copies a span of from to that index of to, and returns the index after it. It may overwrite some more.
// Most cells are so short that one move of a fixed size is far quicker than a call of copy.
func move(to []byte, at int, from []byte, s span) int {
	if s.length > slack {
		return at + copy(to[at:], s.in(from))
	}
	*(*[slack]byte)(to[at:]) = [slack]byte(from[s.start:])
	return at + int(s.length)
}

// appendPacked appends the least of some numbers, and then how far each is above that, in as few bits as the highest needs.
func appendPacked(b []byte, numbers []uint32) []byte {
	least := slices.Min(numbers)
	width := bits.Len32(slices.Max(numbers) - least)
	b = append(frame.AppendInt(b, int(least)), byte(width))
	if width == 0 {
		return b
	}
	var pending uint64
	filled := 0
	for _, n := range numbers {
		pending |= uint64(n-least) << filled
		if filled += width; filled >= 32 {
			b, pending, filled = binary.LittleEndian.AppendUint32(b, uint32(pending)), pending>>32, filled-32
		}
	}
	if filled > 0 {
		b = binary.LittleEndian.AppendUint32(b, uint32(pending))
	}
	return b
}

// readPacked reads count numbers that [appendPacked] wrote, into the memory of reused.
func readPacked(in *frame.Reader, count int, reused []uint32) []uint32 {
	least, width := uint32(in.Int()), int(in.Byte())
	words := in.Take(int64((count*width + 31) / 32 * 4))
	if in.Err() != nil || width > 32 {
		in.Fail()
		return reused[:0]
	}
	numbers := slices.Grow(reused[:0], count)[:count]
	var pending uint64
	filled, mask := 0, uint64(1)<<width-1
	for i := range numbers {
		if filled < width {
			pending |= uint64(binary.LittleEndian.Uint32(words)) << (filled & 63)
			words, filled = words[4:], filled+32
		}
		numbers[i] = least + uint32(pending&mask)
		pending, filled = pending>>(width&63), filled-width
	}
	return numbers
}
