package fileload

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

func with(key string, reading api.Reading) load.Options {
	return load.Options{Key: key, Reading: func(tablefile.Format) api.Reading { return reading }}
}

var list = api.NewStringList

// fileCase is a file with its outcome: rows and a part of the only remark, or a part of the refusal.
type fileCase struct {
	name, file    string
	options       load.Options
	rows          []string
	note, refusal string
}

func runCases(t *testing.T, cases []fileCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			records, notes, err := readWithNotes(strings.NewReader(c.file), c.options)
			if c.refusal != "" {
				if _, ok := errors.AsType[*tablefile.Error](err); !ok || !strings.Contains(err.Error(), c.refusal) {
					t.Errorf("got %q and %T %v\nwant …%s…", show(records), err, err, c.refusal)
				}
				return
			}
			if diff := cmp.Diff(c.rows, show(records)); err != nil || diff != "" {
				t.Errorf("error %v; records (-want +got):\n%s", err, diff)
			}
			if len(notes) != min(len(c.note), 1) || (c.note != "" && !strings.Contains(notes[0], c.note)) {
				t.Errorf("the remarks are %q, want …%s…", notes, c.note)
			}
		})
	}
}

var (
	byID    = load.Options{Key: "id"}
	twoRows = []string{`1@0 {"id":"1","v":"a"}`, `2@0 {"id":"2","v":"b"}`}
	noKeys  = []string{`@0 {"id":"1","v":"a"}`, `@0 {"id":"2","v":"b"}`}
)

func TestStrayQuotes(t *testing.T) {
	const stray = "id\tv\tn\n1\t\"Open\t7\n2\tPlain\t8\n3\t12\"\t9\n"
	runCases(t, []fileCase{
		{name: "tabs", file: stray, options: byID, refusal: "line 2: a quoted cell runs from here to line 4"},
		{name: "commas", file: strings.ReplaceAll(stray, "\t", ","), options: byID, refusal: "--quote none"},
		{name: "next row", file: "id|v\n1|\"Open\n2|12\"\n", options: byID, refusal: "--quote none"},
		{name: "never closed", file: "id,v\n1,\"Open\n2,b\n", options: byID, refusal: "--quote none"},
		{name: "as text", file: stray, options: with("id", api.Reading{Quote: api.QuoteNone}), rows: []string{
			`1@0 {"id":"1","n":"7","v":"\"Open"}`, `2@0 {"id":"2","n":"8","v":"Plain"}`, `3@0 {"id":"3","n":"9","v":"12\""}`,
		}},
		{name: "as one cell", file: stray, options: with("id", api.Reading{Quote: api.QuoteDouble}),
			rows: []string{`1@0 {"id":"1","n":"9","v":"Open\t7\n2\tPlain\t8\n3\t12"}`}},
		{name: "an address", file: "id,v,n\n1,\"1 High St, Flat 2\nLeeds, UK\",7\n", options: byID,
			rows: []string{`1@0 {"id":"1","n":"7","v":"1 High St, Flat 2\nLeeds, UK"}`}},
	})
}

func TestFindingTheHeader(t *testing.T) {
	const table = "id,v\n1,a\n2,b\n"
	comments := strings.Repeat("# a note, with a comma\n", 20_000) + "\n#id,v\n"
	runCases(t, []fileCase{
		{name: "comments", file: comments + table, options: byID, rows: twoRows, note: "20001 lines above"},
		{name: "comments, no key", file: "#a,b\n# c,d\n" + table, rows: noKeys, note: "2 lines above"},
		{name: "a comment that lists the columns", file: "# id,v\n" + table, options: load.Options{Key: "v"},
			rows: []string{`a@0 {"id":"1","v":"a"}`, `b@0 {"id":"2","v":"b"}`}, note: "1 line above"},
		{name: "a header that starts with #", file: "## meta\n#id,v\n#1,a\n", options: load.Options{Key: "#id"},
			rows: []string{`#1@0 {"#id":"#1","v":"a"}`}, note: "1 line above"},
		{name: "a column named #", file: "#,v\n1,a\n", rows: []string{`@0 {"#":"1","v":"a"}`}},
		{name: "skip", file: "id,v\n\"\n" + table, options: with("id", api.Reading{FirstLine: 3}), rows: twoRows},
		{name: "skip too few", file: "T\nU\n" + table, options: with("id", api.Reading{FirstLine: 2}), refusal: `no column "id"`},
		{name: "skip all", file: table, options: with("id", api.Reading{FirstLine: 9}), refusal: "it ends after 3 lines"},

		{name: "no header", file: "North,58.9\nSouth,13.6\n", refusal: "--columns"},
		{name: "no header, a key", file: "North,58.9\nSouth,13.6\n", options: byID, refusal: "--columns"},
		{name: "columns", file: "1;a\n2;b\n", options: with("id", api.Reading{Columns: list("id", "v")}), rows: twoRows},
		{name: "too few columns", file: "1,a,x\n", options: with("id", api.Reading{Columns: list("id", "v")}), refusal: "--columns has 2"},
		{name: "columns and a header", file: table, options: with("id", api.Reading{Columns: list("id", "v")}), refusal: "--skip 1"},
		{name: "columns in another case and order", file: "V,ID\na,1\n", options: with("id", api.Reading{Columns: list("id", "v")}),
			refusal: "--skip 1"},
		{name: "columns, and a header with another name", file: "id,w\n1,a\n", options: with("id", api.Reading{Columns: list("id", "v")}),
			refusal: "--skip 1"},
		{name: "columns, and a row like a header", file: "1,v\n", options: with("id", api.Reading{FirstLine: 1, Columns: list("id", "v")}),
			rows: []string{`1@0 {"id":"1","v":"v"}`}},
		{name: "columns for a header", file: "x,x\n1,a\n2,b\n", options: with("id", api.Reading{FirstLine: 2, Columns: list("id", "v")}),
			rows: twoRows},
		{name: "years as names", file: "land,2025\nNO,1\n", options: with("", api.Reading{FirstLine: 1}),
			rows: []string{`@0 {"2025":"1","land":"NO"}`}},

		{name: "the index of pandas", file: ",id\n0,1\n", options: byID, rows: []string{`1@0 {"id":"1","index":"0"}`}},
		{
			name: "the names of R as the key", file: "\"\",\"v\"\n\"a\",1\n", options: load.Options{Key: "index"},
			rows: []string{`a@0 {"index":"a","v":"1"}`},
		},
		{name: "an index beside a column of that name", file: ",Index\n0,1\n", rows: []string{`@0 {"Index":"1","_index":"0"}`}},
		{
			name: "an index that the feed has never had", file: ",id,v\n0,1,a\n1,2,b\n",
			options: load.Options{Key: "id", IgnoreIndex: true}, rows: twoRows,
		},
		{name: "an empty first column", file: ",id,v\n,1,a\n,2,b\n", options: byID, rows: twoRows},
		{name: "a first column that is empty at first", file: ",id\n" + strings.Repeat(",1\n", 300) + "x,2\n", options: byID,
			refusal: `line 302: column 1 holds "x", but has no name`},
		{name: "joined files with an index", file: ",id\n0,1\n,id\n", options: byID, refusal: "repeats the header"},
		{name: "another unnamed column", file: "id,,v\n1,x,a\n", options: byID, refusal: "--skip 1 --columns"},
	})
}

func TestFooters(t *testing.T) {
	const table = "id|v\r\n1|a\r\n2|b\r\n"
	runCases(t, []fileCase{
		{name: "as a key", file: table + "Made today|\r\n", options: byID,
			rows: append(twoRows[:2:2], `Made today@0 {"id":"Made today","v":""}`), note: "--skip-footer"},
		{name: "short", file: table + "2 rows\r\n", options: byID, refusal: "--skip-footer"},
		{name: "with no key", file: table + "|3\r\n", options: byID, refusal: "--skip-footer"},
		{name: "skipped", file: table + "\r\n\"End\r\n|\r\n2 rows\r\n\r\n", options: with("id", api.Reading{SkipFooter: 2}), rows: twoRows},
		{name: "all skipped", file: table, options: with("id", api.Reading{SkipFooter: 2}), refusal: "no rows"},
	})
}

func TestCellsAndKeys(t *testing.T) {
	runCases(t, []fileCase{
		{name: "a separator", file: "id^v\n1^a\n2^b\n", options: with("id", api.Reading{Separator: "^"}), rows: twoRows},
		{name: "spaces as separators", file: "id v\n\"1\" a\n2 b\n", options: with("id", api.Reading{Separator: " "}), rows: twoRows},
		{name: "nulls, but not as keys", file: "id,v,w\nNA,NA,\n", options: with("id", api.Reading{Null: list("NA", "")}),
			rows: []string{`NA@0 {"id":"NA","v":null,"w":null}`}},
		{name: "Shift JIS", file: "id\n\x93\x8c\x8b\x9e\n", options: with("id", api.Reading{Encoding: "Shift_JIS"}),
			rows: []string{`東京@0 {"id":"東京"}`}},
		{
			name: "Mac Roman", file: "id\nCaf\x8e\n", options: with("id", api.Reading{Encoding: "macintosh"}),
			rows: []string{`Café@0 {"id":"Café"}`},
		},
		{name: "not Shift JIS", file: "id\n1\n\x93\n", options: with("id", api.Reading{Encoding: "shift_jis"}),
			refusal: "line 3: the text is not"},
		{name: "a mark wins", file: "\ufeffid\né\n", options: with("id", api.Reading{Encoding: "shift_jis"}), rows: []string{`é@0 {"id":"é"}`}},
		{name: "a real U+FFFD", file: "\xff\xfei\x00d\x00\n\x00\xfd\xff", options: byID, rows: []string{"\ufffd@0 {\"id\":\"\ufffd\"}"}},
		{name: "an empty part of a key", file: "a,b\n,x\n", options: load.Options{Key: "a,b"}, rows: []string{`["","x"]@0 {"a":"","b":"x"}`}},
		{name: "a time as version", file: "id,t\n1,1970-01-01T01:00:01.5+01:00\n",
			options: load.Options{Key: "id", Version: "t", Ignore: []string{"t"}},
			rows:    []string{`1@1500000 {"id":"1"}`}},
		{
			name: "a time with no zone", file: "id,t\n1,2026-01-01T01:00:00\n", options: load.Options{Key: "id", Version: "t"},
			refusal: "with its zone",
		},
		{name: "an option of another format", file: "id\n1\n", options: with("id", api.Reading{Sheet: "x"}), refusal: "--sheet does not apply"},
	})
}

func TestRowsInsideAnObject(t *testing.T) {
	const rows = `[{"id":"1","v":"a"},{"v":"b","id":"2"}]`
	const file = `{"meta":{"data":[1]},"data":` + rows + `,"next":[{}]}`
	data := with("id", api.Reading{Rows: "data"})
	runCases(t, []fileCase{
		{name: "not named", file: file, options: byID, refusal: "--rows data"},
		{name: "not named, no key", file: `{"a b":[{"c":1}]}`, rows: []string{`@0 {"a b":[{"c":1}]}`}, note: "--rows 'a b'"},
		{name: "named", file: file, options: data, rows: twoRows},
		{name: "nested", file: `{"a":` + file + `}`, options: with("id", api.Reading{Rows: "a.data"}), rows: twoRows},
		{name: "missing", file: `{"items":[]}`, options: data, refusal: `there is only "items"`},
		{name: "no array", file: `{"data":{"id":1}}`, options: data, refusal: "is not an array"},
		{name: "twice", file: `{"data":` + rows + `,"data":[]}`, options: data, refusal: "is there twice"},
		{name: "two pages", file: file + file, options: data, refusal: "there is more after"},
		{name: "cut short", file: file[:len(file)-1], options: data, refusal: "ends early"},
	})
}

func TestColumnRules(t *testing.T) {
	remembered := load.Options{Key: "id", Columns: []string{"id", "v"}}
	ruled := load.Options{Key: "id", Columns: []string{"id", "v"}, Ignore: []string{"at"}, Rename: []string{"No=id", "a=b=v"}}
	runCases(t, []fileCase{
		{name: "other letter case", file: "V,ID\na,1\nb,2\n", options: remembered, rows: twoRows},
		{name: "other letter case in JSON", file: `{"V":"a","Id":"1"}{"id":"2","v":"b"}`, options: remembered, rows: twoRows},
		{name: "renamed", file: "id,w\n1,a\n", options: remembered,
			refusal: `adds "w" and lacks "v"; if the column was renamed, give --rename w=v`},
		{name: "added in JSON", file: `{"id":1,"v":1}{"id":2,"w":1}`, options: remembered, refusal: `it adds "w"`},
		{name: "missing", file: "id\n1\n", options: remembered, refusal: "--accept-columns"},
		{name: "rules", file: "Title\nAT,no,a=b\n9,1,a\n9,2,b\n", options: ruled, rows: twoRows, note: "1 line above"},
		{name: "rules that the file no longer needs", file: "id,v\n1,a\n2,b\n", options: ruled, rows: twoRows},
		{name: "both names", file: "id,v,a=b\n1,a,b\n", options: ruled, refusal: `would both be stored as "v"`},
		{
			name: "a typing error", file: "id,v\n1,a\n", options: load.Options{Ignore: []string{"w"}, Required: []string{"w"}},
			refusal: `no column "w"`,
		},
	})
}
