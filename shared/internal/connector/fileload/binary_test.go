package fileload

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// fixture returns a file that testdata/make_fixtures.py wrote.
func fixture(t *testing.T, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// archive zips names and contents, in turn.
func archive(files ...string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for i := 0; i < len(files); i += 2 {
		entry, _ := w.Create(files[i])
		_, _ = io.WriteString(entry, files[i+1])
	}
	_ = w.Close()
	return b.String()
}

func zstdOf(text string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(text), nil))
}

// withSheet returns a workbook after a change to its first sheet's XML.
func withSheet(t *testing.T, book string, change func(xml string) string) string {
	in, err := zip.NewReader(strings.NewReader(book), int64(len(book)))
	if err != nil {
		t.Fatal(err)
	}
	var files []string
	for _, entry := range in.File {
		part, _ := entry.Open()
		data, _ := io.ReadAll(part)
		if files = append(files, entry.Name, string(data)); entry.Name == "xl/worksheets/sheet1.xml" {
			files[len(files)-1] = change(string(data))
		}
	}
	return archive(files...)
}

func rowsOfCSV(t *testing.T, text string) []string {
	records, err := readAll(strings.NewReader(text), byID)
	if err != nil {
		t.Fatal(err)
	}
	return show(records)
}

func TestAWorkbookGivesTheRowsOfItsCSV(t *testing.T) {
	cells := rowsOfCSV(t, `id,v
text,007
spaces," a
b <&> é "
integer,42
code,007
price,0.90
unrounded,1234.5678
money,-1234.50
percent,0.125
small,0.0000001
large,123456789012345
days,3.0
date,2026-12-24
early,1904-02-01
moment,2026-12-24T17:30:05
hidden time,2026-12-24T17:30:00
time,09:05:00
duration,36:01:00
flag,TRUE
empty,
`)
	formulas := rowsOfCSV(t, "id,v\nnumber,0.50\ntext,ab\nerror,#N/A\nrich,one two\nescapes,a\x01_x0041_\n")
	book, two := fixture(t, "formulas.xlsx"), fixture(t, "two_sheets.xlsx")
	cut := func(xml string) string { return xml[:strings.LastIndex(xml, "<row")] }
	asExcel := func(xml string) string { return strings.Replace(xml, "<v>0.5</v>", "<v>0.500000000000000001</v>", 1) }
	footer := api.Reading{Sheet: "prices", SkipFooter: 1, Null: list("NA")}
	var cases []fileCase
	for _, name := range []string{"cells.xlsx", "cells_1904.xlsx", "cells_iso.xlsx"} {
		options := with("id", api.Reading{FirstLine: 3})
		cases = append(cases, fileCase{name: name, file: fixture(t, name), options: options, rows: cells, note: "the last row"})
	}
	runCases(t, append(cases, []fileCase{
		{name: "formulas", file: book, options: byID, rows: formulas},
		{name: "more digits than a double has", file: withSheet(t, book, asExcel), options: byID, rows: formulas},
		{name: "in a zip", file: archive("a.xlsx", book), options: byID, rows: formulas},
		{name: "a sheet that is cut short", file: withSheet(t, book, cut), options: byID, refusal: "ends early"},
		{name: "two sheets", file: two, options: byID, refusal: `("Notes", "Prices"): name one with --sheet`},
		{name: "no such sheet", file: two, options: with("id", api.Reading{Sheet: "x"}), refusal: `there is no sheet "x"`},
		{name: "one of them", file: two, options: with("id", footer), rows: []string{`a@0 {"id":"a","v":"1"}`, `b@0 {"id":"b","v":null}`}},
		{name: "no cached value", file: two, options: with("id", api.Reading{Sheet: "Notes"}), refusal: "a formula has no saved value"},
		{name: "not as CSV", file: book, options: load.Options{Format: tablefile.CSV}, refusal: "the file is xlsx"},
	}...))
}

func TestAUnitInANumberFormatMakesNoDate(t *testing.T) {
	want := rowsOfCSV(t, "id,v\n\"#,##0.00 USD\",0.50\n0 km,0.5\nRs 0.00,0.50\nmm:ss.0,12:00:00\n")
	runCases(t, []fileCase{{name: "units", file: fixture(t, "units.xlsx"), options: byID, rows: want}})
}

func TestFormulasThatWereNeverCalculated(t *testing.T) {
	zeros := fixture(t, "uncalculated.xlsx")
	replaced := func(from, to string, times int) string {
		return withSheet(t, zeros, func(xml string) string { return strings.Replace(xml, from, to, times) })
	}
	const formula = `><f>A2*2</f><v>0</v>`
	noValues, noTotal := replaced("</f><v>0</v>", "</f>", -1), with("id", api.Reading{SkipFooter: 1})
	noColumn := load.Options{Key: "id", Ignore: []string{"twice"}}
	neither := noColumn
	neither.Reading = noTotal.Reading
	runCases(t, []fileCase{
		{name: "saved as 0", file: zeros, options: noTotal, refusal: "line 2: in column 3, a formula was never calculated"},
		{name: "in the footer", file: zeros, options: noColumn, refusal: "line 4: in column 2, a formula was never calculated"},
		{name: "all left out", file: zeros, options: neither, rows: twoRows},
		{name: "no values", file: noValues, options: noTotal, refusal: "line 2: in column 3, a formula has no saved value"},
		{name: "no values, all left out", file: noValues, options: neither, rows: twoRows},
		{name: "no text", file: replaced(formula, ` t="str"><f>A2*2</f>`, 1), options: noTotal, refusal: "has no saved value"},
		{name: "empty text, and a real 0", file: replaced(formula, ` t="str"><f>A2*2</f><v/>`, 1), options: noTotal,
			rows: rowsOfCSV(t, "id,v,twice\n1,a,\n2,b,0\n")},
	})
}

const parquetFixtures = "../../../tablefile/parquet/testdata/"

func TestParquetKeepsItsTypes(t *testing.T) {
	types, old := fixture(t, "types.parquet"), fixture(t, "int96.parquet")
	runCases(t, []fileCase{
		{name: "types", file: types, options: byID, rows: []string{
			`9223372036854775807@0 {"bytes":"AP8=","date":"2026-12-24","decimal":12345678901234567890.10,"double":0.30000000000000004,` +
				`"flag":true,"float":0.1,"id":9223372036854775807,"list":[{"x":"a","y":[[1,null],[],null,[2]]},null],` +
				`"local":"2026-12-24T17:30:05.12","map":{"a":null,"b":1},"nothing":null,"text":"007","time":"17:30:05.12",` +
				`"unsigned":18446744073709551615,"utc":"2026-12-24T17:30:05.12Z","uuid":"00000000-0000-0000-0000-000000000001"}`,
			`-1@0 {"bytes":null,"date":"1960-01-01","decimal":-0.05,"double":1e+300,"flag":null,"float":"NaN","id":-1,"list":[],` +
				`"local":null,"map":null,"nothing":null,"text":"","time":null,"unsigned":null,"utc":null,"uuid":null}`,
		}},
		{name: "INT96", file: old, options: byID, rows: []string{`1@0 {"at":"2026-12-24T17:30:05.12","half":1.5,"id":1}`}},
		{name: "a type that we lack, ignored", file: fixture(t, parquetFixtures+"interval.parquet"), options: load.Options{Ignore: []string{"v"}},
			rows: []string{`@0 {}`}},
		{name: "an index that the feed has by pandas' name", file: fixture(t, parquetFixtures+"index_levels.parquet"),
			options: load.Options{Columns: []string{"v", "__index_level_0__"}, IgnoreIndex: true},
			rows:    []string{`@0 {"__index_level_0__":"a","v":5}`, `@0 {"__index_level_0__":"a","v":6}`, `@0 {"__index_level_0__":"b","v":7}`}},
		{name: "empty row groups", file: fixture(t, "empty_groups.parquet"), options: byID, rows: twoRows},
		{name: "cut short", file: types[:len(types)/2], options: byID, refusal: "cut short"},
	})
}

func TestParquetBringsItsTypes(t *testing.T) {
	none := func(string) bool { return false }
	file, err := Source(strings.NewReader(fixture(t, "types.parquet")))(t.Context(), "", "", func(tablefile.Format) tablefile.Options {
		return tablefile.Options{IsUnused: none}
	})
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	const want = "[integer integer double double decimal(30,2) boolean text binary date time timestamp timestamptz text json json undecided]"
	if header, _ := file.Rows.Header(); fmt.Sprint(header.Types) != want {
		t.Errorf("the types of %q are %v", header.Names, header.Types)
	}
}

func TestDamageIsAFaultOfTheFile(t *testing.T) {
	for _, name := range []string{"types.parquet", "formulas.xlsx"} {
		whole := fixture(t, name)
		for at := 0; at < len(whole); at += 37 {
			damaged := []byte(whole)
			damaged[at] ^= 0x15
			_, err := readAll(bytes.NewReader(damaged), byID)
			if _, refused := errors.AsType[*tablefile.Error](err); err != nil && !refused {
				t.Errorf("%s, damaged at %d: %T %v", name, at, err, err)
			}
		}
	}
}

func TestArchives(t *testing.T) {
	const table = "id,v\n1,a\n2,b\n"
	one, packed := archive("day/", "", "day/t.csv", table, "__MACOSX/day/._t.csv", "x"), zstdOf(table)
	var declared bytes.Buffer
	w := zip.NewWriter(&declared)
	_, _ = w.CreateRaw(&zip.FileHeader{Name: "t.csv", Method: zip.Deflate, UncompressedSize64: bombBytes + 1})
	_ = w.Close()
	runCases(t, []fileCase{
		{name: "zstd", file: packed, options: byID, rows: twoRows},
		{name: "zstd that is cut short", file: packed[:len(packed)-2], options: byID, refusal: "the zstd data ends early"},
		{name: "zip", file: one, options: byID, rows: twoRows},
		{name: "the name inside tells the format", file: archive("t.tsv", "id\na,b\n"), options: byID, rows: []string{`a,b@0 {"id":"a,b"}`}},
		{name: "zip that is cut short", file: one[:len(one)-30], options: byID, refusal: "cut short"},
		{name: "two files", file: archive("a.csv", table, "b.csv", table), options: byID, refusal: `holds 2 files ("a.csv", "b.csv")`},
		{name: "no file", file: archive(), options: byID, refusal: "is empty"},
		{name: "zip in zip", file: archive("a.zip", one), options: byID, refusal: "inside another"},
		{name: "OpenDocument", file: archive("mimetype", "x"), options: byID, refusal: "save the sheet as .xlsx"},
		{name: "a zip bomb", file: declared.String(), options: byID, refusal: "more than 1 GiB"},
		{name: "a zstd bomb", file: zstdOf(table) + strings.Repeat(zstdOf(strings.Repeat("\n", 1<<20)), 1025), refusal: "more than 1 GiB"},
	})
}
