package client

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// WriteOption changes an append, or the opening of a stream.
type WriteOption func(*write)

type write struct {
	key       string
	seal      bool
	expectSeq string
	deferred  bool
}

// IdempotencyKey names a write, so that repeating it within 24 hours, even from another process,
// stores nothing more. Without it each call has a random key, which covers the call's own retries.
func IdempotencyKey(key string) WriteOption { return func(w *write) { w.key = key } }

// Sealed makes [Feed.Append] wait until its records are readable. The receipt then has their commit.
func Sealed() WriteOption { return func(w *write) { w.seal = true } }

// ExpectSeq makes [Stream.Append] fail with [api.ErrSeqMismatch] unless the stream has exactly that many records.
func ExpectSeq(seq api.Seq) WriteOption { return func(w *write) { w.expectSeq = number(seq) } }

// DeferChecks makes [Stream.Append] leave the feed's schema to the seal, for a stream that will be sealed with another.
func DeferChecks() WriteOption { return func(w *write) { w.deferred = true } }

func newWrite(options []WriteOption) write {
	var w write
	for _, option := range options {
		option(&w)
	}
	if w.key == "" {
		w.key = wire.NewIdempotencyKey(time.Now())
	}
	return w
}

// apply puts the options on a request. The server refuses those that its route does not take.
func (w write) apply(req request) request {
	req.key, req.query = w.key, params{"seal": when(w.seal, "true"), "expect_seq": w.expectSeq, "defer_checks": when(w.deferred, "true")}
	if req.err == nil && hasControl(w.key) {
		req.err = api.ErrInvalidRequest.Withf("the idempotency key has a line break or another control character in it")
	}
	return req
}

func hasControl(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r == 0x7f })
}

// Append stores records in the feed's auto stream, all or none, and returns once they are durable.
// They become readable when that stream seals, about a second later; see [Sealed].
//
// After an error other than a refusal the records may have been stored: to repeat the call safely,
// give it an [IdempotencyKey]. A receipt that comes with an error means that they were stored, but
// that the wait for their commit failed.
//
// Small appends with no options that wait at the same time share a request. Each has its own receipt, or its own refusal.
func (f *Feed) Append(ctx context.Context, records []api.Record, options ...WriteOption) (api.Receipt, error) {
	f = f.Pin()
	b, err := encodeBatch(records)
	if err != nil {
		return api.Receipt{}, err
	}
	if len(options) == 0 && b.isSmall() && f.route.err == nil {
		return f.client.groups.append(ctx, f, b)
	}
	w := newWrite(options)
	receipt, err := f.client.append(ctx, f.route, b, w)
	if err == nil && w.seal && receipt.Commit == 0 {
		var stream api.Stream
		if stream, err = f.Stream(receipt.Stream).wait(ctx); stream.Commit != nil {
			receipt.Commit = *stream.Commit
		}
	}
	return receipt, err
}

// append sends a batch to a feed or a stream.
func (c *Client) append(ctx context.Context, target route, b batch, w write) (receipt api.Receipt, err error) {
	req := w.apply(target.to("records").request(http.MethodPost))
	req.contentType = wire.BatchType
	if req.body, req.encoding, err = b.wire(c.loopback); err != nil {
		return api.Receipt{}, err
	}
	err = c.do(ctx, req, func(a answer) error {
		if err := decodeJSON(a, &receipt); err != nil || receipt.Count == b.count {
			return err
		}
		return errors.New("it is no receipt for these records")
	})
	return receipt, err
}
