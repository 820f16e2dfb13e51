package fileload

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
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

// all lists the key columns and then the version column, if there is one.
func (f fields) all() []string {
	if f.version == "" {
		return f.key
	}
	return append(slices.Clip(f.key), f.version)
}

// locate returns the index in names of each of [fields.all]. The kind is "column" or "member".
func (f fields) locate(names []string, kind string, line int) ([]int, error) {
	var found []int
	for _, want := range f.all() {
		i := slices.Index(names, want)
		if i < 0 {
			like := func(name string) bool { return strings.EqualFold(trimName(name), want) }
			if i = slices.IndexFunc(names, like); i < 0 {
				return nil, errorf(line, "there is no %s %.80q, only %s", kind, want, listNames(names))
			}
			if j := slices.IndexFunc(names[i+1:], like); j >= 0 {
				return nil, errorf(line, "%.80q could be %s %.80q or %.80q: give the name exactly", want, kind, names[i], names[i+1+j])
			}
		}
		found = append(found, i)
	}
	return found, nil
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

// record makes a row's record from the row as a JSON object and the texts of [fields.all].
func (f fields) record(object []byte, texts [][]byte, line int) (api.Record, error) {
	r := api.Record{Form: api.JSON, Value: bytes.Clone(object)}
	for i, name := range f.key {
		if blank(texts[i]) {
			return r, errorf(line, "the key %.80q is empty", name)
		}
	}
	if len(f.key) == 1 {
		r.Key = string(texts[0])
	} else if len(f.key) > 1 {
		key := []byte{'['}
		for _, text := range texts[:len(f.key)] {
			key = append(appendQuoted(key, text), ',')
		}
		key[len(key)-1] = ']'
		r.Key = string(key)
	}
	if f.version != "" {
		text := texts[len(f.key)]
		version, err := strconv.ParseUint(string(bytes.TrimSpace(text)), 10, 63)
		if err != nil {
			return r, errorf(line, "the version %.80q is %.40q, not an integer from 0 to 9223372036854775807", f.version, text)
		}
		r.Version, r.HasVersion = int64(version), true
	}
	err := r.Normalize()
	return r, onLine(line, err)
}

func blank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

func appendQuoted[S string | []byte](b []byte, text S) []byte {
	b, _ = jsontext.AppendQuote(b, text) // Fails only on invalid UTF-8, which textReader never gives.
	return b
}
