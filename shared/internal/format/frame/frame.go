// Package frame is the unit that every stored object is made of: some bytes, perhaps compressed,
// under a CRC-32C. docs/formats.md gives the layout.
package frame

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// maxContent bounds what a frame may claim to hold. The largest real one is a 16 MiB append.
const maxContent = 64 << 20

// PlainOverhead is what a frame adds to content that it does not compress.
const PlainOverhead = 1 + crc32.Size

// Effort says how hard to compress a frame.
type Effort int

// The efforts.
const (
	Plain Effort = iota // for bytes that are mostly hashes, or that cost less to store than to compress
	Fast                // for records
	Small               // for what is short and often fetched
	Quick               // for what is short and often written again; only the embedded store's table has it
)

const (
	codecPlain  = 0
	codecZstd   = 1
	codecSnappy = 2
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	encoders   = [...]func() *zstd.Encoder{Fast: encoder(zstd.SpeedFastest), Small: encoder(zstd.SpeedDefault)}
	decoder    = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxContent),
			zstd.WithDecoderConcurrency(0)) // Fails only on bad options.
		return d
	})
)

func encoder(level zstd.EncoderLevel) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(1<<20)) // Fails only on bad options.
		return e
	})
}

// Append appends content as one frame.
func Append(b, content []byte, effort Effort) []byte {
	start := len(b)
	switch effort {
	case Quick:
		b = append(append(b, codecSnappy), s2.EncodeSnappy(nil, content)...)
	case Fast, Small:
		b = encoders[effort]().EncodeAll(content, binary.AppendUvarint(append(b, codecZstd), uint64(len(content))))
	}
	if effort == Plain || len(b)-start > len(content) {
		b = append(append(b[:start], codecPlain), content...)
	}
	return AppendChecksum(b, start)
}

// StartPlain starts a plain frame, for a caller that appends the content itself, and then the frame's checksum.
func StartPlain(b []byte) []byte { return append(b, codecPlain) }

// Open checks a whole frame and returns its content, which may share the frame's memory.
func Open(frame []byte) ([]byte, error) { return OpenIn(new([]byte), frame) }

// OpenIn is [Open] that decompresses into *room, and replaces that if it is too small.
func OpenIn(room *[]byte, frame []byte) ([]byte, error) {
	body, err := CutChecksum(frame)
	if err != nil {
		return nil, err
	}
	in := NewReader(body)
	switch codec := in.Byte(); {
	case in.Err() != nil:
		return nil, in.Err()
	case codec == codecPlain:
		return in.Rest(), nil
	case codec == codecSnappy:
		return openSnappy(in.Rest())
	case codec != codecZstd:
		return nil, fmt.Errorf("unknown codec %d", codec)
	}
	size := in.Int()
	if in.Err() != nil || size > maxContent {
		return nil, errors.New("a frame has an impossible length")
	}
	const slack = 64 // The decoder is faster with some room past the end.
	*room = slices.Grow((*room)[:0], int(size)+slack)
	content, err := decoder().DecodeAll(in.Rest(), (*room)[:0:size+slack])
	if err != nil {
		return nil, fmt.Errorf("decompress a frame: %w", err)
	}
	if int64(len(content)) != size {
		return nil, fmt.Errorf("a frame holds %d bytes, not %d", len(content), size)
	}
	return content, nil
}

func openSnappy(block []byte) ([]byte, error) {
	if size, err := s2.DecodedLen(block); err != nil || size > maxContent {
		return nil, errors.New("a frame has an impossible length")
	}
	content, err := s2.Decode(nil, block)
	if err != nil {
		return nil, fmt.Errorf("decompress a frame: %w", err)
	}
	return content, nil
}

// AppendChecksum appends the CRC-32C of b[from:].
func AppendChecksum(b []byte, from int) []byte {
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b[from:], castagnoli))
}

// CutChecksum checks and removes what [AppendChecksum] added.
func CutChecksum(b []byte) ([]byte, error) {
	n := len(b) - crc32.Size
	if n < 0 || binary.LittleEndian.Uint32(b[n:]) != crc32.Checksum(b[:n], castagnoli) {
		return nil, errors.New("a checksum does not match")
	}
	return b[:n:n], nil
}
