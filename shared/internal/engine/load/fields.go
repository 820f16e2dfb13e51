package load

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// fields names the columns that give a row its key and version.
type fields struct {
	key     []string
	version string
}

func parseFields(options Options) (fields, error) {
	f := fields{version: table.TrimName(options.Version)}
	if options.Key == "" {
		if f.version != "" {
			return f, tablefile.Errorf(0, "a version column needs a key column")
		}
		return f, nil
	}
	for name := range strings.SplitSeq(options.Key, ",") {
		if name = table.TrimName(name); name == "" || slices.Contains(f.key, name) {
			return f, tablefile.Errorf(0, "the key %.80q must name one column, or several different ones with commas between", options.Key)
		}
		f.key = append(f.key, name)
	}
	return f, nil
}

// all lists the key columns and then the version column, if there is one.
func (f fields) all() []string {
	if f.version == "" {
		return f.key
	}
	return append(slices.Clip(f.key), f.version)
}

// floatInteger matches 12.0 and 1.2e1, which would be other keys than the 12 that they stand for.
var floatInteger = regexp.MustCompile(`\.0+$|[eE]`)

// text returns the cell of the i'th of [fields.all] as text.
func (f fields) text(i int, name string, c table.Cell, line int) ([]byte, error) {
	if !c.IsJSON {
		return c.Data, nil
	}
	switch jsontext.Value(c.Data).Kind() {
	case 'n':
		return nil, nil
	case '"':
		return jsontext.AppendUnquote(nil, c.Data)
	case '0':
		if i < len(f.key) && floatInteger.Match(c.Data) {
			return nil, tablefile.Errorf(line, "the key %.80q is %.40s, which has been through floating point: write it as an integer or a string",
				name, c.Data)
		}
		return c.Data, nil
	}
	return nil, tablefile.Errorf(line, "the member %.80q must be a string or a number, not %.40q", name, c.Data)
}

// identify gives a row's record its key and version, from the texts of [fields.all].
func (f fields) identify(r *api.Record, texts [][]byte, line int) error {
	parts := texts[:len(f.key)]
	switch {
	case len(parts) == 0:
	case !slices.ContainsFunc(parts, func(part []byte) bool { return !table.Blank(part) }):
		return tablefile.Errorf(line, "the key %.80q is empty", strings.Join(f.key, ","))
	default:
		r.Key = table.Key(parts)
	}
	if len(texts) > len(f.key) {
		text := texts[len(f.key)]
		if r.Version, r.HasVersion = parseVersion(string(bytes.TrimSpace(text))); !r.HasVersion {
			return tablefile.Errorf(line, "the version %.80q is %.40q, not an integer from 0 to 9223372036854775807, "+
				"nor a time since 1970 with its zone, such as 2026-12-24T17:30:00Z", f.version, text)
		}
	}
	return nil
}

// parseVersion reads an integer, or an RFC 3339 time as microseconds since 1970.
func parseVersion(text string) (_ int64, ok bool) {
	if version, err := strconv.ParseUint(text, 10, 63); err == nil {
		return int64(version), true
	}
	t, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(text, " ", "T", 1))) // The RFC allows both.
	return t.UnixMicro(), err == nil && t.UnixMicro() >= 0
}
