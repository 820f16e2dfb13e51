package client

import (
	"context"
	"fmt"
	"iter"
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/segment"
)

// Snapshot holds the feed as of its head for a day, so that it can be copied. Since, if set, is the Version of an
// earlier snapshot. `sealfeed backup` is built on this and the next two methods.
func (f *Feed) Snapshot(ctx context.Context, since string) (api.Snapshot, error) {
	return call[api.Snapshot](ctx, f.client, send(http.MethodPost, f.route.to("snapshots"), api.SnapshotRequest{Since: since}))
}

// snapshot is the route of a snapshot, which has an id of its own and outlives its feed.
func (f *Feed) snapshot(id string) route {
	return f.route.pinnedTo(nil).to("snapshots").named("snapshot", id)
}

// Segment returns a segment of a snapshot that starts at from, and the offset at which it ends: to, or an earlier one.
func (f *Feed) Segment(ctx context.Context, snapshot string, from, to api.Offset) (data []byte, end api.Offset, err error) {
	err = f.client.do(ctx, f.snapshot(snapshot).to("segments").get(params{"from": number(from), "to": number(to)}), func(a answer) error {
		s, err := segment.Open(a.body)
		if err == nil && (s.Lo != from || s.Hi > to) {
			err = fmt.Errorf("the segment has the offsets %d to %d", s.Lo, s.Hi)
		}
		data, end = a.body, s.Hi
		return err
	})
	return data, end, err
}

// ReleaseSnapshot ends a snapshot before it expires.
func (f *Feed) ReleaseSnapshot(ctx context.Context, snapshot string) error {
	return f.client.do(ctx, f.snapshot(snapshot).remove(api.ErrSnapshotNotFound), discard)
}

// Ledger yields what lasts of the erasures and allowances of the feed and its relatives. A backup keeps those.
func (f *Feed) Ledger(ctx context.Context) iter.Seq2[api.LedgerEntry, error] {
	return list(ctx, f.client, f.route.to("ledger").get(nil), func(l *api.Ledger) ([]api.LedgerEntry, string) { return l.Entries, l.Next })
}

// Restore is a handle on a feed that is being put together from a backup. `sealfeed restore` is built on it.
type Restore struct {
	client *Client
	route  route
}

// Restore returns a handle on a restore of this feed. The caller chooses the id, and uses the same one to resume.
func (f *Feed) Restore(id string) *Restore {
	return &Restore{client: f.client, route: f.route.pinnedTo(nil).to("restores").named("restore", id)}
}

// Begin opens the restore, or finds how far it has come.
func (r *Restore) Begin(ctx context.Context, feed api.FeedImage) (api.Restore, error) {
	return call[api.Restore](ctx, r.client, send(http.MethodPut, r.route, feed))
}

// AddLedgerEntry sends an erasure or an allowance of the feed, from before or after its backup. They go before the segments.
func (r *Restore) AddLedgerEntry(ctx context.Context, entry api.LedgerEntry) error {
	return r.client.do(ctx, send(http.MethodPost, r.route.to("ledger"), entry), discard)
}

// AddSegment sends one segment. They may be sent in any order, and side by side.
func (r *Restore) AddSegment(ctx context.Context, data []byte) error {
	req := r.route.to("segments").request(http.MethodPost)
	req.body, req.contentType = data, api.SegmentType
	return r.client.do(ctx, req, discard)
}

// AddSubscription sends a subscription, which appears with the feed. If its name is taken, the error is [api.ErrSubscriptionExists].
func (r *Restore) AddSubscription(ctx context.Context, subscription api.SubscriptionImage) error {
	return r.client.do(ctx, send(http.MethodPost, r.route.to("subscriptions"), subscription), discard)
}

// Finish makes the feed appear.
func (r *Restore) Finish(ctx context.Context, req api.FinishRestoreRequest) (api.Feed, error) {
	return call[api.Feed](ctx, r.client, send(http.MethodPost, r.route.to("finish"), req))
}

// Abort gives up the restore, and has what it has stored deleted.
func (r *Restore) Abort(ctx context.Context) error {
	return r.client.do(ctx, r.route.remove(api.ErrRestoreNotFound), discard)
}
