package arrow

import (
	"encoding/binary"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// The numbers below are from Arrow's Message.fbs and Schema.fbs. A slot is a field's place in its table.
const (
	continuation = 0xffffffff // starts each message
	versionV5    = 4

	messageVersionSlot, messageKindSlot, messageHeaderSlot, messageBodySlot = 0, 1, 2, 3
	batchRowsSlot, batchNodesSlot, batchBuffersSlot                         = 0, 1, 2

	schemaMessage, batchMessage = 1, 3

	typeInt, typeFloat, typeBinary, typeText, typeBool, typeDecimal, typeDate, typeTime, typeTimestamp = 2, 3, 4, 5, 6, 7, 8, 9, 10

	unitDay, unitMicrosecond, precisionDouble = 0, 2, 2

	alignment = 8
)

// AppendStream appends a whole IPC stream that holds just this batch.
func (b Batch) AppendStream(out []byte) []byte {
	out = b.AppendRows(b.appendSchema(out))
	return binary.LittleEndian.AppendUint64(out, continuation) // A message of no length ends the stream.
}

func (b Batch) appendSchema(out []byte) []byte {
	builder := flatbuffers.NewBuilder(128 * len(b))
	fields := make([]flatbuffers.UOffsetT, len(b))
	for i := range b {
		fields[i] = buildField(builder, &b[i])
	}
	list := buildList(builder, fields...)
	builder.StartObject(2)
	builder.PrependUOffsetTSlot(1, list, 0)
	return appendMessage(out, builder, schemaMessage, builder.EndObject(), 0)
}

func buildList(builder *flatbuffers.Builder, tables ...flatbuffers.UOffsetT) flatbuffers.UOffsetT {
	builder.StartVector(4, len(tables), 4)
	for _, table := range slices.Backward(tables) {
		builder.PrependUOffsetT(table)
	}
	return builder.EndVector(len(tables))
}

func buildField(builder *flatbuffers.Builder, c *Column) flatbuffers.UOffsetT {
	const nameSlot, nullableSlot, kindSlot, typeSlot, childrenSlot, metadataSlot = 0, 1, 2, 3, 5, 6
	name := builder.CreateString(c.Name)
	kind, details := buildType(builder, c.Type)
	children := buildList(builder)
	var metadata flatbuffers.UOffsetT
	if c.Type.Kind == table.KindJSON {
		metadata = buildList(builder,
			buildPair(builder, "ARROW:extension:name", "arrow.json"), buildPair(builder, "ARROW:extension:metadata", ""))
	}
	builder.StartObject(metadataSlot + 1)
	builder.PrependUOffsetTSlot(nameSlot, name, 0)
	builder.PrependBoolSlot(nullableSlot, true, false)
	builder.PrependByteSlot(kindSlot, kind, 0)
	builder.PrependUOffsetTSlot(typeSlot, details, 0)
	builder.PrependUOffsetTSlot(childrenSlot, children, 0)
	builder.PrependUOffsetTSlot(metadataSlot, metadata, 0)
	return builder.EndObject()
}

func buildPair(builder *flatbuffers.Builder, key, value string) flatbuffers.UOffsetT {
	keyAt, valueAt := builder.CreateString(key), builder.CreateString(value)
	builder.StartObject(2)
	builder.PrependUOffsetTSlot(0, keyAt, 0)
	builder.PrependUOffsetTSlot(1, valueAt, 0)
	return builder.EndObject()
}

func buildType(builder *flatbuffers.Builder, t table.Type) (kind byte, details flatbuffers.UOffsetT) {
	const always = -1 // As a slot's default, it has the builder write any value.
	var zone flatbuffers.UOffsetT
	if t.Kind == table.KindTimestampTZ {
		zone = builder.CreateString("UTC")
	}
	builder.StartObject(2)
	switch t.Kind {
	case table.KindInteger:
		kind = typeInt
		builder.PrependInt32Slot(0, 64, always)
		builder.PrependBoolSlot(1, true, false) // signed
	case table.KindDecimal:
		kind = typeDecimal
		builder.PrependInt32Slot(0, int32(t.Precision), always)
		builder.PrependInt32Slot(1, int32(t.Scale), always)
	case table.KindDouble:
		kind = typeFloat
		builder.PrependInt16Slot(0, precisionDouble, always)
	case table.KindBoolean:
		kind = typeBool
	case table.KindDate:
		kind = typeDate
		builder.PrependInt16Slot(0, unitDay, always)
	case table.KindTime:
		kind = typeTime
		builder.PrependInt16Slot(0, unitMicrosecond, always)
		builder.PrependInt32Slot(1, 64, always)
	case table.KindTimestamp, table.KindTimestampTZ:
		kind = typeTimestamp
		builder.PrependInt16Slot(0, unitMicrosecond, always)
		builder.PrependUOffsetTSlot(1, zone, 0)
	case table.KindBinary:
		kind = typeBinary
	default:
		kind = typeText
	}
	return kind, builder.EndObject()
}

// pair is a struct of two numbers: a column's rows and nulls, or a buffer's offset and length.
type pair [2]int

const pairSize = 16

func buildPairs(builder *flatbuffers.Builder, pairs []pair) flatbuffers.UOffsetT {
	builder.StartVector(pairSize, len(pairs), alignment)
	for _, p := range slices.Backward(pairs) {
		builder.PrependInt64(int64(p[1]))
		builder.PrependInt64(int64(p[0]))
	}
	return builder.EndVector(len(pairs))
}

// buffers returns the column's buffers, in the order in which a message has them.
func (c *Column) buffers() []*[]byte {
	if c.width == varying {
		return []*[]byte{&c.valid, &c.ends, &c.data}
	}
	return []*[]byte{&c.valid, &c.data}
}

// AppendRows appends the message that has the rows, for a reader that knows the columns.
func (b Batch) AppendRows(out []byte) []byte {
	var nodes, spans []pair
	size := 0
	for i := range b {
		nodes = append(nodes, pair{b[i].rows, b[i].nulls})
		for _, buffer := range b[i].buffers() {
			spans = append(spans, pair{size, len(*buffer)})
			size += len(*buffer) + len(padding(len(*buffer)))
		}
	}
	builder := flatbuffers.NewBuilder(128 + pairSize*(len(nodes)+len(spans)))
	nodesAt, spansAt := buildPairs(builder, nodes), buildPairs(builder, spans)
	builder.StartObject(batchBuffersSlot + 1)
	builder.PrependInt64Slot(batchRowsSlot, int64(b.Len()), 0)
	builder.PrependUOffsetTSlot(batchNodesSlot, nodesAt, 0)
	builder.PrependUOffsetTSlot(batchBuffersSlot, spansAt, 0)
	out = appendMessage(out, builder, batchMessage, builder.EndObject(), size)
	out = slices.Grow(out, size+alignment)
	for i := range b {
		for _, buffer := range b[i].buffers() {
			out = append(append(out, *buffer...), padding(len(*buffer))...)
		}
	}
	return out
}

var zeros [16]byte

func padding(length int) []byte { return zeros[:-length&(alignment-1)] }

// appendMessage appends all of a message but its body.
func appendMessage(out []byte, builder *flatbuffers.Builder, kind byte, header flatbuffers.UOffsetT, bodySize int) []byte {
	builder.StartObject(messageBodySlot + 1)
	builder.PrependInt64Slot(messageBodySlot, int64(bodySize), 0)
	builder.PrependUOffsetTSlot(messageHeaderSlot, header, 0)
	builder.PrependInt16Slot(messageVersionSlot, versionV5, 0)
	builder.PrependByteSlot(messageKindSlot, kind, 0)
	builder.Finish(builder.EndObject())
	message := builder.FinishedBytes()
	pad := padding(len(message))
	out = binary.LittleEndian.AppendUint32(out, continuation)
	out = binary.LittleEndian.AppendUint32(out, uint32(len(message)+len(pad)))
	return append(append(out, message...), pad...)
}
