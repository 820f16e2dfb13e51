package catalog

import (
	"context"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Upload is the load that a client has asked for, of the rows in a stream that was opened as a snapshot. That stream never
// commits: it stays open until the client has the outcome, and its end takes the outcome with it.
type Upload struct {
	Request  api.LoadRequest `json:"request,omitzero"`
	Asked    record.Micros   `json:"asked"`
	MayAdmin bool            `json:"may_admin,omitzero"` // the client had the admin scope

	// Once it is done it has one of these, and no Request.
	Result  *api.LoadResult `json:"result,omitempty"`
	Refusal *api.Error      `json:"refusal,omitempty"`
}

// Done reports whether the load has its outcome.
func (u *Upload) Done() bool { return u.Result != nil || u.Refusal != nil }

const (
	attrUpload  = "upload"
	ownerUpload = "upload"
)

// LoadTask is the task that does an upload's load.
func (s *Stream) LoadTask(at record.Micros) Task {
	return Task{Kind: TaskLoad, At: at, Feed: s.Feed, Stream: s.Number}
}

// BeginUpload stops a snapshot's stream from taking more rows, and has them loaded, unless that has been asked for already.
// It returns the stream.
func (c *Catalog) BeginUpload(ctx context.Context, s *Stream, upload Upload) (*Stream, error) {
	const patience = 5 * time.Minute // The schedule leaves the load to its message for this long.
	return c.transactStream(ctx, s, storage.Write{
		Op: storage.Update, Key: s.key(),
		Set: []storage.Attr{encode(attrUpload, upload)},
		Add: []storage.Attr{storage.List(attrOwner, ownerServer, ownerUpload)},
		If:  []storage.Cond{inState(api.StreamOpen), storage.Lacks(attrOwner, ownerUpload)},
	}, s.LoadTask(record.MicrosOf(upload.Asked.Time().Add(patience))).put())
}

// FinishUpload stores a load's outcome, unless it has one, or its stream has ended.
func (c *Catalog) FinishUpload(ctx context.Context, s *Stream, result *api.LoadResult, refusal *api.Error) error {
	const ownerDone = "done"
	return ignoreConditionFailure(c.apply(ctx, storage.Write{
		Op: storage.Update, Key: s.key(),
		Set: []storage.Attr{encode(attrUpload, Upload{Asked: s.Upload.Asked, Result: result, Refusal: refusal})},
		Add: []storage.Attr{storage.List(attrOwner, ownerDone)},
		If:  []storage.Cond{inState(api.StreamOpen), storage.Lacks(attrOwner, ownerDone)},
	}))
}
