package upload

import (
	"context"
	"io"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// rowsOf returns a snapshot's rows as if they were a file of NDJSON, in which a row's line is its seq plus one.
func (l *Loader) rowsOf(s *catalog.Stream, header tablefile.Row) load.Source {
	return func(ctx context.Context, _ string, _ tablefile.Format, _ func(tablefile.Format) tablefile.Options) (*load.File, error) {
		rows := &streamRows{header: header, batches: s.Batches, read: func(batch catalog.Batch) ([]api.Record, error) {
			return l.Store.ReadBatch(ctx, s, batch)
		}}
		return &load.File{Format: tablefile.NDJSON, Rows: rows, Close: func() {}}, nil
	}
}

// streamRows is a [tablefile.Reader] of a stream.
type streamRows struct {
	header  tablefile.Row
	read    func(catalog.Batch) ([]api.Record, error)
	batches []catalog.Batch // that have not been read
	records []api.Record    // left of the last
	row     tablefile.Row
}

func (r *streamRows) Header() (tablefile.Row, bool) { return r.header, len(r.header.Names) > 0 }

func (r *streamRows) Notes() []string { return nil }

func (r *streamRows) Next() (_ tablefile.Row, err error) {
	for len(r.records) == 0 {
		if len(r.batches) == 0 {
			return r.row, io.EOF
		}
		if r.records, err = r.read(r.batches[0]); err != nil {
			return r.row, err
		}
		r.batches = r.batches[1:]
	}
	next := &r.records[0]
	r.records, r.row.Line = r.records[1:], r.row.Line+1
	if !table.IsRow(next) || next.Key != "" {
		return r.row, tablefile.Errorf(r.row.Line, "a row is the value of a record with no key, and must be a JSON object")
	}
	return r.row, r.split(next.Value)
}

// split fills in the row. It keeps the last one's names for as long as they are the same.
func (r *streamRows) split(object []byte) error {
	r.row.Cells = r.row.Cells[:0]
	for label, value := range table.Members(object) {
		place, name := len(r.row.Cells), table.Text(label)
		if place == len(r.row.Names) || r.row.Names[place] != string(name) {
			r.row.Names = append(r.row.Names[:place], string(name))
		}
		cell, err := table.JSONCell(value)
		if err != nil {
			return tablefile.JSONFault(r.row.Line, err)
		}
		r.row.Cells = append(r.row.Cells, cell)
	}
	r.row.Names = r.row.Names[:len(r.row.Cells)]
	return nil
}
