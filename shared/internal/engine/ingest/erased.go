package ingest

import (
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

// checkErasures goes before a seal. It aborts the open stream of a load that an erasure has overtaken, since that
// may hold the erased keys. The feed must have been read after the stream's last append.
func (w *Writer) checkErasures(ctx context.Context, f *catalog.Feed, s *catalog.Stream, request api.SealRequest) error {
	if request.IfErasures == nil || *request.IfErasures == f.Floor.Erased.Count || s.Auto {
		return nil
	}
	switch err := w.AbortStream(ctx, s, false); {
	case errors.Is(err, api.ErrStreamClosed): // An earlier try of the seal came before the erasure.
		return nil
	case err != nil:
		return err
	}
	return api.ErrHeadMoved.Withf("an erasure has reached feed %q, so stream %d was aborted: read the feed again, and start over",
		f.Name, s.Number)
}
