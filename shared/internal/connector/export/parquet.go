package export

import (
	"encoding/hex"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	parquetfile "github.com/sealfeed/sealfeed/shared/internal/tablefile/parquet"
)

// parquetRow is the schema. It is the same for every feed, so that exports can be queried together.
type parquetRow struct {
	Offset      int64             `parquet:"offset"`
	Commit      int64             `parquet:"commit"`
	Stream      int64             `parquet:"stream"`
	Seq         int64             `parquet:"seq"`
	Time        int64             `parquet:"time,timestamp(microsecond)"`
	Key         *string           `parquet:"key"`
	Version     *int64            `parquet:"version"`
	Tombstone   bool              `parquet:"tombstone"`
	Form        string            `parquet:"form,dict"`
	Value       *string           `parquet:"value"`
	ValueBytes  *[]byte           `parquet:"value_bytes"`
	Headers     map[string]string `parquet:"headers"`
	Fingerprint *string           `parquet:"fingerprint"`
}

func rowOf(r *api.Record) parquetRow {
	row := parquetRow{
		Offset: int64(r.Offset), Commit: int64(r.Commit), Stream: int64(r.Stream), Seq: int64(r.Seq),
		Time: r.Time.UnixMicro(), Headers: r.Headers,
	}
	if r.Key != "" {
		row.Key, row.Version = new(r.Key), new(r.Version)
	}
	switch r.Form {
	case api.Tombstone:
		row.Form, row.Tombstone = "tombstone", true
	case api.Binary:
		row.Form, row.ValueBytes = "binary", new(append([]byte{}, r.Value...))
	case api.JSON:
		row.Form, row.Value = "json", new(string(r.Value))
	default:
		row.Form, row.Value = "text", new(string(r.Value))
	}
	if len(r.Fingerprint) > 0 {
		row.Fingerprint = new(hex.EncodeToString(r.Fingerprint))
	}
	return row
}

func writeParquet(out io.Writer, each source) error {
	// Bounds on payloads would copy whole values into the footer.
	w := parquet.NewGenericWriter[parquetRow](out, append(parquetfile.Encoding(),
		parquet.SkipPageBounds("value"), parquet.SkipPageBounds("value_bytes"),
		parquet.SkipPageStatistics("value"), parquet.SkipPageStatistics("value_bytes"))...)
	var rows []parquetRow
	var unwritten, unflushed int64
	write := func() error {
		_, err := w.Write(rows)
		rows, unflushed, unwritten = rows[:0], unflushed+unwritten, 0
		if err != nil || unflushed < parquetfile.RowGroupBytes {
			return err
		}
		unflushed = 0
		return w.Flush()
	}
	err := each(func(r *api.Record) error {
		const fixedBytes = 64
		rows = append(rows, rowOf(r))
		if unwritten += fixedBytes + record.Bytes(r); unwritten < 128<<10 {
			return nil
		}
		return write()
	})
	if err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	return w.Close()
}
