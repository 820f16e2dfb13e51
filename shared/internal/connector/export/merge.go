package export

import (
	"bytes"
	"container/heap"
	"context"

	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
)

// runCursor is a place in a run.
type runCursor struct {
	rest     run
	rows     arrow.Batch // the present chunk
	rowBytes int         // of its rows, on average
	pick     arrow.Pick
	key      []byte
}

// nextChunk moves a cursor to the first row of the next chunk, which there must be.
func (s *sorter) nextChunk(c *runCursor) (err error) {
	next := c.rest[0]
	if c.rows, c.rest = next.rows, c.rest[1:]; c.rows == nil {
		encoded := make([]byte, next.size)
		if _, err := s.file.ReadAt(encoded, next.offset); err != nil {
			return err
		}
		if c.rows, err = s.layout.Read(encoded); err != nil {
			return err
		}
	}
	c.pick.Row, c.key, c.rowBytes = 0, keyOf(c.rows, 0), c.rows.Size()/c.rows.Len()
	return nil
}

// merge calls visit with the rows of some runs in key order, about size bytes at a time.
func (s *sorter) merge(ctx context.Context, runs []run, size int, visit func([]arrow.Batch, []arrow.Pick) error) error {
	var cursors cursorHeap
	for _, r := range runs {
		if len(r) == 0 {
			continue
		}
		c := &runCursor{rest: r}
		if err := s.nextChunk(c); err != nil {
			return err
		}
		heap.Push(&cursors, c)
	}
	for len(cursors) > 0 && ctx.Err() == nil {
		from, picks, err := s.take(&cursors, size)
		if err != nil {
			return err
		}
		if err := visit(from, picks); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// take picks the next rows.
func (s *sorter) take(cursors *cursorHeap, size int) (from []arrow.Batch, picks []arrow.Pick, _ error) {
	enlist := func(c *runCursor) { c.pick.Batch, from = uint32(len(from)), append(from, c.rows) }
	for _, c := range *cursors {
		enlist(c)
	}
	for size > 0 && len(*cursors) > 0 {
		c := (*cursors)[0]
		picks, size = append(picks, c.pick), size-c.rowBytes
		switch c.pick.Row++; {
		case int(c.pick.Row) < c.rows.Len():
			c.key = keyOf(c.rows, int(c.pick.Row))
		case len(c.rest) == 0:
			heap.Pop(cursors)
			continue
		default:
			if err := s.nextChunk(c); err != nil {
				return nil, nil, err
			}
			enlist(c)
		}
		heap.Fix(cursors, 0)
	}
	return from, picks, nil
}

// cursorHeap has the cursor with the least key first.
type cursorHeap []*runCursor

func (h cursorHeap) Len() int           { return len(h) }
func (h cursorHeap) Less(i, j int) bool { return bytes.Compare(h[i].key, h[j].key) < 0 }
func (h cursorHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursorHeap) Push(c any)        { *h = append(*h, c.(*runCursor)) }

func (h *cursorHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
