package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
)

func appendToFeed(c *call) (reply, error) {
	return appendBatch(c, ingest.Batch{Feed: c.feed(), Seal: c.query.flag("seal", false)})
}

func appendToStream(c *call) (reply, error) {
	batch := ingest.Batch{Feed: c.feed(), Stream: c.stream(), Deferred: c.query.flag("defer_checks", false)}
	if c.query.values.Has("expect_seq") { // Even if it is empty: a guard must not fall away in silence.
		batch.ExpectSeq = new(api.Seq(c.query.number("expect_seq", c.query.text("expect_seq"), 0)))
	}
	return appendBatch(c, batch)
}

func appendBatch(c *call, batch ingest.Batch) (_ reply, err error) {
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	if batch.Key, err = c.idempotencyKey(); err != nil {
		return reply{}, err
	}
	if batch.Records, err = c.records(); err != nil {
		return reply{}, err
	}
	// The writer checks the id itself. It works from its memory of the feed, and for several callers at once.
	batch.FeedID = catalog.FeedID(c.pin.ID())
	receipt, err := c.Engine.Writer.Append(catalog.WithPin(c.ctx, batch.Feed, nil), batch)
	if err != nil {
		return reply{}, err
	}
	c.pin = catalog.NewPin(receipt.FeedID)
	return jsonReply(okOrAccepted(!batch.Seal || receipt.Commit != 0), receipt, nil)
}

func (c *call) idempotencyKey() (string, error) {
	switch keys := c.request.Header.Values("Idempotency-Key"); {
	case len(keys) == 0:
		return "", nil
	case len(keys) > 1 || keys[0] == "":
		return "", api.ErrInvalidRequest.Withf("the Idempotency-Key header is empty or repeated: send one key, or no header")
	default:
		return keys[0], nil
	}
}

func sealPending(c *call) (reply, error) {
	done, err := c.Engine.Writer.SealPending(c.ctx, catalog.Identity{Name: c.feed()})
	if err == nil && !done {
		return reply{status: http.StatusAccepted}, nil
	}
	return noContent(err)
}

func openStream(c *call, req api.OpenRequest) (reply, error) {
	key, err := c.idempotencyKey()
	if err != nil {
		return reply{}, err
	}
	stream, err := c.Engine.Writer.Open(c.ctx, c.feed(), req, key)
	return jsonReply(http.StatusCreated, stream, err)
}

func sealStream(c *call, n api.StreamNum) (reply, error) {
	var req api.SealRequest
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
	if req.Schema != nil {
		var err error
		mayDeclare := c.grant.Require(api.ScopeAdmin, c.feed()) == nil
		if req.Schema, err = c.Engine.Schemas.Propose(c.ctx, c.feed(), *req.Schema, req.Source, mayDeclare); err != nil {
			return reply{}, err
		}
	}
	return sealReply(c.Engine.Writer.Seal(c.ctx, c.feed(), n, req))
}

func sealReply(stream api.Stream, err error) (reply, error) {
	return jsonReply(okOrAccepted(stream.State != api.StreamSealing), stream, err)
}

func abortStream(c *call) (reply, error) {
	n, force := c.stream(), c.query.flag("force", false)
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	if force {
		if err := c.grant.Require(api.ScopeAdmin, c.feed()); err != nil {
			return reply{}, err
		}
	}
	return noContent(c.Engine.Writer.Abort(c.ctx, c.feed(), n, force))
}
