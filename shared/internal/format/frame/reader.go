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
	rest []byte
	bad  bool
}

// NewReader reads b. What it returns shares b's memory.
func NewReader(b []byte) Reader { return Reader{rest: b} }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// Int reads what [AppendInt] wrote.
func (r *Reader) Int() int64 {
	if len(r.rest) > 0 && r.rest[0] < 0x80 {
		n := r.rest[0]
		r.rest = r.rest[1:]
		return int64(n)
	}
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n > math.MaxInt64 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[size:]
	return int64(n)
}

// Signed reads what [AppendSigned] wrote.
func (r *Reader) Signed() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Count reads how many things follow. Each takes at least a byte, so the result is safe to allocate.
func (r *Reader) Count() int {
	n := r.Int()
	if n > int64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bytes reads what [AppendBytes] wrote.
func (r *Reader) Bytes() []byte { return r.Take(r.Int()) }

// Take reads n bytes.
func (r *Reader) Take(n int64) []byte {
	if n > int64(len(r.rest)) {
		r.Fail()
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Rest reads all that is left.
func (r *Reader) Rest() []byte { return r.Take(int64(len(r.rest))) }

// More reports whether anything is left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Fail marks the input as malformed.
func (r *Reader) Fail() { r.rest, r.bad = nil, true }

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
