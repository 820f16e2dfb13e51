package radix

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRowsSortAsByComparingAlone(t *testing.T) {
	type row = Item[uint64]
	compare := func(a, b row) int { return cmp.Or(cmp.Compare(a.Word, b.Word), cmp.Compare(a.Row, b.Row)) }
	random := rand.New(rand.NewPCG(1, 1))
	for _, mask := range []uint64{0, 0xff, 0x0301_0000_0100_0003, 1<<64 - 1} {
		for _, n := range []int{0, 1, 2, 33, 20_000} {
			rows := make([]row, n)
			for i := range rows {
				rows[i] = row{random.Uint64() & mask, random.Uint64()}
			}
			want := slices.SortedFunc(slices.Values(rows), compare)
			if Sort(rows, cmp.Compare); !slices.Equal(rows, want) {
				t.Errorf("%d rows under mask %x are out of order", n, mask)
			}
		}
	}
}
