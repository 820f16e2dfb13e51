package export

import (
	"encoding/binary"

	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
)

// A history has a key many times, so its rows are sorted by the key with a suffix: a zero, and the row's offset.
const offsetSuffixBytes = 1 + 8

// withOffsetsInKeys joins a batch's last two columns, which are the key and the offset.
func withOffsetsInKeys(batch arrow.Batch) arrow.Batch {
	keys, offsets := &batch[len(batch)-2], &batch[len(batch)-1]
	joined := arrow.NewColumn(keys.Name, keys.Type)
	var key []byte
	for row := range batch.Len() {
		key = append(append(key[:0], keys.Bytes(row)...), 0)
		key = binary.BigEndian.AppendUint64(key, uint64(offsets.Int(row)))
		joined.AppendBytes(key)
	}
	return append(batch[:len(batch)-2], joined)
}
