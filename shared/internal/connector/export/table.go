package export

import (
	"bytes"
	"context"
	"runtime"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// mostParts bounds the parts that are read at once, each of which holds a run in memory.
const mostParts = 3

// TableOptions say how to read and write a table.
type TableOptions struct {
	Format     tablefile.Format
	NoEscape   bool            // in CSV, do not mark the cells that a spreadsheet would run
	ScratchDir string          // for a table that is too large for memory; by default the system's
	Progress   func(bytes int) // if not nil, it hears of each page that has been read
}

// Table is the present rows of a feed, in key order. They come in another order, so they wait, on disk if there are many.
type Table struct {
	Commit api.CommitNum

	options TableOptions
	columns []tablefile.Column
	rows    *sorter // of those columns, and then the key

	pages     arrow.Batch // their layout
	isHistory bool

	mu    sync.Mutex // while the parts are read, it guards count, columns and the calls of Progress
	count int64
}

// ReadTable scans a feed. The query's Fields and Stored are its own to choose.
func ReadTable(ctx context.Context, feed *client.Feed, q api.ScanQuery, options TableOptions) (*Table, error) {
	feed = feed.Pin()
	q.Fields, q.Stored = []api.ScanField{api.FieldKey}, false
	if q.History {
		q.Fields = append(q.Fields, api.FieldOffset)
	}
	plan, err := feed.PlanScan(ctx, q, min(runtime.GOMAXPROCS(0), mostParts))
	if err != nil {
		return nil, err
	}
	layout, err := arrow.NewBatch(plan.Columns)
	if err != nil {
		return nil, err
	}
	t := &Table{Commit: plan.Commit, options: options, pages: layout, isHistory: q.History}
	q.Stored = options.Format != tablefile.Parquet // The other formats keep each cell's spelling.
	for i, c := range layout[:len(layout)-len(q.Fields)] {
		if q.Stored {
			layout[i] = arrow.NewColumn(c.Name, table.Type{Kind: table.KindJSON})
		}
		if q.Stored && plan.Schema == 0 {
			c.Type = table.Type{}
		}
		t.columns = append(t.columns, tablefile.Column{Name: c.Name, Type: c.Type})
	}
	t.rows = newSorter(layout[:len(t.columns)+1], options.ScratchDir)

	group, ctx := workgroup.WithContext(ctx)
	for _, part := range plan.Parts {
		group.Go(func() error { return t.readPart(ctx, feed, q, part) })
	}
	if err := group.Wait(); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Table) readPart(ctx context.Context, feed *client.Feed, q api.ScanQuery, part string) error {
	input := t.rows.newInput()
	for page, err := range feed.ScanPart(ctx, q, part) {
		if err != nil {
			return err
		}
		batch, err := t.pages.Read(page.Arrow)
		if err != nil {
			return err
		}
		if t.isHistory {
			batch = withOffsetsInKeys(batch)
		}
		t.note(batch)
		if err := input.add(batch); err != nil {
			return err
		}
	}
	input.finish()
	return nil
}

// note takes account of a page.
func (t *Table) note(batch arrow.Batch) {
	const widestWithBounds = 256
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count += int64(batch.Len())
	for i := range t.columns {
		t.columns[i].Wide = t.columns[i].Wide || batch[i].Widest() > widestWithBounds
	}
	if t.options.Progress != nil {
		t.options.Progress(batch.Size())
	}
}

// Close removes the table's temporary file.
func (t *Table) Close() { t.rows.close() }

// Len returns the number of rows.
func (t *Table) Len() int64 { return t.count }

// Columns returns the columns in order, with their types if the format has any.
func (t *Table) Columns() []tablefile.Column { return t.columns }

// Row is a row's cells as JSON values, one for each column, and nil where it has no such member.
type Row struct {
	Key   []byte
	Cells []jsontext.Value
}

// Clone returns a copy that shares no memory with the row.
func (r Row) Clone() Row {
	clone := Row{Key: bytes.Clone(r.Key)}
	for _, cell := range r.Cells {
		clone.Cells = append(clone.Cells, cell.Clone())
	}
	return clone
}

// Each calls visit for each row, in key order, of a table that is not for Parquet. The row is good until visit returns.
func (t *Table) Each(ctx context.Context, visit func(Row) error) error {
	row := Row{Cells: make([]jsontext.Value, len(t.columns))}
	return t.rows.each(ctx, func(from []arrow.Batch, picks []arrow.Pick) error {
		for _, pick := range picks {
			batch, at := from[pick.Batch], int(pick.Row)
			for i := range row.Cells {
				if row.Cells[i] = nil; !batch[i].IsNull(at) {
					row.Cells[i] = batch[i].Bytes(at)
				}
			}
			if row.Key = keyOf(batch, at); t.isHistory {
				row.Key = row.Key[:len(row.Key)-offsetSuffixBytes]
			}
			if err := visit(row); err != nil {
				return err
			}
		}
		return nil
	})
}
