package api

// ArrowType is the media type of a page of a scan: an Arrow IPC stream.
const ArrowType = "application/vnd.apache.arrow.stream"

// The headers that come with a page of a scan.
const (
	CommitHeader = "Sealfeed-Commit"
	NextHeader   = "Sealfeed-Next" // absent on the last page
)

// MaxScanParts is the most parts that a scan is split into.
const MaxScanParts = 10_000

// ScanQuery asks for a feed's rows as typed columns, in the order in which they are stored.
type ScanQuery struct {
	At     Position // by default the head
	Prefix string   // only the keys that start with this

	// History gives a row for each version of each key, with the columns valid_from, valid_to and commit after its own.
	History bool

	// With a Mode the rows are not the table's, but the records that such a read gives from From to At.
	Mode        Mode
	From, Since Position

	Columns []string              // just these, in this order; by default all
	Types   map[string]ColumnType // in place of some columns' own
	Fields  []ScanField           // of each row's record, as more columns at the end
	Stored  bool                  // give each cell as its stored JSON, and null only for an absent member
	// Lasting lays out a feed that has no schema so that its later rows can fit too: strings stay text, and no key column is added.
	Lasting bool

	Limit int // the most rows on a page; 0 for as many as fit
}

// ScanField is a field of a record that a scan can give as a column. The column has its name, after an underscore.
type ScanField string

// The fields.
const (
	FieldKey       ScanField = "key"
	FieldOffset    ScanField = "offset"
	FieldCommit    ScanField = "commit"
	FieldVersion   ScanField = "version"
	FieldTombstone ScanField = "tombstone"
)

// ScanPlan says what a scan will give, and splits it into parts that can be read side by side.
type ScanPlan struct {
	Commit  CommitNum    `json:"commit"`
	Schema  int64        `json:"schema"` // the version that the types come from, or 0 if they are inferred
	Rows    int64        `json:"rows"`   // in RAW mode there may be fewer
	Columns []ScanColumn `json:"columns"`
	Parts   []string     `json:"parts"` // where each starts; there is at least one
}

// ScanColumn is a column of a scan.
type ScanColumn struct {
	Name string     `json:"name"`
	Type ColumnType `json:"type"`
}

// ScanPage is some rows of a scan.
type ScanPage struct {
	Commit CommitNum
	Arrow  []byte // a whole IPC stream: the schema, and one record batch
	Next   string // empty on the last page
}

// ScanProgress is the answer while the server is still working out a scan's rows or types.
type ScanProgress struct {
	Next string `json:"next"` // repeat the request with this as `after`
}
