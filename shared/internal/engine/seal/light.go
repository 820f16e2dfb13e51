package seal

import (
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/tasks"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

// Watch does a [catalog.TaskWatch]: it seals the light streams whose messages were lost. The task remains while the
// feed is being written to, so that a commit need not store or delete one.
//
// A light stream's follow-up is not repeated after a crash. Nothing depends on it: polls look again by themselves,
// the commit has stored the task for any push, and the maintenance that is asked for here sweeps up the WAL objects.
func (s *Sealer) Watch(ctx context.Context, task catalog.Task) error {
	f, err := s.catalog.FeedByID(ctx, task.Feed)
	if errors.Is(err, api.ErrFeedNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	unfinished, err := s.catalog.UnfinishedLight(ctx, f, 1, f.Streams)
	if err != nil {
		return err
	}
	for _, stream := range unfinished {
		if stream.Deadline > record.MicrosOf(s.clock.Now()) {
			s.scheduler.Enqueue(ctx, stream.Task())
			return catalog.ErrUnfinished
		}
		if _, err := s.Finish(ctx, f.Identity, stream.Number); err != nil && !errors.Is(err, storage.ErrNotFound) {
			return err
		}
	}
	if err := s.scheduleMaintenance(ctx, f.Identity); err != nil {
		return err
	}
	if s.clock.Now().Sub(f.Head.Time.Time()) < tasks.ScheduleInterval {
		return catalog.ErrUnfinished
	}
	if err = s.catalog.Unwatch(ctx, f); errors.Is(err, catalog.ErrConditionFailed) {
		return catalog.ErrUnfinished
	}
	return err
}

// CommitAtOnce makes a commit of one batch's records in one transaction, and follows it up. It returns
// no stream and no error if the commit was not made and never will be.
func (s *Sealer) CommitAtOnce(ctx context.Context, f *catalog.Feed, commit catalog.AtOnce, records []api.Record) (*catalog.Stream, error) {
	number, batch := f.Streams+1, commit.Batch
	first := firstCommit(&catalog.Stream{
		Number: number, Opening: commit.Opening, Batches: []catalog.Batch{batch}, Records: batch.Records, Bytes: batch.Bytes,
	})
	writer := pack.NewWriter(f.Settings.Keyed)
	for i := range records {
		records[i].Offset = api.Offset(i)
		writer.Add(&records[i], &first)
	}
	p, ok := s.store.PackWithoutObject(f.ID, f.WriteEpoch(s.clock.Now()), writer.Finish(), 0, first.End.Offset)
	if !ok {
		return nil, nil
	}
	commit.Pack = p

	stream, err := s.catalog.CommitAtOnce(ctx, f, commit, s.clock.Now())
	if errors.Is(err, catalog.ErrConditionFailed) {
		stream, err = s.ownStream(ctx, f.Identity, number, commit.Opening.Nonce)
	}
	if err != nil || stream == nil {
		return nil, err
	}
	telemetry.Ignore(ctx, telemetry.InlineSeal, s.followUp(ctx, withoutWAL(stream), f))
	return stream, nil
}

// withoutWAL returns a stream whose follow-up deletes no WAL objects.
func withoutWAL(stream *catalog.Stream) *catalog.Stream {
	bare := *stream
	bare.Batches = nil
	return &bare
}

// ownStream returns the stream of that number if a refused write's own first try has made it, and otherwise nil.
func (s *Sealer) ownStream(ctx context.Context, feed catalog.Identity, n api.StreamNum, nonce string) (*catalog.Stream, error) {
	f, err := s.catalog.FeedByID(ctx, feed)
	if errors.Is(err, api.ErrFeedNotFound) {
		return nil, nil // Whatever it had is gone with it.
	} else if err != nil || f.Streams < n {
		return nil, err
	}
	stream, err := s.catalog.Stream(ctx, feed, n)
	switch {
	case errors.Is(err, storage.ErrNotFound):
		return nil, api.ErrUnavailable.Withf("the append took so long that its outcome is unknown")
	case err != nil || stream.Nonce != nonce:
		return nil, err
	}
	return stream, nil
}
