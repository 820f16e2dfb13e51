package api

// MaxSchemaBytes limits a schema, as JSON.
const MaxSchemaBytes = 192 << 10

// ColumnType is the name of a column's type: one of the constants, or "decimal(P,S)".
type ColumnType string

// The types that have no details.
const (
	TypeText        ColumnType = "text"
	TypeInteger     ColumnType = "integer"
	TypeDouble      ColumnType = "double"
	TypeBoolean     ColumnType = "boolean"
	TypeDate        ColumnType = "date"
	TypeTime        ColumnType = "time"
	TypeTimestamp   ColumnType = "timestamp"
	TypeTimestampTZ ColumnType = "timestamptz"
	TypeBinary      ColumnType = "binary"
	TypeJSON        ColumnType = "json"
	TypeUndecided   ColumnType = "undecided" // the column has had no value yet
)

// Schema says what a feed's rows are. The server holds every writer to it.
type Schema struct {
	// Version counts a feed's schemas from 1. In a request it may be 0; otherwise it must be the next one.
	Version int64     `json:"version"`
	Key     []string  `json:"key"` // the key columns, which need not be among Columns
	Columns []Column  `json:"columns"`
	Checks  []Check   `json:"checks,omitempty"`
	Commit  CommitNum `json:"commit,omitzero"` // that began this version

	// IgnoresIndex has loads go on leaving out a file's unnamed first column, or a frame's index, unless it is among
	// Columns. It is set when a feed that was loaded without a schema adopts one.
	IgnoresIndex bool `json:"ignores_index,omitzero"`
	// Dropped marks the version, with no columns, that ended a schema at a user's wish. No load infers another.
	Dropped bool `json:"dropped,omitzero"`
}

// Column is one column of a [Schema].
type Column struct {
	Name     string     `json:"name"`
	Type     ColumnType `json:"type"`
	Declared bool       `json:"declared"` // a user chose the type, so it never widens by itself

	// KeyFormat is how a key column's values are spelt in keys, where the type has several ways:
	// for example "YYYY-MM-DD hh:mm:ss.fff+00:00" or "TRUE". docs/guides/types.md has the rule.
	KeyFormat string `json:"key_format,omitzero"`

	// NonFinite lets a decimal also be "NaN", "Infinity" or "-Infinity", and a date or a timestamp "infinity" or "-infinity".
	// An output whose type cannot hold such a value fails on it.
	NonFinite bool `json:"non_finite,omitzero"`
}

// Exists reports whether the schema has columns. The zero value has none, and stands for a feed with no schema.
func (s Schema) Exists() bool { return len(s.Columns) > 0 }

// Names returns the names of the columns, in order.
func (s Schema) Names() []string {
	var names []string
	for _, column := range s.Columns {
		names = append(names, column.Name)
	}
	return names
}

// SchemaSummary is what a feed shows of its newest schema version.
type SchemaSummary struct {
	Version int64     `json:"version"`
	Commit  CommitNum `json:"commit"`  // that began it
	Columns int       `json:"columns"` // 0 if the feed has no schema any more
	Dropped bool      `json:"dropped,omitzero"`
}

// Summary returns the schema's summary.
func (s Schema) Summary() SchemaSummary {
	return SchemaSummary{Version: s.Version, Commit: s.Commit, Columns: len(s.Columns), Dropped: s.Dropped}
}

// SchemaChange is the outcome of setting or dropping a schema.
type SchemaChange struct {
	Commit *CommitNum `json:"commit"`          // nil if nothing changed, or while Stream is finishing
	Stream StreamNum  `json:"stream,omitzero"` // set only while the rows of a large table are checked: the stream to watch
}
