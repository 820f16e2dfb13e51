// Package xlsx reads the cells of an Excel workbook as text, a row at a time, and writes a table as one sheet.
//
// The streaming reader of excelize will not do: it returns a cell either rounded for display or
// without its type and format, and it takes a damaged sheet for one that ends early.
package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/zip"
)

const (
	workbookPart = "xl/workbook.xml"
	// maxPartBytes bounds the parts that are decoded whole.
	maxPartBytes = 64 << 20
	// maxSharedBytes bounds the memory of the shared strings.
	maxSharedBytes = 512 << 20
)

// workbook is an open workbook.
type workbook struct {
	archive     *zip.Reader
	names       []string          // of the worksheets, in order
	parts       map[string]string // of each worksheet
	date1904    bool
	recalculate bool           // it asks for its formulas to be calculated when it is opened
	formats     []numberFormat // of each cell style

	shared     []byte   // the shared strings, end to end
	sharedEnds []uint32 // of each
}

// IsWorkbook reports whether an archive is a workbook.
func IsWorkbook(archive *zip.Reader) bool { return findPart(archive, workbookPart) != nil }

// findPart allows for writers that use another letter case, or backslashes.
func findPart(archive *zip.Reader, name string) *zip.File {
	for _, file := range archive.File {
		if strings.EqualFold(strings.ReplaceAll(file.Name, `\`, "/"), name) {
			return file
		}
	}
	return nil
}

func (w *workbook) openPart(name string) (io.ReadCloser, error) {
	file := findPart(w.archive, name)
	if file == nil {
		return nil, fmt.Errorf("its part %q is missing", name)
	}
	return file.Open()
}

func decodePart[T any](w *workbook, name string, into *T) error {
	part, err := w.openPart(name)
	if err != nil {
		return err
	}
	defer part.Close()
	data, err := io.ReadAll(io.LimitReader(part, maxPartBytes))
	if err == nil {
		err = xml.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// openWorkbook reads a workbook's list of sheets, its number formats and its shared strings.
func openWorkbook(archive *zip.Reader) (*workbook, error) {
	w := &workbook{archive: archive, parts: make(map[string]string)}
	var book struct {
		Properties struct {
			Date1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name string `xml:"name,attr"`
			ID   string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	if err := errors.Join(decodePart(w, workbookPart, &book), decodePart(w, "xl/_rels/workbook.xml.rels", &links)); err != nil {
		return nil, err
	}
	w.date1904, w.recalculate = book.Properties.Date1904, book.Calculation.OnLoad

	worksheets := make(map[string]string) // as against charts
	for _, link := range links.All {
		part, isAbsolute := strings.CutPrefix(link.Target, "/")
		if !isAbsolute {
			part = path.Join("xl", part)
		}
		var err error
		switch path.Base(link.Type) {
		case "worksheet":
			worksheets[link.ID] = part
		case "styles":
			err = w.readFormats(part)
		case "sharedStrings":
			err = w.readSharedStrings(part)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, sheet := range book.Sheets {
		if part, ok := worksheets[sheet.ID]; ok {
			w.names, w.parts[sheet.Name] = append(w.names, sheet.Name), part
		}
	}
	return w, nil
}

// SheetNames returns the names of the worksheets, hidden ones included.
func (w *workbook) SheetNames() []string { return w.names }

func (w *workbook) readFormats(part string) error {
	var styles struct {
		Formats []struct {
			ID   int    `xml:"numFmtId,attr"`
			Code string `xml:"formatCode,attr"`
		} `xml:"numFmts>numFmt"`
		Cells []struct {
			Format int `xml:"numFmtId,attr"`
		} `xml:"cellXfs>xf"`
	}
	if err := decodePart(w, part, &styles); err != nil {
		return err
	}
	custom := make(map[int]numberFormat)
	for _, format := range styles.Formats {
		custom[format.ID] = parseFormat(format.Code)
	}
	for _, style := range styles.Cells {
		format, ok := custom[style.Format]
		if !ok {
			format = builtInFormat(style.Format)
		}
		w.formats = append(w.formats, format)
	}
	return nil
}

func (w *workbook) readSharedStrings(name string) error {
	if findPart(w.archive, name) == nil {
		return nil // Some writers link to it even when they have none. A cell that needs one fails.
	}
	part, err := w.openPart(name)
	if err != nil {
		return err
	}
	defer part.Close()
	in := newTokens(part)
	for {
		_, err := in.nextStart("si")
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			w.shared, err = in.appendRichText(w.shared)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if w.sharedEnds = append(w.sharedEnds, uint32(len(w.shared))); len(w.shared)+4*len(w.sharedEnds) > maxSharedBytes {
			return fmt.Errorf("it has more than %d MiB of text: save the sheet as CSV", maxSharedBytes>>20)
		}
	}
}

func (w *workbook) sharedString(i int) (_ []byte, ok bool) {
	if i < 0 || i >= len(w.sharedEnds) {
		return nil, false
	}
	var start uint32
	if i > 0 {
		start = w.sharedEnds[i-1]
	}
	return w.shared[start:w.sharedEnds[i]:w.sharedEnds[i]], true
}
