package table

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
)

// Number is an exact number. Two are equal only if their fields are.
type Number struct {
	Negative        bool
	Whole, Fraction []byte // digits, without the zeros that lead the one and trail the other
}

// numeral is a number as it is written: digits, and perhaps a sign, a point and an exponent.
type numeral struct {
	sign            byte // 0 if it has none
	whole, fraction []byte
	hasPoint        bool
	exponent        []byte // with its sign
}

func parseNumeral(text []byte) (n numeral, ok bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		n.sign, text = text[0], text[1:]
	}
	n.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.hasPoint = true
		n.fraction, text = cutDigits(text[1:])
	}
	if len(text) > 1 && (text[0] == 'e' || text[0] == 'E') {
		n.exponent, text = text[1:], text[1:]
		if len(text) > 1 && (text[0] == '-' || text[0] == '+') {
			text = text[1:]
		}
		_, text = cutDigits(text)
	}
	return n, len(text) == 0 && len(n.whole)+len(n.fraction) > 0
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// isCanonical reports whether a program would write the number so: with digits on both sides of any point, and
// with no plus, no leading zero, and no minus before zero.
func (n *numeral) isCanonical() bool {
	if len(n.whole) == 0 || n.hasPoint != (len(n.fraction) > 0) || n.sign == '+' || n.hasLeadingZero() {
		return false
	}
	return n.sign != '-' || n.whole[0] != '0' || len(trimTrailingZeros(n.fraction)) > 0
}

func (n *numeral) hasLeadingZero() bool { return len(n.whole) > 1 && n.whole[0] == '0' }

// mayBeThousands reports whether the point could also stand between thousands, as in 1.200.
func (n *numeral) mayBeThousands() bool {
	return len(n.fraction) == 3 && n.exponent == nil && len(n.whole) >= 1 && len(n.whole) <= 3 && n.whole[0] != '0'
}

func trimTrailingZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	return digits
}

// number returns the value. It fails for an exponent that takes the number far beyond any decimal.
func (n *numeral) number() (_ Number, ok bool) {
	whole, fraction := n.whole, n.fraction
	if n.exponent != nil {
		shift, err := strconv.Atoi(string(n.exponent))
		if err != nil || shift < -2*LongDecimal || shift > 2*LongDecimal {
			return Number{}, false
		}
		zeros := bytes.Repeat([]byte{'0'}, max(shift, -shift))
		digits, point := bytes.Join([][]byte{zeros, whole, fraction, zeros}, nil), len(zeros)+len(whole)+shift
		whole, fraction = digits[:point], digits[point:]
	}
	for len(whole) > 0 && whole[0] == '0' {
		whole = whole[1:]
	}
	fraction = trimTrailingZeros(fraction)
	return Number{Negative: n.sign == '-' && len(whole)+len(fraction) > 0, Whole: whole, Fraction: fraction}, true
}

// Compare orders numbers by their values.
func (n Number) Compare(other Number) int {
	order := len(n.Whole) - len(other.Whole)
	if order == 0 {
		order = bytes.Compare(n.Whole, other.Whole)
	}
	if order == 0 {
		order = bytes.Compare(n.Fraction, other.Fraction)
	}
	switch {
	case n.Negative && other.Negative:
		return -order
	case n.Negative:
		return -1
	case other.Negative:
		return 1
	}
	return order
}

// Unscaled returns the number times ten to the power of scale, in 128 bits of two's complement.
// That must be a whole number of at most 38 digits.
func (n Number) Unscaled(scale int) (high int64, low uint64) {
	if len(n.Whole)+scale <= ShortDecimal {
		value := shortUnscaled(&n, scale)
		return value >> 63, uint64(value)
	}
	var top uint64
	shift := func(digit byte) {
		var carry, overflow uint64
		overflow, low = bits.Mul64(low, 10)
		low, carry = bits.Add64(low, uint64(digit), 0)
		top = 10*top + overflow + carry
	}
	for _, digit := range n.Whole {
		shift(digit - '0')
	}
	for _, digit := range n.Fraction {
		shift(digit - '0')
	}
	for range scale - len(n.Fraction) {
		shift(0)
	}
	if n.Negative {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		top = -top - borrow
	}
	return int64(top), low
}

func shortUnscaled(n *Number, scale int) (value int64) {
	for _, digit := range n.Whole {
		value = 10*value + int64(digit-'0')
	}
	for _, digit := range n.Fraction {
		value = 10*value + int64(digit-'0')
	}
	for range scale - len(n.Fraction) {
		value *= 10
	}
	if n.Negative {
		return -value
	}
	return value
}

// integer returns a whole number that fits in 64 bits.
func (n Number) integer() (_ int64, ok bool) {
	if len(n.Fraction) > 0 || len(n.Whole) > integerDigits {
		return 0, false
	}
	var magnitude uint64
	for _, digit := range n.Whole {
		magnitude = 10*magnitude + uint64(digit-'0')
	}
	if n.Negative {
		return int64(-magnitude), magnitude <= -math.MinInt64
	}
	return int64(magnitude), magnitude <= math.MaxInt64
}

// Append appends the number with at least so many digits after its point.
func (n Number) Append(b []byte, digits int) []byte {
	if n.Negative {
		b = append(b, '-')
	}
	if b = append(b, n.Whole...); len(n.Whole) == 0 {
		b = append(b, '0')
	}
	return appendFraction(b, n.Fraction, digits)
}

func appendFraction(b, fraction []byte, digits int) []byte {
	if max(len(fraction), digits) > 0 {
		b = append(append(b, '.'), fraction...)
	}
	for range digits - len(fraction) {
		b = append(b, '0')
	}
	return b
}

// doubleDigits is how many digits a double is sure to keep.
const doubleDigits = 15

// FitsDouble reports whether the shortest text of the nearest double has the same value as a number's own text.
func FitsDouble(text []byte) bool {
	if len(text) <= doubleDigits && bytes.IndexByte(text, 'e') < 0 && bytes.IndexByte(text, 'E') < 0 {
		return true
	}
	value, err := strconv.ParseFloat(string(text), 64)
	return err == nil && bytes.Equal(SignificantDigits(text), SignificantDigits(strconv.AppendFloat(nil, value, 'e', -1, 64)))
}

// SignificantDigits returns the digits of a number's text without the zeros around them.
func SignificantDigits(number []byte) []byte {
	if exponent := bytes.IndexAny(number, "eE"); exponent >= 0 {
		number = number[:exponent]
	}
	return bytes.Trim(bytes.ReplaceAll(number, []byte("."), nil), "-0")
}
