package subscription

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Relay has another process read a page for a poll, from and since those positions, and with the rest of the poll's query.
// A process that mostly waits can then be a small one.
type Relay func(ctx context.Context, from, since api.Position) (api.Page, error)

// relayBytes is the most that a poll with a relay reads by itself. Each record counts for more than its bytes.
const (
	relayBytes     = 1 << 20
	recordOverhead = 100
)

// read has the page read. The other process may see a later head, so a since that moves with the head is fixed here, like from.
func (r Relay) read(ctx context.Context, v *view.View, from, since api.Position) (_ api.Page, err error) {
	if _, moves := since.BeforeHead(); moves {
		if since, err = resolveFrom(ctx, v, since); err != nil {
			return api.Page{}, err
		}
	}
	return r(ctx, from, since)
}

// takes reports whether there is a relay, and a page from that cursor may be too much work to do without it.
func (r Relay) takes(ctx context.Context, v *view.View, from cursor.Cursor, q api.PageQuery) (bool, error) {
	if r == nil || from.Offset >= v.Head.Offset {
		return false, nil
	}
	lo := from.Offset
	if filtered := q.Mode != "" && q.Mode != api.Raw; q.Mode == api.Changes || filtered && (q.Since != "" || from.InRange()) {
		lo = 0 // Earlier records compete.
	}
	packs, err := v.Between(ctx, lo, v.Head.Offset)
	var size int64
	for _, p := range packs {
		size += p.Bytes + recordOverhead*p.Records // All of it counts: its last few records may have nearly all its bytes.
	}
	return size > relayBytes, err
}
