package client

import (
	"errors"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// compressAbove is the size below which a body is a packet or two either way.
const compressAbove = 2 << 10

// batch is the body of an append, as [wire.BatchType].
type batch struct {
	body  []byte
	count int
}

// encodeBatch leaves it to the server to judge the records.
func encodeBatch(records []api.Record) (batch, error) {
	switch {
	case len(records) == 0:
		return batch{}, api.ErrInvalidRequest.Withf("an append needs at least one record")
	case len(records) > api.MaxAppendRecords:
		return batch{}, api.ErrTooLarge.Withf("the append has %d records; the limit is %d: a Producer splits them into batches",
			len(records), api.MaxAppendRecords)
	}
	size := 0
	for i := range records {
		size += len(records[i].Key) + len(records[i].Value) + 16
	}
	b := batch{body: make([]byte, 0, min(size, api.MaxAppendUnpackedBytes)), count: len(records)}
	for i := range records {
		if b.body = wire.AppendSent(b.body, &records[i]); len(b.body) > api.MaxAppendUnpackedBytes {
			return batch{}, api.ErrTooLarge.Withf("the append has more than %d bytes (16 MiB): a Producer splits it into batches",
				api.MaxAppendUnpackedBytes)
		}
	}
	return b, nil
}

// wire returns the batch as it is sent, and its Content-Encoding.
func (b batch) wire(loopback bool) (body []byte, encoding string, err error) {
	body = b.body
	if len(body) > api.MaxAppendWireBytes || len(body) > compressAbove && !loopback {
		if packed := encoder().EncodeAll(body, make([]byte, 0, len(body)/4)); len(packed) < len(body) {
			body, encoding = packed, "zstd"
		}
	}
	if len(body) > api.MaxAppendWireBytes {
		return nil, "", api.ErrTooLarge.Withf(
			"the append has %d bytes once compressed; the limit is %d (4 MiB): a Producer splits it into batches",
			len(body), api.MaxAppendWireBytes)
	}
	return body, encoding, nil
}

// decodePage starts on a page of a feed or a subscription. A server may answer in JSON whatever was asked.
func decodePage(a answer) (started wire.StartedPage, err error) {
	switch a.header.Get("Content-Type") {
	case wire.BlocksType:
		started, err = wire.StartBlocks(a.body)
	case wire.PageType:
		started, err = wire.StartPage(a.body)
	default:
		err = decodeJSON(a, &started.Page)
	}
	if err == nil && started.Page.End == "" {
		err = errors.New("the page has no end")
	}
	return started, err
}

// The options are constant and valid, so neither constructor can fail.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxAnswer))
		return d
	})
)

func decompress(packed []byte) ([]byte, error) { return decoder().DecodeAll(packed, nil) }
