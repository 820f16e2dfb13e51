package fileload

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"

	"github.com/sealfeed/sealfeed/shared/internal/scratch"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/text"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/xlsx"
)

// A file is taken for a bomb if it unpacks to more than bombBytes, and to more than bombRatio times its size.
// No table with keys packs so well.
const (
	bombBytes = 1 << 30
	bombRatio = 128
)

var errBomb = tablefile.Errorf(0,
	"the file unpacks to more than 1 GiB, and to over %d times its size: if it is really a table, unpack it first",
	bombRatio)

// unpacked is a file without its compression. It has one of text, archive and spooled, as its format needs.
type unpacked struct {
	format  tablefile.Format
	text    *bufio.Reader
	archive *zip.Reader       // a workbook
	spooled *io.SectionReader // Parquet
	closers []io.Closer
}

func (u *unpacked) close() {
	for _, closer := range slices.Backward(u.closers) {
		_ = closer.Close() // Nothing more is wanted of any.
	}
}

// unpack undoes gzip, zstd and zip, whatever the file's name, and refuses the kinds of file that cannot be read.
func unpack(in io.Reader, name string) (*unpacked, error) {
	u := new(unpacked)
	if err := u.open(source{in}, name, nil); err != nil {
		u.close()
		return nil, err
	}
	return u, nil
}

// open takes off one layer of packing, below those that are already undone.
func (u *unpacked) open(in io.Reader, name string, undone []string) error {
	file := bufio.NewReaderSize(in, text.ChunkBytes)
	start, err := text.Peek(file, 4096)
	if err != nil {
		return err
	}
	for _, c := range compressions {
		if !c.magic(start) {
			continue
		}
		if slices.Contains(undone, c.name) {
			return tablefile.Errorf(0, "the file is compressed with %s twice: unpack it once", c.name)
		}
		content, err := u.decompress(file, c)
		if err != nil {
			return err
		}
		return u.open(content, name, append(undone, c.name))
	}
	switch {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("PK\x05\x06")):
		return u.openZip(file, undone)
	case bytes.HasPrefix(start, []byte("PAR1\x15")):
		u.format = tablefile.Parquet
		u.spooled, err = u.spool(file)
		return err
	}
	u.format, u.text = textFormat(name, start), file
	return refuseForeign(string(start))
}

type compression struct {
	name  string
	magic func(start []byte) bool
	open  func(io.Reader) (io.ReadCloser, error)
}

var compressions = []compression{{
	name:  "gzip",
	magic: func(start []byte) bool { return bytes.HasPrefix(start, []byte("\x1f\x8b")) },
	open:  func(in io.Reader) (io.ReadCloser, error) { return gzip.NewReader(in) },
}, {
	name: "zstd",
	magic: func(start []byte) bool { // The second is a skippable frame, with which pzstd starts.
		return bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")) || bytes.HasPrefix(start, []byte("\x50\x2a\x4d\x18"))
	},
	open: func(in io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	},
}}

// decompress first unpacks the start of the stream to nowhere, which finds a bomb far sooner than parsing it would.
// A larger file may unpack to any size, since a snapshot writes only the rows that differ.
func (u *unpacked) decompress(in io.Reader, c compression) (io.Reader, error) {
	start, err := io.ReadAll(io.LimitReader(in, bombBytes/bombRatio))
	if err != nil {
		return nil, err
	}
	if trial, err := c.open(bytes.NewReader(start)); err == nil {
		size, _ := io.CopyN(io.Discard, trial, bombBytes+1) // The real reading reports damage.
		_ = trial.Close()
		if size > bombBytes {
			return nil, errBomb
		}
	}
	content, err := c.open(io.MultiReader(bytes.NewReader(start), in))
	if err != nil {
		return nil, damaged(c.name, err)
	}
	u.closers = append(u.closers, content)
	return unpacker{content, c.name}, nil
}

// openZip opens a workbook, or the one file in any other archive.
func (u *unpacked) openZip(in io.Reader, undone []string) error {
	file, err := u.spool(in)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return tablefile.Errorf(0, "the workbook or zip archive is damaged or was cut short (%v): copy the file again", err)
	}
	var names []string
	var table *zip.File
	for _, entry := range archive.File {
		if entry.UncompressedSize64 > uint64(max(bombBytes, bombRatio*file.Size())) { // Reading an entry fails past the size that it declares.
			return errBomb
		}
		isMetadata := strings.HasPrefix(entry.Name, "__MACOSX/") || strings.HasPrefix(path.Base(entry.Name), ".")
		if !isMetadata && !entry.FileInfo().IsDir() {
			names, table = append(names, entry.Name), entry
		}
	}
	switch {
	case xlsx.IsWorkbook(archive):
		u.format, u.archive = tablefile.XLSX, archive
		return nil
	case slices.Contains(names, "mimetype"), slices.Contains(names, "[Content_Types].xml"):
		return tablefile.Errorf(0, "the file is an office document, but not an .xlsx workbook: save the sheet as .xlsx or CSV")
	case slices.Contains(undone, "zip"):
		return tablefile.Errorf(0, "the file is a zip archive inside another: unzip it")
	case len(names) == 0:
		return tablefile.Errorf(0, "the zip archive is empty")
	case len(names) > 1:
		return tablefile.Errorf(0, "the zip archive holds %d files (%s), but must hold one table: unzip it",
			len(names), tablefile.ListNames(names))
	case table.Flags&1 != 0:
		return tablefile.Errorf(0, "the zip archive has a password: unzip it")
	}
	content, err := table.Open()
	if err != nil {
		return tablefile.Errorf(0, "the zip archive cannot be read (%v): unzip it", err)
	}
	u.closers = append(u.closers, content)
	return u.open(unpacker{content, "zip"}, table.Name, append(undone, "zip"))
}

// spool copies a file to disk, for a format that is read from its end.
func (u *unpacked) spool(in io.Reader) (*io.SectionReader, error) {
	file, err := scratch.Create(os.TempDir())
	if err != nil {
		return nil, err
	}
	u.closers = append(u.closers, file)
	size, err := io.Copy(file, in)
	return io.NewSectionReader(file, 0, size), err
}

// unpacker rewords the errors of a decompressor as faults of the file.
type unpacker struct {
	in   io.Reader
	kind string
}

func (u unpacker) Read(p []byte) (int, error) {
	n, err := u.in.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(u.kind, err)
	}
	return n, err
}

func damaged(kind string, err error) error {
	_, fromSource := errors.AsType[*sourceError](err)
	_, fromOuterLayer := errors.AsType[*tablefile.Error](err)
	switch {
	case fromSource || fromOuterLayer:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return tablefile.Errorf(0, "the %s data ends early: the file was cut short, so copy it again", kind)
	}
	return tablefile.Errorf(0, "the %s data is damaged (%v): copy the file again", kind, err)
}
