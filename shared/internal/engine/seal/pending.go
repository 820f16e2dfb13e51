package seal

import (
	"cmp"
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

// FinishPending seals every stream that needs no more from its producer: the auto streams, and the explicit ones
// that have been closed. Afterwards all plain appends that were acknowledged before the call are in commits.
// It returns the explicit streams that are still open.
func (s *Sealer) FinishPending(ctx context.Context, feed catalog.Identity) (open []*catalog.Stream, err error) {
	err = s.catalog.EachUnfinished(ctx, feed, func(stream *catalog.Stream) error {
		if !stream.Auto && stream.State == api.StreamOpen {
			open = append(open, stream)
			return nil
		}
		// With a stream beside an error, only the follow-up has failed.
		if finished, err := s.Finish(ctx, feed, stream.Number); finished == nil || !finished.Finished() {
			return cmp.Or(err, catalog.ErrUnfinished)
		}
		return nil
	})
	return open, err
}
