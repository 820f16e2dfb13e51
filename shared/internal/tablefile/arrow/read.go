package arrow

import (
	"encoding/binary"
	"errors"
	"math"

	flatbuffers "github.com/google/flatbuffers/go"
)

var errMalformed = errors.New("it is not an Arrow stream of the expected columns")

// Read returns the first record batch of a stream whose columns are b's. The result shares the stream's memory.
func (b Batch) Read(stream []byte) (Batch, error) {
	for {
		m, rest, ok := cutMessage(stream)
		switch {
		case !ok:
			return nil, errMalformed
		case m.kind == batchMessage:
			return b.withRows(m)
		}
		stream = rest
	}
}

// message is what Read needs of an IPC message.
type message struct {
	kind         byte
	rows         int
	nodes, spans []byte // lists of pairs
	body         []byte
}

func cutMessage(stream []byte) (m message, rest []byte, ok bool) {
	defer func() { _ = recover() }() // The library has no verifier: it finds a bad offset by going out of range.
	stream = stream[:len(stream):len(stream)]
	length := int(binary.LittleEndian.Uint32(stream[4:]))
	metadata := stream[8:][:length:length]
	root := flatbuffers.Table{Bytes: metadata, Pos: flatbuffers.GetUOffsetT(metadata)}
	m.kind = root.GetByteSlot(slot(messageKindSlot), 0)
	size := root.GetInt64Slot(slot(messageBodySlot), 0)
	m.body, rest = stream[8+length:][:size:size], stream[8+length:][size:]
	if m.kind == batchMessage {
		var batch flatbuffers.Table
		root.Union(&batch, flatbuffers.UOffsetT(root.Offset(slot(messageHeaderSlot))))
		m.rows = int(batch.GetInt64Slot(slot(batchRowsSlot), 0))
		m.nodes, m.spans = pairsIn(&batch, batchNodesSlot), pairsIn(&batch, batchBuffersSlot)
	}
	return m, rest, binary.LittleEndian.Uint32(stream) == continuation
}

func slot(n int) flatbuffers.VOffsetT {
	return flatbuffers.VOffsetT((flatbuffers.VtableMetadataFields + n) * flatbuffers.SizeVOffsetT)
}

func pairsIn(t *flatbuffers.Table, n int) []byte {
	at := flatbuffers.UOffsetT(t.Offset(slot(n)))
	return t.Bytes[t.Vector(at):][:pairSize*t.VectorLen(at)]
}

// cutPair reads the first of a list of pairs. It fails for a number that no batch has.
func cutPair(list *[]byte) (p pair, ok bool) {
	if len(*list) < pairSize {
		return p, false
	}
	first, second := binary.LittleEndian.Uint64(*list), binary.LittleEndian.Uint64((*list)[8:])
	*list = (*list)[pairSize:]
	return pair{int(first), int(second)}, max(first, second) <= math.MaxInt32
}

func (b Batch) withRows(m message) (Batch, error) {
	read := make(Batch, len(b))
	for i := range read {
		node, ok := cutPair(&m.nodes)
		if !ok || node[0] != m.rows {
			return nil, errMalformed
		}
		read[i] = Column{Name: b[i].Name, Type: b[i].Type, width: b[i].width, rows: node[0], nulls: node[1]}
		for _, buffer := range read[i].buffers() {
			span, ok := cutPair(&m.spans)
			if !ok || span[0]+span[1] > len(m.body) {
				return nil, errMalformed
			}
			*buffer = m.body[span[0]:][:span[1]:span[1]]
		}
		if !read[i].isSound() {
			return nil, errMalformed
		}
	}
	if len(m.nodes)+len(m.spans) > 0 {
		return nil, errMalformed
	}
	return read, nil
}

// isSound reports whether the buffers hold every row.
func (c *Column) isSound() bool {
	bitmapSize := (c.rows + 7) / 8
	switch {
	case c.nulls > 0 && len(c.valid) < bitmapSize:
		return false
	case c.width == oneBit:
		return len(c.data) >= bitmapSize
	case c.width != varying:
		return len(c.data) >= c.width*c.rows
	case len(c.ends) < 4*(c.rows+1):
		return false
	}
	var last uint32
	for row := range c.rows + 1 {
		end := binary.LittleEndian.Uint32(c.ends[4*row:])
		if end < last {
			return false
		}
		last = end
	}
	return int(last) <= len(c.data)
}
