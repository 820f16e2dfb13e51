// Package fileload opens a file for a load: it unpacks it, tells its format, and hands it to that format's reader.
package fileload

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/csv"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/json"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/parquet"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/text"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/xlsx"
)

// Source returns the rows of a file, which can be read once.
func Source(in io.Reader) load.Source {
	return func(ctx context.Context, name string, given tablefile.Format,
		options func(tablefile.Format) tablefile.Options) (*load.File, error) {
		piped := interruptible(ctx, in)
		content, err := unpack(piped, name)
		if err != nil {
			piped.Close()
			return nil, err
		}
		content.closers = append(content.closers, piped)
		file := &load.File{Format: cmp.Or(given, content.format), Close: content.close}
		if err := open(file, content, options(file.Format), given != ""); err != nil {
			file.Close()
			return nil, err
		}
		return file, nil
	}
}

func open(file *load.File, content *unpacked, options tablefile.Options, formatWasGiven bool) (err error) {
	binary := []tablefile.Format{tablefile.XLSX, tablefile.Parquet}
	if file.Format != content.format && (slices.Contains(binary, file.Format) || slices.Contains(binary, content.format)) {
		return tablefile.Errorf(0, "the format was given as %s, but the file is %s", file.Format, content.format)
	}
	if err := file.Format.CheckReading(options.Reading); err != nil {
		return err
	}
	switch file.Format {
	case tablefile.XLSX:
		var book io.Closer
		file.Rows, book, err = xlsx.NewReader(content.archive, options)
		file.Footer, _ = file.Rows.(tablefile.Footer)
		content.closers = append(content.closers, book)
	case tablefile.Parquet:
		file.Rows, err = parquet.NewReader(content.spooled, options)
	default:
		err = openText(file, content.text, options, formatWasGiven)
	}
	if err != nil || file.Rows == nil || formatWasGiven {
		return err
	}
	if header, _ := file.Rows.Header(); isExport(header.Names) {
		return tablefile.Errorf(header.Line, "this table was written by `sealfeed export`, and loading it would "+
			"bring deleted keys back and store columns such as _offset as data: "+
			"export as .ndjson, which loads back exactly, or give --format %s to load it as plain rows", file.Format)
	}
	return nil
}

func openText(file *load.File, raw *bufio.Reader, options tablefile.Options, formatWasGiven bool) error {
	decoded, err := text.NewReader(raw, options.Encoding)
	if err != nil {
		return err
	}
	file.Text = decoded
	var lines io.Reader = decoded
	if options.SkipFooter > 0 {
		skipper := csv.SkipFooter(lines, options.SkipFooter)
		lines, file.Footer = skipper, skipper
	}
	in := bufio.NewReaderSize(lines, tablefile.SampleBytes)
	sample, err := text.Peek(in, tablefile.SampleBytes)
	if err != nil {
		return err
	}
	start := bytes.TrimSpace(sample)
	switch {
	case len(start) == 0 && len(sample) < tablefile.SampleBytes:
		return tablefile.Errorf(0, "the file is empty")
	case bytes.HasPrefix(start, []byte("```")) && options.FirstLine == 0:
		return tablefile.Errorf(1+bytes.Count(sample[:bytes.IndexByte(sample, '`')], []byte("\n")),
			"the file starts with a Markdown code fence: remove the ``` lines")
	case file.Format == tablefile.CSV || file.Format == tablefile.TSV:
		file.Rows, err = csv.NewReader(in, options, csv.Separators(file.Format, formatWasGiven))
	case file.Format == tablefile.Records || (!formatWasGiven && json.StartsWithReadRecord(start)):
		file.Records = json.NewRecordReader(in, options)
	default:
		file.Rows = json.NewReader(in, options)
	}
	return err
}

// isExport recognizes the header of an export, even after a spreadsheet has moved or dropped some of a CSV file's columns.
func isExport(columns []string) bool {
	has := func(names ...string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(columns, name) })
	}
	return has("_key", "_tombstone") || has("_offset", "_commit") || has("offset", "commit", "tombstone", "form", "value_bytes")
}

// interruptible returns a reader that fails once ctx ends, even while in, such as a silent pipe, blocks.
func interruptible(ctx context.Context, in io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		stop := context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
		defer stop()
		_, err := io.Copy(writer, struct{ io.Reader }{in}) // The struct hides WriteTo, which rewords errors.
		writer.CloseWithError(err)
	}()
	return reader
}
