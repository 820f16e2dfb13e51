package httpapi

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

const (
	// firstBuffer is not reserved: it counts as part of the connection, like the headers.
	firstBuffer  = 16 << 10
	bufferGrowth = 4
)

// readWire reads the body as it was sent. It reserves memory as the bytes arrive, and not for the
// length that the client announces.
func (c *call) readWire() ([]byte, error) {
	limit := min(api.MaxAppendWireBytes, c.route.body.unpackedLimit())
	if c.request.ContentLength > int64(limit) {
		return nil, c.errTooLarge(limit)
	}
	final := limit + 1 // The spare byte lets the last read see the end.
	if c.request.ContentLength >= 0 {
		final = int(c.request.ContentLength) + 1
	}
	var body []byte
	var err error
	for size := min(firstBuffer, final); err == nil && len(body) < final; size = min(bufferGrowth*size, final) {
		if body, err = c.growBody(body, size, final); err != nil {
			return nil, err
		}
		for err == nil && len(body) < size {
			body, err = c.readStep(body, min(len(body)+transferStep, size))
		}
	}
	switch {
	case len(body) == final:
		return nil, c.errTooLarge(limit)
	case errors.Is(err, errStalled):
		return nil, api.ErrThrottled.Withf(
			"the body stalled after %d bytes while the server was busy, and nothing was stored: try again", len(body))
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, api.ErrInvalidRequest.Withf("the body took too long to arrive, and nothing was stored: send less at a time")
	case !errors.Is(err, io.EOF):
		return nil, api.ErrInvalidRequest.Withf("the body was cut off after %d bytes, and nothing was stored", len(body))
	}
	c.bodyRead = true
	c.wire.shrink(int64(cap(body)))
	return body, nil
}

func (c *call) errTooLarge(limit int) error {
	if c.route.body == noBody {
		return errNoBody()
	}
	return api.ErrTooLarge.Withf("the body is over the limit of %d bytes (4 MiB) on the wire: split it, or compress it", limit)
}

// growBody moves what has arrived to a buffer with room for size bytes.
func (c *call) growBody(body []byte, size, final int) ([]byte, error) {
	if size > firstBuffer {
		if err := c.wire.grow(c.ctx, int64(size), int64(final)); err != nil {
			return nil, err
		}
	}
	if size < final {
		return append(make([]byte, 0, size), body...), nil // A recycled buffer could be far larger than what is reserved.
	}
	return append(*c.buffer(size), body...), nil
}

var errStalled = errors.New("the client stalled")

// readStep extends body, within its capacity, until it has size bytes or a read fails.
func (c *call) readStep(body []byte, size int) ([]byte, error) {
	var err error
	read := func() {
		for err == nil && len(body) < size {
			var n int
			n, err = c.request.Body.Read(body[len(body):size])
			body = body[:len(body)+n]
		}
	}
	if c.wire.transfer(read, func() { _ = c.control.SetReadDeadline(time.Now()) }) {
		return body, errStalled
	}
	return body, err
}
