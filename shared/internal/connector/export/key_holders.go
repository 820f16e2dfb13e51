package export

import (
	"slices"

	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// member is one cell of a row, as JSON.
type member struct {
	column *column
	value  []byte
}

// keyHolders are the columns that have held the key, or a part of a composite key, in every row so far.
type keyHolders struct {
	whole []*column
	parts [][]*column // nil once that is ruled out
}

// observe takes the members of the row of that number, from 1.
func (h *keyHolders) observe(key string, members []member, row int64) {
	if row == 1 {
		for _, m := range members {
			h.whole = append(h.whole, m.column)
		}
		for range table.KeyParts(key) {
			h.parts = append(h.parts, slices.Clone(h.whole))
		}
	}
	isValue := len(members) == 1 && members[0].column.id == valueID
	narrow := func(columns []*column, text string) []*column {
		return slices.DeleteFunc(columns, func(c *column) bool { return isValue || c.row != row || string(table.Text(c.cell)) != text })
	}
	h.whole = narrow(h.whole, key)
	if h.parts == nil {
		return
	}
	parts := table.KeyParts(key)
	possible := len(parts) == len(h.parts)
	for i := 0; possible && i < len(parts); i++ {
		h.parts[i] = narrow(h.parts[i], parts[i])
		possible = len(h.parts[i]) > 0
	}
	if !possible {
		h.parts = nil
	}
}

func (h *keyHolders) holdKey() bool { return len(h.whole) > 0 || h.parts != nil }
