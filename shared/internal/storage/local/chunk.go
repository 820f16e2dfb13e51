package local

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// A chunk is a run of one partition's expiring items, compressed together. Its key in bbolt is that
// of its last item. Its value is
//
//	version   1 byte
//	expiry    8 bytes, big-endian: the earliest of its items'
//	items     a frame; for each item in order its sort key (a string), how much later it expires
//	          (an unsigned varint), and its attributes (a string, encoded as in an item)
//	checksum  as for an item
type chunk struct {
	key       []byte // nil if it is not stored yet
	partition string
	entries   []entry
}

type entry struct {
	sort    string
	expires int64
	attrs   []byte
}

const (
	chunkVersion     = 1
	chunkHeaderBytes = 9

	// Larger chunks compress better, but each write compresses a whole one again. bbolt puts at least
	// two in a page, so one that compresses to over half a page also wastes most of the next.
	chunkEntries = 32
	chunkBytes   = 8 << 10
)

func (c *chunk) find(sort string) (int, bool) {
	return slices.BinarySearchFunc(c.entries, sort, func(e entry, sort string) int { return strings.Compare(e.sort, sort) })
}

// last returns the sort key of a stored chunk's last item.
func (c *chunk) last() string { return decodeKey(c.key).Sort }

func (c *chunk) put(e entry) {
	if i, found := c.find(e.sort); found {
		c.entries[i] = e
	} else {
		c.entries = slices.Insert(c.entries, i, e)
	}
}

func (c *chunk) item(i int) (storage.Item, error) {
	attrs, err := parseAttrs(c.key, c.entries[i].attrs)
	return storage.Item{Key: storage.Key{Partition: c.partition, Sort: c.entries[i].sort}, Attrs: attrs}, err
}

func sizeOf(entries []entry) int {
	size := 0
	for _, e := range entries {
		size += len(e.sort) + len(e.attrs)
	}
	return size
}

func fitsChunk(entries []entry) bool {
	return len(entries) <= 1 || (len(entries) <= chunkEntries && sizeOf(entries) <= chunkBytes)
}

func encodeChunk(key []byte, entries []entry, effort frame.Effort) []byte {
	earliest := int64(math.MaxInt64)
	for _, e := range entries {
		earliest = min(earliest, e.expires)
	}
	content := make([]byte, 0, sizeOf(entries)+8*len(entries))
	for _, e := range entries {
		content = frame.AppendBytes(content, e.sort)
		content = frame.AppendInt(content, e.expires-earliest)
		content = frame.AppendBytes(content, e.attrs)
	}
	b := append(make([]byte, 0, len(content)/2), chunkVersion)
	b = binary.BigEndian.AppendUint64(b, uint64(earliest))
	b = frame.Append(b, content, effort)
	return binary.LittleEndian.AppendUint32(b, checksum(key, b))
}

// earliestExpiry reads a chunk's header without checking it.
func earliestExpiry(value []byte) int64 {
	if len(value) < chunkHeaderBytes {
		return math.MaxInt64
	}
	return int64(binary.BigEndian.Uint64(value[1:]))
}

// decodeChunk returns a chunk that is good only until its transaction ends.
func decodeChunk(key, value []byte) (*chunk, error) {
	if err := checkItem(key, value); err != nil {
		return nil, err
	}
	if value[0] != chunkVersion {
		return nil, fmt.Errorf("chunk %q has format version %d, %w", key, value[0], format.ErrNewer)
	}
	content, err := frame.Open(value[chunkHeaderBytes : len(value)-checksumBytes])
	if err != nil {
		return nil, fmt.Errorf("%w: chunk %q of %s: %w", storage.ErrDamaged, key, tableFile, err)
	}
	c := &chunk{key: key, partition: decodeKey(key).Partition, entries: make([]entry, 0, chunkEntries+1)}
	earliest := earliestExpiry(value)
	in := frame.NewReader(content)
	for in.More() {
		c.entries = append(c.entries, entry{sort: string(in.Bytes()), expires: earliest + in.Int(), attrs: in.Bytes()})
	}
	if err := in.Close(); err != nil {
		return nil, fmt.Errorf("%w: chunk %q of %s: %w", storage.ErrDamaged, key, tableFile, err)
	}
	return c, nil
}
