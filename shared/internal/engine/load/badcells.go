package load

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// mostNamed is how many bad cells a refusal names.
const mostNamed = 20

// badCells counts the cells that do not fit, and keeps those on the first lines.
type badCells struct {
	count int64
	first []tablefile.BadCell
}

func (b *badCells) add(cell tablefile.BadCell) {
	b.count++
	at, _ := slices.BinarySearchFunc(b.first, cell.Line+1, func(c tablefile.BadCell, line int) int { return cmp.Compare(c.Line, line) })
	if at < mostNamed {
		b.first = slices.Insert(b.first, at, cell)[:min(b.count, mostNamed)]
	}
}

func (b *badCells) addMisfit(line int, misfit *table.Misfit) {
	if len(b.first) == mostNamed && line >= b.first[mostNamed-1].Line {
		b.count++ // Its message is not needed.
		return
	}
	b.add(tablefile.BadCell{Line: line, Column: misfit.Column, Cause: misfit.Error(), Cure: misfit.Cure()})
}

// refusal returns nil if nothing was bad.
func (b *badCells) refusal(noun string) error {
	if b.count == 0 {
		return nil
	}
	cause := fmt.Sprintf("%d %ss do not fit the schema", b.count, noun)
	if b.count == 1 {
		cause = fmt.Sprintf("1 %s does not fit the schema", noun)
	}
	return &tablefile.Error{Cause: cause, Cells: b.first}
}

// keyMisfit is a row whose key cannot be read. The rows after it still can.
type keyMisfit struct{ *table.Misfit }
