package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"iter"
)

// arrowSchema is the schema that Arrow's writers add to a file. Only that tells a duration or a period from an integer.
// It is a FlatBuffers message, of which a few fields are needed: see Message.fbs and Schema.fbs in Arrow's format.
type arrowSchema struct {
	message []byte
	steps   int // that are left, since damaged offsets may form a circle
}

// The places of fields in their tables, and the numbers of two types.
const (
	messageHeader, schemaFields                                     = 2, 1
	fieldName, fieldTypeID, fieldType, fieldChildren, fieldMetadata = 0, 2, 3, 5, 6
	metadataKey, metadataValue, intBits                             = 0, 1, 0

	arrowInt, arrowDuration = 2, 18
)

// arrowTypesLacked returns, by column, the name of an Arrow type whose stored values would be misread without it.
func arrowTypesLacked(encoded string) map[string]string {
	lacked := make(map[string]string)
	message, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(message) < 8 {
		return lacked
	}
	if binary.LittleEndian.Uint32(message) == 0xffffffff { // Before this mark there was only the length.
		message = message[4:]
	}
	s := arrowSchema{message: message[4:], steps: len(message)}
	for field := range s.tables(s.child(s.number(0, 4), messageHeader), schemaFields) {
		if name := s.lacked(field, 0); name != "" {
			lacked[string(s.text(field, fieldName))] = name
		}
	}
	return lacked
}

func (s *arrowSchema) lacked(field, depth int) string {
	for entry := range s.tables(field, fieldMetadata) {
		value := s.text(entry, metadataValue)
		if string(s.text(entry, metadataKey)) == "ARROW:extension:name" && (string(value) == "pandas.period" || string(value) == "arrow.bool8") {
			return string(value)
		}
	}
	switch s.scalar(field, fieldTypeID, 1) {
	case arrowDuration:
		return "duration"
	case arrowInt:
		if bits := s.scalar(s.child(field, fieldType), intBits, 4); bits > 64 {
			return fmt.Sprint("int", bits)
		}
	}
	if depth > maxDepth {
		return ""
	}
	for child := range s.tables(field, fieldChildren) {
		if name := s.lacked(child, depth+1); name != "" {
			return name
		}
	}
	return ""
}

// number returns an unsigned integer of so many bytes, or 0 if that is outside the message.
func (s *arrowSchema) number(at, size int) int {
	if at < 0 || at > len(s.message)-size {
		return 0
	}
	n, _ := bitsAt(s.message[at:], 0, uint64(8*size))
	return int(n)
}

// place returns where a table has a field, or -1.
func (s *arrowSchema) place(table, field int) int {
	index := table - int(int32(s.number(table, 4)))
	entry := 4 + 2*field
	if table <= 0 || entry >= s.number(index, 2) || s.number(index+entry, 2) == 0 {
		return -1
	}
	return table + s.number(index+entry, 2)
}

func (s *arrowSchema) scalar(table, field, size int) int {
	return s.number(s.place(table, field), size)
}

// child returns where the table, vector or string that a field points at is, or -1.
func (s *arrowSchema) child(table, field int) int {
	at := s.place(table, field)
	return at + s.number(at, 4)
}

func (s *arrowSchema) text(table, field int) []byte {
	at := s.child(table, field)
	if size := s.number(at, 4); size > 0 && size <= min(len(s.message)-at-4, 1<<10) {
		return s.message[at+4:][:size]
	}
	return nil
}

func (s *arrowSchema) tables(table, field int) iter.Seq[int] {
	return func(yield func(int) bool) {
		vector := s.child(table, field)
		for i := range s.number(vector, 4) {
			at := vector + 4 + 4*i
			if s.steps--; s.steps < 0 || !yield(at+s.number(at, 4)) {
				return
			}
		}
	}
}
