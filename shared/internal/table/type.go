package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Kind is a type without its details.
type Kind uint8

// The kinds.
const (
	KindUndecided Kind = iota
	KindText
	KindInteger
	KindDecimal
	KindDouble
	KindBoolean
	KindDate
	KindTime
	KindTimestamp
	KindTimestampTZ
	KindBinary
	KindJSON
)

var kindNames = []api.ColumnType{
	api.TypeUndecided, api.TypeText, api.TypeInteger, "decimal", api.TypeDouble, api.TypeBoolean,
	api.TypeDate, api.TypeTime, api.TypeTimestamp, api.TypeTimestampTZ, api.TypeBinary, api.TypeJSON,
}

// IsNumber reports whether the kind's values are numbers.
func (k Kind) IsNumber() bool { return k == KindInteger || k == KindDecimal || k == KindDouble }

// HasDate reports whether the kind's values have a day.
func (k Kind) HasDate() bool { return k == KindDate || k == KindTimestamp || k == KindTimestampTZ }

// The most digits of a decimal in 4 bytes, in 8 and in 16, and of an integer.
const (
	TinyDecimal   = 9
	ShortDecimal  = 18
	LongDecimal   = 38
	integerDigits = 19
)

// Type is the type of a column. The zero value is undecided.
type Type struct {
	Kind             Kind
	Precision, Scale int // of a decimal; a precision of 0 leaves both to the cells
}

var decimalType = regexp.MustCompile(`^(?:decimal|numeric) ?\( ?(\d\d?) ?, ?(\d\d?) ?\)$`)

// ParseType reads the name of a type, in any letter case.
func ParseType[Name ~string](given Name) (Type, error) {
	name := strings.ToLower(strings.TrimSpace(string(given)))
	aliases := map[string]Kind{"string": KindText, "int": KindInteger, "float": KindDouble, "bool": KindBoolean}
	if kind, ok := aliases[name]; ok {
		return Type{Kind: kind}, nil
	}
	if kind := slices.Index(kindNames, api.ColumnType(name)); kind >= 0 {
		return Type{Kind: Kind(kind)}, nil
	}
	if match := decimalType.FindStringSubmatch(name); match != nil {
		precision, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi(match[2])
		if precision >= max(scale, 1) && precision <= LongDecimal {
			return Type{Kind: KindDecimal, Precision: precision, Scale: scale}, nil
		}
	}
	return Type{}, fmt.Errorf("unknown type %.40q: use text, integer, decimal(P,S) with P up to 38, double, boolean, date, time, "+
		"timestamp, timestamptz, binary or json", name)
}

// Name returns the type as a schema has it.
func (t Type) Name() api.ColumnType { return api.ColumnType(t.String()) }

func (t Type) String() string {
	if t.Kind == KindDecimal && t.Precision > 0 {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return string(kindNames[t.Kind])
}

// digits returns how many digits an integer or a decimal holds before its point, and after it.
func (t Type) digits() (whole, fraction int) {
	if t.Kind == KindInteger {
		return integerDigits, 0
	}
	return t.Precision - t.Scale, t.Scale
}

// WidensTo reports whether the other type holds every value that this one does, with the same meaning.
func (t Type) WidensTo(other Type) bool {
	if t == other || t.Kind == KindUndecided {
		return true
	}
	whole, fraction := t.digits()
	otherWhole, otherFraction := other.digits()
	return (t.Kind == KindInteger || t.Kind == KindDecimal) && other.Kind == KindDecimal && otherWhole >= whole && otherFraction >= fraction
}

// widenedFor returns the narrowest decimal that holds a number and all the values of an integer or a decimal.
func (t Type) widenedFor(n Number) (_ Type, ok bool) {
	whole, fraction := t.digits()
	whole, fraction = max(whole, len(n.Whole)), max(fraction, len(n.Fraction))
	return Type{Kind: KindDecimal, Precision: whole + fraction, Scale: fraction}, whole+fraction <= LongDecimal
}
