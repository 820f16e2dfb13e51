package export

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fileload"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// writeTable writes the table of records that are given as JSON.
func writeTable(t *testing.T, options TableOptions, records ...string) (string, Written, error) {
	table, err := ReadTable(t.Context(), func(yield func(api.Record, error) bool) {
		for _, text := range records {
			if !yield(api.ParseRecord([]byte(text))) {
				return
			}
		}
	}, options)
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	var out strings.Builder
	written, err := table.Write(t.Context(), &out)
	return out.String(), written, err
}

// loadBack returns the payloads that loading a file would store.
func loadBack(file, key string) (payloads []string, err error) {
	reader, err := load.NewReader(context.Background(), fileload.Source(strings.NewReader(file)), load.Options{Key: key})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for {
		record, _, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return payloads, nil
		} else if err != nil {
			return nil, err
		}
		payloads = append(payloads, string(record.Value))
	}
}

func TestATablesColumns(t *testing.T) {
	for _, test := range []struct {
		name, want     string
		order, records []string
	}{
		{"in the order loaded", "z,id,old\n1,a,\n2,b,x\n", []string{"z", "newer", "id"}, []string{
			`{"key":"b","value":{"id":"b","old":"x","z":2}}`, `{"key":"c","tombstone":true}`, `{"value":1}`, `{"key":"a","value":{"id":"a","z":1}}`,
		}},
		{"as they first appear", "key,y,x,w\na,1,2,\nb,,4,3\n", nil,
			[]string{`{"key":"b","value":{"w":3,"x":4}}`, `{"key":"a","value":{"y":1,"x":2}}`}},
		{"a composite key", "a,b\n,1\n", nil, []string{`{"key":"[\"1\",\"\"]","value":{"a":null,"b":1}}`}},
		{"half of one", "key,a\n\"[\"\"1\"\",\"\"2\"\"]\",1\n", nil, []string{`{"key":"[\"1\",\"2\"]","value":{"a":1}}`}},
		{"a key that one row lacks", "key,id\na,a\nb,c\n", nil, []string{`{"key":"a","value":{"id":"a"}}`, `{"key":"b","value":{"id":"c"}}`}},
		{"values and names that are taken", "_key,Key,value,_value\na,1,2,\nb,,,text\nc,,,AP8=\nd,,,\"{\"\"x\"\":1,\"\"x\"\":2}\"\ne,,,\n", nil,
			[]string{
				`{"key":"a","value":{"Key":1,"value":2}}`, `{"key":"b","value":"text"}`, `{"key":"c","value_base64":"AP8="}`,
				`{"key":"d","value":{"x":1,"x":2}}`, `{"key":"e","value":{}}`,
			}},
		{"no rows", "b,a\n", []string{"b", "a"}, nil},
		{"no rows or columns", "key\n", nil, nil},
	} {
		got, _, err := writeTable(t, TableOptions{Format: tablefile.CSV, Order: test.order}, test.records...)
		if err != nil || got != test.want {
			t.Errorf("%s: got %q and %v, want %q", test.name, got, err, test.want)
		}
	}
}

func TestFormulasInATable(t *testing.T) {
	const record = `{"key":"a","value":{"=id":"a","phone":"+44 1","n":"-1.5"}}`
	for noEscape, want := range map[bool]string{false: "\"'=id\",phone,n\na,\"'+44 1\",-1.5\n", true: "=id,phone,n\na,+44 1,-1.5\n"} {
		got, written, err := writeTable(t, TableOptions{Format: tablefile.CSV, NoEscape: noEscape}, record)
		if err != nil || got != want || written.Escaped != int64(strings.Count(want, "'")) {
			t.Errorf("got %q, %+v and %v, want %q", got, written, err, want)
		}
	}
}

func TestParquetHoldsTheValuesOfItsTypes(t *testing.T) {
	const row = `{"key":"a","value":{"big":"-12345678901234567890.10","day":"1960-01-02","id":"a","list":[1,{"a":"b"}],"n":"007",` +
		`"none":"","ok":"TRUE","price":"-0.50","ratio":0.1,"time":"2026-01-02 03:04:05.120Z"}}`
	const want = `{"big":-12345678901234567890.10,"day":"1960-01-02","id":"a","list":[1,{"a":"b"}],"n":7,` +
		`"none":"","ok":true,"price":-0.50,"ratio":0.1,"time":"2026-01-02T03:04:05.12Z"}`
	file, _, err := writeTable(t, TableOptions{Format: tablefile.Parquet, Types: map[string]table.Type{"N": {Kind: table.KindInteger}}}, row)
	got, loadErr := loadBack(file, "id")
	if diff := cmp.Diff([]string{want}, got); err != nil || loadErr != nil || diff != "" {
		t.Errorf("errors %v and %v; rows (-want +got):\n%s", err, loadErr, diff)
	}

	for column, name := range map[string]string{"price": "integer", "big": "decimal(21,2)", "time": "date", "id": "double", "x": "text"} {
		given, err := table.ParseType(name)
		if err != nil {
			t.Fatal(err)
		}
		_, _, err = writeTable(t, TableOptions{Format: tablefile.Parquet, Types: map[string]table.Type{column: given}}, row)
		if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("column %q", column)) {
			t.Errorf("%s as %s gave %v", column, name, err)
		}
	}
}

func TestAWorkbookChangesNoValue(t *testing.T) {
	file, _, err := writeTable(t, TableOptions{Format: tablefile.XLSX}, `{"key":"a","value":{"id":"a","long":12345678901234567,"n":1.5,"ok":true}}`)
	got, loadErr := loadBack(file, "id")
	if want := `{"id":"a","long":"12345678901234567","n":"1.5","ok":"TRUE"}`; err != nil || !slices.Equal(got, []string{want}) {
		t.Errorf("got %q, %v and %v", got, err, loadErr)
	}
	for _, text := range []string{`\u0000`, strings.Repeat("😀", 16384)} {
		if _, _, err := writeTable(t, TableOptions{Format: tablefile.XLSX}, `{"key":"a","value":"`+text+`"}`); err == nil {
			t.Errorf("%.10q was written", text)
		}
	}
}

func TestATableOfTextLoadsBackUnchanged(t *testing.T) {
	pieces := []string{"a", "0", " ", ",", ";", "\t", "|", `"`, "\n", "=", "'", "#", "é", "😀", "<", "&", "_x0041_", `\`}
	cell := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(rt *rapid.T) {
		names := []string{rapid.SampledFrom([]string{"a", "# a", "2026", "a;b"}).Draw(rt, "name"), "id", "b"}
		var records []string
		var want []map[string]string
		for i := range rapid.IntRange(1, 4).Draw(rt, "rows") {
			row := map[string]string{names[0]: cell.Draw(rt, "a"), "id": fmt.Sprint(i), "b": cell.Draw(rt, "b")}
			record, _ := json.Marshal(map[string]any{"key": row["id"], "value": row})
			records, want = append(records, string(record)), append(want, row)
		}
		format := rapid.SampledFrom([]tablefile.Format{tablefile.CSV, tablefile.CSV, tablefile.XLSX, tablefile.NDJSON}).Draw(rt, "format")
		file, _, err := writeTable(t, TableOptions{Format: format, Order: names, NoEscape: true}, records...)
		payloads, loadErr := loadBack(file, "id")
		got := make([]map[string]string, len(payloads))
		for i, payload := range payloads {
			err = errors.Join(err, json.Unmarshal([]byte(payload), &got[i]))
		}
		if diff := cmp.Diff(want, got); err != nil || loadErr != nil || diff != "" {
			rt.Fatalf("errors %v and %v; rows (-want +got):\n%s", err, loadErr, diff)
		}
	})
}

func TestTheSorterMergesItsRuns(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.MapOf(rapid.String(), rapid.SliceOf(rapid.Byte())).Draw(t, "rows")
		s := sorter{dir: dir, runBytes: rapid.IntRange(1, 200).Draw(t, "runBytes")}
		defer s.close()
		for key, row := range rows {
			if err := s.add(key, row); err != nil {
				t.Fatal(err)
			}
		}
		var keys []string
		err := s.each(func(key, row []byte) error {
			if keys = append(keys, string(key)); !bytes.Equal(row, rows[string(key)]) {
				return fmt.Errorf("%q has the row %q", key, row)
			}
			return nil
		})
		if err != nil || !slices.Equal(keys, slices.Sorted(maps.Keys(rows))) {
			t.Fatalf("got %q and %v", keys, err)
		}
	})
}
