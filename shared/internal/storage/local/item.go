package local

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// An item's key in bbolt is the partition key's length (2 bytes, big-endian), the partition key and
// the sort key. Its value is
//
//	version     1 byte
//	attributes  in name order: name (a string), kind (1 byte), and by kind a signed varint,
//	            a string, a string, or an unsigned varint count and that many strings
//	checksum    4 bytes, little-endian: the CRC-32C of the bbolt key, the version and the attributes
//
// where a string is an unsigned varint length and that many bytes.
const (
	itemVersion   = 1
	checksumBytes = 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func encodeKey(key storage.Key) []byte {
	b := make([]byte, 0, 2+len(key.Partition)+len(key.Sort))
	b = binary.BigEndian.AppendUint16(b, uint16(len(key.Partition)))
	return append(append(b, key.Partition...), key.Sort...)
}

// decodeKey takes a key that has passed its checksum, or that starts with a known partition.
func decodeKey(key []byte) storage.Key {
	end := 2 + int(binary.BigEndian.Uint16(key))
	return storage.Key{Partition: string(key[2:end]), Sort: string(key[end:])}
}

func checksum(key, body []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, body)
}

func encodeItem(key []byte, item storage.Item) []byte {
	b := append(make([]byte, 0, item.Size()+4*len(item.Attrs)+checksumBytes), itemVersion)
	b = appendAttrs(b, item.Attrs)
	return binary.LittleEndian.AppendUint32(b, checksum(key, b))
}

func appendAttrs(b []byte, attrs []storage.Attr) []byte {
	for _, attr := range attrs {
		b = append(appendString(b, attr.Name), byte(attr.Kind))
		switch attr.Kind {
		case storage.KindInt:
			b = binary.AppendVarint(b, attr.Int)
		case storage.KindText:
			b = appendString(b, attr.Text)
		case storage.KindBytes:
			b = appendString(b, attr.Bytes)
		case storage.KindList:
			b = binary.AppendUvarint(b, uint64(len(attr.List)))
			for _, element := range attr.List {
				b = appendString(b, element)
			}
		}
	}
	return b
}

func appendString[S string | []byte](b []byte, s S) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

// checkItem tests the checksum of an item, if a cursor has found one.
func checkItem(key, value []byte) error {
	end := len(value) - checksumBytes
	if key != nil && (end < 1 || binary.LittleEndian.Uint32(value[end:]) != checksum(key, value[:end])) {
		return fmt.Errorf("%w: item %.2000q of %s fails its checksum", storage.ErrDamaged, key, tableFile)
	}
	return nil
}

// decodeAttrs returns attributes that share no memory with value, which bbolt owns.
func decodeAttrs(key, value []byte) ([]storage.Attr, error) {
	if err := checkItem(key, value); err != nil {
		return nil, err
	}
	if value[0] != itemVersion {
		return nil, fmt.Errorf("item %q has format version %d, %w", key, value[0], format.ErrNewer)
	}
	return parseAttrs(key, value[1:len(value)-checksumBytes])
}

func parseAttrs(key, encoded []byte) ([]storage.Attr, error) {
	var attrs []storage.Attr
	d := decoder{rest: encoded}
	for len(d.rest) > 0 {
		attrs = append(attrs, d.attr())
	}
	if d.failed {
		return nil, fmt.Errorf("%w: item %q of %s is malformed", storage.ErrDamaged, key, tableFile)
	}
	return attrs, nil
}

// decoder reads zeros once it has failed.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) fail() { d.rest, d.failed = nil, true }

func (d *decoder) attr() storage.Attr {
	attr := storage.Attr{Name: string(d.bytes())}
	if len(d.rest) > 0 {
		attr.Kind, d.rest = storage.Kind(d.rest[0]), d.rest[1:]
	}
	switch attr.Kind {
	case storage.KindInt:
		attr.Int = readVarint(d, binary.Varint)
	case storage.KindText:
		attr.Text = string(d.bytes())
	case storage.KindBytes:
		attr.Bytes = append([]byte(nil), d.bytes()...)
	case storage.KindList:
		attr.List = d.list()
	default:
		d.fail()
	}
	return attr
}

// list cuts its strings from one copy of the bytes, since each append reads its stream's long lists.
func (d *decoder) list() []string {
	n := d.length()
	if n == 0 {
		return nil
	}
	list, all := make([]string, n), string(d.rest)
	for i := range list {
		size := len(d.bytes())
		end := len(all) - len(d.rest)
		list[i] = all[end-size : end]
	}
	return list
}

// length reads the number of things that follow, each of a byte or more.
func (d *decoder) length() int {
	n := readVarint(d, binary.Uvarint)
	if n > uint64(len(d.rest)) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder) bytes() (b []byte) {
	n := d.length()
	b, d.rest = d.rest[:n], d.rest[n:]
	return b
}

func readVarint[N int64 | uint64](d *decoder, read func([]byte) (N, int)) N {
	n, size := read(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}
