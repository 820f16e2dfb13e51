// Package iceberg encodes the files of an Iceberg table of format version 2, as far as a table with no partitions needs:
// its metadata, manifests and position deletes. https://iceberg.apache.org/spec describes them.
package iceberg

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzip"
)

const formatVersion = 2

// Metadata describes a whole table.
type Metadata struct {
	FormatVersion int               `json:"format-version"`
	UUID          string            `json:"table-uuid"`
	Location      string            `json:"location"`
	LastSequence  int64             `json:"last-sequence-number"`
	LastUpdatedMS int64             `json:"last-updated-ms"`
	LastColumnID  int               `json:"last-column-id"`
	Schemas       []Schema          `json:"schemas"`
	SchemaID      int               `json:"current-schema-id"`
	Specs         []unpartitioned   `json:"partition-specs"`
	SpecID        int               `json:"default-spec-id"`
	LastPartition int               `json:"last-partition-id"`
	Orders        []unsorted        `json:"sort-orders"`
	OrderID       int               `json:"default-sort-order-id"`
	Properties    map[string]string `json:"properties"`
	Snapshots     []Snapshot        `json:"snapshots"` // oldest first
	SnapshotID    int64             `json:"current-snapshot-id"`
	SnapshotLog   []logEntry        `json:"snapshot-log"`
	Refs          map[string]ref    `json:"refs"`
}

type unpartitioned struct {
	ID     int        `json:"spec-id"`
	Fields []struct{} `json:"fields"`
}

type unsorted struct {
	ID     int        `json:"order-id"`
	Fields []struct{} `json:"fields"`
}

type logEntry struct {
	ID     int64 `json:"snapshot-id"`
	TimeMS int64 `json:"timestamp-ms"`
}

type ref struct {
	ID   int64  `json:"snapshot-id"`
	Type string `json:"type"`
}

// Snapshot is the table at one time.
type Snapshot struct {
	ID           int64             `json:"snapshot-id"`
	Parent       int64             `json:"parent-snapshot-id,omitzero"`
	Sequence     int64             `json:"sequence-number"`
	TimeMS       int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
	SchemaID     int               `json:"schema-id"`
}

// Schema is the table's columns at one time.
type Schema struct {
	Type   string  `json:"type"`
	ID     int     `json:"schema-id"`
	Fields []Field `json:"fields"`
}

// Field is a column. Files know it by its id alone.
type Field struct {
	ID       int    `json:"id"`
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Type     string `json:"type"`
}

// NewMetadata describes a table with no snapshot yet.
func NewMetadata(uuid, location string, properties map[string]string) *Metadata {
	const beforeFirstPartitionField = 999
	return &Metadata{
		FormatVersion: formatVersion, UUID: uuid, Location: location, Properties: properties,
		Specs: make([]unpartitioned, 1), LastPartition: beforeFirstPartitionField, Orders: make([]unsorted, 1),
	}
}

// SetFields makes the present schema one with those fields, and returns it.
func (m *Metadata) SetFields(fields []Field) Schema {
	if n := len(m.Schemas); n > 0 && slices.Equal(m.Schemas[n-1].Fields, fields) {
		return m.Schemas[n-1]
	} else if n > 0 {
		m.SchemaID++
	}
	for _, field := range fields {
		m.LastColumnID = max(m.LastColumnID, field.ID)
	}
	m.Schemas = append(m.Schemas, Schema{Type: "struct", ID: m.SchemaID, Fields: fields})
	return m.Schemas[len(m.Schemas)-1]
}

// Encode returns the metadata as JSON in gzip, with the newest snapshot as the present one. It first drops the schemas that
// no snapshot has.
func (m *Metadata) Encode() ([]byte, error) {
	m.Schemas = slices.DeleteFunc(m.Schemas, func(s Schema) bool { return s.ID < m.Snapshots[0].SchemaID })
	m.SnapshotLog = nil
	for _, s := range m.Snapshots {
		m.SnapshotLog = append(m.SnapshotLog, logEntry{s.ID, s.TimeMS})
		m.SnapshotID, m.LastSequence, m.LastUpdatedMS = s.ID, s.Sequence, max(m.LastUpdatedMS, s.TimeMS)
	}
	m.Refs = map[string]ref{"main": {m.SnapshotID, "branch"}}
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	if err := json.MarshalWrite(zipped, m, json.Deterministic(true)); err != nil {
		return nil, err
	}
	err := zipped.Close()
	return out.Bytes(), err
}
