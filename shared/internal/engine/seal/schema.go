package seal

import (
	"context"
	"errors"
	"math"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
)

// quietTries is how often a new schema waits for the plain appends before it, while more keep arriving.
const quietTries = 30

// commitNarrower commits a schema that may refuse what the old one took. Every row of the table must fit it, so it first
// seals the plain appends that were acknowledged under the old one. The commit fails if another has been made since.
func (j *sealAttempt) commitNarrower(ctx context.Context, schema *catalog.NewSchema) error {
	for range quietTries {
		if err := j.inspection.Table(ctx, j.feed, j.packs); err != nil {
			return err
		}
		_, pending, err := j.catalog.UnfinishedBefore(ctx, j.id, math.MaxInt64)
		if err != nil && !errors.Is(err, api.ErrFeedNotFound) {
			return err
		}
		if len(pending) == 0 {
			return j.commit(ctx, schema)
		}
		if err := j.finishAll(ctx, pending); err != nil {
			return err
		}
		if err := j.read(ctx); err != nil {
			return err
		}
		if j.feed == nil || j.stream.Finished() || j.isOvertaken() || !j.inspection.Holds(j.feed) {
			return retry.ErrRetry
		}
	}
	return &catalog.Refusal{
		Code:   api.ErrHeadMoved,
		Detail: "plain appends kept arriving under the feed's present schema, so it could not be changed: pause the producers, and try again",
	}
}

// finishAll seals some auto streams.
func (j *sealAttempt) finishAll(ctx context.Context, streams []catalog.Unfinished) error {
	for _, unfinished := range streams {
		if stream, err := j.Finish(ctx, j.id, unfinished.Stream); stream == nil && !errors.Is(err, storage.ErrNotFound) {
			return err
		}
	}
	return nil
}
