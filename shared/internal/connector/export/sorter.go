package export

import (
	"bufio"
	"bytes"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/sealfeed/sealfeed/shared/internal/scratch"
)

const defaultRunBytes = 16 << 20

// sorter sorts rows by key. When they outgrow runBytes it writes them to disk as a sorted run, and in the end merges the runs.
// An entry is a key and a row, each after its length.
type sorter struct {
	dir      string
	runBytes int

	entries []byte
	starts  []uint32 // of each entry

	file    *scratch.File
	runEnds []int64 // in file
}

func (s *sorter) add(key string, row []byte) error {
	s.starts = append(s.starts, uint32(len(s.entries)))
	s.entries = append(binary.AppendUvarint(s.entries, uint64(len(key))), key...)
	s.entries = append(binary.AppendUvarint(s.entries, uint64(len(row))), row...)
	if len(s.entries) < s.runBytes {
		return nil
	}
	return s.spill()
}

// cutField returns the bytes that follow their length, and the rest.
func cutField(b []byte) (field, rest []byte) {
	size, n := binary.Uvarint(b)
	return b[n : n+int(size)], b[n+int(size):]
}

func (s *sorter) sort() {
	slices.SortFunc(s.starts, func(a, b uint32) int {
		keyA, _ := cutField(s.entries[a:])
		keyB, _ := cutField(s.entries[b:])
		return bytes.Compare(keyA, keyB)
	})
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = scratch.Create(s.dir); err != nil {
			return err
		}
		s.runEnds = []int64{0}
	}
	s.sort()
	out := bufio.NewWriterSize(s.file, 256<<10)
	for _, start := range s.starts {
		_, rest := cutField(s.entries[start:])
		_, rest = cutField(rest)
		_, _ = out.Write(s.entries[start : len(s.entries)-len(rest)]) // A failure stays with the writer, and Flush returns it.
	}
	s.runEnds = append(s.runEnds, s.runEnds[len(s.runEnds)-1]+int64(len(s.entries)))
	s.entries, s.starts = s.entries[:0], s.starts[:0]
	return out.Flush()
}

// each calls visit for each entry in key order, and stops at the first error.
func (s *sorter) each(visit func(key, row []byte) error) error {
	if s.file != nil {
		return s.merge(visit)
	}
	s.sort()
	for _, start := range s.starts {
		key, rest := cutField(s.entries[start:])
		row, _ := cutField(rest)
		if err := visit(key, row); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) merge(visit func(key, row []byte) error) error {
	if err := s.spill(); err != nil {
		return err
	}
	s.entries, s.starts = nil, nil
	var runs runHeap
	for i, end := range s.runEnds[1:] {
		r := &run{in: bufio.NewReaderSize(io.NewSectionReader(s.file, s.runEnds[i], end-s.runEnds[i]), 64<<10)}
		if err := r.next(); err == nil {
			heap.Push(&runs, r)
		} else if !errors.Is(err, io.EOF) {
			return err
		}
	}
	for len(runs) > 0 {
		if err := visit(runs[0].key, runs[0].row); err != nil {
			return err
		}
		if err := runs[0].next(); errors.Is(err, io.EOF) {
			heap.Pop(&runs)
		} else if err != nil {
			return err
		} else {
			heap.Fix(&runs, 0)
		}
	}
	return nil
}

func (s *sorter) close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing more is wanted of it.
	}
}

// run is a sorted run on disk, and its present entry.
type run struct {
	in       *bufio.Reader
	key, row []byte
}

func (r *run) next() (err error) {
	if r.key, err = r.readField(r.key); err != nil {
		return err
	}
	r.row, err = r.readField(r.row)
	return err
}

func (r *run) readField(b []byte) ([]byte, error) {
	size, err := binary.ReadUvarint(r.in)
	if err != nil {
		return nil, err
	}
	b = slices.Grow(b[:0], int(size))[:size]
	_, err = io.ReadFull(r.in, b)
	return b, err
}

// runHeap has the run with the least key first.
type runHeap []*run

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return bytes.Compare(h[i].key, h[j].key) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)        { *h = append(*h, r.(*run)) }

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
