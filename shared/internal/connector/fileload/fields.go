package fileload

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
)

// fields names the columns that give a row its key and version.
type fields struct {
	key     []string
	version string
}

func parseFields(options Options) (fields, error) {
	f := fields{version: trimName(options.Version)}
	if options.Key == "" {
		if f.version != "" {
			return f, errorf(0, "a version column needs a key column")
		}
		return f, nil
	}
	for name := range strings.SplitSeq(options.Key, ",") {
		if name = trimName(name); name == "" || slices.Contains(f.key, name) {
			return f, errorf(0, "the key %.80q must name one column, or several different ones with commas between", options.Key)
		}
		f.key = append(f.key, name)
	}
	return f, nil
}

// trimName drops what cannot be seen around a column's name.
func trimName(name string) string {
	return strings.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' })
}

// sameName reports whether two spellings name one column.
func sameName(a, b string) bool { return strings.EqualFold(trimName(a), trimName(b)) }

// matches returns the index of name in names or, if it is not there as written, those of its other spellings.
func matches(names []string, name string) (found []int) {
	if i := slices.Index(names, name); i >= 0 {
		return []int{i}
	}
	for i, other := range names {
		if sameName(other, name) {
			found = append(found, i)
		}
	}
	return found
}

// all lists the key columns and then the version column, if there is one.
func (f fields) all() []string {
	if f.version == "" {
		return f.key
	}
	return append(slices.Clip(f.key), f.version)
}

func listNames(names []string) string {
	const most = 12
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	switch {
	case len(names) == 0:
		return "an empty row"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}

var plainWord = regexp.MustCompile(`^[\pL\pN_=.-]+$`)

// shellWord quotes a name from a file where a message suggests typing it.
func shellWord(text string) string {
	if text = fmt.Sprintf("%.170s", text); plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// floatInteger matches 12.0 and 1.2e1, which would be other keys than the 12 that they stand for.
var floatInteger = regexp.MustCompile(`\.0+$|[eE]`)

// text returns the cell of the i'th of [fields.all] as text.
func (f fields) text(i int, name string, c cell, line int) ([]byte, error) {
	if !c.isJSON {
		return c.data, nil
	}
	switch jsontext.Value(c.data).Kind() {
	case 'n':
		return nil, nil
	case '"':
		return jsontext.AppendUnquote(nil, c.data)
	case '0':
		if i < len(f.key) && floatInteger.Match(c.data) {
			return nil, errorf(line, "the key %.80q is %.40s, which has been through floating point: write it as an integer or a string",
				name, c.data)
		}
		return c.data, nil
	}
	return nil, errorf(line, "the member %.80q must be a string or a number, not %.40q", name, c.data)
}

// identify makes a row's record from the row as a JSON object and the texts of [fields.all].
func (f fields) identify(object []byte, texts [][]byte, line int) (api.Record, error) {
	r := api.Record{Form: api.JSON, Value: bytes.Clone(object)}
	parts := texts[:len(f.key)]
	switch {
	case len(parts) == 0:
	case countFilled(parts) == 0:
		return r, errorf(line, "the key %.80q is empty", strings.Join(f.key, ","))
	case len(parts) == 1:
		r.Key = string(parts[0])
	default:
		key := []byte{'['}
		for _, text := range parts {
			key = append(appendQuoted(key, text), ',')
		}
		key[len(key)-1] = ']'
		r.Key = string(key)
	}
	if f.version != "" {
		text := texts[len(f.key)]
		if r.Version, r.HasVersion = parseVersion(string(bytes.TrimSpace(text))); !r.HasVersion {
			return r, errorf(line, "the version %.80q is %.40q, not an integer from 0 to 9223372036854775807, "+
				"nor a time since 1970 with its zone, such as 2026-12-24T17:30:00Z", f.version, text)
		}
	}
	err := r.Normalize()
	return r, onLine(line, err)
}

// parseVersion reads an integer, or an RFC 3339 time as microseconds since 1970.
func parseVersion(text string) (_ int64, ok bool) {
	if version, err := strconv.ParseUint(text, 10, 63); err == nil {
		return int64(version), true
	}
	t, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(text, " ", "T", 1))) // The RFC allows both.
	return t.UnixMicro(), err == nil && t.UnixMicro() >= 0
}

func blank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

func appendQuoted[S string | []byte](b []byte, text S) []byte {
	b, _ = jsontext.AppendQuote(b, text) // Fails only on invalid UTF-8, which no parser returns.
	return b
}
