package parquet

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// A decoder returns a page's next value as the plain encoding has it, but with no length before it and with a whole
// byte for a boolean. The value is good until the next call.
type decoder func() ([]byte, error)

var errPageEnds = damaged("a page has fewer values than it states")

// input is what is left of a page.
type input []byte

func (in *input) take(n uint64) ([]byte, error) {
	if n > uint64(len(*in)) {
		return nil, errPageEnds
	}
	taken := (*in)[:n:n]
	*in = (*in)[n:]
	return taken, nil
}

// takeSized takes a length of 4 bytes, and that many more.
func (in *input) takeSized() ([]byte, error) {
	size, err := in.take(4)
	if err != nil {
		return nil, err
	}
	return in.take(uint64(binary.LittleEndian.Uint32(size)))
}

func (in *input) uvarint() (uint64, error) {
	value, size := binary.Uvarint(*in)
	if size <= 0 {
		return 0, errPageEnds
	}
	*in = (*in)[size:]
	return value, nil
}

func (in *input) varint() (int64, error) {
	zigzag, err := in.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1), err
}

// bitsAt returns the i'th number of so many bits.
func bitsAt(packed []byte, i, width uint64) (value uint64, err error) {
	if (i+1)*width > 8*uint64(len(packed)) {
		return 0, errPageEnds
	}
	for bit, got := i*width, uint64(0); got < width; bit, got = bit+8-bit%8, got+8-bit%8 {
		value |= uint64(packed[bit/8]>>(bit%8)) << got
	}
	return value & (1<<width - 1), nil
}

// runs decodes the mix of repeated and bit-packed runs that holds levels, booleans and places in a dictionary.
type runs struct {
	in    input
	width uint64

	length, at uint64 // of the present run
	isPacked   bool
	packed     []byte
	repeated   uint64
}

func (r *runs) next() (uint64, error) {
	if r.width == 0 {
		return 0, nil
	}
	for r.at == r.length {
		if err := r.startRun(); err != nil {
			return 0, err
		}
	}
	if r.at++; r.isPacked {
		return bitsAt(r.packed, r.at-1, r.width)
	}
	return r.repeated, nil
}

func (r *runs) startRun() error {
	header, err := r.in.uvarint()
	if err != nil || header>>32 != 0 || r.width > 32 {
		return errPageEnds
	}
	r.length, r.at, r.isPacked = header>>1, 0, header&1 == 1
	if r.isPacked {
		r.packed, err = r.in.take(min(r.length*r.width, uint64(len(r.in)))) // Some writers leave out the last run's padding.
		r.length *= 8
		return err
	}
	value, err := r.in.take((r.width + 7) / 8)
	if err == nil {
		r.repeated, err = bitsAt(value, 0, 8*uint64(len(value)))
	}
	return err
}

// deltas decodes DELTA_BINARY_PACKED integers.
type deltas struct {
	in                     input
	miniBlocks, miniLength uint64
	left                   uint64
	started                bool
	last, least            int64

	widths    []byte // of the block's miniblocks that have not begun
	packed    []byte // the present miniblock
	width, at uint64
}

func newDeltas(in input) (d deltas, err error) {
	var blockLength uint64
	for _, field := range []*uint64{&blockLength, &d.miniBlocks, &d.left} {
		if *field, err = in.uvarint(); err != nil {
			return d, err
		}
	}
	if d.miniBlocks == 0 || blockLength < d.miniBlocks || blockLength>>32 != 0 {
		return d, damaged("a page has blocks of %d values in %d parts", blockLength, d.miniBlocks)
	}
	d.last, err = in.varint()
	d.in, d.miniLength, d.at = in, blockLength/d.miniBlocks, blockLength/d.miniBlocks
	return d, err
}

func (d *deltas) next() (int64, error) {
	if d.left == 0 {
		return 0, errPageEnds
	}
	if d.left--; !d.started {
		d.started = true
		return d.last, nil
	}
	if d.at == d.miniLength {
		if err := d.startMiniBlock(); err != nil {
			return 0, err
		}
	}
	delta, err := bitsAt(d.packed, d.at, d.width)
	d.last, d.at = d.last+d.least+int64(delta), d.at+1
	return d.last, err
}

func (d *deltas) startMiniBlock() (err error) {
	if len(d.widths) == 0 {
		if d.least, err = d.in.varint(); err != nil {
			return err
		}
		if d.widths, err = d.in.take(d.miniBlocks); err != nil {
			return err
		}
	}
	if d.width, d.widths, d.at = uint64(d.widths[0]), d.widths[1:], 0; d.width > 64 {
		return damaged("a page has integers of %d bits", d.width)
	}
	d.packed, err = d.in.take(min(d.miniLength*d.width/8, uint64(len(d.in))))
	return err
}

// rest returns what follows the integers, of which none has been taken.
func (d deltas) rest() (input, error) {
	for passed := uint64(1); passed < d.left; passed += d.miniLength {
		if err := d.startMiniBlock(); err != nil {
			return nil, err
		}
	}
	return d.in, nil
}

// newDecoder starts on a page's values.
func (l *leaf) newDecoder(encoding format.Encoding, in input) (decoder, error) {
	isInteger := l.physical == format.Int32 || l.physical == format.Int64
	switch {
	case encoding == format.Plain:
		return l.plain(in), nil
	case encoding == format.PlainDictionary || encoding == format.RLEDictionary: //nolint:staticcheck // Writers still use it.
		return l.indexed(in)
	case encoding == format.RLE && l.physical == format.Boolean:
		packed, err := in.takeSized()
		return booleans((&runs{in: packed, width: 1}).next), err
	case encoding == format.DeltaBinaryPacked && isInteger:
		return deltaIntegers(in, l.size)
	case encoding == format.DeltaLengthByteArray && l.physical == format.ByteArray:
		return deltaLengths(in)
	case encoding == format.DeltaByteArray && (l.physical == format.ByteArray || l.physical == format.FixedLenByteArray):
		return deltaPrefixes(in)
	case encoding == format.ByteStreamSplit && l.size > 0:
		return splitStreams(in, l.size), nil
	}
	return nil, fmt.Errorf("values of the type %s cannot have the encoding %s", l.physical, encoding)
}

func (l *leaf) plain(in input) decoder {
	switch l.physical {
	case format.Boolean:
		var taken uint64
		return booleans(func() (uint64, error) {
			taken++
			return bitsAt(in, taken-1, 1)
		})
	case format.ByteArray:
		return in.takeSized
	default:
		return func() ([]byte, error) { return in.take(uint64(l.size)) }
	}
}

func booleans(next func() (uint64, error)) decoder {
	value := make([]byte, 1)
	return func() ([]byte, error) {
		bit, err := next()
		value[0] = byte(bit)
		return value, err
	}
}

func (l *leaf) indexed(in input) (decoder, error) {
	width, err := in.take(1)
	if err != nil {
		return nil, err
	}
	places := runs{in: in, width: uint64(width[0])}
	return func() ([]byte, error) {
		place, err := places.next()
		if err == nil && place >= uint64(len(l.dictionary)) {
			err = damaged("a value is not in its dictionary")
		}
		if err != nil {
			return nil, err
		}
		return l.dictionary[place], nil
	}, nil
}

func deltaIntegers(in input, size int) (decoder, error) {
	integers, err := newDeltas(in)
	value := make([]byte, 8)
	return func() ([]byte, error) {
		n, err := integers.next()
		binary.LittleEndian.PutUint64(value, uint64(n))
		return value[:size], err
	}, err
}

func deltaLengths(in input) (decoder, error) {
	lengths, err := newDeltas(in)
	if err != nil {
		return nil, err
	}
	in, err = lengths.rest()
	return func() ([]byte, error) {
		length, err := lengths.next()
		if err != nil {
			return nil, err
		}
		return in.take(uint64(uint32(length)))
	}, err
}

// deltaPrefixes decodes values that each begin with a part of the one before.
func deltaPrefixes(in input) (decoder, error) {
	prefixes, err := newDeltas(in)
	if err != nil {
		return nil, err
	}
	if in, err = prefixes.rest(); err != nil {
		return nil, err
	}
	suffixes, err := deltaLengths(in)
	var value []byte
	return func() ([]byte, error) {
		shared, err := prefixes.next()
		if err != nil || uint64(uint32(shared)) > uint64(len(value)) {
			return nil, errPageEnds
		}
		suffix, err := suffixes()
		if len(suffix) > tablefile.MaxRowBytes {
			return nil, errRowTooLong
		}
		value = append(value[:uint32(shared)], suffix...)
		return value, err
	}, err
}

// splitStreams decodes a page that has the first byte of every value, then the second of each, and so on.
func splitStreams(in input, size int) decoder {
	count, taken := len(in)/size, 0
	value := make([]byte, min(size, len(in)))
	return func() ([]byte, error) {
		if taken == count {
			return nil, errPageEnds
		}
		for i := range value {
			value[i] = in[i*count+taken]
		}
		taken++
		return value, nil
	}
}
