package parquet

import (
	"encoding/binary"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// RowGroupBytes bounds memory, since a row group is held until it is whole.
const RowGroupBytes = 32 << 20

// Encoding returns the options that every reader takes: zstd, and version 1 pages with plain encoding.
func Encoding() []parquet.WriterOption {
	return []parquet.WriterOption{parquet.Compression(&parquet.Zstd), parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain)}
}

// Writer writes a table with a typed column for each of its own.
type Writer struct {
	file    *parquet.GenericWriter[parquet.Row]
	columns []tablefile.Column

	batch                [][]parquet.Value
	held                 []byte // the batch's cells, to which its values point
	unwritten, unflushed int
}

// NewWriter makes a writer of rows with these columns.
func NewWriter(out io.Writer, columns []tablefile.Column) *Writer {
	pageBytes := min(max(RowGroupBytes/len(columns), 4<<10), parquet.DefaultPageBufferSize)
	options := append(Encoding(), parquet.PageBufferSize(pageBytes))
	group := orderedGroup{Group: make(parquet.Group)}
	for _, c := range columns {
		node := parquet.Optional(nodeOf(c.Type))
		group.Group[c.Name] = node
		group.fields = append(group.fields, parquet.Group{c.Name: node}.Fields()...)
		if c.Wide {
			options = append(options, parquet.SkipPageBounds(c.Name), parquet.SkipPageStatistics(c.Name))
		}
	}
	file := parquet.NewGenericWriter[parquet.Row](out, append(options, parquet.NewSchema("table", group))...)
	return &Writer{file: file, columns: columns, batch: make([][]parquet.Value, len(columns))}
}

func (w *Writer) Write(cells []jsontext.Value) error {
	const batchBytes, valueBytes = 128 << 10, 8
	for i, cell := range cells {
		w.held = append(w.held, cell...)
		value, err := valueOf(w.columns[i].Type, w.held[len(w.held)-len(cell):])
		if err != nil {
			return &tablefile.CellError{Column: i, Cause: err.Error()}
		}
		defined := 1
		if value.IsNull() {
			defined = 0
		}
		w.batch[i] = append(w.batch[i], value.Level(0, defined, i))
		w.unwritten += valueBytes + len(cell)
	}
	if w.unwritten < batchBytes {
		return nil
	}
	return w.writeBatch()
}

func (w *Writer) writeBatch() error {
	for i, column := range w.file.ColumnWriters() {
		if _, err := column.WriteRowValues(w.batch[i]); err != nil {
			return err
		}
		w.batch[i] = w.batch[i][:0]
	}
	w.held, w.unflushed, w.unwritten = w.held[:0], w.unflushed+w.unwritten, 0
	if w.unflushed < RowGroupBytes {
		return nil
	}
	w.unflushed = 0
	return w.file.Flush()
}

// Finish writes the last rows and the footer.
func (w *Writer) Finish() error {
	if w.unwritten > 0 {
		if err := w.writeBatch(); err != nil {
			return err
		}
	}
	return w.file.Close()
}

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

// valueOf converts a cell. It fails rather than round, except to a double.
func valueOf(t table.Type, cell jsontext.Value) (parquet.Value, error) {
	if t.Kind == table.KindText && !table.IsNull(cell) {
		return parquet.ByteArrayValue(table.Text(cell)), nil
	}
	v, err := t.Convert(cell)
	if err != nil || v.Null {
		return parquet.NullValue(), err
	}
	switch t.Kind {
	case table.KindDecimal:
		return decimalValue(t, v.Number), nil
	case table.KindDouble:
		return parquet.DoubleValue(v.Float), nil
	case table.KindBoolean:
		return parquet.BooleanValue(v.Int == 1), nil
	case table.KindDate:
		return parquet.Int32Value(int32(v.Int)), nil
	case table.KindBinary, table.KindJSON:
		return parquet.ByteArrayValue(v.Bytes), nil
	default:
		return parquet.Int64Value(v.Int), nil
	}
}

func decimalValue(t table.Type, n table.Number) parquet.Value {
	switch high, low := n.Unscaled(t.Scale); {
	case t.Precision <= table.TinyDecimal:
		return parquet.Int32Value(int32(low))
	case t.Precision <= table.ShortDecimal:
		return parquet.Int64Value(int64(low))
	default:
		return parquet.FixedLenByteArrayValue(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(high)), low))
	}
}
