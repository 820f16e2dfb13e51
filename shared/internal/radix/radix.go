// Package radix sorts many rows faster than comparing can.
package radix

import "slices"

// Sort sorts by compare, which must put a row with a lower word first. It deals the rows out by
// their words' bytes, and so compares only within small groups.
func Sort[Row any](rows []Row, word func(*Row) uint64, compare func(a, b Row) int) {
	const fewRows = 48
	scratch := make([]Row, len(rows))
	var deal func(rows []Row, shift int)
	deal = func(rows []Row, shift int) {
		if len(rows) <= fewRows || shift < 0 {
			slices.SortFunc(rows, compare)
			return
		}
		var next [256]int // how many rows have each byte, and then where the next of them goes
		for i := range rows {
			next[byte(word(&rows[i])>>shift)]++
		}
		start := 0
		for b, count := range next {
			next[b], start = start, start+count
		}
		for i := range rows {
			b := byte(word(&rows[i]) >> shift)
			scratch[next[b]] = rows[i]
			next[b]++
		}
		copy(rows, scratch)
		start = 0
		for _, end := range next {
			if end-start > 1 {
				deal(rows[start:end], shift-8)
			}
			start = end
		}
	}
	deal(rows, 56)
}
