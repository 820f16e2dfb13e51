package tablefile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Format is the kind of a file. The zero value means that the name or the content tells.
type Format string

// The formats.
const (
	CSV     Format = "csv"
	TSV     Format = "tsv"
	NDJSON  Format = "ndjson"
	JSON    Format = "json"    // an array of objects
	Records Format = "records" // records as a read gives them
	XLSX    Format = "xlsx"
	Parquet Format = "parquet"
)

// ParseFormat reads a format's name in any letter case.
func ParseFormat(name string) (Format, error) {
	switch format := Format(strings.ToLower(name)); format {
	case "", CSV, TSV, NDJSON, JSON, Records, XLSX, Parquet:
		return format, nil
	case "jsonl":
		return NDJSON, nil
	}
	return "", fmt.Errorf("unknown format %.40q: use csv, tsv, ndjson, json, records, xlsx or parquet", name)
}

// HasOnlyText reports whether the format's reader gives every cell as text.
func (f Format) HasOnlyText() bool { return f == CSV || f == TSV || f == XLSX }

// ReadingIn returns the place of this format's options among saved ones. A format that takes none gets a blank.
func (f Format) ReadingIn(saved *api.Readings) *api.Reading {
	switch f {
	case CSV:
		return &saved.CSV
	case TSV:
		return &saved.TSV
	case NDJSON:
		return &saved.NDJSON
	case JSON:
		return &saved.JSON
	case XLSX:
		return &saved.XLSX
	default:
		return new(api.Reading)
	}
}

// NoteUnusedReadings returns a remark if a file of this format was read with no options, although some are saved for another.
func (f Format) NoteUnusedReadings(saved api.Readings) (note string, ok bool) {
	formats := []Format{CSV, TSV, NDJSON, JSON, XLSX}
	hasOptions := func(format Format) bool { return *format.ReadingIn(&saved) != api.Reading{} }
	other := slices.IndexFunc(formats, hasOptions)
	if other < 0 || hasOptions(f) || !slices.Contains(formats, f) {
		return "", false
	}
	return fmt.Sprintf("the file was read as %s, so the reading options that are saved for %s were not used: "+
		"if it needs them, give them again", f, formats[other]), true
}

// CheckReading refuses an option that would have no effect on a file of this format.
func (f Format) CheckReading(r api.Reading) error {
	delimited, tables := []Format{CSV, TSV}, []Format{CSV, TSV, XLSX}
	withText := []Format{CSV, TSV, XLSX, NDJSON, JSON}
	for _, option := range []struct {
		flag    string
		given   bool
		formats []Format
	}{
		{"--separator", r.Separator != "", delimited},
		{"--quote", r.Quote != "", delimited},
		{"--encoding", r.Encoding != "", []Format{CSV, TSV, NDJSON, JSON, Records}},
		{"--skip", r.FirstLine != 0, tables},
		{"--skip-footer", r.SkipFooter != 0, tables},
		{"--columns", r.Columns != "", tables},
		{"--null", r.Null != "", tables},
		{"--decimal-comma", r.DecimalComma, withText},
		{"--thousands-comma", r.ThousandsComma, withText},
		{"--date-format", r.DateFormat != "", withText},
		{"--sheet", r.Sheet != "", []Format{XLSX}},
		{"--rows", r.Rows != "", []Format{NDJSON, JSON}},
	} {
		if option.given && !slices.Contains(option.formats, f) {
			return Errorf(0, "%s does not apply to this file, whose format is %s", option.flag, f)
		}
	}
	return OnLine(0, r.Check())
}
