// Package radix sorts many rows faster than comparing can.
package radix

import (
	"encoding/binary"
	"slices"
)

// Item is a row, and a word that decides its place unless another row has the same.
type Item[Row any] struct {
	Word uint64
	Row  Row
}

// Sort sorts by word, and then by tie. It deals the items out by their words' bytes, and so compares only within small groups.
func Sort[Row any](items []Item[Row], tie func(a, b Row) int) {
	deal(items, make([]Item[Row], len(items)), 56)
	for start, end := 0, 1; start < len(items); start, end = end, end+1 {
		for end < len(items) && items[end].Word == items[start].Word {
			end++
		}
		if end-start > 1 {
			slices.SortFunc(items[start:end], func(a, b Item[Row]) int { return tie(a.Row, b.Row) })
		}
	}
}

// deal sorts items whose words agree above the byte at shift.
func deal[Row any](items, scratch []Item[Row], shift int) {
	const fewItems = 32
	if len(items) <= fewItems {
		insert(items)
		return
	}
	var next [256]int32 // how many items have each byte, and then where the next of them goes
	for i := range items {
		next[byte(items[i].Word>>shift)]++
	}
	start := int32(0)
	for b, count := range &next {
		next[b], start = start, start+count
	}
	for i := range items {
		b := byte(items[i].Word >> shift)
		scratch[next[b]] = items[i]
		next[b]++
	}
	copy(items, scratch)
	start = 0
	for _, end := range &next {
		if end-start > 1 && shift > 0 {
			deal(items[start:end], scratch, shift-8)
		}
		start = end
	}
}

func insert[Row any](items []Item[Row]) {
	for i := 1; i < len(items); i++ {
		item, at := items[i], i
		for ; at > 0 && items[at-1].Word > item.Word; at-- {
			items[at] = items[at-1]
		}
		items[at] = item
	}
}

// Word returns the first eight bytes of a key, or all of it and then zeros. A key that sorts later never has a lower one.
func Word(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var word uint64
	for i, b := range key {
		word |= uint64(b) << (56 - 8*i)
	}
	return word
}
