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
	"strconv"
	"strings"

	"github.com/klauspost/compress/zip"
)

// maxListed bounds the sheets, links and styles of a workbook. Excel stops at 65,490 styles.
const maxListed = 1 << 18

// workbook is an open workbook.
type workbook struct {
	files       map[string]*zip.File // by their names in lower case
	names       []string             // of the worksheets, in order
	parts       map[string]string    // of each worksheet
	date1904    bool
	recalculate bool           // it asks for its formulas to be calculated when it is opened
	formats     []numberFormat // of each cell style
	shared      sharedStrings

	decimalComma bool // numbers are to be written with one
}

// newWorkbook allows for writers that use another letter case, or backslashes.
func newWorkbook(archive *zip.Reader) *workbook {
	w := &workbook{files: make(map[string]*zip.File), parts: make(map[string]string)}
	for _, file := range archive.File {
		w.files[strings.ToLower(strings.ReplaceAll(file.Name, `\`, "/"))] = file
	}
	return w
}

// IsWorkbook reports whether an archive is a workbook.
func IsWorkbook(archive *zip.Reader) bool { return newWorkbook(archive).mainPart() != "" }

var errFound = errors.New("found")

// mainPart returns the name of the part that lists the sheets, if there is one. The package says where it is.
func (w *workbook) mainPart() string {
	const usual = "xl/workbook.xml"
	links, _ := w.links("") // Some writers leave them out.
	for _, link := range links {
		if link.kind != "officeDocument" {
			continue
		}
		err := w.eachElement(link.part, func(_ string, root xml.StartElement) error {
			if root.Name.Local == "workbook" {
				return errFound
			}
			return io.EOF
		})
		if errors.Is(err, errFound) {
			return link.part
		}
	}
	if w.files[usual] != nil {
		return usual
	}
	return ""
}

// openPart returns what needs no closing.
func (w *workbook) openPart(name string) (io.Reader, error) {
	file := w.files[strings.ToLower(name)]
	if file == nil {
		return nil, fmt.Errorf("its part %.80q is missing", name)
	}
	return file.Open()
}

// eachElement calls visit with the start of each element of a small part, and the name of its parent.
func (w *workbook) eachElement(name string, visit func(parent string, element xml.StartElement) error) error {
	const maxPartBytes = 64 << 20
	part, err := w.openPart(name)
	if err != nil {
		return err
	}
	in, parents := newTokens(io.LimitReader(part, maxPartBytes)), []string{""}
	for {
		element, err := in.nextStart("")
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && (in.depth < 1 || in.depth > min(len(parents), maxDepth*maxDepth)) {
			err = errors.New("its XML is not well formed")
		}
		if err == nil {
			parents = append(parents[:in.depth], element.Name.Local)
			err = visit(parents[in.depth-1], element)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
}

func checkListed(count int) error {
	if count > maxListed {
		return fmt.Errorf("it lists more than %d items", maxListed)
	}
	return nil
}

// link leads from one part to another.
type link struct{ id, kind, part string }

// links returns those of a part, or those of the package if the name is empty.
func (w *workbook) links(from string) (links []link, err error) {
	folder, name := path.Split(from)
	err = w.eachElement(folder+"_rels/"+name+".rels", func(_ string, element xml.StartElement) error {
		target := strings.ReplaceAll(attribute(element, "Target"), `\`, "/")
		if !path.IsAbs(target) {
			target = path.Join("/", folder, target)
		}
		links = append(links, link{id: attribute(element, "Id"), kind: path.Base(attribute(element, "Type")), part: target[1:]})
		return checkListed(len(links))
	})
	return links, err
}

// open reads the list of sheets, the number formats and the shared strings.
func (w *workbook) open() error {
	main := w.mainPart()
	links, err := w.links(main)
	if err != nil {
		return err
	}
	worksheets := make(map[string]string) // as against charts
	var styles, shared string
	for _, link := range links {
		switch link.kind {
		case "worksheet":
			worksheets[link.id] = link.part
		case "styles":
			styles = link.part
		case "sharedStrings":
			shared = link.part
		}
	}
	if err := w.readSheetList(main, worksheets); err != nil {
		return err
	}
	if styles != "" {
		if err := w.readFormats(styles); err != nil {
			return err
		}
	}
	part, err := w.openPart(shared)
	if err != nil {
		return nil //nolint:nilerr // Some writers link to it even when they have none. A cell that needs one fails.
	}
	return w.shared.read(part)
}

func (w *workbook) readSheetList(main string, worksheets map[string]string) error {
	isSet := func(value string) bool { return value == "1" || value == "true" }
	return w.eachElement(main, func(parent string, element xml.StartElement) error {
		switch parent + "/" + element.Name.Local {
		case "workbook/workbookPr":
			w.date1904 = isSet(attribute(element, "date1904"))
		case "workbook/calcPr":
			w.recalculate = isSet(attribute(element, "fullCalcOnLoad"))
		case "sheets/sheet":
			for _, attr := range element.Attr {
				if part, ok := worksheets[attr.Value]; ok && attr.Name.Local == "id" {
					name := attribute(element, "name")
					w.names, w.parts[name] = append(w.names, name), part
					delete(worksheets, attr.Value)
				}
			}
		}
		return nil
	})
}

// SheetNames returns the names of the worksheets, hidden ones included.
func (w *workbook) SheetNames() []string { return w.names }

func (w *workbook) readFormats(part string) error {
	custom := make(map[int]numberFormat)
	var styles []int
	err := w.eachElement(part, func(parent string, element xml.StartElement) error {
		id, _ := strconv.Atoi(attribute(element, "numFmtId")) // Without one it is the general format.
		switch {
		case parent == "numFmts":
			custom[id] = parseFormat(attribute(element, "formatCode"))
		case parent == "cellXfs" && element.Name.Local == "xf":
			styles = append(styles, id)
		}
		return checkListed(len(custom) + len(styles))
	})
	for _, id := range styles {
		format, ok := custom[id]
		if !ok {
			format = builtInFormat(id)
		}
		w.formats = append(w.formats, format)
	}
	return err
}
