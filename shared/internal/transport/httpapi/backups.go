package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/backup"
)

func createSnapshot(c *call, req api.SnapshotRequest) (reply, error) {
	snapshot, err := c.Engine.Backups.Snapshot(c.ctx, c.feed(), req, c.allows(api.ScopeAdmin))
	c.hideInLineage(&snapshot.Lineage)
	return jsonReply(http.StatusCreated, snapshot, err)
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

func beginRestore(c *call, image api.FeedImage) (reply, error) {
	return ok(c.Engine.Backups.BeginRestore(c.ctx, c.restore(), image))
}

func getLedger(c *call, q api.ListQuery) (reply, error) {
	return ok(c.Engine.Ledgers.List(c.ctx, c.feed(), q))
}

func restoreLedgerEntry(c *call, entry api.LedgerEntry) (reply, error) {
	return noContent(c.Engine.Backups.AddEntry(c.ctx, c.restore(), entry))
}

func restoreSegment(c *call) (reply, error) {
	return noContent(c.Engine.Backups.AddSegment(c.ctx, c.restore(), c.body))
}

func restoreSubscription(c *call, image api.SubscriptionImage) (reply, error) {
	return noContent(c.Engine.Backups.AddSubscription(c.ctx, c.restore(), image))
}

func finishRestore(c *call, req api.FinishRestoreRequest) (reply, error) {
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
