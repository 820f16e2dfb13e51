package upload

import (
	"context"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

const (
	// StreamTTL ends the stream of a worker that died. No function runs that long.
	StreamTTL = time.Hour
	// maxLoads bounds how often one worker starts again because the feed's head has moved.
	maxLoads = 3
	// maxOffers bounds how often it starts again in all. Each other time, another worker has got on.
	maxOffers = 100
)

// Upload is a file or a client's rows, which any number of workers may be given.
type Upload struct {
	Name string // that its workers share
	// Rank, if set, orders it among the feed's other snapshots that have one.
	Rank  *catalog.Rank
	Stage func(load.RuleKeeper) (catalog.Import, error)
}

// Once publishes an upload at most once. It returns what was staged, and that stream.
//
// Each worker fills a stream of its own. The one that is first to name its stream in the catalog has the upload, and every
// worker then seals that stream. Only an aborted one is ever replaced, so at most one is committed. A crash before the naming
// leaves a stream for its TTL to end; a crash after it leaves one that the next worker seals.
func (l *Loader) Once(ctx context.Context, feed catalog.Identity, upload Upload) (catalog.Import, api.Stream, error) {
	target := target{l, feed}
	var mine api.StreamNum
	var lost int // seals that found the head moved
	for range maxOffers {
		chosen, err := l.Catalog.Import(ctx, feed.ID, upload.Name)
		if err != nil {
			return catalog.Import{}, api.Stream{}, err
		}
		if mine != 0 && (chosen == nil || chosen.Stream != mine) {
			telemetry.Ignore(ctx, telemetry.Cleanup, load.Abort(ctx, target, mine)) // Failing that, its TTL ends it.
		}
		if chosen != nil {
			if sealed, done, err := target.publish(ctx, *chosen); done {
				return *chosen, sealed, err
			}
			if chosen.Stream == mine {
				lost++
			}
		}
		if lost == maxLoads {
			break
		}
		if mine, err = l.offer(ctx, target, upload, chosen); err != nil {
			return catalog.Import{}, api.Stream{}, err
		}
	}
	return catalog.Import{}, api.Stream{}, api.ErrHeadMoved.Withf("feed %q changed each time that it was compared with the rows", feed.Name)
}

// offer stages the upload, and names that stream in the catalog unless another has taken the place of the one before.
func (l *Loader) offer(ctx context.Context, target target, upload Upload, before *catalog.Import) (_ api.StreamNum, err error) {
	var queue place
	if upload.Rank != nil {
		if queue, err = target.awaitTurn(ctx, *upload.Rank); err != nil {
			return 0, err
		}
	}
	staged, err := upload.Stage(target)
	if err != nil {
		return 0, err
	}
	// A deleted feed's purge may be over, and would miss what is written under its id now.
	if _, err := l.Catalog.FeedByID(ctx, target.id); err != nil {
		return 0, err
	}
	if upload.Rank == nil {
		err = l.Catalog.SetImport(ctx, target.id.ID, upload.Name, before, staged, l.Clock.Now())
	} else {
		turn := catalog.Turn{Import: staged, Rank: *upload.Rank, Before: queue.highest}
		err = l.Catalog.TakeTurn(ctx, target.id.ID, upload.Name, before, queue.last, turn, l.Clock.Now())
	}
	if errors.Is(err, catalog.ErrConditionFailed) {
		err = nil
	}
	return staged.Stream, err
}

// publish seals the chosen stream. It is not done if that has been aborted, and may be staged again.
func (t target) publish(ctx context.Context, chosen catalog.Import) (sealed api.Stream, done bool, err error) {
	if chosen.Stream == 0 {
		return sealed, true, nil
	}
	switch sealed, err = t.Seal(ctx, chosen.Stream, chosen.SealRequest); {
	case errors.Is(err, api.ErrHeadMoved), errors.Is(err, api.ErrStreamAborted):
		return sealed, false, nil
	case errors.Is(err, api.ErrStreamTruncated): // It was committed, and retention has dropped it since.
		return sealed, true, nil
	case errors.Is(err, api.ErrInvalidRecord):
		return sealed, true, load.GateRefusal(ctx, t, chosen.SealRequest, err)
	}
	return sealed, true, err
}
