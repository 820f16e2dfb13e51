package mirror

import (
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/sealfeed/sealfeed/shared/internal/scratch"
)

// spillBuffers is the memory that a spill's parts share.
const spillBuffers = 8 << 20

// spill holds keys with values in a temporary file, in parts that can be read apart. A key's part depends only on their number.
type spill struct {
	parts []spillPart
	file  *scratch.File
	size  int64
}

type spillPart struct {
	chunks []chunk // in the file
	buffer []byte  // the entries after those
}

type chunk struct {
	offset int64
	size   int
}

func newSpill(parts int) *spill { return &spill{parts: make([]spillPart, parts)} }

func (s *spill) add(key string, value []byte) (err error) {
	p := &s.parts[xxh3.HashString(key)%uint64(len(s.parts))]
	p.buffer = binary.AppendUvarint(binary.AppendUvarint(p.buffer, uint64(len(key))), uint64(len(value)))
	p.buffer = append(append(p.buffer, key...), value...)
	full := spillBuffers / len(s.parts)
	if len(p.buffer) < full {
		return nil
	}
	if s.file == nil {
		s.file, err = scratch.Create("")
	}
	if err == nil {
		_, err = s.file.Write(p.buffer)
	}
	if err != nil {
		return Refusef("a large table is compared on disk, so TMPDIR needs room for it: %w", err)
	}
	p.chunks, s.size = append(p.chunks, chunk{s.size, len(p.buffer)}), s.size+int64(len(p.buffer))
	if p.buffer = p.buffer[:0]; cap(p.buffer) > 2*full { // It has had a large row.
		p.buffer = nil
	}
	return nil
}

// each calls visit with the entries of a part, which it may keep. An empty value is nil.
func (s *spill) each(part int, visit func(key string, value []byte) error) error {
	for _, c := range s.parts[part].chunks {
		entries := make([]byte, c.size)
		if _, err := s.file.ReadAt(entries, c.offset); err != nil {
			return fmt.Errorf("read a temporary file: %w", err)
		}
		if err := eachEntry(entries, visit); err != nil {
			return err
		}
	}
	return eachEntry(s.parts[part].buffer, visit)
}

func eachEntry(entries []byte, visit func(key string, value []byte) error) error {
	for len(entries) > 0 {
		keySize, n := binary.Uvarint(entries)
		valueSize, m := binary.Uvarint(entries[n:])
		entries = entries[n+m:]
		var value []byte
		if valueSize > 0 {
			value = entries[keySize:][:valueSize:valueSize]
		}
		if err := visit(string(entries[:keySize]), value); err != nil {
			return err
		}
		entries = entries[keySize+valueSize:]
	}
	return nil
}

func (s *spill) close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing more is wanted of it.
	}
}
