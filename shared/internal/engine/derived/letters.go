package derived

import (
	"context"
	"errors"
	"strconv"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// CheckLetters is an [ingest.Check]. It notes where an append's dead letters came from, and refuses one whose record has
// been erased since the consumer read it. An append with no letters costs no call.
func (t *Tracker) CheckLetters(ctx context.Context, f *catalog.Feed, b *ingest.Batch) error {
	sources := Sources{}
	for i := range b.Records {
		sources.Add(&b.Records[i])
	}
	if err := t.Letters(ctx, sources, f); err != nil {
		return err
	}
	for name := range sources {
		err := t.store.Read(ctx, name, func(v *view.View) error { return refuseErased(ctx, v, b.Records) })
		if err != nil && !errors.Is(err, api.ErrFeedNotFound) {
			return err
		}
	}
	return nil
}

func refuseErased(ctx context.Context, v *view.View, letters []api.Record) error {
	for i := range letters {
		headers := letters[i].Headers
		n, err := strconv.ParseInt(headers[api.HeaderOffset], 10, 64)
		offset := api.Offset(n)
		if err != nil || headers[api.HeaderFeedID] != string(v.ID) || offset < v.Floor.Trimmed.Offset || offset >= v.Floor.Erased.Before {
			continue
		}
		if _, err := v.Record(ctx, offset); errors.Is(err, api.ErrRecordNotFound) {
			return api.ErrPositionConflict.Withf("the record at offset %d has been erased, so it gets no dead letter: read the page again", offset)
		} else if err != nil && !errors.Is(err, api.ErrCommitTruncated) {
			return err
		}
	}
	return nil
}
