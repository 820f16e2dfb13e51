package iceberg

import (
	"bytes"
	"compress/flate"
	_ "embed"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

var (
	//go:embed manifest_entry.avsc
	entrySchema string
	//go:embed manifest_file.avsc
	manifestSchema string
)

// Content is what a file holds.
type Content int32

// The kinds of content.
const (
	Data Content = iota
	PositionDeletes
)

// Status is what a snapshot did with a file.
type Status int32

// The statuses.
const (
	Existing Status = iota
	Added
	Deleted
)

// Entry is a file in a manifest.
type Entry struct {
	Status   Status
	Snapshot int64 // that added or deleted it
	Sequence int64 // of the snapshot that added it

	Path        string
	Rows, Bytes int64
	Columns     []ColumnStats
	DataFile    string // whose rows it deletes, if it has position deletes
}

// ColumnStats describes a column of one file, so that a reader can pass over files that a query has no use for.
type ColumnStats struct {
	ID    int    `json:"id"`
	Nulls int64  `json:"nulls,omitzero"`
	NaNs  *int64 `json:"nans,omitzero"` // only for doubles

	// The bounds are in Iceberg's form for single values, or nil if there are none.
	Lower []byte `json:"lower,omitzero"`
	Upper []byte `json:"upper,omitzero"`
}

type avroEntry struct {
	Status       int32    `avro:"status"`
	Snapshot     *int64   `avro:"snapshot_id"`
	Sequence     *int64   `avro:"sequence_number"`
	FileSequence *int64   `avro:"file_sequence_number"`
	File         avroFile `avro:"data_file"`
}

type avroFile struct {
	Content   int32               `avro:"content"`
	Path      string              `avro:"file_path"`
	Format    string              `avro:"file_format"`
	Partition struct{}            `avro:"partition"`
	Rows      int64               `avro:"record_count"`
	Bytes     int64               `avro:"file_size_in_bytes"`
	Values    *[]byColumn[int64]  `avro:"value_counts"`
	Nulls     *[]byColumn[int64]  `avro:"null_value_counts"`
	NaNs      *[]byColumn[int64]  `avro:"nan_value_counts"`
	Lower     *[]byColumn[[]byte] `avro:"lower_bounds"`
	Upper     *[]byColumn[[]byte] `avro:"upper_bounds"`
	DataFile  *string             `avro:"referenced_data_file"`
}

type byColumn[T any] struct {
	ID    int32 `avro:"key"`
	Value T     `avro:"value"`
}

func (e *Entry) avro(content Content) avroEntry {
	file := avroFile{Content: int32(content), Path: e.Path, Format: "PARQUET", Rows: e.Rows, Bytes: e.Bytes}
	columns := e.Columns
	if content == PositionDeletes { // Readers match a delete file to its data by either of these.
		file.DataFile, columns = &e.DataFile, []ColumnStats{{ID: deletePathID, Lower: []byte(e.DataFile), Upper: []byte(e.DataFile)}}
	}
	var values, nulls, nans []byColumn[int64]
	var lower, upper []byColumn[[]byte]
	for _, c := range columns {
		id := int32(c.ID)
		values, nulls = append(values, byColumn[int64]{id, e.Rows}), append(nulls, byColumn[int64]{id, c.Nulls})
		if c.NaNs != nil {
			nans = append(nans, byColumn[int64]{id, *c.NaNs})
		}
		if c.Lower != nil && c.Upper != nil {
			lower, upper = append(lower, byColumn[[]byte]{id, c.Lower}), append(upper, byColumn[[]byte]{id, c.Upper})
		}
	}
	file.Values, file.Nulls, file.NaNs, file.Lower, file.Upper = &values, &nulls, &nans, &lower, &upper
	return avroEntry{Status: int32(e.Status), Snapshot: &e.Snapshot, Sequence: &e.Sequence, FileSequence: &e.Sequence, File: file}
}

// Manifest is a manifest as a snapshot lists it.
type Manifest struct {
	Path          string `avro:"manifest_path"`
	Bytes         int64  `avro:"manifest_length"`
	SpecID        int32  `avro:"partition_spec_id"`
	Content       int32  `avro:"content"`
	Sequence      int64  `avro:"sequence_number"`
	MinSequence   int64  `avro:"min_sequence_number"`
	Snapshot      int64  `avro:"added_snapshot_id"`
	AddedFiles    int32  `avro:"added_files_count"`
	ExistingFiles int32  `avro:"existing_files_count"`
	DeletedFiles  int32  `avro:"deleted_files_count"`
	AddedRows     int64  `avro:"added_rows_count"`
	ExistingRows  int64  `avro:"existing_rows_count"`
	DeletedRows   int64  `avro:"deleted_rows_count"`
}

// EncodeManifest returns a snapshot's manifest of some files. Its listing lacks only the path.
func EncodeManifest(s Snapshot, schema Schema, content Content, entries []Entry) (encoded []byte, listing Manifest, err error) {
	listing = Manifest{Content: int32(content), Sequence: s.Sequence, MinSequence: s.Sequence, Snapshot: s.ID}
	records := make([]avroEntry, len(entries))
	for i, e := range entries {
		switch records[i] = e.avro(content); e.Status {
		case Added:
			listing.AddedFiles, listing.AddedRows = listing.AddedFiles+1, listing.AddedRows+e.Rows
		case Existing:
			listing.ExistingFiles, listing.ExistingRows = listing.ExistingFiles+1, listing.ExistingRows+e.Rows
			listing.MinSequence = min(listing.MinSequence, e.Sequence)
		case Deleted:
			listing.DeletedFiles, listing.DeletedRows = listing.DeletedFiles+1, listing.DeletedRows+e.Rows
		}
	}
	schemaText, err := json.Marshal(schema)
	if err != nil {
		return nil, listing, err
	}
	encoded, err = encodeAvro(entrySchema, records, map[string][]byte{
		"schema": schemaText, "schema-id": fmt.Append(nil, schema.ID), "partition-spec": []byte("[]"), "partition-spec-id": []byte("0"),
		"content": []byte([]string{Data: "data", PositionDeletes: "deletes"}[content]),
	})
	listing.Bytes = int64(len(encoded))
	return encoded, listing, err
}

// EncodeManifestList returns the list of a snapshot's manifests.
func EncodeManifestList(s Snapshot, manifests []Manifest) ([]byte, error) {
	return encodeAvro(manifestSchema, manifests, map[string][]byte{
		"snapshot-id": fmt.Append(nil, s.ID), "sequence-number": fmt.Append(nil, s.Sequence),
	})
}

func encodeAvro[T any](schemaText string, records []T, metadata map[string][]byte) ([]byte, error) {
	schema, err := avro.Parse(schemaText)
	if err != nil {
		return nil, err
	}
	metadata["format-version"] = fmt.Append(nil, formatVersion)
	var out bytes.Buffer
	file, err := ocf.NewWriter(&out, schema, ocf.WithMetadata(metadata), ocf.WithCodec(ocf.DeflateCodec(flate.DefaultCompression)))
	if err != nil {
		return nil, err
	}
	for i := range records {
		if err := file.Encode(&records[i]); err != nil {
			return nil, err
		}
	}
	err = file.Close()
	return out.Bytes(), err
}
