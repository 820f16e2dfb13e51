package fileload

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/text"
)

// textFormat takes a text file's format from its name, else from its first bytes.
// Those have yet to be decoded, since the encoding to use may depend on the format.
func textFormat(name string, start []byte) tablefile.Format {
	name = strings.ToLower(name)
	for _, compression := range []string{".gz", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, compression)
	}
	switch path.Ext(name) {
	case ".csv":
		return tablefile.CSV
	case ".tsv", ".tab":
		return tablefile.TSV
	case ".json":
		return tablefile.JSON
	case ".ndjson", ".jsonl":
		return tablefile.NDJSON
	}
	ascii := slices.DeleteFunc(bytes.Clone(start), func(b byte) bool { return b == 0 })
	for _, mark := range text.ByteOrderMarks {
		ascii = bytes.TrimPrefix(ascii, []byte(mark))
	}
	if startsAsJSON(bytes.TrimSpace(ascii)) {
		return tablefile.JSON // One parser takes arrays and lines alike.
	}
	return tablefile.CSV
}

// startsAsJSON tells JSON from a table whose first cell is like "[Order ID]" or "{GUID}".
func startsAsJSON(start []byte) bool {
	if len(start) == 0 || (start[0] != '{' && start[0] != '[') {
		return false
	}
	rest := bytes.TrimSpace(start[1:])
	return len(rest) == 0 || slices.Contains([]byte(`"'{}[]-0123456789`), rest[0])
}
