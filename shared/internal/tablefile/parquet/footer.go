package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

var errCutShort = errors.New("it is damaged or was cut short")

func damaged(format string, args ...any) error { return fmt.Errorf("it is damaged: "+format, args...) }

// footer is what reading needs of a file's metadata. The library's own struct also keeps the statistics, at ten times the memory.
type footer struct {
	Schema    []format.SchemaElement `thrift:"2,required"`
	RowGroups []rowGroup             `thrift:"4,required"`
	Metadata  []keyValue             `thrift:"5,optional"`
}

type keyValue struct {
	Key   string `thrift:"1,required"`
	Value string `thrift:"2,optional"`
}

type rowGroup struct {
	Chunks []columnChunk `thrift:"1,required"`
	Rows   int64         `thrift:"3,required"`
}

type columnChunk struct {
	OtherFile string       `thrift:"1,optional"`
	Details   chunkDetails `thrift:"3,optional"`
	Encrypted []byte       `thrift:"9,optional"`
}

type chunkDetails struct {
	Codec            format.CompressionCodec `thrift:"4,required"`
	Values           int64                   `thrift:"5,required"`
	DataOffset       int64                   `thrift:"9,required"`
	DictionaryOffset int64                   `thrift:"11,optional"`
}

func readFooter(file *io.SectionReader) (*footer, error) {
	var end [8]byte
	if _, err := file.ReadAt(end[:], file.Size()-8); err != nil || string(end[4:]) != "PAR1" {
		return nil, errCutShort
	}
	size := int64(binary.LittleEndian.Uint32(end[:]))
	if size > file.Size()-8 {
		return nil, errCutShort
	}
	encoded := make([]byte, size)
	if _, err := file.ReadAt(encoded, file.Size()-8-size); err != nil {
		return nil, err
	}
	f := new(footer)
	if _, err := decodeThrift(encoded, f); err != nil {
		return nil, damaged("in its footer, %w", err)
	}
	return f, nil
}

func (f *footer) metadata(key string) string {
	for _, entry := range f.Metadata {
		if entry.Key == key {
			return entry.Value
		}
	}
	return ""
}

// decodeThrift decodes the struct at the start of some bytes, and returns how many it took.
func decodeThrift[T any](encoded []byte, into *T) (size int, err error) {
	defer func() {
		if cause := recover(); cause != nil { // The library panics on some damage.
			err = fmt.Errorf("%v", cause)
		}
	}()
	in := &boundedThrift{thriftReader: new(thrift.CompactProtocol).NewReaderFromBytes(encoded).(thriftReader), size: len(encoded)}
	err = thrift.NewDecoder(in).Decode(into)
	return in.BytesRead(), err
}

// thriftReader has Discard, without which the library loses its place at a field that it skips.
type thriftReader interface {
	thrift.BytesReader
	Discard(n int) (int, error)
}

// boundedThrift refuses the lengths and depths that the library would allocate without a look.
type boundedThrift struct {
	thriftReader
	size int
	open int // structs that have been announced, and have not ended
}

const maxOpenStructs = 1 << 18

var errThriftTooLarge = errors.New("a list is longer, or nested more deeply, than it can be")

func (t *boundedThrift) ReadField() (thrift.Field, error) {
	field, err := t.thriftReader.ReadField()
	switch field.Type {
	case thrift.STRUCT:
		t.open++
	case thrift.STOP:
		t.open--
	default:
	}
	if t.open > maxOpenStructs || field.Type == thrift.MAP || field.Type == thrift.SET { // Parquet has neither.
		return field, errThriftTooLarge
	}
	return field, err
}

func (t *boundedThrift) ReadList() (thrift.List, error) {
	list, err := t.thriftReader.ReadList()
	if list.Type == thrift.STRUCT {
		t.open += int(list.Size)
	}
	isNested := list.Type == thrift.LIST || list.Type == thrift.SET || list.Type == thrift.MAP
	if int(list.Size) > t.size-t.BytesRead() || t.open > maxOpenStructs || isNested {
		return list, errThriftTooLarge
	}
	return list, err
}
