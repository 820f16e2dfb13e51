// Package seal turns a stream into a commit.
//
// A stream has a stored task from the moment that it needs sealing. A queue message, the schedule or a
// request with seal=true starts the work:
//
//  1. Close the stream, which fixes its list of batches, and read the feed.
//  2. Read the WAL objects, show them to package gate, and write them as packs. Their offsets are relative to the start of the
//     commit, so they stay good whichever number it gets. A crash here leaves only orphans.
//  3. First seal every earlier auto stream, so that plain appends keep their order, and none overrules a later load.
//  4. In one transaction, move the feed's head on by one, add the packs to its manifest and mark the
//     stream as sealed. This is the commit point. It is conditional on the head, on the stream's state
//     and on the packs' epoch. A sealer that loses the race for the number repeats only this step.
//  5. Follow up: wake parked polls and the dispatcher, announce the commit, ask for maintenance, delete the WAL objects.
//  6. Delete the stream's task. Until then the schedule repeats whatever a crash has left undone.
//
// Three things make a small commit cheap. Its pack goes into the transaction of step 4, not into an object. Its
// stream is a light one, which shares a task with the feed's others: see [Sealer.Watch]. And if it is one append
// that is to be sealed at once, that transaction is all there is: see [Sealer.CommitAtOnce].
//
// Any number of sealers may work on one stream, and any may stop at any point. Only one transaction
// can find the stream still closed, and the others' packs become orphans.
package seal

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/gate"
	"github.com/sealfeed/sealfeed/shared/internal/engine/tasks"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/keylock"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Options connects a sealer to what follows a commit. Any field may be zero.
type Options struct {
	// Wake wakes a feed's parked polls. It is only a hint, so a failure is not retried.
	Wake func(context.Context, catalog.FeedID) error
	// Announce is called for each commit at least once.
	Announce func(context.Context, api.CommitEvent) error
	// Committed, if not nil, is called at least once after each commit, with the feed as it was read for that.
	Committed func(context.Context, *catalog.Feed) error
	// Lag is told how long after its time a stream was sealed, or failed to be.
	Lag func(context.Context, time.Duration)
	// PackRecords is the most records in one new pack.
	PackRecords int64
	// InTable says that the store keeps small commits in the table, where more of them are merged at a time.
	InTable bool
}

// Sealer seals streams. It is safe for concurrent use.
type Sealer struct {
	catalog     *catalog.Catalog
	scheduler   *tasks.Scheduler
	clock       storage.Clock
	retry       retry.Loop
	store       *view.Store
	blobs       storage.Blobs
	options     Options
	streamLocks keylock.Map[streamName]
	headLocks   keylock.Map[catalog.FeedID] // held while a commit is tried
	scheduled   maintenanceMemo
	packing     *semaphore.Weighted // the bytes of large streams that are being made into packs
}

type streamName struct {
	feed   catalog.FeedID
	number api.StreamNum
}

// New makes a sealer.
func New(cat *catalog.Catalog, store *view.Store, ports storage.Ports, options Options) *Sealer {
	if options.PackRecords == 0 {
		options.PackRecords = packRecords
	}
	return &Sealer{
		catalog: cat, store: store, scheduler: tasks.NewScheduler(cat, ports), blobs: ports.Blobs, clock: ports.Clock, retry: retry.New(ports),
		options: options, packing: semaphore.NewWeighted(packingBytes),
	}
}

// Handle does a [catalog.TaskStream].
func (s *Sealer) Handle(ctx context.Context, task catalog.Task) error {
	_, err := s.Finish(ctx, task.Feed, task.Stream)
	if errors.Is(err, storage.ErrNotFound) {
		return s.followUpLate(ctx, task) // The stream ended long ago, or its feed did.
	}
	return err
}

// Finish takes a stream as far as it can go, and returns it. An auto stream is closed. An explicit one
// that is open stays so, unless it has expired. If there is a stream beside an error, only what
// follows the commit has failed, and its task will handle that.
func (s *Sealer) Finish(ctx context.Context, feed catalog.Identity, n api.StreamNum) (*catalog.Stream, error) {
	unlock, err := s.streamLocks.Lock(ctx, streamName{feed.ID, n})
	if err != nil {
		return nil, err
	}
	defer unlock()

	job := sealAttempt{Sealer: s, id: feed, number: n}
	if err := job.read(ctx); err != nil {
		return nil, err
	}
	stream := job.stream
	switch {
	case stream.Light && stream.State == api.StreamSealed:
		return stream, nil
	case stream.Light && stream.State == api.StreamAborted: // Whoever aborted it has left the follow-up to this.
	case stream.Finished():
		if pending, err := s.catalog.TaskExists(ctx, stream.Task()); !pending {
			return stream, err
		}
	case stream.State == api.StreamOpen && job.feed != nil:
		if stream.Deadline == 0 || record.MicrosOf(s.clock.Now()) < stream.Deadline {
			return stream, nil
		}
		if stream, err = s.catalog.Abort(ctx, stream, false, s.clock.Now()); err != nil || !stream.Finished() {
			return stream, cmp.Or(err, catalog.ErrUnfinished) // It was closed just in time.
		}
	default:
		err := job.run(ctx)
		if s.options.Lag != nil {
			s.options.Lag(ctx, max(s.clock.Now().Sub(stream.Task().At.Time()), 0))
		}
		if err != nil {
			return nil, err
		}
		if stream = job.stream; stream.Light && stream.State == api.StreamSealed && !job.committed {
			return stream, s.followUp(ctx, withoutWAL(stream), job.feed) // Most likely another sealer is deleting that.
		}
	}
	return stream, s.followUp(ctx, stream, job.feed)
}

// blocked is how late an auto stream may be and still write its packs while earlier ones finish.
const blocked = 10 * time.Second

// sealAttempt is one attempt to seal one stream.
type sealAttempt struct {
	*Sealer
	id         catalog.Identity
	number     api.StreamNum
	feed       *catalog.Feed // nil once it is deleted
	stream     *catalog.Stream
	earlier    []catalog.Unfinished
	inspection *gate.Inspection // of the records in packs
	packs      []catalog.Pack
	epoch      catalog.Epoch // of packs
	committed  bool          // by this attempt, as far as it knows
}

// read closes the stream if it is an auto stream, and reads all that a seal depends on, in one round.
func (j *sealAttempt) read(ctx context.Context) error {
	group := workgroup.New()
	group.Go(func() (err error) {
		if j.stream == nil {
			j.stream, err = j.catalog.CloseAuto(ctx, j.id, j.number)
		} else {
			j.stream, err = j.catalog.Stream(ctx, j.id, j.number)
		}
		return err
	})
	group.Go(func() (err error) {
		if j.feed, j.earlier, err = j.catalog.UnfinishedBefore(ctx, j.id, j.number); errors.Is(err, api.ErrFeedNotFound) {
			return nil
		}
		return err
	})
	return group.Wait()
}

// run finishes a closed stream. Losing the race for a commit number repeats only the transaction.
func (j *sealAttempt) run(ctx context.Context) error {
	return j.retry.Do(ctx, func() error {
		if j.stream.Finished() {
			return nil
		}
		err := j.try(ctx)
		if refusal, refused := errors.AsType[*catalog.Refusal](err); refused {
			j.stream, err = j.catalog.Refuse(ctx, j.stream, refusal, j.clock.Now())
		}
		if errors.Is(err, retry.ErrRetry) {
			if err := j.read(ctx); err != nil {
				return err
			}
		}
		return err
	})
}

func (j *sealAttempt) try(ctx context.Context) (err error) {
	switch {
	case j.feed == nil:
		j.stream, err = j.catalog.ForceAbort(ctx, j.stream, j.clock.Now())
		return err
	case j.isOvertaken():
		// If it was this very stream that moved the head, the abort is refused.
		j.stream, err = j.catalog.Abort(ctx, j.stream, true, j.clock.Now())
		return err
	case j.stream.Merge != nil && j.stream.Records != j.stream.Merge.Records:
		// Part of a merge must never count as all of it. An earlier release may have let a client close one early.
		j.stream, err = j.catalog.Abort(ctx, j.stream, false, j.clock.Now())
		return err
	case j.stream.Auto && len(j.earlier) > 0 && j.clock.Now().Sub(j.stream.Deadline.Time()) > blocked:
		// An earlier stream may be stuck, and packs written behind it would be orphans.
	case j.inspection == nil || !j.inspection.Holds(j.feed) || j.epoch < j.feed.Epoch:
		if err := j.inspectAndPack(ctx); err != nil {
			return err
		}
	}
	if len(j.earlier) > 0 {
		return cmp.Or(j.finishAll(ctx, j.earlier), retry.ErrRetry) // The head has moved.
	}
	schema := j.inspection.NewSchema()
	if schema != nil && schema.Narrows {
		return j.commitNarrower(ctx, schema)
	}
	return j.commit(ctx, schema)
}

// isOvertaken reports whether the stream was to follow a head, or a source's revision, that the feed has left behind.
func (j *sealAttempt) isOvertaken() bool {
	return (j.stream.IfHead != nil && *j.stream.IfHead != j.feed.Head.Commit) || j.stream.SourceIsStale(j.feed)
}

// commit tries the transaction. The sealers of one process queue for that, since in a free race for
// the next commit number, one that has lost and paused could lose for ever.
func (j *sealAttempt) commit(ctx context.Context, schema *catalog.NewSchema) error {
	unlock, err := j.headLocks.Lock(ctx, j.id.ID)
	if err != nil {
		return err
	}
	defer unlock()
	sealed, err := j.catalog.Commit(ctx, j.feed, j.stream, j.packs, j.epoch, schema, j.clock.Now())
	if errors.Is(err, catalog.ErrConditionFailed) && j.stream.IfHead == nil && schema == nil {
		// Most likely the head moved while this sealer wrote its packs or waited. The transaction's
		// conditions cover all else that may have changed.
		if feed, readErr := j.catalog.FeedByID(ctx, j.id); readErr == nil && j.inspection.Holds(feed) {
			j.feed = feed
			sealed, err = j.catalog.Commit(ctx, feed, j.stream, j.packs, j.epoch, schema, j.clock.Now())
		}
	}
	if err == nil {
		j.stream, j.committed = sealed, true
	}
	return err
}
