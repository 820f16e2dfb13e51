package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/klauspost/compress/zip"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// book is the XML inside the roots of a workbook's parts, which are in one folder.
type book struct{ folder, sheet, shared, styles string }

// read returns the header and the rows, with | after each row.
func (b book) read(reading api.Reading) (string, error) {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for name, content := range map[string]string{
		"_rels/.rels":         `<Relationships><Relationship Type="x/officeDocument" Target="/` + b.folder + `main.xml"/></Relationships>`,
		b.folder + "main.xml": `<workbook><sheets><sheet name="S" r:id="1"/></sheets></workbook>`,
		b.folder + "_rels/main.xml.rels": `<Relationships><Relationship Id="1" Type="x/worksheet" Target="1.xml"/>` +
			`<Relationship Type="x/sharedStrings" Target="2.xml"/><Relationship Type="x/styles" Target="3.xml"/></Relationships>`,
		b.folder + "1.xml": "<worksheet>" + b.sheet + "</worksheet>",
		b.folder + "2.xml": "<sst>" + b.shared + "</sst>",
		b.folder + "3.xml": "<styleSheet>" + b.styles + "</styleSheet>",
	} {
		part, _ := w.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = io.WriteString(part, content)
	}
	_ = w.Close()
	archive, _ := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	never := func(string) bool { return false }
	r, closer, err := NewReader(archive, tablefile.Options{Reading: reading, IsKey: never, IsUnused: never})
	defer closer.Close()
	if err != nil {
		return "", err
	}
	header, _ := r.Header()
	text := strings.Join(header.Names, " ") + "|"
	for {
		row, err := r.Next()
		if errors.Is(err, io.EOF) {
			return text, nil
		} else if err != nil {
			return "", err
		}
		var cells []string
		for _, cell := range row.Cells {
			cells = append(cells, string(cell.Data[:min(len(cell.Data), 1<<10)]))
		}
		text += strings.Join(cells, " ") + "|"
	}
}

// sheetOf takes rows of words, with _ for an empty cell, and the merged ranges.
func sheetOf(rows string, merged ...string) (xml string) {
	for row := range strings.SplitSeq(rows, "|") {
		xml += "<row>"
		for cell := range strings.FieldsSeq(row) {
			xml += `<c t="str"><v>` + strings.Trim(cell, "_") + "</v></c>"
		}
		xml += "</row>"
	}
	for _, cells := range merged {
		xml += `<x:mergeCell ref="` + cells + `"/>`
	}
	return xml
}

func TestSheets(t *testing.T) {
	const threeDecimals = `<numFmts><numFmt numFmtId="164" formatCode="0.000"/></numFmts><cellXfs><xf/><xf numFmtId="164"/></cellXfs>`
	numbers := book{styles: threeDecimals, sheet: sheetOf("a b c") + `<row><c s="1"><v>1.2</v></c><c><v>-0.5</v></c><c><v>1200</v></c></row>`}
	for name, test := range map[string]struct {
		book
		reading api.Reading
		want    string
	}{
		"parts in any folder": {book: book{folder: "a/b/", sheet: sheetOf("a|x")}, want: "a|x|"},
		"merged down":         {book: book{sheet: sheetOf("a b|EU x|_ y|_ z", "A2:A3")}, want: "a b|EU x|EU y| z|"},
		"merged both ways":    {book: book{sheet: sheetOf("a b c|x - _|y _ _", "B2:C3")}, want: "a b c|x - -|y - -|"},
		"records of two rows": {book: book{sheet: sheetOf("a b|x y|_ _", "B2:B3", "A2:A3")}, want: "a b|x y|"},
		"wide cells":          {book: book{sheet: sheetOf("a _ b|x _ y", "A1:B1", "A2:B2")}, want: "a b|x y|"},
		"a title and a note":  {book: book{sheet: sheetOf("T|a b|x y|note", "A1:B1", "A4:B4")}, want: "a b|x y|note |"},
		"a header of 2 rows":  {book: book{sheet: sheetOf("a b|_ y", "A1:A2")}, want: "a b| y|"},
		"an unnamed column":   {book: book{sheet: sheetOf("_ _ a b|_ x y z")}, want: "index a b|x y z|"},
		"numbers":             {book: numbers, want: "a b c|1.200 -0.5 1200|"},
		"decimal commas":      {book: numbers, reading: api.Reading{DecimalComma: true}, want: "a b c|1,200 -0,5 1200|"},
	} {
		if got, err := test.read(test.reading); got != test.want {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, test.want)
		}
	}
}

func sharedCell(i int) string { return fmt.Sprintf(`<c t="s"><v>%d</v></c>`, i) }

func TestSharedStringsBeyondMemory(t *testing.T) {
	filler := strings.Repeat("<si><t>"+strings.Repeat("x", 1<<20)+"</t></si>", spillBytes>>20)
	b := book{shared: "<si><t>first</t></si>" + filler + "<si><t>last</t></si>"}
	b.sheet = sheetOf("a b") + "<row>" + sharedCell(0) + sharedCell(spillBytes>>20+1) + "</row>"
	if got, err := b.read(api.Reading{}); got != "a b|first last|" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestOneLongStringInEveryCellTakesLittleMemory(t *testing.T) {
	long := "<si><t>" + strings.Repeat("x", 1<<20) + "</t></si>"
	for _, b := range []book{
		{shared: long, sheet: sheetOf("a") + "<row>" + strings.Repeat(sharedCell(0), 1000) + "</row>"},
		{shared: long, sheet: sheetOf("a") + strings.Repeat("<row>"+strings.Repeat(sharedCell(0), 3)+"</row>", 200)},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := b.read(api.Reading{FirstLine: 1})
		runtime.ReadMemStats(&after)
		if took := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || took > 100 {
			t.Errorf("it took %d MiB, and gave %v", took, err)
		}
	}
}

func FuzzWorkbook(f *testing.F) {
	f.Add(sheetOf("T|a b c|x - _|y _ _", "B3:C4"), "", "")
	f.Add(`<row r="2"><c r="B2" t="s"><v>0</v></c></row><row><c r="B3" s="0"><f>1</f><v>45000.5</v></c></row>`,
		"<si><r><t>a_x0041_</t></r></si>",
		`<numFmts><numFmt numFmtId="9" formatCode="[h]:mm;0.0"/></numFmts><cellXfs><xf numFmtId="9"/></cellXfs>`)
	f.Fuzz(func(t *testing.T, sheet, shared, styles string) {
		text, err := book{sheet: sheet, shared: shared, styles: styles}.read(api.Reading{})
		if _, refused := errors.AsType[*tablefile.Error](err); (err != nil && !refused) || (len(text) < 1<<10 && !utf8.ValidString(text)) {
			t.Fatalf("got %q and %T %v", text, err, err)
		}
	})
}
