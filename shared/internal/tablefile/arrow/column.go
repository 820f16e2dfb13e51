// Package arrow holds rows as typed columns in Apache Arrow's layout, and writes and reads its IPC streams.
// It has only the flat types that a schema has, which keeps it small enough for the read function.
package arrow

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// Column is one column of a [Batch].
type Column struct {
	Name string
	Type table.Type

	rows, nulls int
	width       int    // of a value in bytes, or one of the constants below
	valid       []byte // a bit for each row, once some row is null
	ends        []byte // for values of varying width: 0, and where each ends in data, as 32 bits
	data        []byte
}

const (
	varying = 0
	oneBit  = -1
)

func widthOf(t table.Type) int {
	switch t.Kind {
	case table.KindBoolean:
		return oneBit
	case table.KindDate:
		return 4
	case table.KindInteger, table.KindDouble, table.KindTime, table.KindTimestamp, table.KindTimestampTZ:
		return 8
	case table.KindDecimal:
		return 16
	default:
		return varying
	}
}

// NewColumn makes a column with no rows.
func NewColumn(name string, t table.Type) Column {
	c := Column{Name: name, Type: t, width: widthOf(t)}
	c.reset()
	return c
}

func (c *Column) reset() {
	c.rows, c.nulls, c.valid, c.ends, c.data = 0, 0, c.valid[:0], c.ends[:0], c.data[:0]
	if c.width == varying {
		c.ends = append(c.ends, 0, 0, 0, 0)
	}
}

// appendBit sets bit i of a bitmap that has just i bits so far.
func appendBit(bitmap []byte, i int, on bool) []byte {
	if i&7 == 0 {
		bitmap = append(bitmap, 0)
	}
	if on {
		bitmap[i>>3] |= 1 << (i & 7)
	}
	return bitmap
}

func bit(bitmap []byte, i int) bool { return bitmap[i>>3]&(1<<(i&7)) != 0 }

func (c *Column) addValid() {
	if c.nulls > 0 {
		c.valid = appendBit(c.valid, c.rows, true)
	}
	c.rows++
}

func (c *Column) addNull() {
	if c.nulls == 0 {
		for row := range c.rows {
			c.valid = appendBit(c.valid, row, true)
		}
	}
	c.valid = appendBit(c.valid, c.rows, false)
	c.rows, c.nulls = c.rows+1, c.nulls+1
}

// AppendNull adds a row with no value.
func (c *Column) AppendNull() {
	switch c.width {
	case varying:
		c.ends = binary.LittleEndian.AppendUint32(c.ends, uint32(len(c.data)))
	case oneBit:
		c.data = appendBit(c.data, c.rows, false)
	default:
		c.data = append(c.data, zeros[:c.width]...)
	}
	c.addNull()
}

// AppendBytes adds a row to a column of text, binary or JSON.
func (c *Column) AppendBytes(value []byte) {
	c.data = append(c.data, value...)
	c.ends = binary.LittleEndian.AppendUint32(c.ends, uint32(len(c.data)))
	c.addValid()
}

// AppendInt adds a row to a column whose values are a [table.Value]'s Int, or unscaled decimals.
func (c *Column) AppendInt(value int64) {
	switch c.width {
	case oneBit:
		c.data = appendBit(c.data, c.rows, value != 0)
	case 4:
		c.data = binary.LittleEndian.AppendUint32(c.data, uint32(value))
	case 16:
		c.data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(c.data, uint64(value)), uint64(value>>63))
	default:
		c.data = binary.LittleEndian.AppendUint64(c.data, uint64(value))
	}
	c.addValid()
}

// AppendCell adds a stored cell as the column's type. It fails rather than round, except to a double.
func (c *Column) AppendCell(cell jsontext.Value) error {
	if c.Type.Kind == table.KindText && !table.IsNull(cell) {
		c.AppendBytes(table.Text(cell))
		return nil
	}
	if value, ok := c.Type.Usual(cell); ok {
		c.AppendInt(value)
		return nil
	}
	var v table.Value
	switch err := c.Type.ConvertTo(&v, cell); {
	case err != nil:
		return err
	case v.Null:
		c.AppendNull()
	case c.width == varying:
		c.AppendBytes(v.Bytes)
	case c.Type.Kind == table.KindDouble:
		c.AppendInt(int64(math.Float64bits(v.Float)))
	case c.Type.Kind == table.KindDecimal:
		high, low := v.Number.Unscaled(c.Type.Scale)
		c.data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(c.data, low), uint64(high))
		c.addValid()
	default:
		c.AppendInt(v.Int)
	}
	return nil
}

// IsNull reports whether a row has no value.
func (c *Column) IsNull(row int) bool { return c.nulls > 0 && !bit(c.valid, row) }

// Bytes returns a row of text, binary or JSON. It shares the column's memory.
func (c *Column) Bytes(row int) []byte {
	bounds := binary.LittleEndian.Uint64(c.ends[4*row:])
	return c.data[uint32(bounds) : bounds>>32 : bounds>>32]
}

// Int returns a row as a [table.Value]'s Int.
func (c *Column) Int(row int) int64 {
	switch c.width {
	case oneBit:
		return int64(c.data[row>>3] >> (row & 7) & 1)
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(c.data[4*row:])))
	default:
		return int64(binary.LittleEndian.Uint64(c.data[8*row:]))
	}
}

// Float returns a row of doubles.
func (c *Column) Float(row int) float64 { return math.Float64frombits(uint64(c.Int(row))) }

// Decimal returns a row of decimals, as [table.Number.Unscaled] does.
func (c *Column) Decimal(row int) (high int64, low uint64) {
	return int64(binary.LittleEndian.Uint64(c.data[16*row+8:])), binary.LittleEndian.Uint64(c.data[16*row:])
}

// Widest returns the length of the longest row of text, binary or JSON, and 0 for other types.
func (c *Column) Widest() (widest int) {
	for row := 0; row < c.rows && c.width == varying; row++ {
		widest = max(widest, len(c.Bytes(row)))
	}
	return widest
}

// Batch is some rows. It has at least one column, and all have the same length.
type Batch []Column

// NewBatch makes a batch with the columns of a scan, and no rows.
func NewBatch(columns []api.ScanColumn) (Batch, error) {
	if len(columns) == 0 {
		return nil, errMalformed
	}
	b := make(Batch, len(columns))
	for i, column := range columns {
		t, err := table.ParseType(column.Type)
		if err != nil {
			return nil, err
		}
		b[i] = NewColumn(column.Name, t)
	}
	return b, nil
}

// Expect makes room for so many rows, as far as their types tell their size and they fit in so many bytes.
func (b Batch) Expect(rows, bytes int) {
	rowBytes := 0
	for i := range b {
		rowBytes += max(b[i].width, 4)
	}
	rows = min(rows, bytes/rowBytes)
	for i := range b {
		if c := &b[i]; c.width == varying {
			c.ends = slices.Grow(c.ends, 4*rows)
		} else if c.width != oneBit {
			c.data = slices.Grow(c.data, c.width*rows)
		}
	}
}

// Len returns the number of rows.
func (b Batch) Len() int { return b[0].rows }

// Size returns about how many bytes the rows take.
func (b Batch) Size() (size int) {
	for i := range b {
		size += len(b[i].valid) + len(b[i].ends) + len(b[i].data)
	}
	return size
}

// Empty returns a batch with the same columns, and no rows.
func (b Batch) Empty() Batch {
	empty := make(Batch, len(b))
	for i := range b {
		empty[i] = NewColumn(b[i].Name, b[i].Type)
	}
	return empty
}

// Reset removes the rows, and keeps their memory for the next.
func (b Batch) Reset() {
	for i := range b {
		b[i].reset()
	}
}
