// Package export writes records as NDJSON, CSV or Parquet, and a feed's table as those or a workbook, in
// bounded memory. Only the command line uses it.
package export

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// ChooseFormat returns the format of that name, or if name is empty, that of the path's extension before any .gz.
func ChooseFormat(name, path string) (tablefile.Format, error) {
	return chooseFormat(name, path, []string{string(tablefile.NDJSON), string(tablefile.CSV), string(tablefile.Parquet)})
}

// ChooseTableFormat is [ChooseFormat] for a [Table].
func ChooseTableFormat(name, path string) (tablefile.Format, error) {
	return chooseFormat(name, path, []string{
		string(tablefile.NDJSON), string(tablefile.CSV), string(tablefile.XLSX), string(tablefile.Parquet),
	})
}

func chooseFormat(name, path string, formats []string) (tablefile.Format, error) {
	list := func(prefix string) string {
		last := len(formats) - 1
		return prefix + strings.Join(formats[:last], ", "+prefix) + " or " + prefix + formats[last]
	}
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
	if slices.Contains([]string{".zst", ".zip", ".bz2", ".xz", ".lz4", ".7z", ".tgz", ".gzip"}, extension) {
		return "", fmt.Errorf("the name %q promises a compression that Sealfeed does not write: end it in .gz, or use a pipe", path)
	}
	asked := cmp.Or(name, strings.TrimPrefix(extension, "."))
	switch format := tablefile.Format(strings.ToLower(asked)); {
	case slices.Contains(formats, string(format)):
		return format, nil
	case format == "jsonl":
		return tablefile.NDJSON, nil
	case name == "":
		return "", fmt.Errorf("the name %q does not tell the format: end it in %s, or give --format", path, list("."))
	}
	return "", fmt.Errorf("unknown format %.40q: use %s", name, list(""))
}

// Records is what is exported: sealed records with their payloads. An error ends the export.
type Records = iter.Seq2[api.Record, error]

// Write writes the records to w and returns their number. CSV waits in a file in scratchDir, or the
// system's folder for that if it is empty, until its columns are known.
func Write(ctx context.Context, w io.Writer, format tablefile.Format, records Records, scratchDir string) (count int64, err error) {
	each := func(add func(*api.Record) error) error {
		for record, err := range records {
			if err == nil {
				err = add(&record)
			}
			if err != nil {
				return err
			}
			count++
		}
		return ctx.Err()
	}
	out := bufio.NewWriterSize(w, 256<<10)
	switch format {
	case tablefile.NDJSON:
		err = writeNDJSON(out, each)
	case tablefile.CSV:
		err = writeCSV(ctx, out, each, scratchDir)
	case tablefile.Parquet:
		err = writeParquet(out, each)
	default:
		err = fmt.Errorf("unknown format %q", format)
	}
	if err != nil {
		return 0, err
	}
	return count, out.Flush()
}

// source calls add for each record, and stops at the first error.
type source func(add func(*api.Record) error) error

func writeNDJSON(out io.Writer, each source) error {
	var line []byte
	return each(func(r *api.Record) error {
		line = append(r.AppendJSON(line[:0]), '\n')
		_, err := out.Write(line)
		return err
	})
}
