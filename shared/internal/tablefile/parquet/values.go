package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// appendFunc appends a value that a [decoder] has given, as JSON.
type appendFunc func(b, value []byte) ([]byte, error)

// valueType is what a leaf's values mean.
type valueType struct {
	table.Type // undecided if no type holds them all, so that the cells decide
	appendJSON appendFunc
	lacks      string // the name of a type that cannot be read
}

func of(kind table.Kind, appendJSON appendFunc) valueType {
	return valueType{Type: table.Type{Kind: kind}, appendJSON: appendJSON}
}

func lacking(name string) valueType { return valueType{lacks: name} }

// sizeOf returns the bytes in each of a leaf's values, which is 0 for booleans and byte arrays.
func sizeOf(element format.SchemaElement) (size int, ok bool) {
	switch element.Type.V {
	case format.Boolean, format.ByteArray:
		return 0, true
	case format.Int32, format.Float:
		return 4, true
	case format.Int64, format.Double:
		return 8, true
	case format.Int96:
		return 12, true
	default:
		return int(element.TypeLength.V), element.Type.V == format.FixedLenByteArray && element.TypeLength.V > 0
	}
}

// logicalType returns a leaf's annotation, in its present form even if the file has only the older one.
func logicalType(element format.SchemaElement) format.LogicalTypeValue {
	if element.LogicalType.Value != nil || !element.ConvertedType.Valid {
		return element.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	return map[deprecated.ConvertedType]format.LogicalTypeValue{
		deprecated.UTF8:            &format.StringType{},
		deprecated.Enum:            &format.EnumType{},
		deprecated.Json:            &format.JsonType{},
		deprecated.Bson:            &format.BsonType{},
		deprecated.Decimal:         &format.DecimalType{Scale: element.Scale.V, Precision: element.Precision.V},
		deprecated.Date:            &format.DateType{},
		deprecated.TimeMillis:      &format.TimeType{Unit: millis},
		deprecated.TimeMicros:      &format.TimeType{Unit: micros},
		deprecated.TimestampMillis: &format.TimestampType{Unit: millis, IsAdjustedToUTC: true},
		deprecated.TimestampMicros: &format.TimestampType{Unit: micros, IsAdjustedToUTC: true},
		deprecated.Uint32:          &format.IntType{},
		deprecated.Uint64:          &format.IntType{},
	}[element.ConvertedType.V]
}

// valueTypeOf ignores an annotation that does not suit the physical type, as Arrow does.
func valueTypeOf(element format.SchemaElement, size int) valueType {
	physical := element.Type.V
	isInteger := physical == format.Int32 || physical == format.Int64
	isBytes := physical == format.ByteArray || physical == format.FixedLenByteArray
	if isConverted(element, deprecated.Interval) {
		return lacking("INTERVAL")
	}
	t, suits := valueType{}, false
	switch logical := logicalType(element).(type) {
	case nil:
	case *format.NullType:
		t, suits = of(table.KindUndecided, physicalType(physical).appendJSON), true
	case *format.StringType, *format.EnumType:
		t, suits = of(table.KindText, appendString), isBytes
	case *format.JsonType:
		t, suits = of(table.KindJSON, appendJSON), isBytes
	case *format.UUIDType:
		t, suits = of(table.KindText, appendUUID), isBytes && size == 16
	case *format.Float16Type:
		t, suits = of(table.KindDouble, appendHalf), isBytes && size == 2
	case *format.IntType:
		t, suits = unsignedType(size), isInteger && !logical.IsSigned
	case *format.DecimalType:
		t, suits = decimalType(int(logical.Precision), int(logical.Scale), isInteger), isInteger || isBytes
	case *format.DateType:
		t, suits = of(table.KindDate, appendDate), physical == format.Int32
	case *format.TimeType:
		t, suits = timeType(perSecond(logical.Unit)), isInteger
	case *format.TimestampType:
		t, suits = timestampType(perSecond(logical.Unit), logical.IsAdjustedToUTC), physical == format.Int64
	default:
		return lacking(logical.String())
	}
	if !suits {
		return physicalType(physical)
	}
	return t
}

func physicalType(physical format.Type) valueType {
	switch physical {
	case format.Boolean:
		return of(table.KindBoolean, func(b, v []byte) ([]byte, error) { return strconv.AppendBool(b, v[0] != 0), nil })
	case format.Int32, format.Int64:
		return of(table.KindInteger, func(b, v []byte) ([]byte, error) { return strconv.AppendInt(b, integer(v), 10), nil })
	case format.Float:
		return of(table.KindDouble, func(b, v []byte) ([]byte, error) {
			return appendFloat(b, float64(math.Float32frombits(binary.LittleEndian.Uint32(v))), 32), nil
		})
	case format.Double:
		return of(table.KindDouble, func(b, v []byte) ([]byte, error) {
			return appendFloat(b, math.Float64frombits(binary.LittleEndian.Uint64(v)), 64), nil
		})
	case format.Int96:
		return of(table.KindTimestamp, appendInt96)
	default:
		return of(table.KindBinary, func(b, v []byte) ([]byte, error) {
			return append(base64.StdEncoding.AppendEncode(append(b, '"'), v), '"'), nil
		})
	}
}

func integer(v []byte) int64 {
	if len(v) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(v)))
	}
	return int64(binary.LittleEndian.Uint64(v))
}

func unsignedType(size int) valueType {
	if size == 4 {
		return of(table.KindInteger, func(b, v []byte) ([]byte, error) { return strconv.AppendUint(b, uint64(uint32(integer(v))), 10), nil })
	}
	// It is an integer unless some cell is too large for one.
	return of(table.KindInteger, func(b, v []byte) ([]byte, error) { return strconv.AppendUint(b, uint64(integer(v)), 10), nil })
}

func appendString(b, v []byte) ([]byte, error) {
	b, err := jsontext.AppendQuote(b, v)
	if err != nil {
		return nil, fmt.Errorf("the text %.40q is not UTF-8", v)
	}
	return b, nil
}

// appendFloat writes the shortest text that gives the same number. JSON has no numbers for NaN and the infinities.
func appendFloat(b []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(b, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(b, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(b, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(b, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(b, f, 'f', -1, bits)
}

// appendHalf reads a float of 16 bits: a sign, 5 of exponent and 10 of fraction.
func appendHalf(b, v []byte) ([]byte, error) {
	half := binary.LittleEndian.Uint16(v)
	exponent, fraction := int(half>>10&31), float64(half&1023)
	f := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		f = math.Inf(1)
	case exponent == 31:
		f = math.NaN()
	}
	if half>>15 == 1 {
		f = -f
	}
	return appendFloat(b, f, 64), nil
}

func appendJSON(b, v []byte) ([]byte, error) {
	value := jsontext.Value(v).Clone()
	if value.Compact(jsontext.AllowInvalidUTF8(false)) != nil {
		return nil, errors.New("a value of the type JSON is not valid JSON")
	}
	return append(b, value...), nil
}

func appendUUID(b, id []byte) ([]byte, error) {
	return fmt.Appendf(b, `"%x-%x-%x-%x-%x"`, id[:4], id[4:6], id[6:8], id[8:10], id[10:]), nil
}

func decimalType(precision, scale int, isInteger bool) valueType {
	const mostDigits = 1000
	if scale < 0 || scale > mostDigits {
		return lacking(fmt.Sprint("DECIMAL of scale ", scale))
	}
	t := valueType{appendJSON: func(b, v []byte) ([]byte, error) {
		if isInteger {
			var digits [20]byte
			return appendScaled(b, strconv.AppendInt(digits[:0], integer(v), 10), scale), nil
		}
		if len(v) > mostDigits {
			return nil, fmt.Errorf("a decimal has more than %d digits", mostDigits)
		}
		unscaled := new(big.Int).SetBytes(v)
		if len(v) > 0 && v[0] >= 0x80 { // two's complement
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(v))))
		}
		return appendScaled(b, unscaled.Append(nil, 10), scale), nil
	}}
	if precision >= max(scale, 1) && precision <= table.LongDecimal {
		t.Type = table.Type{Kind: table.KindDecimal, Precision: precision, Scale: scale}
	}
	return t
}

// appendScaled puts a point before the last digits of an integer.
func appendScaled(b, unscaled []byte, scale int) []byte {
	digits, negative := bytes.CutPrefix(unscaled, []byte("-"))
	if negative {
		b = append(b, '-')
	}
	point := max(len(digits)-scale, 0)
	if b = append(b, digits[:point]...); point == 0 {
		b = append(b, '0')
	}
	if scale > 0 {
		b = append(b, '.')
	}
	for range scale - len(digits) {
		b = append(b, '0')
	}
	return append(b, digits[point:]...)
}

const (
	secondsPerDay  = 24 * 60 * 60
	localTimestamp = "2006-01-02T15:04:05.999999999"
)

func perSecond(unit format.TimeUnit) int64 {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return 1e3
	case *format.MicroSeconds:
		return 1e6
	default:
		return 1e9
	}
}

// appendMoment writes the greatest value of a type, and its negative, as the infinities that DuckDB and PostgreSQL mean by them.
func appendMoment(b []byte, value, greatest int64, t time.Time, layout string) ([]byte, error) {
	switch {
	case value == greatest:
		return append(b, `"infinity"`...), nil
	case value <= -greatest:
		return append(b, `"-infinity"`...), nil
	}
	return append(t.UTC().AppendFormat(append(b, '"'), layout), '"'), nil
}

func appendDate(b, v []byte) ([]byte, error) {
	return appendMoment(b, integer(v), math.MaxInt32, time.Unix(integer(v)*secondsPerDay, 0), time.DateOnly)
}

func timeType(perSecond int64) valueType {
	return of(table.KindTime, func(b, v []byte) ([]byte, error) {
		n := integer(v)
		switch day := secondsPerDay * perSecond; {
		case n == day:
			return append(b, `"24:00:00"`...), nil
		case n < 0 || n > day:
			return nil, fmt.Errorf("a time of day is %d seconds from midnight", n/perSecond)
		}
		return appendMoment(b, n, math.MaxInt64, time.Unix(0, n*(1e9/perSecond)), "15:04:05.999999999")
	})
}

func timestampType(perSecond int64, isUTC bool) valueType {
	kind, layout := table.KindTimestamp, localTimestamp
	if isUTC {
		kind, layout = table.KindTimestampTZ, time.RFC3339Nano
	}
	return of(kind, func(b, v []byte) ([]byte, error) {
		n := integer(v)
		return appendMoment(b, n, math.MaxInt64, time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)), layout)
	})
}

// appendInt96 reads Spark's and Hive's timestamp: nanoseconds, and a Julian day.
func appendInt96(b, v []byte) ([]byte, error) {
	const julianDayOf1970 = 2_440_588
	t := time.Unix((integer(v[8:])-julianDayOf1970)*secondsPerDay, integer(v[:8]))
	return appendMoment(b, 0, math.MaxInt64, t, localTimestamp)
}
