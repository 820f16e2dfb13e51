package table

import (
	"bytes"
	"math/big"
	"strconv"
)

// Number is a number written with digits, and perhaps a sign and a point.
type Number struct {
	sign            byte // 0 if it has none
	whole, fraction []byte
}

// ParseNumber reads a number that has no exponent.
func ParseNumber(text []byte) (n Number, ok bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		n.sign, text = text[0], text[1:]
	}
	if len(text) == 0 || !allDigits(text[:1]) {
		return n, false
	}
	whole, fraction, hasPoint := bytes.Cut(text, []byte("."))
	n.whole, n.fraction = whole, fraction
	return n, hasPoint == (len(fraction) > 0) && allDigits(whole) && allDigits(fraction)
}

func allDigits(text []byte) bool {
	for _, b := range text {
		if b < '0' || b > '9' {
			return false
		}
	}
	return true
}

// isCanonical reports whether a program would write the number so: with no plus, no leading zero, and no minus before zero.
func (n Number) isCanonical() bool {
	isSmall := n.whole[0] == '0'
	isZero := isSmall && len(bytes.Trim(n.fraction, "0")) == 0
	return n.sign != '+' && (!isSmall || len(n.whole) == 1) && (n.sign != '-' || !isZero)
}

// AppendUnscaled appends the number times ten to the power of scale. It fails if that is no integer of so many digits.
func (n Number) AppendUnscaled(b []byte, precision, scale int) (_ []byte, ok bool) {
	whole, fraction := bytes.TrimLeft(n.whole, "0"), bytes.TrimRight(n.fraction, "0")
	if len(fraction) > scale || len(whole) > precision-scale {
		return nil, false
	}
	if n.sign == '-' {
		b = append(b, '-')
	}
	b = append(append(append(b, '0'), whole...), fraction...)
	for range scale - len(fraction) {
		b = append(b, '0')
	}
	return b, true
}

// Int128 returns an integer of at most 38 digits as 16 bytes, big-endian, in two's complement.
func Int128(digits []byte) []byte {
	value, _ := new(big.Int).SetString(string(digits), 10)
	if value.Sign() < 0 {
		value.Add(value, new(big.Int).Lsh(big.NewInt(1), 128))
	}
	return value.FillBytes(make([]byte, 16))
}

// FitsDouble reports whether the shortest text of the nearest double has the same value as a JSON number.
func FitsDouble(text []byte) bool {
	if len(text) <= 15 && !bytes.ContainsAny(text, "eE") {
		return true
	}
	value, err := strconv.ParseFloat(string(text), 64)
	return err == nil && bytes.Equal(SignificantDigits(text), SignificantDigits(strconv.AppendFloat(nil, value, 'e', -1, 64)))
}

// SignificantDigits returns the digits of a JSON number without the zeros around them.
func SignificantDigits(number []byte) []byte {
	if exponent := bytes.IndexAny(number, "eE"); exponent >= 0 {
		number = number[:exponent]
	}
	return bytes.Trim(bytes.ReplaceAll(number, []byte("."), nil), "-0")
}
