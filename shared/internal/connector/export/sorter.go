package export

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/sealfeed/sealfeed/shared/internal/radix"
	"github.com/sealfeed/sealfeed/shared/internal/scratch"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
)

// sorter sorts rows by their last column, which is the key. Each input is cut into runs, which are sorted in memory and
// written to disk, but for its last. In the end the runs are merged.
type sorter struct {
	layout arrow.Batch
	dir    string

	runBytes   int
	chunkBytes int // of a run, that a merge holds at once
	mostRuns   int // in one merge

	mu   sync.Mutex
	runs []run
	file *scratch.File
	size int64 // of file
}

func newSorter(layout arrow.Batch, dir string) *sorter {
	return &sorter{layout: layout, dir: dir, runBytes: 24 << 20, chunkBytes: 256 << 10, mostRuns: 256}
}

// run is some rows in key order.
type run []chunk

// chunk is a part of a run: in memory, or at a place in the sorter's file.
type chunk struct {
	rows         arrow.Batch
	offset, size int64
}

func keyOf(batch arrow.Batch, row int) []byte { return batch[len(batch)-1].Bytes(row) }

// input takes rows for a sorter. Each goroutine needs its own.
type input struct {
	*sorter
	batches []arrow.Batch
	held    int
	sorted  []arrow.Batch // the chunks of its last run
}

func (s *sorter) newInput() *input { return &input{sorter: s} }

// add keeps the batch.
func (in *input) add(batch arrow.Batch) error {
	const sortBytes = 24 // for each row
	in.batches = append(in.batches, batch)
	if in.held += batch.Size() + sortBytes*batch.Len(); in.held < in.runBytes {
		return nil
	}
	out := runWriter{sorter: in.sorter}
	for _, rows := range in.sort() {
		if err := out.write(rows); err != nil {
			return err
		}
	}
	in.addRun(out.run)
	in.batches, in.held = nil, 0
	return nil
}

func (in *input) finish() {
	var last run
	for _, rows := range in.sort() {
		last = append(last, chunk{rows: rows})
	}
	in.addRun(last)
}

func (s *sorter) addRun(r run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = append(s.runs, r)
}

// sort returns the rows in key order, in chunks that are good until the next call.
func (in *input) sort() []arrow.Batch {
	picks := sortedPicks(in.batches)
	parts := slices.Collect(slices.Chunk(picks, len(picks)/(in.held/in.chunkBytes+1)+1))
	for _, rows := range in.sorted {
		rows.Reset()
	}
	for len(in.sorted) < len(parts) {
		in.sorted = append(in.sorted, in.layout.Empty())
	}
	for column := range in.layout { // One column fits the processor's cache, and the whole run does not.
		for i, part := range parts {
			in.sorted[i][column].Gather(in.batches, column, part)
		}
	}
	return in.sorted[:len(parts)]
}

func sortedPicks(batches []arrow.Batch) []arrow.Pick {
	count, skip := sharedPrefix(batches)
	rows := make([]radix.Item[arrow.Pick], 0, count)
	for i, batch := range batches {
		for at := range batch.Len() {
			pick := arrow.Pick{Batch: uint32(i), Row: uint32(at)}
			rows = append(rows, radix.Item[arrow.Pick]{Word: radix.Word(keyOf(batch, at)[skip:]), Row: pick})
		}
	}
	radix.Sort(rows, func(a, b arrow.Pick) int {
		return bytes.Compare(keyOf(batches[a.Batch], int(a.Row)), keyOf(batches[b.Batch], int(b.Row)))
	})
	picks := make([]arrow.Pick, count)
	for i := range rows {
		picks[i] = rows[i].Row
	}
	return picks
}

// sharedPrefix returns the number of keys, and how many bytes they all start with.
func sharedPrefix(batches []arrow.Batch) (count, length int) {
	var shared []byte
	for _, batch := range batches {
		for at := range batch.Len() {
			key := keyOf(batch, at)
			if count++; count == 1 {
				shared = key
			}
			for !bytes.HasPrefix(key, shared) {
				shared = shared[:len(shared)-1]
			}
		}
	}
	return count, len(shared)
}

// runWriter writes a run to the sorter's file.
type runWriter struct {
	*sorter
	run     run
	encoded []byte
}

// write adds a chunk.
func (w *runWriter) write(rows arrow.Batch) error {
	w.encoded = rows.AppendRows(w.encoded[:0])
	written, err := w.reserve(int64(len(w.encoded)))
	if err != nil {
		return err
	}
	w.run = append(w.run, written)
	_, err = w.file.WriteAt(w.encoded, written.offset)
	return err
}

// reserve makes room for a chunk in the file.
func (s *sorter) reserve(size int64) (_ chunk, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		s.file, err = scratch.Create(s.dir)
	}
	s.size += size
	return chunk{offset: s.size - size, size: size}, err
}

// each calls visit with the rows in key order, some at a time. Visit may keep its arguments.
func (s *sorter) each(ctx context.Context, visit func([]arrow.Batch, []arrow.Pick) error) error {
	for len(s.runs) > s.mostRuns {
		out, rows := runWriter{sorter: s}, s.layout.Empty()
		err := s.merge(ctx, s.runs[:s.mostRuns], s.chunkBytes, func(from []arrow.Batch, picks []arrow.Pick) error {
			rows.Reset()
			rows.Gather(from, picks)
			return out.write(rows)
		})
		if err != nil {
			return err
		}
		s.runs = append(s.runs[s.mostRuns:], out.run)
	}
	const chunksAtOnce = 8
	return s.merge(ctx, s.runs, chunksAtOnce*s.chunkBytes, visit)
}

func (s *sorter) close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing more is wanted of it.
	}
}
