package refresh

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"unicode"
	"unicode/utf8"

	spec "github.com/sealfeed/sealfeed/shared/internal/format/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
)

const (
	columnsWithStats = 100 // as in Iceberg's own writers, so that manifests stay small
	boundBytes       = 32  // of a text's bounds
)

// statistics follows the first columns of a file.
type statistics []columnStats

type columnStats struct {
	id          int
	kind        table.Kind
	nulls, nans int64
	seen        bool
	least, most value
}

// value is a cell in a form that compares as its type does: by the two halves of a number, and then by its bytes.
type value struct {
	high int64
	low  uint64
	text []byte
}

func (v *value) compare(other *value) int {
	return cmp.Or(cmp.Compare(v.high, other.high), cmp.Compare(v.low, other.low), bytes.Compare(v.text, other.text))
}

func newStatistics(columns []column) (s statistics) {
	for _, c := range columns[:min(len(columns), columnsWithStats)] {
		s = append(s, columnStats{id: c.ID, kind: c.parsedType().Kind})
	}
	return s
}

func (s statistics) add(batch arrow.Batch) {
	for i := range s {
		for row := range batch.Len() {
			s[i].add(&batch[i], row)
		}
	}
}

func (s *columnStats) add(c *arrow.Column, row int) {
	if c.IsNull(row) {
		s.nulls++
		return
	}
	var v value
	switch s.kind {
	case table.KindText, table.KindUndecided:
		v.text = c.Bytes(row)
	case table.KindJSON, table.KindBinary:
		return // No query would gain from their bounds.
	case table.KindDecimal:
		v.high, v.low = c.Decimal(row)
	case table.KindDouble:
		if math.IsNaN(c.Float(row)) {
			s.nans++
			return
		}
		v.high = orderedBits(c.Int(row))
	default:
		v.high = c.Int(row)
	}
	switch {
	case !s.seen:
		s.seen, s.least, s.most = true, v, v
	case v.compare(&s.most) > 0:
		s.most = v
	case v.compare(&s.least) < 0:
		s.least = v
	}
}

// orderedBits turns a double's bits into a number that sorts as it does, with -0 before 0. It is its own inverse.
func orderedBits(bits int64) int64 { return bits ^ (bits >> 63 & math.MaxInt64) }

func (s statistics) finish() (all []spec.ColumnStats) {
	for _, c := range s {
		out := spec.ColumnStats{ID: c.id, Nulls: c.nulls}
		if c.kind == table.KindDouble {
			out.NaNs = &c.nans
		}
		if c.seen {
			out.Lower, out.Upper = c.encode(c.least), c.encode(c.most)
		}
		if c.seen && len(c.most.text) > len(out.Upper) {
			out.Upper = above(out.Upper, c.most.text)
		}
		all = append(all, out)
	}
	return all
}

// encode returns Iceberg's bytes for a value. A long text is cut short.
func (s *columnStats) encode(v value) []byte {
	switch s.kind {
	case table.KindText, table.KindUndecided:
		end := min(len(v.text), boundBytes)
		for end > 0 && end < len(v.text) && !utf8.RuneStart(v.text[end]) {
			end--
		}
		return append([]byte{}, v.text[:end]...)
	case table.KindDecimal:
		b := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(v.high)), v.low)
		for len(b) > 1 && int8(b[0]) == int8(b[1])>>7 { // The first byte only repeats the sign.
			b = b[1:]
		}
		return b
	case table.KindBoolean:
		return []byte{byte(v.high)}
	case table.KindDate:
		return binary.LittleEndian.AppendUint32(nil, uint32(v.high))
	case table.KindDouble:
		return binary.LittleEndian.AppendUint64(nil, uint64(orderedBits(v.high)))
	default:
		return binary.LittleEndian.AppendUint64(nil, uint64(v.high))
	}
}

// above returns a text that starts with a prefix of another and sorts after it, or nil if it finds none.
func above(prefix, text []byte) []byte {
	if next, _ := utf8.DecodeRune(text[len(prefix):]); next == unicode.MaxRune {
		return nil
	}
	return utf8.AppendRune(prefix, unicode.MaxRune)
}
