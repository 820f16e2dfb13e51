package parquet

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// appendFunc appends a value that is not null, as JSON.
type appendFunc func(b []byte, v parquet.Value) ([]byte, error)

// appenderFor returns the appendFunc of a leaf column.
func appenderFor(t parquet.Type, element format.SchemaElement) appendFunc {
	logical := element.LogicalType.Value
	if logical == nil && element.ConvertedType.Valid && t.LogicalType() != nil {
		logical = t.LogicalType().Value // The library has worked it out from the older annotation.
	}
	switch logical := logical.(type) {
	case nil:
		if isConverted(element, deprecated.Interval) {
			return unsupported("INTERVAL")
		}
		return appendPhysical
	case *format.NullType:
		return appendPhysical
	case *format.StringType, *format.EnumType:
		return func(b []byte, v parquet.Value) ([]byte, error) { return jsontext.AppendQuote(b, v.ByteArray()) }
	case *format.JsonType:
		return appendJSON
	case *format.UUIDType:
		return appendUUID
	case *format.IntType:
		if logical.IsSigned {
			return appendPhysical
		}
		return appendUnsigned
	case *format.DecimalType:
		return decimalAppender(int(logical.Scale))
	case *format.DateType:
		return func(b []byte, v parquet.Value) ([]byte, error) {
			return appendTime(b, time.Unix(int64(v.Int32())*secondsPerDay, 0), time.DateOnly), nil
		}
	case *format.TimeType:
		return timeAppender(logical.Unit, "15:04:05.999999999")
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return timeAppender(logical.Unit, time.RFC3339Nano)
		}
		return timeAppender(logical.Unit, localTimestamp)
	default:
		return unsupported(logical.String())
	}
}

const (
	secondsPerDay  = 24 * 60 * 60
	localTimestamp = "2006-01-02T15:04:05.999999999"
)

func unsupported(typeName string) appendFunc {
	return func([]byte, parquet.Value) ([]byte, error) {
		return nil, fmt.Errorf("the type %s has no form in JSON: leave the column out with --ignore", typeName)
	}
}

func appendPhysical(b []byte, v parquet.Value) ([]byte, error) {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(b, v.Boolean()), nil
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(b, integer(v), 10), nil
	case parquet.Float:
		return appendFloat(b, float64(v.Float()), 32), nil
	case parquet.Double:
		return appendFloat(b, v.Double(), 64), nil
	case parquet.Int96: // Spark's and Hive's timestamp: nanoseconds, and a Julian day.
		const julianDayOf1970 = 2_440_588
		words := v.Int96()
		t := time.Unix((int64(words[2])-julianDayOf1970)*secondsPerDay, int64(words[1])<<32|int64(words[0]))
		return appendTime(b, t, localTimestamp), nil
	default:
		return append(base64.StdEncoding.AppendEncode(append(b, '"'), v.ByteArray()), '"'), nil
	}
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendUnsigned(b []byte, v parquet.Value) ([]byte, error) {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(b, uint64(v.Uint32()), 10), nil
	}
	return strconv.AppendUint(b, v.Uint64(), 10), nil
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

func appendJSON(b []byte, v parquet.Value) ([]byte, error) {
	value := jsontext.Value(v.ByteArray()).Clone()
	if value.Compact() != nil {
		return nil, errors.New("a value of the type JSON is not valid JSON")
	}
	return append(b, value...), nil
}

func appendUUID(b []byte, v parquet.Value) ([]byte, error) {
	id := v.ByteArray()
	return fmt.Appendf(b, `"%x-%x-%x-%x-%x"`, id[:4], id[4:6], id[6:8], id[8:10], id[10:]), nil
}

func decimalAppender(scale int) appendFunc {
	const largestScale = 1000
	if scale < 0 || scale > largestScale {
		return unsupported(fmt.Sprint("DECIMAL of scale ", scale))
	}
	return func(b []byte, v parquet.Value) ([]byte, error) {
		var unscaled big.Int
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			unscaled.SetInt64(integer(v))
		} else if raw := v.ByteArray(); unscaled.SetBytes(raw).Bit(max(8*len(raw)-1, 0)) == 1 { // two's complement
			unscaled.Sub(&unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		digits, negative := strings.CutPrefix(unscaled.String(), "-")
		digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
		if negative {
			b = append(b, '-')
		}
		if b = append(b, digits[:len(digits)-scale]...); scale > 0 {
			b = append(append(b, '.'), digits[len(digits)-scale:]...)
		}
		return b, nil
	}
}

func timeAppender(unit format.TimeUnit, layout string) appendFunc {
	toTime := func(nanos int64) time.Time { return time.Unix(0, nanos) }
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		toTime = time.UnixMilli
	case *format.MicroSeconds:
		toTime = time.UnixMicro
	}
	return func(b []byte, v parquet.Value) ([]byte, error) { return appendTime(b, toTime(integer(v)), layout), nil }
}

func appendTime(b []byte, t time.Time, layout string) []byte {
	return append(t.UTC().AppendFormat(append(b, '"'), layout), '"')
}
