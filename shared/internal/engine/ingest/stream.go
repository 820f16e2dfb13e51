package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

const (
	maxTTLSeconds      = 10 * 365 * 24 * 3600
	snapshotTTLSeconds = 24 * 3600
)

// Open opens an explicit stream. A repeat under the same idempotency key gives the same stream.
func (w *Writer) Open(ctx context.Context, feed string, request api.OpenRequest, key string) (api.Stream, error) {
	if request.TTLS < 0 || request.TTLS > maxTTLSeconds {
		return api.Stream{}, api.ErrInvalidRequest.Withf(
			"ttl_s must be from 1 to %d (ten years), or left out for a stream that never expires", maxTTLSeconds)
	}
	if err := CheckIdempotencyKey(key); err != nil {
		return api.Stream{}, err
	}
	f, err := w.freshFeed(ctx, feed)
	if err != nil {
		return api.Stream{}, err
	}
	if request.Snapshot {
		request.TTLS = cmp.Or(request.TTLS, snapshotTTLSeconds)
	}
	s, err := w.OpenIn(ctx, f, time.Duration(request.TTLS)*time.Second, key, catalog.Opening{Snapshot: request.Snapshot})
	if err != nil {
		return api.Stream{}, err
	}
	if ttl := time.Duration(request.TTLS) * time.Second; ttl > 0 && ttl <= storage.MaxDelay {
		w.scheduler.Enqueue(ctx, s.TaskAt(s.Deadline))
	}
	return s.API(), nil
}

// OpenIn is Open for a feed that the caller has read. The opening says what the stream is for, if it
// is the server's own; OpenIn fills in the rest.
func (w *Writer) OpenIn(
	ctx context.Context, f *catalog.Feed, ttl time.Duration, key string, opening catalog.Opening,
) (s *catalog.Stream, err error) {
	now := w.clock.Now()
	opening.Nonce, opening.Opened = catalog.NewID(w.rand), record.MicrosOf(now)
	opening.Author = cmp.Or(opening.Author, catalog.CallerOf(ctx).Name)
	if ttl > 0 {
		opening.Deadline = record.MicrosOf(now.Add(ttl))
	}
	request := fmt.Sprint("open ", ttl)

	unlock, err := w.opening.Lock(ctx, f.ID)
	if err != nil {
		return nil, err
	}
	defer unlock()
	err = w.retry.Do(ctx, func() error {
		if s != nil {
			// The refusal may have been for this writer's own first try.
			if won, err := w.catalog.Stream(ctx, f.Identity, s.Number); err == nil && won.Nonce == opening.Nonce {
				return nil
			} else if err != nil && !errors.Is(err, storage.ErrNotFound) {
				return err
			}
			if f, err = w.catalog.FeedByID(ctx, f.Identity); err != nil {
				return err
			}
		}
		var change *catalog.IdempotencyChange
		if key != "" {
			old, err := w.catalog.IdempotencyRecord(ctx, f.ID, key)
			switch {
			case err != nil:
				return err
			case !old.Expired(w.clock.Now()) && old.Request != request:
				return errKeyReused()
			case !old.Expired(w.clock.Now()):
				s, err = w.catalog.Stream(ctx, f.Identity, old.Stream)
				return err
			}
			change = &catalog.IdempotencyChange{Key: key, Old: old, New: catalog.NewIdempotencyRecord(f.Streams+1, "", request, w.clock.Now())}
		}
		s, err = w.catalog.OpenStream(ctx, f, opening, change)
		return err
	})
	return s, err
}

// Stream reads a feed and one of its streams. A feed that has only a name is whichever has that name.
func (w *Writer) Stream(ctx context.Context, feed catalog.Identity, n api.StreamNum) (f *catalog.Feed, s *catalog.Stream, err error) {
	err = w.views.ReadByID(ctx, feed, func(v *view.View) (err error) {
		f = v.Feed
		// A repeated seal gets its answer for as long as the item lasts, even if the commit has been trimmed.
		if s, err = w.catalog.Stream(ctx, v.Identity, n); errors.Is(err, storage.ErrNotFound) {
			s, err = v.Stream(ctx, n)
		}
		return err
	})
	return f, s, err
}

// CheckSealRequest refuses a message, a date, a head or a source that no commit can have.
func CheckSealRequest(request api.SealRequest) error {
	if err := request.AsOf.Check(); err != nil {
		return err
	}
	switch {
	case len(request.Message) > api.MaxMessageBytes:
		return api.ErrTooLarge.Withf("the message has %d bytes; the limit is %d", len(request.Message), api.MaxMessageBytes)
	case !utf8.ValidString(request.Message):
		return api.ErrInvalidRequest.Withf("the message is not valid UTF-8")
	case request.IfHead != nil && *request.IfHead < 0:
		return api.ErrInvalidRequest.Withf("if_head must be a commit number, from 0")
	case len(request.Source.Name)+len(request.Source.Position) > api.MaxSourceBytes:
		return api.ErrTooLarge.Withf("the name and the position of a source are limited to %d bytes together", api.MaxSourceBytes)
	case request.Source != api.Source{} && request.IfHead != nil:
		return api.ErrInvalidRequest.Withf("a seal takes if_head or source, not both")
	case request.Source != api.Source{} && (request.Source.Name == "" || request.Source.Revision < 1):
		return api.ErrInvalidRequest.Withf("a source needs a name, and a revision: 1 for the feed's first, and then one more each time")
	case request.Source.ID != "" && api.CheckName("source", request.Source.ID) != nil:
		return api.CheckName("source", request.Source.ID)
	case request.Load != nil && request.Source != api.Source{}:
		return api.ErrInvalidRequest.Withf("a seal takes load or source, not both")
	case request.Load != nil && request.Load.Rules != nil:
		return request.Load.Rules.Check()
	}
	return nil
}

// Seal closes a stream and publishes it. If that takes too long it returns the stream as sealing, and
// the sealer goes on.
func (w *Writer) Seal(ctx context.Context, feed string, n api.StreamNum, request api.SealRequest) (api.Stream, error) {
	if err := CheckSealRequest(request); err != nil {
		return api.Stream{}, err
	}
	f, s, err := w.Stream(ctx, catalog.Identity{Name: feed}, n)
	if err != nil {
		return api.Stream{}, err
	}
	if s.Auto && request != (api.SealRequest{}) {
		return api.Stream{}, api.ErrInvalidRequest.Withf(
			"stream %d is an auto stream, which producers share, so it takes no message, as_of, if_head, schema, source or load", n)
	}
	if s.Snapshot {
		return api.Stream{}, api.ErrInvalidRequest.Withf("stream %d was opened as a snapshot, so it has rows to load, and cannot be sealed", n)
	}
	if s.ServerOwned() && s.Held == nil && s.State == api.StreamOpen {
		return api.Stream{}, errServerOwned(s)
	}
	return w.Submit(ctx, f, s, request)
}

// SealStream is Seal for a stream that the caller has read, which may be the server's own.
func (w *Writer) SealStream(ctx context.Context, s *catalog.Stream, request api.SealRequest) (_ api.Stream, err error) {
	if s.State == api.StreamOpen && s.Auto {
		s, err = w.catalog.CloseAuto(ctx, s.Feed, s.Number)
	} else if s.State == api.StreamOpen {
		s, err = w.catalog.CloseExplicit(ctx, s, request, w.clock.Now())
	}
	if err != nil {
		return api.Stream{}, err
	}
	if s.State == api.StreamOpen { // It has just been held.
		return api.Stream{}, errServerOwned(s)
	}
	if !s.Finished() && s.Bytes <= w.options.InlineBytes {
		s = w.sealNow(ctx, s)
	} else if !s.Finished() {
		s = w.awaitSealer(ctx, s)
	}
	switch {
	case s.Refusal != nil:
		return api.Stream{}, s.Refusal.Code.Withf("%s", s.Refusal.Detail)
	case s.HeadMoved && s.IfHead == nil:
		return api.Stream{}, api.ErrPositionConflict.Withf(
			"the source of feed %q was not at revision %d, so stream %d was aborted: read the feed again, and resume from its source",
			s.Feed.Name, s.Source.Revision-1, s.Number)
	case s.HeadMoved:
		return api.Stream{}, errHeadMoved(s, *s.IfHead)
	case s.State == api.StreamAborted:
		return api.Stream{}, errAborted(s)
	}
	return s.API(), nil
}

func errHeadMoved(s *catalog.Stream, wanted api.CommitNum) error {
	return api.ErrHeadMoved.Withf("the head of feed %q was not commit %d, so stream %d was aborted: read the feed again, and start over",
		s.Feed.Name, wanted, s.Number)
}

// sealNow seals a stream within the request if it can, and else leaves it to the sealer.
func (w *Writer) sealNow(ctx context.Context, stream *catalog.Stream) *catalog.Stream {
	if stream.Auto {
		w.forgetAuto(stream.Feed, stream.Number)
	}
	inline, cancel := storage.InlineTimeout(ctx)
	defer cancel()
	finished, err := w.sealer.Finish(inline, stream.Feed, stream.Number)
	if err != nil {
		telemetry.Ignore(ctx, telemetry.InlineSeal, err)
		w.scheduler.Enqueue(ctx, stream.TaskAt(0))
	}
	return cmp.Or(finished, stream)
}

// awaitSealer hands a large stream to the sealer, and watches it for a while.
func (w *Writer) awaitSealer(ctx context.Context, s *catalog.Stream) *catalog.Stream {
	// A repeat soon after must not set a second sealer on it; the schedule does that if the first has died.
	if w.clock.Now().Sub(s.Task().At.Time()) < overdue || s.Auto {
		w.scheduler.Enqueue(ctx, s.TaskAt(0))
	}
	ctx, cancel := storage.InlineTimeout(ctx)
	defer cancel()
	for looks := 0; !s.Finished() && looks < 800 && w.clock.Sleep(ctx, 25*time.Millisecond) == nil; looks++ {
		if now, err := w.catalog.Stream(ctx, s.Feed, s.Number); err == nil {
			s = now
		}
	}
	return s
}

// Abort drops an open explicit stream. With force it drops any stream that is not sealed yet.
func (w *Writer) Abort(ctx context.Context, feed string, n api.StreamNum, force bool) error {
	_, s, err := w.Stream(ctx, catalog.Identity{Name: feed}, n)
	if err != nil {
		return err
	}
	if s.Held != nil && s.State == api.StreamOpen && !catalog.CallerOf(ctx).MayAdmin(feed) {
		return errServerOwned(s)
	}
	return w.AbortStream(ctx, s, force)
}

// AbortStream is Abort for a stream that the caller has read.
func (w *Writer) AbortStream(ctx context.Context, s *catalog.Stream, force bool) (err error) {
	switch {
	case s.State == api.StreamAborted:
		return nil
	case force:
		s, err = w.catalog.ForceAbort(ctx, s, w.clock.Now())
	case s.State == api.StreamOpen && s.Auto:
		return api.ErrInvalidRequest.Withf(
			"stream %d is an auto stream, whose records have been acknowledged: only force=true aborts it", s.Number)
	case s.State == api.StreamOpen:
		s, err = w.catalog.Abort(ctx, s, false, w.clock.Now())
	}
	if err != nil {
		return err
	}
	if s.State != api.StreamAborted {
		return api.ErrStreamClosed.Withf("stream %d of feed %q is %s, and can no longer be aborted", s.Number, s.Feed.Name, s.State)
	}
	w.scheduler.Enqueue(ctx, s.TaskAt(0))
	return nil
}
