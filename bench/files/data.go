//go:build unix

package main

import (
	"archive/zip"
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"time"
)

const amountColumn = 4

// tableRows yields a header and the same rows each time, out of key order, which is the harder case.
// The next day's table changes 1 row in 100 and lacks 1 in 1,000.
func tableRows(rows int, nextDay bool) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		const prime = 2_147_483_647 // Multiplying by it shuffles any smaller number of keys.
		random := rand.New(rand.NewPCG(1, 2))
		cities := []string{"Zürich", "São Paulo", "Nairobi", "Osaka", "Portland, OR"}
		more := yield([]string{"id", "name", "email", "city", "amount", "updated", "status", "note"})
		for i := 0; i < rows && more; i++ {
			n, status := random.Uint64(), "open"
			if nextDay && i%100 == 0 {
				status = "paid"
			}
			if nextDay && i%1000 == 1 {
				continue
			}
			more = yield([]string{
				fmt.Sprintf("C%09d", int64(i)*prime%int64(rows)),
				fmt.Sprintf("Customer %07d", n%1e7),
				fmt.Sprintf("u%010x@example.com", n>>24),
				cities[n%5],
				fmt.Sprintf("%d.%02d", n%1e5, n%97),
				time.Unix(1.7e9+int64(n%3e7), 0).UTC().Format(time.RFC3339),
				status,
				fmt.Sprintf("Order %016x by the nightly sync job no. %03d", n*0x9e3779b97f4a7c15, n%997),
			})
		}
	}
}

func writeTable(path string, rows int, nextDay bool) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := csv.NewWriter(file)
	for row := range tableRows(rows, nextDay) {
		_ = out.Write(row) // Error returns a failure.
	}
	out.Flush()
	return errors.Join(out.Error(), file.Close())
}

// writeWorkbook writes the parts that a reader needs. All text is in shared strings, as Excel has it,
// and a reader must hold those in memory.
func writeWorkbook(path string, rows int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	part := func(name string, write func(io.Writer)) error {
		entry, err := archive.Create("xl/" + name)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(entry)
		write(out)
		return out.Flush()
	}
	const links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	return errors.Join(
		part("workbook.xml", func(w io.Writer) {
			fmt.Fprint(w, `<workbook xmlns:r="`+links+`"><sheets><sheet name="Orders" r:id="1"/></sheets></workbook>`)
		}),
		part("_rels/workbook.xml.rels", func(w io.Writer) {
			fmt.Fprint(w, `<Relationships><Relationship Id="1" Type="`+links+`/worksheet" Target="sheet.xml"/>`,
				`<Relationship Id="2" Type="`+links+`/sharedStrings" Target="strings.xml"/></Relationships>`)
		}),
		part("strings.xml", func(w io.Writer) { writeSharedStrings(w, rows) }),
		part("sheet.xml", func(w io.Writer) { writeSheet(w, rows) }),
		archive.Close(),
		file.Close(),
	)
}

func writeSharedStrings(w io.Writer, rows int) {
	fmt.Fprint(w, "<sst>")
	for row := range tableRows(rows, false) {
		for _, cell := range row {
			fmt.Fprintf(w, "<si><t>%s</t></si>", cell)
		}
	}
	fmt.Fprint(w, "</sst>")
}

func writeSheet(w io.Writer, rows int) {
	fmt.Fprint(w, "<worksheet><sheetData>")
	line := 0
	for row := range tableRows(rows, false) {
		line++
		fmt.Fprintf(w, `<row r="%d">`, line)
		for i, cell := range row {
			if i == amountColumn && line > 1 {
				fmt.Fprintf(w, `<c r="%c%d"><v>%s</v></c>`, 'A'+i, line, cell)
			} else {
				fmt.Fprintf(w, `<c r="%c%d" t="s"><v>%d</v></c>`, 'A'+i, line, (line-1)*len(row)+i)
			}
		}
		fmt.Fprint(w, "</row>")
	}
	fmt.Fprint(w, "</sheetData></worksheet>")
}
