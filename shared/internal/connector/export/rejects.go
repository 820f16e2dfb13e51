package export

import (
	"bufio"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/scratch"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Rejects is a [load.RejectWriter] for a file of CSV, or of NDJSON if its name says so. The file is replaced once all the
// rows are known, even if there are none, so that an earlier load's rows never pass for this one's.
type Rejects struct {
	// File, if it is set, is written with each row. Loads of several files set it in turn, and each adds to the rows before.
	File string

	ctx    context.Context
	path   string
	format tablefile.Format
	spool  *scratch.File // of NDJSON
	out    *bufio.Writer

	columns   []string // of all the loads so far
	isWritten bool     // whether the file has all of the spool
}

type rejectedRow struct {
	File  string         `json:"file,omitzero"`
	Line  int            `json:"line"`
	Cause string         `json:"cause"`
	Row   jsontext.Value `json:"row"`
}

// NewRejects prepares to write to a path. The caller closes it.
func NewRejects(ctx context.Context, path string) (*Rejects, error) {
	r := &Rejects{ctx: ctx, path: path, format: tablefile.CSV}
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")) {
	case ".ndjson", ".jsonl":
		r.format = tablefile.NDJSON
	case ".json", ".tsv", ".xlsx", ".parquet":
		return nil, errors.New("rejected rows are written as CSV or NDJSON, so end the file's name in .csv or .ndjson")
	}
	spool, err := scratch.Create("")
	if err != nil {
		return nil, err
	}
	r.spool, r.out = spool, bufio.NewWriter(spool)
	return r, nil
}

// Close removes what is temporary.
func (r *Rejects) Close() error { return r.spool.Close() }

// Add implements [load.RejectWriter].
func (r *Rejects) Add(_ []string, reject load.Reject) error {
	causes := make([]string, len(reject.Misfits))
	for i, misfit := range reject.Misfits {
		causes[i] = misfit.Error()
	}
	r.isWritten = false
	row := rejectedRow{File: r.File, Line: reject.Line, Cause: strings.Join(causes, "; "), Row: reject.Row}
	if err := json.MarshalWrite(r.out, row, jsontext.AllowDuplicateNames(true)); err != nil {
		return err
	}
	return r.out.WriteByte('\n')
}

// Finish implements [load.RejectWriter].
func (r *Rejects) Finish(columns []string) error {
	for _, name := range columns {
		if !slices.Contains(r.columns, name) {
			r.columns, r.isWritten = append(r.columns, name), false
		}
	}
	if r.isWritten {
		return nil
	}
	if err := r.out.Flush(); err != nil {
		return err
	}
	if err := r.write(r.columns); err != nil {
		return err
	}
	r.isWritten = true
	_, err := r.spool.Seek(0, io.SeekEnd)
	return err
}

func (r *Rejects) write(columns []string) error {
	if _, err := r.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if r.format == tablefile.NDJSON {
		_, err := replaceFile(r.path, func(w io.Writer, _ string) (int64, error) { return io.Copy(w, r.spool) })
		return err
	}
	header := append([]string{tablefile.FreeName("line", columns), tablefile.FreeName("cause", columns)}, columns...)
	if r.File != "" {
		header = slices.Insert(header, 0, tablefile.FreeName("file", columns))
	}
	_, _, err := WriteRows(r.ctx, r.path, header, func(yield func([]string, error) bool) {
		spooled := jsontext.NewDecoder(r.spool, jsontext.AllowDuplicateNames(true))
		for {
			var row rejectedRow
			err := json.UnmarshalDecode(spooled, &row)
			if errors.Is(err, io.EOF) || !yield(row.cells(columns), err) {
				return
			}
		}
	})
	return err
}

func (row rejectedRow) cells(columns []string) []string {
	cells := make([]string, len(columns))
	if row.Row.Kind() == '{' {
		for label, value := range table.Members(row.Row) {
			if i := slices.Index(columns, string(table.Text(label))); i >= 0 && string(value) != "null" {
				cells[i] = string(table.Text(value))
			}
		}
	}
	cells = slices.Insert(cells, 0, strconv.Itoa(row.Line), row.Cause)
	if row.File != "" {
		cells = slices.Insert(cells, 0, row.File)
	}
	return cells
}
