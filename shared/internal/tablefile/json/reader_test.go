package json

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// lines returns a file's rows as NDJSON.
func lines(file []byte, member string) (rows []byte, err error) {
	for r := NewReader(bytes.NewReader(file), tablefile.Options{Reading: api.Reading{Rows: member}}); ; {
		row, err := r.Next()
		if err != nil {
			return rows, err
		}
		rows = append(table.NewEncoder(row.Names, table.AsGiven, nil).AppendRow(rows, row.Cells), '\n')
	}
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a":1.50,"b":{"y":[],"x":"\u00e9"}}`+"\n{}"), "")
	f.Add([]byte(`{"meta":[{}],"a":{"b":[{"id":null}, {"id":"x"}]}}`), "a.b")
	f.Fuzz(func(t *testing.T, file []byte, member string) {
		rows, err := lines(file, member)
		if _, refused := errors.AsType[*tablefile.Error](err); !refused && !errors.Is(err, io.EOF) {
			t.Fatalf("%T %v", err, err)
		}
		for row := range bytes.Lines(rows) {
			if !jsontext.Value(row).IsValid() {
				t.Fatalf("the row %s is not JSON", row)
			}
		}
		if again, err := lines(rows, ""); !bytes.Equal(again, rows) {
			t.Fatalf("the rows\n%sare read again as\n%s%v", rows, again, err)
		}
	})
}
