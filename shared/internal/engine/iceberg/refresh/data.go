package refresh

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/scan"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/parquet"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// fileBytes bounds a data file before compression, since it is made in memory.
const fileBytes = 64 << 20

// writeData writes the next data file.
func (r *run) writeData(ctx context.Context, v *view.View, w *work) error {
	if w.Added.IsEmpty() {
		return nil
	}
	schema, err := v.SchemaAt(ctx, w.End.Commit)
	if err != nil {
		return err
	}
	place, rows := w.nextRows()
	out := dataWriter{columns: w.Columns}
	count, err := scan.Batches(ctx, v, schema, rows, func(batch arrow.Batch) bool { return out.add(batch) && out.plain < fileBytes })
	if err := cmp.Or(err, out.err); err != nil {
		return err
	}
	if count == 0 || (count < len(rows) && out.plain < fileBytes) {
		return fmt.Errorf("the feed has only %d of the %d rows from offset %d that its index names", count, len(rows), rows[0])
	}
	if err := out.file.Finish(); err != nil {
		return err
	}
	f := file{Lo: rows[0], Hi: rows[count-1] + 1, Plain: out.plain, Stats: out.stats.finish()}
	f.Rows, f.Bytes = int64(count), int64(out.content.Len())
	written := w.Added.within(&f)
	written.RunOptimize()
	set, err := written.MarshalBinary()
	if err != nil {
		return err
	}
	if f.Object, err = r.put(ctx, lastingFolder, "parquet", out.content.Bytes()); err != nil {
		return err
	}
	if f.Offsets, err = r.putFramed(ctx, lastingFolder, "offsets", set); err != nil {
		return err
	}
	w.Added.RemoveRange(uint64(f.Lo), uint64(f.Hi))
	w.Files, w.Written = slices.Insert(w.Files, place, f), w.Written+f.Bytes+sizeOf(f.Offsets)
	return nil
}

// nextRows returns the rows of the next file, which end before any file that follows, and its place among the others.
func (w *work) nextRows() (place int, rows []api.Offset) {
	first, end := api.Offset(w.Added.Minimum()), api.Offset(math.MaxInt64)
	place, _ = slices.BinarySearchFunc(w.Files, first, func(f file, first api.Offset) int { return cmp.Compare(f.Lo, first) })
	if place < len(w.Files) {
		end = w.Files[place].Lo
	}
	for all := w.Added.Iterator(); all.HasNext() && int64(len(rows)) < w.FileRows && api.Offset(all.PeekNext()) < end; {
		rows = append(rows, api.Offset(all.Next()))
	}
	return place, rows
}

// dataWriter makes one Parquet file.
type dataWriter struct {
	columns []column
	content bytes.Buffer
	file    *parquet.Writer
	stats   statistics
	plain   int64
	picks   []arrow.Pick
	err     error
}

func (d *dataWriter) add(batch arrow.Batch) (ok bool) {
	if d.file == nil {
		d.start(batch)
	}
	for len(d.picks) < batch.Len() {
		d.picks = append(d.picks, arrow.Pick{Row: uint32(len(d.picks))})
	}
	d.stats.add(batch)
	d.plain += int64(batch.Size())
	d.err = d.file.Write([]arrow.Batch{batch}, d.picks[:batch.Len()])
	return d.err == nil
}

func (d *dataWriter) start(first arrow.Batch) {
	const widestWithBounds = 256
	columns := make([]tablefile.Column, len(d.columns))
	for i, c := range d.columns {
		columns[i] = tablefile.Column{ID: c.ID, Name: c.Name, Type: first[i].Type, Wide: first[i].Widest() > widestWithBounds}
		if first[i].Type.Kind == table.KindJSON {
			columns[i].Type = table.Type{Kind: table.KindText}
		}
	}
	d.file, d.stats = parquet.NewWriter(&d.content, columns), newStatistics(d.columns)
}
