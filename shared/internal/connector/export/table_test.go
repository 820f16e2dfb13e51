package export

import (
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
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fileload"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
	"github.com/sealfeed/sealfeed/shared/internal/testing/servertest"
)

// tables writes tables through a server.
type tables struct {
	t      *testing.T
	server *client.Client
	count  int
}

func newTables(t *testing.T) *tables { return &tables{t: t, server: servertest.Start(t)} }

// tableCase is how a feed was loaded, and how its table is written.
type tableCase struct {
	Format   tablefile.Format
	NoEscape bool
	order    []string
	types    map[string]api.ColumnType
}

// write writes the table of a new feed, whose records are given as JSON.
func (s *tables) write(c tableCase, texts ...string) (string, Written, error) {
	s.count++
	ctx, feed := s.t.Context(), s.server.Feed(fmt.Sprint("f", s.count))
	_, err := feed.Create(ctx, api.SettingsPatch{Import: &api.Import{Key: "id", Columns: api.NewStringList(c.order...)}})
	records := make([]api.Record, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		records[i], err = api.ParseRecord([]byte(texts[i]))
	}
	if err == nil && len(records) > 0 {
		_, err = feed.Append(ctx, records, client.Sealed())
	}
	if err != nil {
		s.t.Fatal(err)
	}
	table, err := ReadTable(ctx, feed, api.ScanQuery{Types: c.types}, TableOptions{Format: c.Format, NoEscape: c.NoEscape})
	if err != nil {
		return "", Written{}, err
	}
	defer table.Close()
	var out strings.Builder
	written, err := table.Write(ctx, &out)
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
		var record api.Record
		_, err := reader.Next(&record)
		if errors.Is(err, io.EOF) {
			return payloads, nil
		} else if err != nil {
			return nil, err
		}
		payloads = append(payloads, string(record.Value))
	}
}

func TestATablesColumns(t *testing.T) {
	s := newTables(t)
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
		got, _, err := s.write(tableCase{Format: tablefile.CSV, order: test.order}, test.records...)
		if err != nil || got != test.want {
			t.Errorf("%s: got %q and %v, want %q", test.name, got, err, test.want)
		}
	}
}

func TestFormulasInATable(t *testing.T) {
	s := newTables(t)
	const record = `{"key":"a","value":{"=id":"a","phone":"+44 1","n":"-1.5"}}`
	for noEscape, want := range map[bool]string{false: "\"'=id\",phone,n\na,\"'+44 1\",-1.5\n", true: "=id,phone,n\na,+44 1,-1.5\n"} {
		got, written, err := s.write(tableCase{Format: tablefile.CSV, NoEscape: noEscape}, record)
		if err != nil || got != want || written.Escaped != int64(strings.Count(want, "'")) {
			t.Errorf("got %q, %+v and %v, want %q", got, written, err, want)
		}
	}
}

func TestParquetHoldsTheValuesOfItsTypes(t *testing.T) {
	s := newTables(t)
	const row = `{"key":"a","value":{"big":"-12345678901234567890.10","day":"1960-01-02","id":"a","list":[1,{"a":"b"}],"n":"007",` +
		`"none":"","ok":"TRUE","price":"-0.50","ratio":0.1,"time":"2026-01-02 03:04:05.120Z"}}`
	const want = `{"big":-12345678901234567890.10,"day":"1960-01-02","id":"a","list":[1,{"a":"b"}],"n":7,` +
		`"none":"","ok":true,"price":-0.50,"ratio":0.1,"time":"2026-01-02T03:04:05.12Z"}`
	file, _, err := s.write(tableCase{Format: tablefile.Parquet, types: map[string]api.ColumnType{"N": "integer"}}, row)
	got, loadErr := loadBack(file, "id")
	if diff := cmp.Diff([]string{want}, got); err != nil || loadErr != nil || diff != "" {
		t.Errorf("errors %v and %v; rows (-want +got):\n%s", err, loadErr, diff)
	}

	for column, name := range map[string]api.ColumnType{
		"price": "integer", "big": "decimal(21,2)", "time": "date", "id": "double", "x": "text",
	} {
		_, _, err = s.write(tableCase{Format: tablefile.Parquet, types: map[string]api.ColumnType{column: name}}, row)
		if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("column %q", column)) {
			t.Errorf("%s as %s gave %v", column, name, err)
		}
	}
}

func TestAWorkbookChangesNoValue(t *testing.T) {
	s := newTables(t)
	file, _, err := s.write(tableCase{Format: tablefile.XLSX}, `{"key":"a","value":{"id":"a","long":12345678901234567,"n":1.5,"ok":true}}`)
	got, loadErr := loadBack(file, "id")
	if want := `{"id":"a","long":"12345678901234567","n":"1.5","ok":"TRUE"}`; err != nil || !slices.Equal(got, []string{want}) {
		t.Errorf("got %q, %v and %v", got, err, loadErr)
	}
	for _, text := range []string{`\u0000`, strings.Repeat("😀", 16384)} {
		if _, _, err := s.write(tableCase{Format: tablefile.XLSX}, `{"key":"a","value":"`+text+`"}`); err == nil {
			t.Errorf("%.10q was written", text)
		}
	}
}

func TestATableOfTextLoadsBackUnchanged(t *testing.T) {
	s := newTables(t)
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
		file, _, err := s.write(tableCase{Format: format, order: names, NoEscape: true}, records...)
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
		key := rapid.Map(rapid.StringMatching(`[ab\x00]{0,12}`), func(text string) string { return "k" + text })
		rows := rapid.MapOf(key, rapid.Int64()).Draw(t, "rows")
		layout := arrow.Batch{arrow.NewColumn("n", table.Type{Kind: table.KindInteger}), arrow.NewColumn("key", table.Type{Kind: table.KindText})}
		s := newSorter(layout, dir)
		defer s.close()
		s.runBytes, s.chunkBytes, s.mostRuns = rapid.IntRange(1, 400).Draw(t, "runBytes"), rapid.IntRange(1, 99).Draw(t, "chunkBytes"), 3
		input := s.newInput()
		for _, key := range rapid.Permutation(slices.Sorted(maps.Keys(rows))).Draw(t, "order") {
			batch := layout.Empty()
			batch[0].AppendInt(rows[key])
			batch[1].AppendBytes([]byte(key))
			if err := errors.Join(input.add(layout.Empty()), input.add(batch)); err != nil {
				t.Fatal(err)
			}
		}
		input.finish()
		var keys []string
		err := s.each(context.Background(), func(from []arrow.Batch, picks []arrow.Pick) error {
			for _, pick := range picks {
				key, n := string(keyOf(from[pick.Batch], int(pick.Row))), from[pick.Batch][0].Int(int(pick.Row))
				if keys = append(keys, key); n != rows[key] {
					return fmt.Errorf("%q has the row %d", key, n)
				}
			}
			return nil
		})
		if err != nil || !slices.Equal(keys, slices.Sorted(maps.Keys(rows))) {
			t.Fatalf("got %q and %v", keys, err)
		}
	})
}
