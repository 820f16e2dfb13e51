package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// badCells counts the cells that do not fit, and keeps those on the first lines.
type badCells struct {
	count  int64
	counts []api.CheckCount // of the first few checks and columns
	first  []tablefile.BadCell
}

func (b *badCells) addMisfit(line int, misfit *table.Misfit) {
	b.add(tablefile.BadCell{Line: line}, misfit)
}

// add takes a cell that has only its place so far.
func (b *badCells) add(cell tablefile.BadCell, misfit *table.Misfit) {
	cell.Column, cell.Check = misfit.Column, cmp.Or(misfit.Check, api.CheckType)
	b.count++
	if i := slices.IndexFunc(b.counts, func(c api.CheckCount) bool { return c.Check == cell.Check && c.Column == cell.Column }); i >= 0 {
		b.counts[i].Cells++
	} else if len(b.counts) < api.MaxNamedCells {
		b.counts = append(b.counts, api.CheckCount{Check: cell.Check, Column: cell.Column, Cells: 1})
	}
	at, _ := slices.BinarySearchFunc(b.first, cell.Line+1, func(c tablefile.BadCell, line int) int { return cmp.Compare(c.Line, line) })
	if at < api.MaxNamedCells {
		if cell.Cause = misfit.Error(); cell.Line > 0 { // The cures are options of a load.
			cell.Cure = misfit.Cure()
		}
		b.first = slices.Insert(b.first, at, cell)[:min(b.count, api.MaxNamedCells)]
	}
}

// refusal returns nil if nothing was bad.
func (b *badCells) refusal(noun string) error {
	switch b.count {
	case 0:
		return nil
	case 1:
		return b.refusalSaying(fmt.Sprintf("1 %s does not fit the schema", noun))
	}
	return b.refusalSaying(fmt.Sprintf("%d %ss do not fit the schema", b.count, noun))
}

func (b *badCells) refusalSaying(cause string) error {
	counts := make([]string, len(b.counts))
	for i, count := range b.counts {
		counts[i] = count.String()
	}
	return &tablefile.Error{Kind: api.RefusedChecks, Cause: cause + " (" + strings.Join(counts, ", ") + ")", Counts: b.counts, Cells: b.first}
}

// keyMisfit is a row whose key cannot be read. The rows after it still can.
type keyMisfit struct{ *table.Misfit }
