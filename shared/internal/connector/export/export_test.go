package export

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/parquet-go/parquet-go"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 5000, time.UTC)

// sealed yields the records of these lines as one commit, and then the error if there is one.
func sealed(t *testing.T, last error, lines ...string) Records {
	return func(yield func(api.Record, error) bool) {
		for i, line := range lines {
			r, err := api.ParseRecord([]byte(line))
			if err != nil {
				t.Fatal(err)
			}
			r.Offset, r.Commit, r.Stream, r.Seq, r.Time = api.Offset(i), 1, 2, api.Seq(i), noon
			if !yield(r, nil) {
				return
			}
		}
		if last != nil {
			yield(api.Record{}, last)
		}
	}
}

func exported(t *testing.T, format tablefile.Format, lines ...string) *bytes.Buffer {
	t.Helper()
	var file bytes.Buffer
	if n, err := Write(t.Context(), &file, format, sealed(t, nil, lines...), t.TempDir()); err != nil || n != int64(len(lines)) {
		t.Fatalf("wrote %d of %d records: %v", n, len(lines), err)
	}
	return &file
}

func TestCSVSpreadsObjectsOverColumnsThatLaterRowsAdd(t *testing.T) {
	got := exported(t, tablefile.CSV,
		`{"key":"a","version":9223372036854775807,"value":{"id":"007","n":12345678901234567890.10}}`,
		`{"key":"b","value":{"new":{"x":[1]},"id":"two\nlines","n":null,"_key":"mine","":true}}`,
		`{"key":"a","tombstone":true}`,
		`{"value":"text","headers":{"h":"1"},"fingerprint":"0a"}`,
		`{"value":{"a":1,"a":2}}`,
		`{"value_base64":"AP8="}`).String()
	want := strings.ReplaceAll(`_offset,_commit,_time,_key,_version,_tombstone,id,n,new,__key,_,_value,_headers,_fingerprint,_value_base64
0,1,T,a,9223372036854775807,false,007,12345678901234567890.10,,,,,,,
1,1,T,b,0,false,"two
lines",,"{""x"":[1]}",mine,true,,,,
2,1,T,a,0,true,,,,,,,,,
3,1,T,,,false,,,,,,text,"{""h"":""1""}",0a,
4,1,T,,,false,,,,,,"{""a"":1,""a"":2}",,,
5,1,T,,,false,,,,,,,,,AP8=
`, "T", "2026-01-02T12:00:00.000005Z")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCSVKeepsFormulasAsText(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1555": "'+1555", "-1+2": "'-1+2", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "\t1": "'\t1", "＝1": "'＝1",
		"-12.50": "-12.50", "-1e5": "-1e5", "a=b": "a=b",
	} {
		table, err := csv.NewReader(exported(t, tablefile.CSV, fmt.Sprintf(`{"key":%q,"value":{%[1]q:%[1]q}}`, text))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		if name, key, cell := table[0][6], table[1][3], table[1][6]; name != want || key != want || cell != want {
			t.Errorf("%q became the name %q, the key %q and the cell %q; want %q", text, name, key, cell, want)
		}
	}
	if got := exported(t, tablefile.CSV, `{"value":"a;=1"}`).String(); !strings.HasSuffix(got, `,"a;=1"`+"\n") {
		t.Errorf("a cell with a semicolon is not quoted: %s", got)
	}
}

func TestCSVRefusesMoreColumnsThanASpreadsheetHas(t *testing.T) {
	var members []string
	for i := range maxColumns {
		members = append(members, fmt.Sprintf(`"m%d":1`, i))
	}
	_, err := Write(t.Context(), new(bytes.Buffer), tablefile.CSV, sealed(t, nil, `{"value":{`+strings.Join(members, ",")+`}}`), t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "too many different members") {
		t.Errorf("got %v", err)
	}
}

func TestParquetKeepsEveryFormApart(t *testing.T) {
	file := exported(t, tablefile.Parquet,
		`{"key":"a","version":7,"value":{"n":1.50},"headers":{"h":"1"},"fingerprint":"0a"}`,
		`{"value":""}`, `{"value_base64":"AP8="}`, `{"key":"a","tombstone":true}`)
	got, err := parquet.Read[parquetRow](bytes.NewReader(file.Bytes()), int64(file.Len()))
	want := []parquetRow{
		{
			Key: new("a"), Version: new(int64(7)), Form: "json", Value: new(`{"n":1.50}`), Headers: map[string]string{"h": "1"},
			Fingerprint: new("0a"),
		},
		{Form: "text", Value: new("")},
		{Form: "binary", ValueBytes: &[]byte{0, 255}},
		{Key: new("a"), Version: new(int64(0)), Form: "tombstone", Tombstone: true},
	}
	for i := range want {
		row := &want[i]
		row.Offset, row.Commit, row.Stream, row.Seq, row.Time = int64(i), 1, 2, int64(i), noon.UnixMicro()
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
		t.Errorf("error %v; rows (-want +got):\n%s", err, diff)
	}
}

func TestAFailedExportLeavesTheFolderAsItWas(t *testing.T) {
	broken := errors.New("the server went away")
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, format := range []tablefile.Format{tablefile.NDJSON, tablefile.CSV, tablefile.Parquet} {
		dir := t.TempDir()
		path := filepath.Join(dir, "out")
		if err := os.WriteFile(path, []byte("yesterday"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := WriteFile(t.Context(), path, format, sealed(t, broken, `{"value":1}`)); !errors.Is(err, broken) {
			t.Errorf("%s: got %v", format, err)
		}
		if _, err := WriteFile(interrupted, path+"2", format, sealed(t, nil, `{"value":1}`)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s, interrupted: got %v", format, err)
		}
		entries, _ := os.ReadDir(dir)
		if text, _ := os.ReadFile(path); len(entries) != 1 || string(text) != "yesterday" {
			t.Errorf("%s: the folder has %v, and the file %q", format, entries, text)
		}

		before, _ := os.Stat(path)
		if _, err := WriteFile(t.Context(), path, format, sealed(t, nil, `{"value":1}`)); err != nil {
			t.Fatal(err)
		}
		entries, _ = os.ReadDir(dir)
		if after, _ := os.Stat(path); len(entries) != 1 || after.Mode() != before.Mode() || after.Size() <= before.Size() {
			t.Errorf("%s: after a good export the folder has %v, and the file mode %v and %d bytes", format, entries, after.Mode(), after.Size())
		}
	}
}
