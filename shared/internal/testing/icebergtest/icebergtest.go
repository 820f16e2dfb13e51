// Package icebergtest reads an Iceberg table by the specification, with none of the writer's types. It lets the tests that need
// only Go check every snapshot; `make test-iceberg` has real engines do so.
package icebergtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro/ocf"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	parquetfile "github.com/sealfeed/sealfeed/shared/internal/tablefile/parquet"
)

// Metadata is what tests need of a table's metadata.
type Metadata struct {
	Current   int64 `json:"current-snapshot-id"`
	Snapshots []struct {
		ID      int64             `json:"snapshot-id"`
		List    string            `json:"manifest-list"`
		Schema  int               `json:"schema-id"`
		Summary map[string]string `json:"summary"`
	} `json:"snapshots"`
	Schemas []struct {
		ID     int     `json:"schema-id"`
		Fields []Field `json:"fields"`
	} `json:"schemas"`
}

// Field is a column.
type Field struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	Type string `json:"type"`
}

// Parse reads metadata.
func Parse(text []byte) (m Metadata, err error) {
	err = json.Unmarshal(text, &m)
	return m, err
}

// Get returns the file at a path.
type Get func(path string) ([]byte, error)

// Snapshot is the table at one time.
type Snapshot struct {
	Fields []Field
	Rows   []string // in order, with spaces between their cells, and a dash for null
	Files  []string // that it has, of data and of deletes
}

// Entry is a file in a manifest.
type Entry struct {
	Status   int32  `json:"status"`
	Sequence *int64 `json:"sequence_number"`
	File     struct {
		Content int32    `json:"content"`
		Path    string   `json:"file_path"`
		Rows    int64    `json:"record_count"`
		Bytes   int64    `json:"file_size_in_bytes"`
		Lower   *[]Bound `json:"lower_bounds"`
		Upper   *[]Bound `json:"upper_bounds"`
	} `json:"data_file"`
}

// Bound is a bound of one column.
type Bound struct {
	Value []byte `json:"value"`
}

// Read returns the snapshot with that id.
func (m Metadata) Read(id int64, get Get) (out Snapshot, _ error) {
	for _, s := range m.Snapshots {
		if s.ID != id {
			continue
		}
		for _, schema := range m.Schemas {
			if schema.ID == s.Schema {
				out.Fields = schema.Fields
			}
		}
		err := out.read(s.List, get)
		slices.Sort(out.Rows)
		return out, err
	}
	return out, fmt.Errorf("there is no snapshot %d", id)
}

func (s *Snapshot) read(list string, get Get) error {
	const deletedEntry, pathID, positionID = 2, 2147483546, 2147483545
	manifests, err := ReadAvro[struct {
		Path string `json:"manifest_path"`
	}](list, get)
	var entries []Entry
	for _, manifest := range manifests {
		some, failure := ReadAvro[Entry](manifest.Path, get)
		entries, err = append(entries, some...), errors.Join(err, failure)
	}
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Status == deletedEntry })
	slices.SortStableFunc(entries, func(a, b Entry) int { return int(b.File.Content - a.File.Content) }) // The deletes come first.
	deletedAt := make(map[string]int64)
	for _, e := range entries {
		fields := s.Fields
		if s.Files = append(s.Files, e.File.Path); e.File.Content != 0 {
			fields = []Field{{ID: pathID}, {ID: positionID}}
		}
		rows, err := readParquet(e, fields, get)
		if err != nil {
			return fmt.Errorf("%s: %w", e.File.Path, err)
		}
		for position, row := range rows {
			if e.File.Content != 0 {
				deletedAt[row] = *e.Sequence
			} else if deletedAt[e.File.Path+" "+strconv.Itoa(position)] < *e.Sequence {
				s.Rows = append(s.Rows, row)
			}
		}
	}
	return nil
}

// ReadAvro returns the records of a manifest, or of a list of them.
func ReadAvro[T any](path string, get Get) (records []T, _ error) {
	content, err := get(path)
	if err != nil {
		return nil, err
	}
	file, err := ocf.NewReader(bytes.NewReader(content))
	var whole []any // The library decodes into a struct only if that has every field.
	for err == nil {
		var record any
		if err = file.Decode(&record); err == nil {
			whole = append(whole, record)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	text, err := json.Marshal(whole)
	if err == nil {
		err = json.Unmarshal(text, &records)
	}
	return records, err
}

// readParquet finds each field by its id.
func readParquet(e Entry, fields []Field, get Get) (rows []string, _ error) {
	content, err := get(e.File.Path)
	if err != nil {
		return nil, err
	}
	in := io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
	file, err := parquet.OpenFile(in, in.Size())
	if err != nil {
		return nil, err
	}
	if file.NumRows() != e.File.Rows || in.Size() != e.File.Bytes {
		return nil, fmt.Errorf("it has %d rows and %d bytes, and its manifest says %d and %d",
			file.NumRows(), in.Size(), e.File.Rows, e.File.Bytes)
	}
	places := make(map[int]int)
	for i, column := range file.Root().Columns() {
		places[column.ID()] = i
	}
	reader, err := parquetfile.NewReader(in, tablefile.Options{IsUnused: func(string) bool { return false }})
	for err == nil && int64(len(rows)) < e.File.Rows {
		var row tablefile.Row
		if row, err = reader.Next(); err != nil {
			break
		}
		cells := slices.Repeat([]string{"-"}, len(fields))
		for i, field := range fields {
			switch at, has := places[field.ID]; {
			case !has:
			case !row.Cells[at].IsJSON:
				cells[i] = string(row.Cells[at].Data)
			case !table.IsNull(row.Cells[at].Data):
				cells[i] = string(table.Text(row.Cells[at].Data))
			}
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return rows, err
}
