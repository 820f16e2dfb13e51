package api

import (
	"cmp"
	"math/big"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
)

// MaxImportBytes limits a feed's import setting, as JSON.
const MaxImportBytes = 64 << 10

// Import holds the rules by which `sealfeed load` and the feed's S3 inbox turn files into records.
type Import struct {
	Key      string `json:"key,omitzero"`     // the key column, or several with commas between
	Version  string `json:"version,omitzero"` // the version column
	Snapshot bool   `json:"snapshot,omitzero"`
	AsOfName bool   `json:"as_of_name,omitzero"` // each file's name has its business date

	Columns    StringList `json:"columns,omitzero"`     // of the table, in order; a file with others is refused
	Ignore     StringList `json:"ignore,omitzero"`      // columns to leave out
	Rename     StringList `json:"rename,omitzero"`      // each is FILECOL=COL
	MaxDeleted Threshold  `json:"max_deleted,omitzero"` // keys that a snapshot may delete; see [DefaultMaxDeleted] if empty
	MaxChanged Threshold  `json:"max_changed,omitzero"` // keys that a snapshot may change; any number if empty
	Reading    Readings   `json:"reading,omitzero"`
}

// Readings holds the reading options of each format.
type Readings struct {
	CSV    Reading `json:"csv,omitzero"`
	TSV    Reading `json:"tsv,omitzero"`
	NDJSON Reading `json:"ndjson,omitzero"`
	JSON   Reading `json:"json,omitzero"`
	XLSX   Reading `json:"xlsx,omitzero"`
}

// Reading says what cannot be detected about a file. A zero field leaves the default.
type Reading struct {
	Separator  string     `json:"separator,omitzero"`   // one ASCII character
	Quote      string     `json:"quote,omitzero"`       // QuoteNone or QuoteDouble
	Encoding   string     `json:"encoding,omitzero"`    // a label of the WHATWG Encoding Standard
	FirstLine  int        `json:"first_line,omitzero"`  // where the table starts, from 1
	SkipFooter int        `json:"skip_footer,omitzero"` // lines at the end to leave out, not counting blank ones
	Columns    StringList `json:"columns,omitzero"`     // the names for a file that has no header
	Sheet      string     `json:"sheet,omitzero"`       // of a workbook
	Null       StringList `json:"null,omitzero"`        // the cells that stand for JSON null
	Rows       string     `json:"rows,omitzero"`        // the member of a JSON object that holds the array of rows

	DecimalComma   bool       `json:"decimal_comma,omitzero"`   // 1,20 is 1.20, and 1.200 is 1200
	ThousandsComma bool       `json:"thousands_comma,omitzero"` // 1,200 is 1200
	DateFormat     StringList `json:"date_format,omitzero"`     // each is COL=FORMAT, such as updated=DD.MM.YYYY
}

// The values of [Reading.Quote].
const (
	QuoteNone   = "none"   // a quote is a character like any other
	QuoteDouble = "double" // a quoted cell is one cell, even if it looks like several rows
)

// Check returns an [*Error] if the rules make no sense.
func (im Import) Check() error {
	encoded, err := json.Marshal(im)
	switch {
	case err != nil:
		return ErrInvalidRequest.Withf("import has text that is not UTF-8, or a list that NewStringList did not make")
	case len(im.Key)+len(im.Version) > MaxKeyBytes:
		return ErrTooLarge.Withf("the column names in import are limited to %d bytes", MaxKeyBytes)
	case len(encoded) > MaxImportBytes:
		return ErrTooLarge.Withf("import, with its column names, has %d bytes as JSON; the limit is %d", len(encoded), MaxImportBytes)
	case im.Key == "" && (im.Snapshot || im.Version != ""):
		return ErrInvalidRequest.Withf("import needs a key column to go with version or snapshot")
	}
	if err := cmp.Or(im.MaxDeleted.Check(), im.MaxChanged.Check()); err != nil {
		return err
	}
	for _, rename := range im.Rename.Strings() {
		if from, to := SplitRename(rename); from == "" || to == "" {
			return ErrInvalidRequest.Withf("the rename %.80q is not of the form FILECOL=COL", rename)
		}
	}
	for _, reading := range []Reading{im.Reading.CSV, im.Reading.TSV, im.Reading.NDJSON, im.Reading.JSON, im.Reading.XLSX} {
		if err := reading.Check(); err != nil {
			return err
		}
	}
	return nil
}

// SplitRename returns the two names of FILECOL=COL. The file's name may itself hold an equals sign.
func SplitRename(rename string) (from, to string) {
	i := strings.LastIndexByte(rename, '=')
	return strings.TrimSpace(rename[:max(i, 0)]), strings.TrimSpace(rename[i+1:])
}

// Check returns an [*Error] if an option has a value that it cannot have.
func (r Reading) Check() error {
	switch {
	case len(r.Separator) > 1 || strings.ContainsAny(r.Separator, "\"\r\n"):
		return ErrInvalidRequest.Withf("the separator %.20q is not one ASCII character, other than a quote or a line end", r.Separator)
	case r.Quote != "" && r.Quote != QuoteNone && r.Quote != QuoteDouble:
		return ErrInvalidRequest.Withf("quote is %s or %s, not %.20q", QuoteNone, QuoteDouble, r.Quote)
	case r.FirstLine < 0 || r.SkipFooter < 0:
		return ErrInvalidRequest.Withf("a number of lines cannot be negative")
	case r.DecimalComma && r.ThousandsComma:
		return ErrInvalidRequest.Withf("a comma stands either before decimals or between thousands, not both")
	}
	for _, rule := range r.DateFormat.Strings() {
		if column, format := SplitRename(rule); column == "" || format == "" {
			return ErrInvalidRequest.Withf("the date format %.80q is not of the form COL=FORMAT", rule)
		}
	}
	return nil
}

// Threshold is a number of keys, such as "500", or a share of a feed's keys, such as "2%".
type Threshold string

var thresholdPattern = regexp.MustCompile(`^([0-9]{1,18}|[0-9]{1,2}(\.[0-9]{1,9})?%|100%)$`)

// DefaultMaxDeleted is how many of a table's keys a snapshot may delete: a tenth of them or 50, whichever is more, but at most half.
func DefaultMaxDeleted(keys int64) int64 { return min(keys/2, max(50, keys/10)) }

// Check returns an [*Error] unless the threshold is empty or well-formed.
func (t Threshold) Check() error {
	if t != "" && !thresholdPattern.MatchString(string(t)) {
		return ErrInvalidRequest.Withf("the limit %.40q is neither a count, such as 500, nor a percentage up to 100, such as 2%%", t)
	}
	return nil
}

// Exceeded reports whether n keys, of total, are more than the threshold allows. An empty one allows any number.
func (t Threshold) Exceeded(n, total int64) bool {
	number, isShare := strings.CutSuffix(string(t), "%")
	limit, ok := new(big.Rat).SetString(number)
	if !ok {
		return false
	}
	if isShare {
		limit.Mul(limit, big.NewRat(total, 100))
	}
	return big.NewRat(n, 1).Cmp(limit) > 0
}

// StringList is a list of strings that can be compared with ==, as settings can. In JSON it is an array.
// Make one with [NewStringList]; the zero value is the empty list.
type StringList string

// NewStringList returns a list of the items, which must be valid UTF-8.
func NewStringList(items ...string) StringList {
	if len(items) == 0 {
		return ""
	}
	encoded, err := json.Marshal(items)
	if err != nil {
		return "invalid UTF-8" // This is not JSON, so the list can be neither checked nor sent.
	}
	return StringList(encoded)
}

// Strings returns the list's items.
func (l StringList) Strings() []string {
	var items []string
	_ = json.Unmarshal([]byte(l), &items) // It fails for the empty list.
	return items
}

// MarshalJSON writes the list as an array.
func (l StringList) MarshalJSON() ([]byte, error) {
	if l == "" {
		return []byte("[]"), nil
	}
	return []byte(l), nil
}

// UnmarshalJSON reads an array of strings.
func (l *StringList) UnmarshalJSON(data []byte) error {
	var items []string
	err := json.Unmarshal(data, &items)
	*l = NewStringList(items...)
	return err
}
