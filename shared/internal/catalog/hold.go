package catalog

import (
	"context"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Held is a load that waits for a review. Its stream stays open, so that an erasure reaches it, but is the server's from then on.
type Held struct {
	Since    record.Micros   `json:"since"`
	Seal     api.SealRequest `json:"seal"`              // that approving it makes; it always has IfHead
	Compared bool            `json:"compared,omitzero"` // its writer gave that IfHead, having compared the rows with the table
}

const (
	attrHeld  = "held"
	ownerHeld = "held"
)

func (h *Held) expires() record.Micros { return record.MicrosOf(h.Since.Time().Add(api.HoldTime)) }

// Hold keeps an open stream for a review, unless it is held already, and returns the stream.
func (c *Catalog) Hold(ctx context.Context, f *Feed, s *Stream, request api.SealRequest, now time.Time) (*Stream, error) {
	held := &Held{Since: record.MicrosOf(now), Seal: request, Compared: request.IfHead != nil}
	if !held.Compared {
		held.Seal.IfHead = &f.Head.Commit
	}
	writes := []storage.Write{f.arrivalWithoutCommit(request.Load.EndsLine, now), s.TaskAt(held.expires()).put(), {
		Op: storage.Update, Key: s.key(),
		Set: []storage.Attr{encode(attrHeld, held)},
		Add: []storage.Attr{storage.List(attrOwner, ownerServer, ownerHeld)},
		If:  []storage.Cond{inState(api.StreamOpen), storage.Lacks(attrOwner, ownerHeld)},
	}}
	if s.Deadline != 0 && s.Deadline != held.expires() {
		writes = append(writes, remove(s.TaskAt(s.Deadline).key()))
	}
	return c.transactStream(ctx, s, writes...)
}

// Approve closes a held stream, and returns the stream.
func (c *Catalog) Approve(ctx context.Context, s *Stream, by string, now time.Time) (*Stream, error) {
	closing := newClosing(s.Held.Seal, now)
	closing.ApprovedBy = by
	rest := *s.Held
	// The item has no room for two schemas.
	rest.Seal = api.SealRequest{IfHead: rest.Seal.IfHead, Message: rest.Seal.Message, AsOf: rest.Seal.AsOf}
	return c.close(ctx, s, closing, storage.Exists(), encode(attrHeld, rest))
}
