package xlsx

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// maxMerges bounds the memory of a sheet's merged ranges.
const maxMerges = 1 << 21

// merge is a range of cells that a sheet shows as one. Only the first has the value. Columns count from 0.
type merge struct{ top, bottom, left, right int32 }

// merges gives a merged range's value to each of its cells, as the rows go by.
type merges struct {
	waiting []merge // in the order of their tops
	covers  []cover // of each column
}

// cover is the value that a column has down to some row.
type cover struct {
	value  []byte
	bottom int
	isLeft bool // the column is the range's first
}

// readMerges reads a sheet to its end, where the ranges are listed. It parses the XML only if there seem to be any.
func (w *workbook) readMerges(sheet string) (*merges, error) {
	m := new(merges)
	part, err := w.openPart(w.parts[sheet])
	if err != nil || !contains(part, "mergeCell") {
		return m, err
	}
	if part, err = w.openPart(w.parts[sheet]); err != nil {
		return nil, err
	}
	for in := newTokens(part); len(m.waiting) <= maxMerges; {
		element, err := in.nextStart("mergeCell")
		if errors.Is(err, io.EOF) {
			slices.SortFunc(m.waiting, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
			return m, nil
		} else if err != nil {
			return nil, err
		}
		first, last, _ := strings.Cut(strings.ReplaceAll(attribute(element, "ref"), "$", ""), ":")
		if r := (merge{rowOf(first), rowOf(last), int32(columnOf(first)) - 1, int32(columnOf(last)) - 1}); r.left >= 0 {
			m.waiting = append(m.waiting, r)
		}
	}
	return nil, fmt.Errorf("it has more than %d merged ranges: save the sheet as CSV", maxMerges)
}

func rowOf(reference string) int32 {
	row, _ := strconv.ParseInt(strings.TrimLeft(reference, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"), 10, 32)
	return int32(row)
}

// contains leaves an error of in to the real reading.
func contains(in io.Reader, word string) bool {
	window := make([]byte, 64<<10)
	for kept := 0; ; kept = copy(window, window[len(window)-len(word):]) {
		n, err := io.ReadFull(in, window[kept:])
		if found := bytes.Contains(window[:kept+n], []byte(word)); found || err != nil {
			return found
		}
	}
}

// fill completes a row of the table, under the names that its cells have. A range that starts on a row that it was not given,
// such as the header, gives nothing. Nor does a note that is its row's only value and spans several columns.
func (m *merges) fill(row int, cells [][]byte, names []string) {
	if m.covers == nil {
		m.covers = make([]cover, len(names))
	}
	for ; len(m.waiting) > 0 && int(m.waiting[0].top) <= row; m.waiting = m.waiting[1:] {
		r := m.waiting[0]
		for i := int(r.left); int(r.top) == row && i <= int(r.right) && i < len(names); i++ {
			m.covers[i] = cover{value: cells[r.left], bottom: int(r.bottom), isLeft: i == int(r.left)}
		}
	}
	values := 0
	for i, c := range m.covers {
		if len(cells[i]) > 0 || (c.bottom >= row && c.isLeft) {
			values++
		}
	}
	for i, c := range m.covers {
		if c.bottom >= row && names[i] != "" && (c.isLeft || values > 1) {
			cells[i] = c.value
		}
	}
}
