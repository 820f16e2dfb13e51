package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// pages is what the leaves of a file share.
type pages struct {
	file *io.SectionReader
	unpacker
	packed []byte
	budget int64 // the bytes that the leaves may still allocate
}

// newPages lets a small file unpack to little. A large one may have the pages of 100 MB that DuckDB writes.
func newPages(file *io.SectionReader) *pages {
	return &pages{file: file, budget: 112<<20 + 8*file.Size()}
}

var errTooMuchMemory = errors.New("its pages unpack to far more memory than a file of its size may take: write it with smaller row groups")

// resize returns a buffer of that length, whose content is of no use, and charges its growth to the budget.
func resize[T any](p *pages, buffer []T, length int32, itemBytes int64) ([]T, error) {
	switch growth := (int64(length) - int64(cap(buffer))) * itemBytes; {
	case length < 0:
		return nil, damaged("a page has a negative size")
	case growth <= 0:
		return buffer[:length], nil
	case growth > p.budget:
		return nil, errTooMuchMemory
	default:
		p.budget -= growth
		return make([]T, length), nil
	}
}

// read returns bytes of the file, which are good until the next call.
func (p *pages) read(offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > p.file.Size()-offset {
		return nil, errCutShort
	}
	p.packed = slices.Grow(p.packed[:0], int(size))[:size]
	_, err := io.ReadFull(io.NewSectionReader(p.file, offset, size), p.packed)
	return p.packed, err
}

// next returns the page at an offset, still packed, and the offset after it.
func (p *pages) next(offset int64) (header format.PageHeader, packed []byte, end int64, err error) {
	const longestHeader = 16 << 20 // It may quote the page's least and greatest value.
	for window := int64(1 << 10); ; window *= 8 {
		start, err := p.read(offset, min(window, p.file.Size()-offset))
		if err != nil {
			return header, nil, 0, err
		}
		header = format.PageHeader{}
		size, err := decodeThrift(start, &header)
		if err == nil {
			offset += int64(size)
			break
		}
		if int64(len(start)) < window || window >= longestHeader {
			return header, nil, 0, damaged("in the header of a page, %w", err)
		}
	}
	packed, err = p.read(offset, int64(header.CompressedPageSize))
	if err == nil && header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(packed) {
		err = damaged("a page does not match its checksum")
	}
	return header, packed, offset + int64(len(packed)), err
}

// leaf reads the values of one column that is not a group. It holds one page and the dictionary, and decodes a value only
// when that is taken.
type leaf struct {
	pages                        *pages
	physical                     format.Type
	size                         int // of a value; 0 for a boolean or a byte array
	maxDefinition, maxRepetition int

	chunk          chunkDetails // whose Values counts those in the pages that have not been read
	offset         int64        // of the next page
	dictionaryPage []byte
	dictionary     [][]byte

	page                     []byte
	left                     int32 // entries of the page whose levels have not been read
	definitions, repetitions runs
	encoding                 format.Encoding
	encoded                  input
	values                   decoder // nil until the page's first value, since a page of nulls may have no bytes for any

	// The next entry, which is a value or the mark of a null or an empty list.
	ended                  bool // there is none in the chunk
	definition, repetition int
}

// start moves to the first entry of a row group's chunk.
func (l *leaf) start(chunk columnChunk) error {
	if chunk.OtherFile != "" || chunk.Encrypted != nil {
		return errors.New("the values are encrypted, or in another file")
	}
	l.chunk, l.offset, l.left, l.dictionary = chunk.Details, chunk.Details.DataOffset, 0, l.dictionary[:0]
	if at := l.chunk.DictionaryOffset; at > 0 && at < l.offset {
		l.offset = at
	}
	return l.advance()
}

// advance reads the levels of the next entry.
func (l *leaf) advance() error {
	for l.left == 0 {
		if l.ended = l.chunk.Values <= 0; l.ended {
			return nil
		}
		if err := l.readPage(); err != nil {
			return err
		}
	}
	definition, err := l.definitions.next()
	if err != nil {
		return err
	}
	repetition, err := l.repetitions.next()
	l.definition, l.repetition, l.left = int(definition), int(repetition), l.left-1
	return err
}

// value returns that of the present entry, which is good until the leaf advances.
func (l *leaf) value() (value []byte, err error) {
	if l.ended || l.definition != l.maxDefinition {
		return nil, errColumnsDisagree
	}
	if l.values == nil {
		if l.values, err = l.newDecoder(l.encoding, l.encoded); err != nil {
			return nil, err
		}
	}
	if value, err = l.values(); err == nil && l.size > 0 && len(value) != l.size {
		return nil, damaged("a value has %d bytes, and not %d", len(value), l.size)
	}
	return value, err
}

var errColumnsDisagree = damaged("its columns do not have the rows that it states")

func (l *leaf) readPage() error {
	header, packed, end, err := l.pages.next(l.offset)
	if err != nil {
		return err
	}
	l.offset = end
	if header.Type == format.DictionaryPage {
		return l.readDictionary(header, packed)
	}
	if l.page, err = resize(l.pages, l.page, header.UncompressedPageSize, 1); err != nil {
		return err
	}
	switch header.Type {
	case format.DataPage:
		err = l.startPageV1(header.DataPageHeader.V, packed)
	case format.DataPageV2:
		err = l.startPageV2(header.DataPageHeaderV2.V, packed)
	default:
	}
	if err == nil && l.left < 0 {
		return damaged("a page has a negative number of values")
	}
	l.chunk.Values, l.values = l.chunk.Values-int64(l.left), nil
	return err
}

func (l *leaf) readDictionary(header format.PageHeader, packed []byte) (err error) {
	const sliceBytes = 24
	if l.dictionaryPage, err = resize(l.pages, l.dictionaryPage, header.UncompressedPageSize, 1); err != nil {
		return err
	}
	if l.dictionary, err = resize(l.pages, l.dictionary, header.DictionaryPageHeader.V.NumValues, sliceBytes); err != nil {
		return err
	}
	if err := l.pages.unpack(l.chunk.Codec, l.dictionaryPage, packed); err != nil {
		return err
	}
	next := l.plain(l.dictionaryPage)
	for i := range l.dictionary {
		if l.dictionary[i], err = next(); err != nil {
			return err
		}
		if l.physical == format.Boolean {
			l.dictionary[i] = slices.Clone(l.dictionary[i])
		}
	}
	return nil
}

func levels(encoded []byte, highest int) runs {
	return runs{in: encoded, width: uint64(bits.Len(uint(highest)))}
}

func (l *leaf) startPageV1(header format.DataPageHeader, packed []byte) (err error) {
	if err := l.pages.unpack(l.chunk.Codec, l.page, packed); err != nil {
		return err
	}
	l.left, l.encoding, l.encoded = header.NumValues, header.Encoding, l.page
	if l.repetitions, err = l.takeLevels(header.RepetitionLevelEncoding, l.maxRepetition); err != nil {
		return err
	}
	l.definitions, err = l.takeLevels(header.DefinitionLevelEncoding, l.maxDefinition)
	return err
}

func (l *leaf) takeLevels(encoding format.Encoding, highest int) (runs, error) {
	if highest == 0 {
		return runs{}, nil
	}
	if encoding != format.RLE {
		return runs{}, fmt.Errorf("the levels have the obsolete encoding %s: write the file again with a newer program", encoding)
	}
	encoded, err := l.encoded.takeSized()
	return levels(encoded, highest), err
}

// startPageV2 reads a page whose levels are not compressed.
func (l *leaf) startPageV2(header format.DataPageHeaderV2, packed []byte) error {
	repetitionsEnd := int(header.RepetitionLevelsByteLength)
	levelsEnd := repetitionsEnd + int(header.DefinitionLevelsByteLength)
	if repetitionsEnd < 0 || levelsEnd < repetitionsEnd || levelsEnd > min(len(packed), len(l.page)) {
		return errPageEnds
	}
	copy(l.page, packed[:levelsEnd])
	l.left, l.encoding, l.encoded = header.NumValues, header.Encoding, l.page[levelsEnd:]
	l.repetitions = levels(l.page[:repetitionsEnd], l.maxRepetition)
	l.definitions = levels(l.page[repetitionsEnd:levelsEnd], l.maxDefinition)
	codec := l.chunk.Codec
	if header.IsCompressed.Valid && !header.IsCompressed.V {
		codec = format.Uncompressed
	}
	return l.pages.unpack(codec, l.encoded, packed[levelsEnd:])
}
