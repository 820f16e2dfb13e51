package api

import (
	"fmt"
	"time"
)

// Limits of loads.
const (
	// HoldTime is how long a held load waits for its review.
	HoldTime = 30 * 24 * time.Hour
	// MaxRejects is the most rows that a [LoadRequest] can have rejected, since its result lists them.
	MaxRejects = 10_000
	// MaxNamedCells is how many bad cells a refusal names.
	MaxNamedCells = 20
)

// LoadRequest has the server load the rows of a stream that was opened as a snapshot.
// Its options are those of `sealfeed load`, and are saved in the feed as those are.
type LoadRequest struct {
	Columns []LoadColumn `json:"columns,omitempty"` // in order, if the rows come from something that has columns

	Key         []string `json:"key,omitempty"`
	Version     string   `json:"version,omitzero"`
	Ignore      []string `json:"ignore,omitempty"`
	Rename      []string `json:"rename,omitempty"`       // each is FILECOL=COL
	Types       []string `json:"types,omitempty"`        // each is COL=TYPE
	DateFormat  []string `json:"date_format,omitempty"`  // each is COL=FORMAT
	DeletedWhen []string `json:"deleted_when,omitempty"` // each is COL=VALUE

	DecimalComma   bool `json:"decimal_comma,omitzero"`
	ThousandsComma bool `json:"thousands_comma,omitzero"`
	LastRowIsData  bool `json:"last_row_is_data,omitzero"` // though it may look like a total

	MaxDeleted  Threshold `json:"max_deleted,omitzero"`
	MaxChanged  Threshold `json:"max_changed,omitzero"`
	Rejects     bool      `json:"rejects,omitzero"` // leave bad rows out, and list them in the result
	MaxRejected Threshold `json:"max_rejected,omitzero"`

	Changes       bool   `json:"changes,omitzero"`
	AcceptColumns bool   `json:"accept_columns,omitzero"`
	Force         bool   `json:"force,omitzero"`
	ResetRules    bool   `json:"reset_rules,omitzero"`
	DryRun        bool   `json:"dry_run,omitzero"`
	Hold          bool   `json:"hold,omitzero"`
	Message       string `json:"message,omitzero"`
	AsOf          Date   `json:"as_of,omitzero"` // the business date that the rows are true for
}

// LoadColumn is a column of the rows that are loaded.
type LoadColumn struct {
	Name string     `json:"name"`
	Type ColumnType `json:"type,omitzero"` // if it brings one; a first load takes that, as long as every cell fits it
}

// LoadResult is what a load did, or in a dry run would do.
type LoadResult struct {
	Rows    int64      `json:"rows"`    // that it was given
	Records int64      `json:"records"` // written
	Stream  StreamNum  `json:"stream,omitzero"`
	Commit  *CommitNum `json:"commit"`        // nil if there was nothing to write, or the load is held
	Held    bool       `json:"held,omitzero"` // Stream waits for a review

	// Skipped says that the feed already has these rows under their date.
	Skipped bool `json:"skipped,omitzero"`
	// Suppressed counts the rows and the deletes that were left out, because their keys have been erased.
	Suppressed int64 `json:"suppressed,omitzero"`
	Rejected   int64 `json:"rejected,omitzero"` // bad rows that were left out
	LoadChanges

	Schema  *Schema        `json:"schema,omitempty"` // the feed's new one, if the load gives it one
	Rejects []RejectedRows `json:"rejects,omitempty"`
}

// LoadChanges counts keys by what a load does to them.
type LoadChanges struct {
	Added     int64 `json:"added"`
	Changed   int64 `json:"changed"`
	Deleted   int64 `json:"deleted"`
	Unchanged int64 `json:"unchanged"`
	Stale     int64 `json:"stale"`  // other content, at a version that loses
	Raised    int64 `json:"raised"` // written above their own version, so that they win; also in the counts above
}

// RejectedRows are those that were left out for one cause.
type RejectedRows struct {
	Cause string `json:"cause"`
	Lines []int  `json:"lines"` // the rows' numbers, from 1
}

// LoadSeal marks a seal as that of a load.
type LoadSeal struct {
	Hold     bool    `json:"hold,omitzero"`      // keep it for a review, as a feed with Review does in any case
	Rules    *Import `json:"rules,omitempty"`    // become the feed's with the commit, which needs the admin scope
	EndsLine bool    `json:"ends_line,omitzero"` // the file was text, and had a final line end
}

// LoadReport tells the server of a load that seals no stream: one that changed nothing, or was refused.
type LoadReport struct {
	EndsLine bool         `json:"ends_line,omitzero"`
	Refusal  *LoadRefusal `json:"refusal,omitempty"`
}

// RefusalCause is why a load was refused.
type RefusalCause string

// The causes.
const (
	RefusedFile       RefusalCause = "file"        // it cannot be read as the feed's table
	RefusedColumns    RefusalCause = "columns"     // it has other columns
	RefusedChecks     RefusalCause = "checks"      // it breaks the schema's types or checks
	RefusedTotal      RefusalCause = "total"       // its last row looks like a total or a trailer
	RefusedCutShort   RefusalCause = "cut_short"   // it has lost its final line end, or its footer
	RefusedAllChanged RefusalCause = "all_changed" // it changes every row
	RefusedOlder      RefusalCause = "older"       // it has older versions of rows
	RefusedDate       RefusalCause = "date"        // it has no business date, or one that has passed
	RefusedMaxDeleted RefusalCause = "max_deleted"
	RefusedMaxChanged RefusalCause = "max_changed"
)

// Text says what the cause means. It is empty for an unknown one.
func (c RefusalCause) Text() string {
	switch c {
	case RefusedFile:
		return "the file could not be read as the feed's table"
	case RefusedColumns:
		return "the file's columns are not the feed's"
	case RefusedChecks:
		return "the file does not fit the schema"
	case RefusedTotal:
		return "the last row looks like a total"
	case RefusedCutShort:
		return "the file seems to be cut short"
	case RefusedAllChanged:
		return "the file would change every row"
	case RefusedOlder:
		return "the file has older versions of rows"
	case RefusedDate:
		return "the file has no business date, or one that has passed"
	case RefusedMaxDeleted:
		return "the file would delete too many keys"
	case RefusedMaxChanged:
		return "the file would change too many keys"
	}
	return ""
}

// LoadRefusal is what is kept of a refused load. It has no key or value.
type LoadRefusal struct {
	Time   time.Time     `json:"time,omitzero"` // the server sets it
	Cause  RefusalCause  `json:"cause"`
	Line   int           `json:"line,omitzero"`
	Counts []CheckCount  `json:"counts,omitempty"`
	Cells  []RefusedCell `json:"cells,omitempty"` // the first of them
}

// CheckType stands for a column's type among the checks that cells can fail.
const CheckType CheckKind = "type"

// CheckCount is how many cells of a column failed one kind of check.
type CheckCount struct {
	Check  CheckKind `json:"check"`
	Column string    `json:"column,omitzero"`
	Cells  int64     `json:"cells"`
}

func (c CheckCount) String() string {
	if c.Column == "" {
		return fmt.Sprintf("%s: %d", c.Check, c.Cells)
	}
	return fmt.Sprintf("%s of %.80q: %d", c.Check, c.Column, c.Cells)
}

// RefusedCell is where a bad cell was.
type RefusedCell struct {
	Line   int       `json:"line"`
	Column string    `json:"column,omitzero"`
	Check  CheckKind `json:"check"`
}

// Hold describes a load that was stored for a review.
type Hold struct {
	Since   time.Time `json:"since"`
	Head    CommitNum `json:"head"` // that it follows; once the feed has another, it cannot be approved
	Author  string    `json:"author,omitzero"`
	Message string    `json:"message,omitzero"`
	AsOf    Date      `json:"as_of,omitzero"`
	Schema  *Schema   `json:"schema,omitempty"` // that approving it gives the feed; only in the answer about one stream
}
