package export

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/scratch"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/csv"
)

// maxColumns is a spreadsheet's width. Past it, members are data rather than columns.
const maxColumns = 16384

// The first columns of every file. The others follow as records bring them.
var fixedColumns = []string{"_offset", "_commit", "_time", "_key", "_version", "_tombstone"}

// ownColumn matches the names that get one more underscore as a member's column, so that a member
// never shares a column with a record's own field or another member, and no column is unnamed.
var ownColumn = regexp.MustCompile(`^(_*|_+(offset|commit|time|key|version|tombstone|value|value_base64|headers|fingerprint))$`)

// writeCSV cannot know the header before the last record, so rows wait in a scratch file. Columns
// are only ever added at the right, and an early row needs nothing but commas at its end.
func writeCSV(ctx context.Context, out *bufio.Writer, each source, scratchDir string) error {
	file, err := scratch.Create(scratchDir)
	if err != nil {
		return err
	}
	defer file.Close()

	s := sheet{names: slices.Clone(fixedColumns), own: make(map[string]int), members: make(map[string]int)}
	waiting := bufio.NewWriterSize(file, 256<<10)
	var row []byte
	err = each(func(r *api.Record) error {
		if err := s.fill(r); err != nil {
			return err
		}
		row, _ = csv.AppendRow(append(row[:0], make([]byte, rowPrefixBytes)...), s.cells)
		binary.LittleEndian.PutUint32(row, uint32(len(row)-rowPrefixBytes))
		binary.LittleEndian.PutUint32(row[4:], uint32(len(s.cells)))
		_, err := waiting.Write(row)
		return err
	})
	if err != nil {
		return err
	}
	if err := waiting.Flush(); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	header := make([][]byte, len(s.names))
	for i, name := range s.names {
		header[i] = []byte(name)
	}
	row, _ = csv.AppendRow(nil, header)
	if _, err := out.Write(append(row, '\n')); err != nil {
		return err
	}
	return copyRows(ctx, out, bufio.NewReaderSize(file, 256<<10), len(header))
}

// rowPrefixBytes come before a waiting row: its length and its number of cells.
const rowPrefixBytes = 8

func copyRows(ctx context.Context, out io.Writer, waiting io.Reader, width int) error {
	ending := append(bytes.Repeat([]byte{','}, width), '\n')
	var prefix [rowPrefixBytes]byte
	var row []byte
	for ctx.Err() == nil {
		if _, err := io.ReadFull(waiting, prefix[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		size, cells := int(binary.LittleEndian.Uint32(prefix[:])), binary.LittleEndian.Uint32(prefix[4:])
		row = slices.Grow(row[:0], size)[:size]
		if _, err := io.ReadFull(waiting, row); err != nil {
			return err
		}
		row = append(row, ending[cells:]...)
		if _, err := out.Write(row); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// sheet spreads records over columns.
type sheet struct {
	names        []string
	own, members map[string]int // columns of a record's own fields, and of its value's members
	cells        [][]byte       // of the present record; nil where it has nothing
}

func (s *sheet) fill(r *api.Record) error {
	s.cells = append(s.cells[:0],
		strconv.AppendInt(nil, int64(r.Offset), 10),
		strconv.AppendInt(nil, int64(r.Commit), 10),
		r.Time.UTC().AppendFormat(nil, time.RFC3339Nano),
		[]byte(r.Key),
		strconv.AppendInt(nil, r.Version, 10),
		strconv.AppendBool(nil, r.Form == api.Tombstone))
	if r.Key == "" {
		s.cells[4] = nil
	}
	switch {
	case r.Form == api.Binary:
		s.setOwn("_value_base64", base64.StdEncoding.AppendEncode(nil, r.Value))
	case r.Form == api.JSON && spreadable(r.Value):
		if err := s.spread(r.Value); err != nil {
			return fmt.Errorf("the record at offset %d: %w", r.Offset, err)
		}
	case r.Form != api.Tombstone:
		s.setOwn("_value", r.Value)
	}
	if len(r.Headers) > 0 {
		headers, err := json.Marshal(r.Headers, json.Deterministic(true))
		if err != nil {
			return err
		}
		s.setOwn("_headers", headers)
	}
	if len(r.Fingerprint) > 0 {
		s.setOwn("_fingerprint", hex.AppendEncode(nil, r.Fingerprint))
	}
	return nil
}

// spreadable is true of an object that has members, and no name twice.
func spreadable(value jsontext.Value) bool {
	return value.Kind() == '{' && len(value) > len("{}") && value.IsValid()
}

func (s *sheet) setOwn(name string, cell []byte) {
	column, known := s.own[name]
	if !known {
		column, s.names = len(s.names), append(s.names, name)
		s.own[name] = column
	}
	s.set(column, cell)
}

func (s *sheet) set(column int, cell []byte) {
	for len(s.cells) <= column {
		s.cells = append(s.cells, nil)
	}
	s.cells[column] = cell
}

// spread gives each member a cell.
func (s *sheet) spread(object []byte) error {
	for name, value := range table.Members(object) {
		column, err := s.memberColumn(string(table.Text(name)))
		if err != nil {
			return err
		}
		if !table.IsNull(value) {
			s.set(column, table.Text(value))
		}
	}
	return nil
}

func (s *sheet) memberColumn(member string) (int, error) {
	if column, known := s.members[member]; known {
		return column, nil
	}
	if len(s.names) >= maxColumns {
		return 0, fmt.Errorf("the values have too many different members for the %d columns of a CSV file: export NDJSON or Parquet", maxColumns)
	}
	name := member
	if ownColumn.MatchString(name) {
		name = "_" + name
	}
	s.members[member], s.names = len(s.names), append(s.names, name)
	return len(s.names) - 1, nil
}
