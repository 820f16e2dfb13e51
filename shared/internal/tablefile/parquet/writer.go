package parquet

import (
	"encoding/binary"
	"io"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// RowGroupBytes bounds memory, since a row group is held until it is whole.
const RowGroupBytes = 32 << 20

var codec = &zstd.Codec{Level: zstd.SpeedFastest}

// Encoding returns the options that every reader takes: zstd, and version 1 pages with plain encoding.
func Encoding() []parquet.WriterOption {
	return []parquet.WriterOption{parquet.Compression(codec), parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain)}
}

// Writer writes a table with a typed column for each of its own.
type Writer struct {
	file      *parquet.GenericWriter[parquet.Row]
	workers   []columnWorker
	unflushed atomic.Int64 // bytes
}

// columnWorker is the memory that one goroutine reuses for each column that it writes.
type columnWorker struct {
	values []parquet.Value
	bytes  int64  // of the text and binary values
	held   []byte // long decimals, to which values point
}

// NewWriter makes a writer of rows with these columns.
func NewWriter(out io.Writer, columns []tablefile.Column) *Writer {
	pageBytes := min(max(RowGroupBytes/len(columns), 4<<10), parquet.DefaultPageBufferSize)
	options := append(Encoding(), parquet.PageBufferSize(pageBytes))
	group := orderedGroup{Group: make(parquet.Group)}
	for _, c := range columns {
		node := parquet.Optional(nodeOf(c.Type))
		if c.ID != 0 {
			node = parquet.FieldID(node, c.ID)
		}
		group.Group[c.Name] = node
		group.fields = append(group.fields, parquet.Group{c.Name: node}.Fields()...)
		if c.Wide {
			options = append(options, parquet.SkipPageBounds(c.Name), parquet.SkipPageStatistics(c.Name))
		}
	}
	file := parquet.NewGenericWriter[parquet.Row](out, append(options, parquet.NewSchema("table", group))...)
	return &Writer{file: file, workers: make([]columnWorker, min(runtime.GOMAXPROCS(0), len(columns)))}
}

// Write adds rows of batches that start with the writer's columns. It encodes the columns side by side.
func (w *Writer) Write(from []arrow.Batch, picks []arrow.Pick) error {
	columns := w.file.ColumnWriters()
	var taken atomic.Int64
	group := workgroup.New()
	for i := range w.workers {
		group.Go(func() error {
			for column := int(taken.Add(1)) - 1; column < len(columns); column = int(taken.Add(1)) - 1 {
				size, err := w.workers[i].write(columns[column], column, from, picks)
				if err != nil {
					return err
				}
				w.unflushed.Add(size)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil || w.unflushed.Load() < RowGroupBytes {
		return err
	}
	w.unflushed.Store(0)
	return w.file.Flush()
}

// write adds rows to one column, and returns about how many bytes they have.
func (w *columnWorker) write(out *parquet.ColumnWriter, column int, from []arrow.Batch, picks []arrow.Pick) (int64, error) {
	const valuesAtOnce, valueBytes = 1024, 8 // So few stay in the processor's cache.
	w.bytes = 0
	for some := range slices.Chunk(picks, valuesAtOnce) {
		w.values, w.held = w.values[:0], w.held[:0]
		for _, pick := range some {
			in, row := &from[pick.Batch][column], int(pick.Row)
			if in.IsNull(row) {
				w.values = append(w.values, parquet.NullValue().Level(0, 0, column))
				continue
			}
			w.values = append(w.values, w.valueOf(in, row).Level(0, 1, column))
		}
		if _, err := out.WriteRowValues(w.values); err != nil {
			return 0, err
		}
	}
	return w.bytes + valueBytes*int64(len(picks)), nil
}

// Finish writes the last rows and the footer.
func (w *Writer) Finish() error { return w.file.Close() }

// orderedGroup is a group whose fields keep their order. The library's own sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func nodeOf(t table.Type) parquet.Node {
	switch t.Kind {
	case table.KindInteger:
		return parquet.Int(64)
	case table.KindDecimal:
		if t.Precision <= table.TinyDecimal {
			return parquet.Decimal(t.Scale, t.Precision, parquet.Int32Type)
		}
		if t.Precision <= table.ShortDecimal {
			return parquet.Decimal(t.Scale, t.Precision, parquet.Int64Type)
		}
		return parquet.Decimal(t.Scale, t.Precision, parquet.FixedLenByteArrayType(16))
	case table.KindDouble:
		return parquet.Leaf(parquet.DoubleType)
	case table.KindBoolean:
		return parquet.Leaf(parquet.BooleanType)
	case table.KindDate:
		return parquet.Date()
	case table.KindTime:
		return parquet.TimeAdjusted(parquet.Microsecond, false)
	case table.KindTimestamp, table.KindTimestampTZ:
		return parquet.TimestampAdjusted(parquet.Microsecond, t.Kind == table.KindTimestampTZ)
	case table.KindBinary:
		return parquet.Leaf(parquet.ByteArrayType)
	case table.KindJSON:
		return parquet.JSON()
	default:
		return parquet.String()
	}
}

func (w *columnWorker) valueOf(in *arrow.Column, row int) parquet.Value {
	switch in.Type.Kind {
	case table.KindInteger, table.KindTime, table.KindTimestamp, table.KindTimestampTZ:
		return parquet.Int64Value(in.Int(row))
	case table.KindDecimal:
		return w.decimalOf(in, row)
	case table.KindDouble:
		return parquet.DoubleValue(in.Float(row))
	case table.KindBoolean:
		return parquet.BooleanValue(in.Int(row) == 1)
	case table.KindDate:
		return parquet.Int32Value(int32(in.Int(row)))
	default:
		value := in.Bytes(row)
		w.bytes += int64(len(value))
		return parquet.ByteArrayValue(value)
	}
}

func (w *columnWorker) decimalOf(in *arrow.Column, row int) parquet.Value {
	switch high, low := in.Decimal(row); {
	case in.Type.Precision <= table.TinyDecimal:
		return parquet.Int32Value(int32(low))
	case in.Type.Precision <= table.ShortDecimal:
		return parquet.Int64Value(int64(low))
	default:
		w.held = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(w.held, uint64(high)), low)
		return parquet.FixedLenByteArrayValue(w.held[len(w.held)-16:])
	}
}
