package ingest

import (
	"cmp"
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/gate"
)

// Submit is the seal of an explicit stream by whoever filled it. It holds a load that is to be reviewed, and publishes anything else.
func (w *Writer) Submit(ctx context.Context, f *catalog.Feed, s *catalog.Stream, request api.SealRequest) (api.Stream, error) {
	isOpen, isLoad := s.State == api.StreamOpen && !s.Auto, request.Load != nil
	mayAdmin := catalog.CallerOf(ctx).MayAdmin(f.Name)
	switch {
	case s.Held != nil && isLoad:
		return s.API(), nil // This is a repeat.
	case !isOpen: // This is a repeat too, and gets the same answer.
		if err := w.checkErasures(ctx, f, s, request); err != nil {
			return api.Stream{}, err
		}
		return w.SealStream(ctx, s, request)
	case s.Held != nil:
		return api.Stream{}, errServerOwned(s)
	case f.Settings.Review && !isLoad && !mayAdmin:
		return api.Stream{}, errReviewed(f)
	case isLoad && !f.Settings.Keyed && (request.Load.Hold || request.Load.Rules != nil):
		return api.Stream{}, api.ErrFeedNotKeyed.Withf("feed %q is not keyed, so a load can neither be held nor save rules", f.Name)
	case isLoad && request.Load.Rules != nil && !mayAdmin:
		return api.Stream{}, api.ErrForbidden.Withf("this load changes the saved rules of feed %q, which needs the admin scope", f.Name)
	}
	if err := checkClaim(f, request.Source, mayAdmin); err != nil {
		return api.Stream{}, err
	}
	if err := w.checkErasures(ctx, f, s, request); err != nil {
		return api.Stream{}, err
	}
	if isLoad && (f.Settings.Review || request.Load.Hold) {
		return w.hold(ctx, f, s, request)
	}
	return w.SealStream(ctx, s, request)
}

func (w *Writer) hold(ctx context.Context, f *catalog.Feed, s *catalog.Stream, request api.SealRequest) (api.Stream, error) {
	if request.IfHead != nil && *request.IfHead != f.Head.Commit { // It could never be approved.
		return api.Stream{}, cmp.Or(w.AbortStream(ctx, s, false), errHeadMoved(s, *request.IfHead))
	}
	if err := gate.CheckDate(f, request.AsOf, true); err != nil { // Nor could this. The sealer checks it again.
		return api.Stream{}, cmp.Or(w.AbortStream(ctx, s, false), err)
	}
	s, err := w.catalog.Hold(ctx, f, s, request, w.clock.Now())
	switch {
	case err != nil:
		return api.Stream{}, err
	case s.Held != nil:
		return s.API(), nil
	case s.State == api.StreamOpen:
		return api.Stream{}, catalog.ErrNoFeed(f.Name) // That is the only other condition.
	}
	return w.SealStream(ctx, s, request) // It has been closed meanwhile, so this only tells the outcome.
}

// Approve publishes a held load, unless the feed's head has moved since it was held.
func (w *Writer) Approve(ctx context.Context, feed string, n api.StreamNum) (api.Stream, error) {
	s, err := w.heldStream(ctx, feed, n)
	if err != nil {
		return api.Stream{}, err
	}
	if s.State == api.StreamOpen {
		// What the feed has acknowledged comes first, and then moves the head.
		if done, err := w.SealPending(ctx, s.Feed); err != nil || !done {
			return api.Stream{}, cmp.Or[error](err, api.ErrUnavailable.Withf("earlier writes to feed %q are still being sealed", feed))
		}
		if s, err = w.catalog.Approve(ctx, s, catalog.CallerOf(ctx).Name, w.clock.Now()); err != nil {
			return api.Stream{}, err
		}
	}
	return w.SealStream(ctx, s, api.SealRequest{})
}

// Reject drops a held load.
func (w *Writer) Reject(ctx context.Context, feed string, n api.StreamNum) error {
	s, err := w.heldStream(ctx, feed, n)
	if err != nil {
		return err
	}
	return w.AbortStream(ctx, s, false)
}

func (w *Writer) heldStream(ctx context.Context, feed string, n api.StreamNum) (*catalog.Stream, error) {
	_, s, err := w.Stream(ctx, catalog.Identity{Name: feed}, n)
	if err == nil && s.Held == nil {
		return nil, api.ErrStreamNotFound.Withf("stream %d of feed %q is not a load that was held for review", n, feed)
	}
	return s, err
}

// checkReview is the [Check] of a feed's review. An explicit stream is judged when it is sealed.
func checkReview(_ context.Context, f *catalog.Feed, b *Batch) error {
	if f.Settings.Review && b.Stream == 0 && !b.caller.MayAdmin(f.Name) {
		return errReviewed(f)
	}
	return nil
}

func errReviewed(f *catalog.Feed) error {
	return api.ErrForbidden.Withf("feed %q is under review: it holds each load for approval, and any other write needs the admin scope",
		f.Name)
}
