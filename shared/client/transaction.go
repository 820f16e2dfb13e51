package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// Transact appends to feeds and advances a subscription, all or nothing. It takes [Sealed] and [IdempotencyKey]
// as [Feed.Append] does.
//
// [api.ErrPositionConflict] and [api.ErrLeaseLost] mean that the page is no longer this caller's to commit:
// read again from the saved position. [Subscription.Process] is that loop.
func (c *Client) Transact(ctx context.Context, tx api.Transaction, options ...WriteOption) (api.TransactionResult, error) {
	req, err := c.transactionRequest(tx)
	if err != nil {
		return api.TransactionResult{}, err
	}
	w := newWrite(options)
	result, err := c.transact(ctx, tx, w.apply(req))
	if err != nil || !w.seal {
		return result, err
	}
	for i := range result.Appends {
		if receipt := &result.Appends[i]; receipt.Commit == 0 {
			stream, err := c.Feed(tx.Appends[i].Feed).WithID(receipt.FeedID).Stream(receipt.Stream).wait(ctx)
			if err != nil {
				return result, err
			}
			if stream.Commit != nil {
				receipt.Commit = *stream.Commit
			}
		}
	}
	return result, nil
}

// transactionRequest encodes a transaction, and refuses one that has a bad record or is too large.
func (c *Client) transactionRequest(tx api.Transaction) (request, error) {
	tx.Appends = slices.Clone(tx.Appends)
	if err := wire.CheckAppends(tx.Appends); err != nil {
		return request{}, err
	}
	for i := range tx.Appends {
		a := &tx.Appends[i]
		a.ID = cmp.Or(a.ID, c.feedPins.of(a.Feed).known())
		a.Records = slices.Clone(a.Records)
		for j := range a.Records {
			r := &a.Records[j]
			r.Stream, r.Commit, r.SHA256 = 0, 0, nil // The server would ignore them.
			if err := r.Normalize(); err != nil {
				return request{}, wire.InAppend(i, wire.At(j, err))
			}
		}
	}
	if tx.Advance != nil {
		tx.Advance = new(*tx.Advance)
		tx.Advance.ID = cmp.Or(tx.Advance.ID, c.subscriptionPins.of(tx.Advance.Subscription).known())
	}
	body, err := wire.AppendTransaction(nil, tx)
	if err != nil {
		return request{}, api.ErrInvalidRequest.Withf("the request cannot be written as JSON: %v", err)
	}
	if len(body) > api.MaxAppendUnpackedBytes {
		return request{}, api.ErrTooLarge.Withf("the transaction has %d bytes as JSON; the limit is %d (16 MiB)",
			len(body), api.MaxAppendUnpackedBytes)
	}
	req := route{path: "/v1/transactions"}.request(http.MethodPost)
	if req.body, req.encoding, err = (batch{body: body}).wire(c.loopback); err != nil {
		return request{}, api.ErrTooLarge.Withf("the transaction has more than %d bytes (4 MiB) once compressed", api.MaxAppendWireBytes)
	}
	req.contentType = "application/json"
	if req.encoding != "" {
		req.contentType = "application/octet-stream" // API Gateway mangles compressed bytes that are labelled as JSON.
	}
	return req, nil
}

// transact sends the request that was made of tx.
func (c *Client) transact(ctx context.Context, tx api.Transaction, req request) (result api.TransactionResult, err error) {
	err = c.do(ctx, req, func(a answer) error {
		if err := decodeJSON(a, &result); err != nil || len(result.Appends) == len(tx.Appends) {
			return err
		}
		return errors.New("it has no receipts for these appends")
	})
	if err != nil {
		return result, err
	}
	for i, receipt := range result.Appends {
		err = errors.Join(err, c.feedPins.of(tx.Appends[i].Feed).learn(receipt.FeedID))
	}
	if moved := result.Subscription; moved != nil {
		err = errors.Join(err, c.subscriptionPins.of(moved.Name).learn(moved.ID))
	}
	return result, err
}
