package parquet

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// frame is what pandas says of a file in its metadata.
type frame struct {
	Indexes []jsontext.Value `json:"index_columns"` // the name of a stored column, or a range
	Columns []struct {
		Field string `json:"field_name"`
		Type  string `json:"numpy_type"`
	} `json:"columns"`
}

// rangeIndex is an index of evenly spaced integers, which pandas stores in no column.
type rangeIndex struct {
	Kind  string         `json:"kind"`
	Name  jsontext.Value `json:"name"`
	Start int64          `json:"start"`
	Stop  int64          `json:"stop"`
	Step  int64          `json:"step"`
}

// parseFrame passes over metadata that is not as pandas writes it.
func parseFrame(metadata string) (f frame) {
	_ = json.Unmarshal([]byte(metadata), &f, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return f
}

// addLacked names the types that fastparquet, which adds no Arrow schema, stores as if they were others.
func (f frame) addLacked(lacked map[string]string) {
	for _, column := range f.Columns {
		if lacked[column.Field] == "" && (strings.HasPrefix(column.Type, "timedelta") || strings.HasPrefix(column.Type, "period[")) {
			lacked[column.Field] = fmt.Sprintf("%.40s", column.Type)
		}
	}
}

// rangeOf returns the frame's range, unless that is only the rows' numbers, or belongs to other rows than the file now has.
func (f frame) rangeOf(rows int64) (r rangeIndex, ok bool) {
	if len(f.Indexes) != 1 || json.Unmarshal(f.Indexes[0], &r) != nil || r.Kind != "range" || r.Step == 0 {
		return r, false
	}
	length := (r.Stop - r.Start) / r.Step
	if (r.Stop-r.Start)%r.Step != 0 && (r.Stop > r.Start) == (r.Step > 0) {
		length++
	}
	isDefault := (len(r.Name) == 0 || r.Name.Kind() == 'n') && r.Start == 0 && r.Step == 1
	return r, !isDefault && max(length, 0) == rows
}

// storedIndex matches the name under which pandas stores a level of an index that has none of its own.
var storedIndex = regexp.MustCompile(`^__index_level_(\d+)__$`)
