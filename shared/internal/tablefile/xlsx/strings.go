package xlsx

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/sealfeed/sealfeed/shared/internal/scratch"
)

// sharedStrings is a workbook's table of texts, to which its cells refer by number.
type sharedStrings struct {
	texts spill // end to end
	ends  spill // of each text, in 8 bytes
}

func (s *sharedStrings) read(part io.Reader) error {
	var text []byte
	for in := newTokens(part); ; {
		_, err := in.nextStart("si")
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			text, err = in.appendRichText(text[:0])
		}
		if err != nil {
			return fmt.Errorf("in its shared strings, %w", err)
		}
		if err := s.texts.append(text); err != nil {
			return err
		}
		if err := s.ends.append(binary.LittleEndian.AppendUint64(text[:0], uint64(s.texts.size()))); err != nil {
			return err
		}
	}
}

func (s *sharedStrings) at(i int64) ([]byte, error) {
	if i < 0 || i >= s.ends.size()/8 {
		return nil, fmt.Errorf("the shared string %d is missing", i)
	}
	var bounds [2]int64
	for side := range bounds {
		if at := 8 * (i - 1 + int64(side)); at >= 0 {
			end, err := s.ends.bytes(at, at+8)
			if err != nil {
				return nil, err
			}
			bounds[side] = int64(binary.LittleEndian.Uint64(end))
		}
	}
	return s.texts.bytes(bounds[0], bounds[1])
}

func (s *sharedStrings) close() error { return errors.Join(s.texts.close(), s.ends.close()) }

// spillBytes is how much a spill holds before it needs a temporary file.
const spillBytes = 16 << 20

// spill is bytes that are on disk if there are many. What was appended together can be read together.
type spill struct {
	file    *scratch.File
	written int64
	buffer  []byte // what follows the file
}

// scratchError is a failure of a temporary file, and so no fault of the workbook.
type scratchError struct{ error }

func (s *spill) size() int64 { return s.written + int64(len(s.buffer)) }

func (s *spill) append(data []byte) (err error) {
	if len(s.buffer) >= spillBytes {
		if s.file == nil {
			if s.file, err = scratch.Create(""); err != nil {
				return scratchError{err}
			}
		}
		if _, err := s.file.Write(s.buffer); err != nil {
			return scratchError{err}
		}
		s.written, s.buffer = s.size(), s.buffer[:0]
	}
	s.buffer = append(s.buffer, data...)
	return nil
}

func (s *spill) bytes(start, end int64) ([]byte, error) {
	if start >= s.written {
		return s.buffer[start-s.written : end-s.written : end-s.written], nil
	}
	data := make([]byte, end-start)
	if _, err := s.file.ReadAt(data, start); err != nil {
		return nil, scratchError{err}
	}
	return data, nil
}

func (s *spill) close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
