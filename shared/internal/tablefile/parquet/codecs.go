package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var errOtherSize = errors.New("it does not have the size that it states")

// unpacker decompresses pages, and never beyond the size that they state.
type unpacker struct{ zstd *zstd.Decoder }

// unpack fills page.
func (u *unpacker) unpack(codec format.CompressionCodec, page, packed []byte) (err error) {
	size := 0
	switch page = page[:len(page):len(page)]; {
	case len(page) == 0: // Some writers compress nothing to nothing, which no codec reads.
	case codec == format.Uncompressed:
		copy(page, packed)
		size = len(packed)
	case codec == format.Snappy:
		if size, err = snappy.DecodedLen(packed); err == nil && size == len(page) {
			_, err = snappy.Decode(page, packed)
		}
	case codec == format.Gzip:
		size, err = gunzip(page, packed)
	case codec == format.Brotli:
		size, err = io.ReadFull(brotli.NewReader(bytes.NewReader(packed)), page)
	case codec == format.Zstd:
		size, err = u.unzstd(page, packed)
	case codec == format.Lz4 && unpackHadoopLZ4(page, packed):
		size = len(page)
	case codec == format.Lz4 || codec == format.Lz4Raw:
		size, err = lz4.UncompressBlock(packed, page)
	default:
		return fmt.Errorf("its compression, %s, is not supported: write it with zstd or Snappy", codec)
	}
	if err == nil && size != len(page) {
		err = errOtherSize
	}
	if err != nil {
		return damaged("a page cannot be unpacked: %w", err)
	}
	return nil
}

func gunzip(page, packed []byte) (int, error) {
	in, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return 0, err
	}
	if size, err := io.ReadFull(in, page); err != nil {
		return size, err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(in, 1)) // The checksum is at the end.
	return len(page) + int(more), err
}

func (u *unpacker) unzstd(page, packed []byte) (_ int, err error) {
	if u.zstd == nil {
		if u.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
			return 0, err
		}
	}
	unpacked, err := u.zstd.DecodeAll(packed, page[:0])
	return len(unpacked), err
}

// unpackHadoopLZ4 reads blocks that each start with their two sizes. Older versions of Arrow wrote one bare block under the same name.
func unpackHadoopLZ4(page []byte, in input) (ok bool) {
	for len(in) > 0 {
		sizes, err := in.take(8)
		if err != nil {
			return false
		}
		block, err := in.take(uint64(binary.BigEndian.Uint32(sizes[4:])))
		if err != nil {
			return false
		}
		size, err := lz4.UncompressBlock(block, page)
		if err != nil || uint32(size) != binary.BigEndian.Uint32(sizes) {
			return false
		}
		page = page[size:]
	}
	return len(page) == 0
}
