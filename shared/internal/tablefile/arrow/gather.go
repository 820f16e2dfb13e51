package arrow

import (
	"encoding/binary"
	"slices"
)

// Pick names a row in a list of batches.
type Pick struct{ Batch, Row uint32 }

// Gather adds rows of other batches that have the same columns.
func (b Batch) Gather(from []Batch, picks []Pick) {
	for i := range b {
		b[i].Gather(from, i, picks)
	}
}

// Gather adds rows of one column of some batches, which has the same type.
func (c *Column) Gather(from []Batch, column int, picks []Pick) {
	sources := make([]*Column, len(from))
	for i := range from {
		sources[i] = &from[i][column]
	}
	switch c.width {
	case varying:
		c.gatherVarying(sources, picks)
	case oneBit:
		for i, pick := range picks {
			c.data = appendBit(c.data, c.rows+i, bit(sources[pick.Batch].data, int(pick.Row)))
		}
	default:
		c.gatherFixed(sources, picks)
	}
	if c.nulls == 0 && !slices.ContainsFunc(sources, func(source *Column) bool { return source.nulls > 0 }) {
		c.rows += len(picks)
		return
	}
	for _, pick := range picks {
		if sources[pick.Batch].IsNull(int(pick.Row)) {
			c.addNull()
		} else {
			c.addValid()
		}
	}
}

// gatherFixed has a loop for each width, whose moves need no call. So the processor waits for many fetches at once.
func (c *Column) gatherFixed(sources []*Column, picks []Pick) {
	start := len(c.data)
	c.data = slices.Grow(c.data, c.width*len(picks))[:start+c.width*len(picks)]
	out := c.data[start:]
	switch c.width {
	case 4:
		for i, pick := range picks {
			*(*[4]byte)(out[4*i:]) = [4]byte(sources[pick.Batch].data[4*pick.Row:])
		}
	case 8:
		for i, pick := range picks {
			*(*[8]byte)(out[8*i:]) = [8]byte(sources[pick.Batch].data[8*pick.Row:])
		}
	default:
		for i, pick := range picks {
			*(*[16]byte)(out[16*i:]) = [16]byte(sources[pick.Batch].data[16*pick.Row:])
		}
	}
}

func (c *Column) gatherVarying(sources []*Column, picks []Pick) {
	end := len(c.data)
	c.ends = slices.Grow(c.ends, 4*len(picks))
	for _, pick := range picks {
		end += len(sources[pick.Batch].Bytes(int(pick.Row)))
		c.ends = binary.LittleEndian.AppendUint32(c.ends, uint32(end))
	}
	c.data = slices.Grow(c.data, end-len(c.data))
	for _, pick := range picks {
		c.data = append(c.data, sources[pick.Batch].Bytes(int(pick.Row))...)
	}
}
