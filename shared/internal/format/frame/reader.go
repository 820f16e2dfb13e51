package frame

import (
	"encoding/binary"
	"errors"
	"math"
)

var errMalformed = errors.New("a field is malformed or cut short")

// AppendInt appends a number that is not negative, as an unsigned varint.
func AppendInt[N ~int | ~int64](b []byte, n N) []byte { return binary.AppendUvarint(b, uint64(n)) }

// AppendSigned appends any number, as a zigzag varint.
func AppendSigned[N ~int64](b []byte, n N) []byte { return binary.AppendVarint(b, int64(n)) }

// AppendBytes appends a length, then that many bytes.
func AppendBytes[S ~string | ~[]byte](b []byte, s S) []byte {
	return append(AppendInt(b, len(s)), s...)
}

// Reader takes fields from the front of some bytes. After the first bad field every call gives a
// zero value, so a decoder checks Err once, at its end.
type Reader struct {
	data []byte
	at   int // an index, since a moving slice would cost the collector something at every field
	bad  bool
}

// NewReader reads b. What it returns shares b's memory.
func NewReader(b []byte) Reader { return Reader{data: b} }

func (r *Reader) left() int64 { return int64(len(r.data) - r.at) }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if !r.More() {
		r.Fail()
		return 0
	}
	r.at++
	return r.data[r.at-1]
}

// Int reads what [AppendInt] wrote.
func (r *Reader) Int() int64 {
	if r.More() && r.data[r.at] < 0x80 {
		r.at++
		return int64(r.data[r.at-1])
	}
	n, size := binary.Uvarint(r.data[r.at:])
	if size <= 0 || n > math.MaxInt64 {
		r.Fail()
		return 0
	}
	r.at += size
	return int64(n)
}

// Signed reads what [AppendSigned] wrote.
func (r *Reader) Signed() int64 {
	if r.More() && r.data[r.at] == 0 { // as most steps are
		r.at++
		return 0
	}
	n, size := binary.Varint(r.data[r.at:])
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.at += size
	return n
}

// Count reads how many things follow. Each takes at least a byte, so the result is safe to allocate.
func (r *Reader) Count() int {
	n := r.Int()
	if n > r.left() {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bytes reads what [AppendBytes] wrote.
func (r *Reader) Bytes() []byte { return r.Take(r.Int()) }

// Take reads n bytes.
func (r *Reader) Take(n int64) []byte {
	if n > r.left() {
		r.Fail()
		return nil
	}
	r.at += int(n)
	return r.data[r.at-int(n) : r.at : r.at]
}

// Rest reads all that is left.
func (r *Reader) Rest() []byte { return r.Take(r.left()) }

// More reports whether anything is left.
func (r *Reader) More() bool { return r.at < len(r.data) }

// Fail marks the input as malformed.
func (r *Reader) Fail() { r.at, r.bad = len(r.data), true }

// Err reports whether any field so far was bad.
func (r *Reader) Err() error {
	if r.bad {
		return errMalformed
	}
	return nil
}

// Close is Err for an input that should have been read to its end.
func (r *Reader) Close() error {
	if r.More() {
		r.Fail()
	}
	return r.Err()
}
