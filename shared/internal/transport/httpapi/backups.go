package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/backup"
)

func createSnapshot(c *call) (reply, error) {
	var req api.SnapshotRequest
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
	snapshot, err := c.Engine.Backups.Snapshot(c.ctx, c.feed(), req, c.allows(api.ScopeAdmin))
	if err != nil {
		return reply{}, err
	}
	c.hideInLineage(&snapshot.Lineage)
	return jsonReply(http.StatusCreated, snapshot)
}

// snapshot is the snapshot that the path names. A fault is kept with the query's.
func (c *call) snapshot() catalog.FeedID {
	id := c.request.PathValue("id")
	c.query.fail(api.CheckName("snapshot", id))
	return catalog.FeedID(id)
}

func readSegment(c *call) (reply, error) {
	id := c.snapshot()
	from, to := c.query.number("from", c.query.required("from"), 0), c.query.number("to", c.query.required("to"), 1)
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	data, err := c.Engine.Backups.Segment(c.ctx, c.feed(), id, api.Offset(from), api.Offset(to))
	return reply{http.StatusOK, api.SegmentType, data}, err
}

func releaseSnapshot(c *call) (reply, error) {
	id := c.snapshot()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	return noContent(c.Engine.Backups.Release(c.ctx, c.feed(), id))
}

func (c *call) restore() backup.Ref { return backup.Ref{Feed: c.feed(), ID: c.request.PathValue("id")} }

func beginRestore(c *call) (reply, error) {
	var image api.FeedImage
	if err := c.decode(&image); err != nil {
		return reply{}, err
	}
	return ok(c.Engine.Backups.BeginRestore(c.ctx, c.restore(), image))
}

func getLedger(c *call) (reply, error) {
	q := c.query.list()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	return ok(c.Engine.Ledgers.List(c.ctx, c.feed(), q))
}

func restoreLedgerEntry(c *call) (reply, error) {
	var entry api.LedgerEntry
	if err := c.decode(&entry); err != nil {
		return reply{}, err
	}
	return noContent(c.Engine.Backups.AddEntry(c.ctx, c.restore(), entry))
}

func restoreSegment(c *call) (reply, error) {
	return noContent(c.Engine.Backups.AddSegment(c.ctx, c.restore(), c.body))
}

func restoreSubscription(c *call) (reply, error) {
	var image api.SubscriptionImage
	if err := c.decode(&image); err != nil {
		return reply{}, err
	}
	return noContent(c.Engine.Backups.AddSubscription(c.ctx, c.restore(), image))
}

func finishRestore(c *call) (reply, error) {
	var req api.FinishRestoreRequest
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
	if req.Relative != "" {
		if err := c.require(req.Relative); err != nil {
			return reply{}, err
		}
	}
	if err := c.Engine.Backups.FinishRestore(c.ctx, c.restore(), req); err != nil {
		return reply{}, err
	}
	return getFeed(c)
}

func abortRestore(c *call) (reply, error) {
	return noContent(c.Engine.Backups.AbortRestore(c.ctx, c.restore()))
}
