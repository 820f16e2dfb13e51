package export

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"
)

// columnTypes returns the type of each column.
func (t *Table) columnTypes() ([]Type, error) {
	types := make([]Type, len(t.columns))
	for i, c := range t.columns {
		if types[i] = c.profile.inferred(); c == t.all[keyID] {
			types[i] = Type{kind: kindText}
		}
	}
	names := t.Columns()
	for _, name := range slices.Sorted(maps.Keys(t.options.Types)) {
		i := slices.Index(names, name)
		if i < 0 {
			i = slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
		}
		if i < 0 {
			return nil, fmt.Errorf("--type names the column %.80q, but the table has only %.40q", name, names)
		}
		types[i] = t.columns[i].profile.completed(t.options.Types[name])
	}
	return types, nil
}

// orderedGroup is a group whose fields keep their order. The library's own sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (t Type) node() parquet.Node {
	switch t.kind {
	case kindInteger:
		return parquet.Int(64)
	case kindDecimal:
		if t.precision <= tinyDecimal {
			return parquet.Decimal(t.scale, t.precision, parquet.Int32Type)
		}
		if t.precision <= shortDecimal {
			return parquet.Decimal(t.scale, t.precision, parquet.Int64Type)
		}
		return parquet.Decimal(t.scale, t.precision, parquet.FixedLenByteArrayType(16))
	case kindDouble:
		return parquet.Leaf(parquet.DoubleType)
	case kindBoolean:
		return parquet.Leaf(parquet.BooleanType)
	case kindDate:
		return parquet.Date()
	case kindTimestamp:
		return parquet.TimestampAdjusted(parquet.Microsecond, t.utc)
	case kindJSON:
		return parquet.JSON()
	default:
		return parquet.String()
	}
}

func (t *Table) newParquetWriter(out io.Writer, types []Type) *parquet.GenericWriter[parquet.Row] {
	const widestWithBounds = 256
	options := []parquet.WriterOption{ // as in writeParquet
		parquet.Compression(&parquet.Zstd), parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain),
		parquet.PageBufferSize(min(max(rowGroupBytes/len(types), 4<<10), parquet.DefaultPageBufferSize)),
	}
	group := orderedGroup{Group: make(parquet.Group)}
	for i, c := range t.columns {
		node := parquet.Optional(types[i].node())
		group.Group[c.name] = node
		group.fields = append(group.fields, parquet.Group{c.name: node}.Fields()...)
		if c.profile.widest > widestWithBounds {
			options = append(options, parquet.SkipPageBounds(c.name), parquet.SkipPageStatistics(c.name))
		}
	}
	return parquet.NewGenericWriter[parquet.Row](out, append(options, parquet.NewSchema("table", group))...)
}

func (t *Table) writeParquet(ctx context.Context, out io.Writer) error {
	const batchBytes, valueBytes = 128 << 10, 8
	types, err := t.columnTypes()
	if err != nil {
		return err
	}
	w := t.newParquetWriter(out, types)
	batch := make([][]parquet.Value, len(types))
	var held []byte // the batch's cells, to which its values point
	var unwritten, unflushed int
	write := func() error {
		for i, column := range w.ColumnWriters() {
			if _, err := column.WriteRowValues(batch[i]); err != nil {
				return err
			}
			batch[i] = batch[i][:0]
		}
		held, unflushed, unwritten = held[:0], unflushed+unwritten, 0
		if unflushed < rowGroupBytes {
			return nil
		}
		unflushed = 0
		return w.Flush()
	}
	err = t.Each(ctx, func(row Row) error {
		for i, cell := range row.Cells {
			held = append(held, cell...)
			value, ok := types[i].value(held[len(held)-len(cell):])
			if !ok {
				return t.cellError(row, i, fmt.Errorf("%.40q is not of the type %s", Text(cell), types[i]))
			}
			defined := 1
			if value.IsNull() {
				defined = 0
			}
			batch[i], unwritten = append(batch[i], value.Level(0, defined, i)), unwritten+valueBytes+len(cell)
		}
		if unwritten < batchBytes {
			return nil
		}
		return write()
	})
	if err == nil && unwritten > 0 {
		err = write()
	}
	if err != nil {
		return err
	}
	return w.Close()
}

// value converts a cell. It fails rather than round, except to a double.
func (t Type) value(cell jsontext.Value) (_ parquet.Value, ok bool) {
	const secondsPerDay = 24 * 60 * 60
	text := Text(cell)
	switch {
	case isNull(cell):
		return parquet.NullValue(), true
	case t.kind == kindText:
		return parquet.ByteArrayValue(text), true
	case t.kind == kindJSON:
		return parquet.ByteArrayValue(cell), true
	case len(text) == 0:
		return parquet.NullValue(), true
	case t.kind == kindDouble:
		f, err := strconv.ParseFloat(string(text), 64)
		return parquet.DoubleValue(f), err == nil
	case t.kind == kindBoolean:
		b, err := strconv.ParseBool(string(text))
		return parquet.BooleanValue(b), err == nil
	case t.kind == kindDate:
		day, zoned, ok := parseTime(text)
		return parquet.Int32Value(int32(day.Unix() / secondsPerDay)), ok && !zoned && day.Unix()%secondsPerDay == 0 && day.Nanosecond() == 0
	case t.kind == kindTimestamp:
		moment, zoned, ok := parseTime(text)
		return parquet.Int64Value(moment.UnixMicro()), ok && zoned == t.utc && moment.Nanosecond()%1000 == 0
	}
	return t.exactValue(text)
}

// exactValue converts to an integer or a decimal.
func (t Type) exactValue(text []byte) (_ parquet.Value, ok bool) {
	precision := t.precision
	if t.kind == kindInteger {
		precision = longDecimal // ParseInt has the last word.
	}
	n, ok := parseNumber(text)
	if !ok {
		return parquet.Value{}, false
	}
	var buffer [longDecimal + 2]byte
	digits, ok := n.appendUnscaled(buffer[:0], precision, t.scale)
	switch {
	case !ok:
		return parquet.Value{}, false
	case t.precision > shortDecimal:
		return parquet.FixedLenByteArrayValue(int128(digits)), true
	case t.kind == kindDecimal && t.precision <= tinyDecimal:
		unscaled, err := strconv.ParseInt(string(digits), 10, 32)
		return parquet.Int32Value(int32(unscaled)), err == nil
	}
	unscaled, err := strconv.ParseInt(string(digits), 10, 64)
	return parquet.Int64Value(unscaled), err == nil
}
