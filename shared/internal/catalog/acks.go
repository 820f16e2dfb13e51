package catalog

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sort"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// MaxAckRanges is the most separate runs of acknowledged offsets that a subscription has.
const MaxAckRanges = 50_000

// Acknowledgements are cut into chunks, so that a change writes only those that it touches. There are
// few enough slots for one transaction to write them all.
const (
	chunkRanges = 1000 // after a cut; a chunk grows to twice that
	chunkSlots  = 90

	attrRanges = "ranges"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// AckChunk names an item that holds a subscription's ranges from First up to the next chunk's.
type AckChunk struct {
	Slot  int        `json:"slot"`
	First api.Offset `json:"first"`
	Sum   uint32     `json:"crc"`
}

func (s *Subscription) chunkKey(slot int) storage.Key {
	return storage.Key{Partition: subscriptionKey(s.Name).Partition, Sort: fmt.Sprintf("acks/%02d", slot)}
}

// readAcks fills Acks from the items of the subscription's partition.
func (s *Subscription) readAcks(items []storage.Item) error {
	for _, chunk := range s.Chunks {
		key := s.chunkKey(chunk.Slot)
		i := slices.IndexFunc(items, func(item storage.Item) bool { return item.Key == key })
		if i < 0 || crc32.Checksum(items[i].Attr(attrRanges).Bytes, castagnoli) != chunk.Sum {
			return frame.Unreadable(itemName(key), errors.New("it is missing, or fails its checksum"))
		}
		in := frame.NewReader(items[i].Attr(attrRanges).Bytes)
		for last := api.Offset(0); in.More(); {
			first := last + api.Offset(in.Int())
			last = first + api.Offset(in.Int())
			s.Acks = append(s.Acks, api.OffsetRange{first, last})
		}
		if err := in.Err(); err != nil {
			return frame.Unreadable(itemName(key), err)
		}
	}
	return nil
}

func encodeRanges(ranges []api.OffsetRange) (b []byte) {
	var last api.Offset
	for _, r := range ranges {
		b = frame.AppendInt(frame.AppendInt(b, r[0]-last), r[1]-r[0])
		last = r[1]
	}
	return b
}

// chunkAcks sets Chunks and Acked to match Acks, and returns the writes that turn old's chunks into those.
func (s *Subscription) chunkAcks(old *Subscription) (writes []storage.Write) {
	s.Acked = 0
	for _, r := range s.Acks {
		s.Acked += int64(r[1]-r[0]) + 1
	}
	parts, oldParts := cutRanges(s.Acks, old.Chunks), cutRanges(old.Acks, old.Chunks)
	s.Chunks = make([]AckChunk, len(parts))
	var taken [chunkSlots]bool
	changed := make([][]byte, len(parts))
	for i, part := range parts {
		if j := slices.IndexFunc(oldParts, func(was []api.OffsetRange) bool { return slices.Equal(was, part) }); j >= 0 {
			s.Chunks[i], taken[old.Chunks[j].Slot] = old.Chunks[j], true
		} else {
			changed[i] = encodeRanges(part)
			s.Chunks[i] = AckChunk{First: part[0][0], Sum: crc32.Checksum(changed[i], castagnoli)}
		}
	}
	for i, encoded := range changed {
		if encoded != nil {
			slot := slices.Index(taken[:], false)
			s.Chunks[i].Slot, taken[slot] = slot, true
			writes = append(writes, storage.Write{Op: storage.Put, Key: s.chunkKey(slot), Set: []storage.Attr{storage.Bytes(attrRanges, encoded)}})
		}
	}
	for _, chunk := range old.Chunks {
		if !taken[chunk.Slot] {
			writes = append(writes, remove(s.chunkKey(chunk.Slot)))
		}
	}
	return writes
}

// cutRanges cuts ranges where the old chunks start, and again wherever a part is too long. If that
// makes too many parts, it cuts them all afresh.
func cutRanges(ranges []api.OffsetRange, old []AckChunk) (parts [][]api.OffsetRange) {
	for i, rest := 1, ranges; len(rest) > 0; i++ {
		n := len(rest)
		if i < len(old) {
			n = sort.Search(n, func(j int) bool { return rest[j][0] >= old[i].First })
		}
		if n > 2*chunkRanges {
			parts = slices.AppendSeq(parts, slices.Chunk(rest[:n], chunkRanges))
		} else if n > 0 {
			parts = append(parts, rest[:n])
		}
		rest = rest[n:]
	}
	if len(parts) > chunkSlots {
		return slices.Collect(slices.Chunk(ranges, chunkRanges))
	}
	return parts
}
