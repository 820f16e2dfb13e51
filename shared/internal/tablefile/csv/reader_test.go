package csv

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

func FuzzCSV(f *testing.F) {
	f.Add("T\n\nid,a\n1,\"x\ny\"\n", uint8(0))
	f.Add("# c\n;id;a\n0;1; \"b\"\n;;\nEnd", uint8(3))
	f.Add("sep=\t\nid\ta\n\"Big\" Joe\t2\n", uint8(13))
	f.Fuzz(func(t *testing.T, file string, choices uint8) {
		options := tablefile.Options{Reading: api.Reading{FirstLine: int(choices >> 6)}, IsKey: func(name string) bool { return name == "id" }}
		var text io.Reader = strings.NewReader(file)
		if choices&1 != 0 {
			options.HasKey = func(names []string) bool { return slices.Contains(names, "id") }
		}
		if choices&2 != 0 {
			text = SkipFooter(text, 1)
		}
		if choices&4 != 0 {
			options.Quote = api.QuoteNone
		}
		if choices&16 != 0 {
			options.Columns = api.NewStringList("id", "a")
		}
		r, err := NewReader(bufio.NewReaderSize(text, tablefile.SampleBytes), options, Separators(tablefile.CSV, false))
		for line := 0; err == nil; {
			var row tablefile.Row
			if row, err = r.Next(); err == nil && (len(row.Cells) != len(row.Names) || row.Line <= line) {
				t.Fatalf("after line %d comes line %d, with %d cells under %d names", line, row.Line, len(row.Cells), len(row.Names))
			}
			line = row.Line
		}
		if _, refused := errors.AsType[*tablefile.Error](err); !refused && (r == nil || !errors.Is(err, io.EOF)) {
			t.Fatalf("%T %v", err, err)
		}
	})
}
