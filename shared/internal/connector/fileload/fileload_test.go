package fileload

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/text"
)

func readAll(in io.Reader, options load.Options) (records []api.Record, err error) {
	records, _, err = readWithNotes(in, options)
	return records, err
}

func readWithNotes(in io.Reader, options load.Options) (records []api.Record, notes []string, err error) {
	reader, err := load.NewReader(context.Background(), Source(in), options)
	if err != nil {
		return nil, nil, err
	}
	defer reader.Close()
	for err == nil {
		var record api.Record
		if _, err = reader.Next(&record); err == nil {
			record.Value = bytes.Clone(record.Value)
			records = append(records, record)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return records, reader.Notes(), err
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func wide(text string, order binary.AppendByteOrder) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

func TestAFileAsPeopleSaveItGivesTheSameRecords(t *testing.T) {
	const rows = "007,Zoë €,12345678901234567890.10\n8,\"Smith, \"\"J\"\"\nJr\",\n"
	const clean = "id,name,total\n" + rows
	values := []string{
		`{"id":"007","name":"Zoë €","total":"12345678901234567890.10"}`,
		`{"id":"8","name":"Smith, \"J\"\nJr","total":""}`,
	}
	separated := func(separator string) string {
		return strings.ReplaceAll(strings.ReplaceAll(clean, ",", separator), "Smith"+separator, "Smith,")
	}
	files := map[string]string{
		"clean":                    clean,
		"BOM":                      "\ufeff" + clean,
		"UTF-16LE":                 wide("\ufeff"+clean, binary.LittleEndian),
		"UTF-16BE":                 wide("\ufeff"+clean, binary.BigEndian),
		"UTF-16LE, no BOM":         wide(clean, binary.LittleEndian),
		"UTF-16BE, no BOM":         wide(clean, binary.BigEndian),
		"CRLF":                     strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                       strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end":         strings.TrimSuffix(clean, "\n"),
		"semicolons":               separated(";"),
		"tabs":                     separated("\t"),
		"pipes":                    separated("|"),
		"comma and space":          separated(", "),
		"comma and space or quote": strings.ReplaceAll(separated(", "), `8, "`, `8,"`),
		"sep= line":                "sep=^\r\n" + separated("^"),
		"title":                    "Orders\n" + clean,
		"title and gap":            "\nOrders\n\n" + clean,
		"padded title":             "Orders,,\n,,\n" + clean,
		"title with a comma":       "Orders, March 2024\n" + clean,
		"title with two commas":    "Orders, by id, March 2024\n" + clean,
		"title with a semicolon":   "Orders; all\n" + clean,
		"title over semicolons":    "Orders, north, south, east, west\n" + separated(";"),
		"title with a quote":       "\"Big\" orders\n" + clean,
		"title in brackets":        "[Confidential]\n" + clean,
		"details above":            "Exported,2024-01-02\nid,4711\n\n" + clean,
		"blank and empty rows":     "id,name,total\n\n , ,\n  \n" + rows + ",,\n,,,,\n\n",
		"spaces around names":      " id\u00a0, \"name\" ,total \n" + rows,
		"reordered":                "total,id,name\n12345678901234567890.10,007,Zoë €\n,8,\"Smith, \"\"J\"\"\nJr\"\n",
		"separator after all":      "id,name,total,\n007,Zoë €,12345678901234567890.10,\n8,\"Smith, \"\"J\"\"\nJr\",,\n",
		"separator after header":   "id,name,total,\n" + rows,
		"separator after rows":     "id,name,total\n007,Zoë €,12345678901234567890.10,\n8,\"Smith, \"\"J\"\"\nJr\",,\n",
		"gzip":                     zipped(clean),
		"gzip in two parts":        zipped(clean[:20]) + zipped(clean[20:]),
		"gzipped UTF-16":           zipped(wide("\ufeff"+clean, binary.LittleEndian)),
		"NDJSON":                   values[0] + "\r\n\r\n" + values[1],
		"JSON array":               "\ufeff[\n" + values[0] + ",\n" + values[1] + "\n]\n",
		"JSON, reordered, spaced":  `{ "total": "12345678901234567890.10",` + "\n" + `"name": "Zo\u00eb \u20ac", "id": "007" }` + values[1],
	}
	for name, file := range files {
		for _, key := range []string{"id", "ID", ""} {
			t.Run(name+"/key="+key, func(t *testing.T) {
				want := []string{"007@0 " + values[0], "8@0 " + values[1]}
				if key == "" {
					want = []string{"@0 " + values[0], "@0 " + values[1]}
				}
				got, err := readAll(iotest.OneByteReader(strings.NewReader(file)), load.Options{Key: key})
				if diff := cmp.Diff(want, show(got)); err != nil || diff != "" {
					t.Errorf("error %v; records (-want +got):\n%s", err, diff)
				}
			})
		}
	}
}

func TestRows(t *testing.T) {
	id := load.Options{Key: "id"}
	for _, test := range []struct {
		name, file string
		options    load.Options
		want       []string
	}{
		{"one column", "id\na;b\nc\n\nd|e\nf\n", id, []string{`a;b@0 {"id":"a;b"}`, `c@0 {"id":"c"}`, `d|e@0 {"id":"d|e"}`, `f@0 {"id":"f"}`}},
		{"one column, no key", "note\na;b\nc\nd\n", load.Options{}, []string{`@0 {"note":"a;b"}`, `@0 {"note":"c"}`, `@0 {"note":"d"}`}},
		{"one column, title", "Codes\n\nid\n7\n", id, []string{`7@0 {"id":"7"}`}},
		{"one column of TSV", "id\na,b\n", load.Options{Key: "id", Name: "x.TSV.gz"}, []string{`a,b@0 {"id":"a,b"}`}},
		{"decimal commas", "id;sum, EUR\n1;2,5\n2;3,5\n", load.Options{},
			[]string{`@0 {"id":"1","sum, EUR":"2,5"}`, `@0 {"id":"2","sum, EUR":"3,5"}`}},
		{"cells as written", "id,a\n 1 , x \n2,5\" pipe\n", id, []string{` 1 @0 {"a":" x ","id":" 1 "}`, `2@0 {"a":"5\" pipe","id":"2"}`}},
		{"a space in the only row", "id,a\n1, x\n", id, []string{`1@0 {"a":" x","id":"1"}`}},
		{"quotes between tabs", "id\ta\n1\t\"Big\" Joe\n2\t\"x\ty\"\n", id,
			[]string{`1@0 {"a":"\"Big\" Joe","id":"1"}`, `2@0 {"a":"x\ty","id":"2"}`}},
		{"sparse first row", "a,b,c\n1,,\nx,y,z\np,q,r\n", load.Options{},
			[]string{`@0 {"a":"1","b":"","c":""}`, `@0 {"a":"x","b":"y","c":"z"}`, `@0 {"a":"p","b":"q","c":"r"}`}},
		{"exact case first", "ID,id\n1,2\n", id, []string{`2@0 {"ID":"1","id":"2"}`}},
		{"bracketed names", "[id],[a]\n1,2\n", load.Options{Key: "[id]"}, []string{`1@0 {"[a]":"2","[id]":"1"}`}},
		{"padding with NULs", "id,a\n1,x\x00\x00\x00\n", id, []string{`1@0 {"a":"x\u0000\u0000\u0000","id":"1"}`}},
		{"composite key", "a,b,rev\n\"x,\"\"\",<,9223372036854775807\n", load.Options{Key: "b, a", Version: "REV"},
			[]string{`["<","x,\""]@9223372036854775807 {"a":"x,\"","b":"<","rev":"9223372036854775807"}`}},
		{"JSON numbers", `{"v":"3","id":12345678901234567890123,"n":{"b":1.50,"a":[1E400,-0]}}`, load.Options{Key: "id", Version: "v"},
			[]string{`12345678901234567890123@3 {"id":12345678901234567890123,"n":{"a":[1E400,-0],"b":1.50},"v":"3"}`}},
		{"JSON composite key", `[{"a":1,"b":"x"}]`, load.Options{Key: "a,b"}, []string{`["1","x"]@0 {"a":1,"b":"x"}`}},
		{
			"records", `{"key":"k","version":2,"value":{"b":1,"a":2,"a":3}}`, load.Options{Format: tablefile.Records},
			[]string{`k@2 {"b":1,"a":2,"a":3}`},
		},
		{"an export", `{"offset":4,"commit":2,"stream":2,"seq":0,"time":"2026-01-02T03:04:05Z","key":"k","version":2,"value":"v"}`,
			load.Options{Name: "x.ndjson"}, []string{`k@2 v`}},
		{"a sorted export", `{"key":"k","seq":0,"stream":2,"time":"2026-01-02T03:04:05Z","value":"v"}`, load.Options{}, []string{`k@0 v`}},
		{"rows like records", `{"key":"k","value":"v"}`, load.Options{Key: "key"}, []string{`k@0 {"key":"k","value":"v"}`}},
		{"rows that start like records", `{"stream":1,"seq":2,"time":"noon","id":3}`, id,
			[]string{`3@0 {"id":3,"seq":2,"stream":1,"time":"noon"}`}},
	} {
		t.Run(test.name, func(t *testing.T) {
			got, err := readAll(strings.NewReader(test.file), test.options)
			if diff := cmp.Diff(test.want, show(got)); err != nil || diff != "" {
				t.Errorf("error %v; records (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestFaultsNameTheirCauseAndLine(t *testing.T) {
	id := load.Options{Key: "id"}
	deep := "id,a\n" + strings.Repeat("1,"+strings.Repeat("x", 97)+"\n", 3000)
	whole := zipped(deep)
	for _, test := range []struct {
		name, file string
		options    load.Options
		want       string
	}{
		{"empty", " \r\n", id, "the file is empty"},
		{"header only", "id,a\r\n,\r\n", id, "the file has no rows"},
		{"empty array", "[ ]", id, "the file has no rows"},
		{"no header", "1,Bob\n2,Al\n", load.Options{}, "line 1: the first row has the number"},
		{
			"title or unnamed column", "name,\nBob,7\nAl,8\n", load.Options{}, "line 2: this is either a row that does not fit the header on line 1",
		},
		{"title or one column", "name\nSmith, J\nDoe, K\n", load.Options{}, "line 2: this is either a row"},
		{"header sorted down", "1,Bob\nid,name\nx,Al\n", id, "line 1: this looks like a row of the table"},
		{"repeated column", "T\nid,a, a\n1,2,3\n", id, `line 2: columns 2 and 3 are both named "a"`},
		{"missing column", "T\nno;a\n1;2\n", id, `line 2: there is no column "id", only "no", "a"`},
		{"missing version", "id,a\n1,2\n", load.Options{Key: "id", Version: "rev"}, `line 1: there is no column "rev"`},
		{"ambiguous column", "Id,ID\n1,2\n", id, `line 1: "id" could be column "Id" or "ID"`},
		{"unnamed column", "id,,b\n1,,3\n4,5,6\n", id, `line 3: column 2 holds "5", but has no name`},
		{"ambiguous separator", "a,b;c\nx,y;z\n", load.Options{}, "line 1: the separator could be ',' or ';'"},
		{"long row", "id,a\n1,\"x\r\ny\"\r\n2,Smith, J\n", id, "line 4: the row has 3 cells, but the header on line 1 has 2"},
		{"long row that ends empty", "id,a,b\n2,Smith, J,\n", id, "line 2: the row has 4 cells"},
		{"all rows long", "a,b\nx,y,z\np,q,r\n", load.Options{}, "line 2: the row has 3 cells"},
		{"short row", "id;a\n1;2\n3\n", id, "line 3: the row has only 1 of the 2 cells"},
		{"short row below a title", "T\na;b\n1;2\n3\n", load.Options{}, "line 4: the row has only 1"},
		{"short rows below a title", "T\na;b;c\n1;2\n3;4\n", load.Options{}, "line 3: the row has only 2"},
		{"one column with a comma", "id\nSmith, J\nDoe, K\n", id, "line 2: the row has 2 cells"},
		{"joined files", "id,a\n1,2\n\ufeffid,a\n3,4\n", id, "line 3: the row repeats the header"},
		{"empty key", "id,a\n1,2\n ,3\n", id, `line 3: the key "id" is empty`},
		{
			"units below the header", "id,a\n,kg\n1,2\n", id,
			`line 2: the key "id" is empty; if the row belongs to the header, as units do, give --skip 2`,
		},
		{"every part of a key empty", "id,a,b\n,,1\n", load.Options{Key: "id,a"}, `line 2: the key "id,a" is empty`},
		{"long key", "id\n" + strings.Repeat("k", 1025), id, "line 2: the key has 1025 bytes"},
		{"bad version", "id,v\n1,1.0\n", load.Options{Key: "id", Version: "v"}, `line 2: the version "v" is "1.0", not an integer`},
		{"large row", "id,a\n1," + strings.Repeat("x", 1<<20), id, "line 2: the payload has 1048593 bytes"},
		{"open quote", "id,a\n1,2\n3,\"x\n4,5\n", id, "line 3: a quote opens here and is never closed"},
		{"open quote, closed later", "id,a\n3,\"x\n4,\"y\"\n", id, "line 2: a quote opens here and is not closed: the next, on line 3"},
		{"text after a quote", "id,a\n3,\"x\"y\n", id, `line 2: a quoted cell is followed by "y"`},
		{"1252 after UTF-8", deep + "2,é\n" + deep[5:] + "3,\xe9\n", id, "line 6003: the text is not UTF-8"},
		{
			"Windows-1252, or Mac Roman", "id,a\n1,Caf\x8e\n", id,
			"line 2: the text is not UTF-8: save the file as UTF-8, or name its encoding with --encoding",
		},
		{"half a character at the end", "id,a\n1,\xc3", id, "line 2: the text is not UTF-8"},
		{"Shift JIS", "id,a\n1,\x93\x8c\x8b\x9e\x81\x40\n", id, "line 2: the text is not UTF-8"},
		{"half a UTF-16 unit", wide("\ufeffid\n1\n2", binary.LittleEndian) + "3", id, "line 3: the UTF-16 text has half a character"},
		{"lone surrogate", wide("\ufeffid\n", binary.LittleEndian) + "\x00\xd8x\x00", id, "line 2: the UTF-16 text has half a character"},
		{"cut gzip", whole[:len(whole)/2], id, "the gzip data ends early"},
		{"gzip without its end", whole[:len(whole)-3], id, "the gzip data ends early"},
		{"damaged gzip", whole[:len(whole)-5] + "\x00\x00\x00\x00\x00", id, "the gzip data is damaged"},
		{"xlsx", "PK\x03\x04\x14\x00", load.Options{Name: "a.csv"}, "the workbook or zip archive is damaged"},
		{"Parquet", zipped("PAR1\x15\x04"), id, "the Parquet file cannot be read"},
		{"an image", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x01\x02\x08\x06\x01", id, "the file is not text"},
		{"JSON syntax", "{\"id\":1}\n\n{\"id\":2,}\n", id, "line 3: not valid JSON"},
		{"JSON syntax, deep", strings.Repeat("{\"id\":1}\n", 5000) + "{\"id\":\n\nNaN}", id,
			"line 5001: not valid JSON: invalid character 'N' at start of value, on line 5003"},
		{"cut array", "[\n{\"id\":1},\n{\"id\":2}\n", id, "line 3: the JSON ends early"},
		{"comma after the last", "[\n{\"id\":1},\n]", id, "line 3: not valid JSON"},
		{"two arrays", "[{\"id\":1}]\n[{\"id\":2}]", id, "line 2: there is more after the array"},
		{"not an object", "[{\"id\":1},\n7]", id, `line 2: a row must be a JSON object, not "7"`},
		{"repeated member", "{\"id\":1}\n{\"id\":2,\"n\":{\"a\":1,\"\\u0061\":2}}", id, `line 2: the member "a" is there twice`},
		{"missing member", "{\"id\":1}\n{\n\"no\":2}", id, `line 2: there is no member "id", only "no"`},
		{"null key", `{"id":null}`, id, `line 1: the key "id" is empty`},
		{"object as key", `{"id":{}}`, id, `line 1: the member "id" must be a string or a number`},
		{"float as key", `{"id":12.0}`, id, `line 1: the key "id" is 12.0, which has been through floating point`},
		{"bad record", "{\"value\":1}\n{\"vaule\":1}", load.Options{Format: tablefile.Records}, `line 2: unknown field "vaule"`},
		{"record in 1252", "{\"value\":1}\n{\"value\":\"\xe9\"}", load.Options{Format: tablefile.Records}, "line 2: the text is not UTF-8"},
		{"records with a key", `{"value":1}`, load.Options{Format: tablefile.Records, Key: "id"}, "the file holds records"},
		{"read without payloads", `{"offset":0,"commit":1,"stream":1,"seq":0,"time":"2026-01-02T03:04:05Z","size":1,"sha256":"00"}`,
			load.Options{},
			"line 1: a record needs a value"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := readAll(strings.NewReader(test.file), test.options)
			if _, ok := errors.AsType[*tablefile.Error](err); !ok || !strings.HasPrefix(err.Error(), test.want) {
				t.Errorf("got %T %v\nwant %s…", err, err, test.want)
			}
		})
	}
}

func TestGuessesAreNoted(t *testing.T) {
	for file, want := range map[string][]string{
		"id,n\nTotal,1\né,2\n":         nil,
		"Sales\n\nin EUR\nid,n\né,1\n": {"2 lines above the header were skipped"},
	} {
		_, notes, err := readWithNotes(strings.NewReader(file), load.Options{Key: "id"})
		if diff := cmp.Diff(want, notes); err != nil || diff != "" {
			t.Errorf("%q: error %v; notes (-want +got):\n%s", file, err, diff)
		}
	}
}

func TestTheFirstAccentMayComeAtAnyDepth(t *testing.T) {
	encodings := map[string]func(string) string{
		"UTF-8":  func(s string) string { return s },
		"UTF-16": func(s string) string { return wide(s, binary.LittleEndian) },
	}
	for name, encode := range encodings {
		// The accents and a CRLF fall on each side of a chunk's end, past the sample.
		for padding := 5*text.ChunkBytes - 24; padding < 5*text.ChunkBytes; padding += 3 {
			file := encode("id,a\r\n1," + strings.Repeat("x", padding) + "\r\n2,\"é€\r\né\"\r\n")
			got, err := readAll(strings.NewReader(file), load.Options{Key: "id"})
			if err != nil || len(got) != 2 || string(got[1].Value) != `{"a":"é€\né","id":"2"}` {
				t.Fatalf("%s after %d bytes: %.60q, %v", name, padding, show(got), err)
			}
		}
	}
}

// endless returns its text over and over.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	if e.read > 4*tablefile.MaxRowBytes {
		return 0, errors.New("read far past the limit of a row")
	}
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestARowThatNeverEndsIsRefusedEarly(t *testing.T) {
	lines, letters := strings.Repeat("4,5\n", 1000), strings.Repeat("x", 4000)
	for start, test := range map[string]struct{ rest, want string }{
		"id,a\n1,2\n3,\"x\n":       {lines, "line 3: a quote opens here and is not closed within"},
		"id,a\n1,":                 {letters, "line 2: the line is longer than"},
		"[{\"id\":1},\n{\"id\":\"": {letters, "line 2: the JSON value that starts here is longer than"},
	} {
		_, err := readAll(io.MultiReader(strings.NewReader(start), &endless{text: test.rest}), load.Options{Key: "id"})
		if err == nil || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("%q: got %v, want %s…", start, err, test.want)
		}
	}
}

func TestABrokenDownloadIsNeitherTheEndNorTheFilesFault(t *testing.T) {
	table, objects := "id\n"+strings.Repeat("1234567\n", 50_000), strings.Repeat("{\"id\":1234567}\n", 25_000)
	for _, file := range []string{"", "id\n1\n", table, objects, zipped(table)[:100], zipped(table)[:4]} {
		_, err := readAll(io.MultiReader(strings.NewReader(file), iotest.ErrReader(io.ErrUnexpectedEOF)), load.Options{Key: "id"})
		if _, refused := errors.AsType[*tablefile.Error](err); err == nil || refused {
			t.Errorf("%.10q: got %T %v", file, err, err)
		}
	}
}

func TestWhatEncodingCSVWritesIsReadBack(t *testing.T) {
	cell := rapid.StringOfN(rapid.SampledFrom([]rune("ab1 ,;\t|\"\né😀")), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		var file bytes.Buffer
		w := csv.NewWriter(&file)
		w.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator")
		w.UseCRLF = rapid.Bool().Draw(t, "CRLF")
		table := [][]string{{"b", "id", "a"}}
		var want []map[string]string
		for i := range rapid.IntRange(1, 6).Draw(t, "rows") {
			row := []string{cell.Draw(t, "b"), fmt.Sprint(i), cell.Draw(t, "a")}
			table, want = append(table, row), append(want, map[string]string{"b": row[0], "id": row[1], "a": row[2]})
		}
		if err := w.WriteAll(table); err != nil {
			t.Fatal(err)
		}
		key := rapid.SampledFrom([]string{"id", ""}).Draw(t, "key")
		records, err := readAll(&file, with(key, api.Reading{Quote: api.QuoteDouble}))
		got := make([]map[string]string, len(records))
		for i, r := range records {
			err = errors.Join(err, json.Unmarshal(r.Value, &got[i]))
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("error %v; rows (-want +got):\n%s", err, diff)
		}
	})
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{"T\n\nid,a\n1,\"x\ny\"\n", "sep=;\nid;a\n1;\xe9", `[{"id":1,"a":{"b":[]}}]`, "\xff\xfei\x00d\x00\n\x001\x00",
		zipped("id\n1")} {
		f.Add([]byte(seed), true)
	}
	f.Fuzz(func(t *testing.T, file []byte, keyed bool) {
		var options load.Options
		if keyed {
			options.Key = "id"
		}
		records, err := readAll(bytes.NewReader(file), options)
		if _, refused := errors.AsType[*tablefile.Error](err); err != nil && !refused || err == nil && len(records) == 0 {
			t.Fatalf("%d records and %T %v", len(records), err, err)
		}
		for _, r := range records {
			if _, err := api.ParseRecord(r.AppendJSON(nil)); err != nil {
				t.Fatalf("a server would refuse %s: %v", r.AppendJSON(nil), err)
			}
		}
	})
}

// show returns each record as "key@version payload".
func show(records []api.Record) []string {
	var lines []string
	for _, r := range records {
		lines = append(lines, fmt.Sprintf("%s@%d %s", r.Key, r.Version, r.Value))
	}
	return lines
}
