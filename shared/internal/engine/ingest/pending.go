package ingest

import (
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

// SealPending publishes all that a feed has acknowledged: its auto streams, and the explicit ones that are being sealed.
// Whatever replaces rows calls it first, or an older write could commit later and win. It is not done if a large stream
// is still with the sealer.
func (w *Writer) SealPending(ctx context.Context, feed catalog.Identity) (done bool, err error) {
	f, err := w.catalog.FeedByID(ctx, feed)
	if err != nil {
		return false, err
	}
	done = true
	err = w.catalog.EachUnfinished(ctx, f.Identity, func(s *catalog.Stream) error {
		if !done || (!s.Auto && s.State == api.StreamOpen) {
			return nil
		}
		sealed, err := w.SealStream(ctx, s, api.SealRequest{})
		if errors.Is(err, api.ErrInvalidRecord) || errors.Is(err, api.ErrTooLarge) {
			return nil // The gate has refused it.
		}
		if errors.Is(err, api.ErrStreamAborted) || errors.Is(err, api.ErrHeadMoved) || errors.Is(err, api.ErrPositionConflict) {
			return nil // It will never commit.
		}
		done = sealed.State == api.StreamSealed
		return err
	})
	return done, err
}
