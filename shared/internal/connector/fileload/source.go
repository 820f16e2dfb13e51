package fileload

import (
	"errors"
	"io"
	"strings"

	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// foreignFiles are what people give by mistake, known by their first bytes.
var foreignFiles = []struct {
	offset       int
	magic, cause string
}{
	{0, "\xd0\xcf\x11\xe0", "an old Excel workbook (.xls), or one with a password: save it as .xlsx with none, or as CSV"},
	{0, "Obj\x01", "Avro: convert it to NDJSON"},
	{0, "ARROW1\x00", "Arrow: convert it to CSV or NDJSON"},
	{0, "SQLite format 3\x00", "an SQLite database: export a table as CSV"},
	{0, "%PDF-", "a PDF document"},
	{0, "<?xml", "XML: convert it to CSV or NDJSON"},
	{0, "<!DOCTYPE ", "a web page, as a failed download leaves"},
	{0, "<!doctype ", "a web page, as a failed download leaves"},
	{0, "<html", "a web page, as a failed download leaves"},
	{0, "\xfd7zXZ\x00", "compressed with xz: unpack it, or use gzip"},
	{4, "1AY&SY", "compressed with bzip2: unpack it, or use gzip"},
	{0, "7z\xbc\xaf", "a 7-Zip archive: unpack it"},
	{257, "ustar\x00", "a tar archive: unpack it"},
	{257, "ustar  \x00", "a tar archive: unpack it"},
	{0, "\xff\xfe\x00\x00", "UTF-32: save it as UTF-8"},
	{0, "\x00\x00\xfe\xff", "UTF-32: save it as UTF-8"},
}

// refuseForeign returns an error if a file starts as one of foreignFiles does.
func refuseForeign(start string) error {
	for _, foreign := range foreignFiles {
		if strings.HasPrefix(start[min(foreign.offset, len(start)):], foreign.magic) {
			return tablefile.Errorf(0, "the file is %s", foreign.cause)
		}
	}
	return nil
}

// source marks the errors of the reader that a file comes from, so that a download that breaks off
// is never taken for a file that ends early.
type source struct{ io.Reader }

type sourceError struct{ cause error }

func (e *sourceError) Error() string { return "reading the file: " + e.cause.Error() }

// Is matches what the cause does, but for the two errors by which parsers know the end.
func (e *sourceError) Is(target error) bool {
	return target != io.EOF && target != io.ErrUnexpectedEOF && errors.Is(e.cause, target)
}

func (s source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && err != io.EOF { // Only a bare io.EOF is the end.
		err = &sourceError{err}
	}
	return n, err
}
