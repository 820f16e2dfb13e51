package seal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// maintainEvery is after how many commits the janitor is asked to merge packs without waiting for the schedule.
// It merges more of the smallest commits at a time.
const (
	maintainEvery      = 8
	maintainSmallEvery = 32
	smallCommitBytes   = 64 << 10
)

// followUp does what is left once a stream is sealed or aborted. The stream's task goes last, so
// after a crash the schedule does all of it again. Feed is nil if it has been deleted.
func (s *Sealer) followUp(ctx context.Context, stream *catalog.Stream, feed *catalog.Feed) error {
	group := workgroup.New()
	if len(stream.Batches) > 0 {
		group.Go(func() error {
			if err := s.blobs.Delete(ctx, stream.Objects()); err != nil {
				return fmt.Errorf("delete the WAL objects of stream %d: %w", stream.Number, err)
			}
			return nil
		})
	}
	if feed != nil && feed.Pushed && stream.Commit != 0 {
		group.Go(func() error {
			s.scheduler.Enqueue(ctx, catalog.PushTask(stream.Feed, "")) // The commit has stored the task.
			return nil
		})
	}
	if feed != nil {
		group.Go(func() error { return s.requestMaintenance(ctx, stream) })
	}
	if feed != nil && stream.Commit != 0 && s.options.Committed != nil {
		group.Go(func() error { return s.options.Committed(ctx, feed) })
	}
	if stream.Commit != 0 && s.options.Wake != nil {
		group.Go(func() error {
			telemetry.Ignore(ctx, telemetry.WakeUp, s.options.Wake(ctx, stream.Feed.ID))
			return nil
		})
	}
	if stream.Commit != 0 && s.options.Announce != nil {
		group.Go(func() error {
			before := cursor.Cursor{Feed: string(stream.Feed.ID), Commit: stream.Commit - 1, Offset: stream.First}
			return s.options.Announce(ctx, api.CommitEvent{
				Feed: stream.Feed.Name, Commit: stream.Commit, FirstOffset: stream.First, Count: stream.Records, Cursor: before.Position(),
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return s.catalog.DeleteStreamTasks(ctx, stream)
}

// followUpLate is for a task that has outlasted its stream's item, after a day in which no sealer got
// to it. The packs still tell of the commit, and the sweep finds the WAL objects.
func (s *Sealer) followUpLate(ctx context.Context, task catalog.Task) error {
	if pending, err := s.catalog.TaskExists(ctx, task); !pending {
		return err
	}
	var feed *catalog.Feed
	sealed, err := view.QueryByID(ctx, s.store, task.Feed, func(v *view.View) ([]*catalog.Stream, error) {
		feed = v.Feed
		return v.SealedStreams(ctx, task.Stream, task.Stream)
	})
	if len(sealed) > 0 {
		return s.followUp(ctx, sealed[0], feed)
	} else if errors.Is(err, api.ErrFeedNotFound) {
		return nil
	}
	return err
}

func (s *Sealer) requestMaintenance(ctx context.Context, stream *catalog.Stream) error {
	every := api.CommitNum(maintainEvery)
	if s.options.InTable && stream.Bytes <= smallCommitBytes {
		every = maintainSmallEvery
	}
	if stream.Commit != 0 && stream.Commit%every == 0 {
		s.scheduler.Enqueue(ctx, catalog.Task{Kind: catalog.TaskMaintain, Feed: stream.Feed})
	}
	return s.scheduleMaintenance(ctx, stream.Feed)
}

func (s *Sealer) scheduleMaintenance(ctx context.Context, feed catalog.Identity) error {
	task := s.scheduler.NextMaintenance(feed)
	// A task that is well in the future, by any clock, cannot have been done yet.
	if task.At.Time().Sub(s.clock.Now()) > 5*time.Second && s.scheduled.has(task) {
		return nil
	}
	if err := s.scheduler.Schedule(ctx, task); err != nil {
		return err
	}
	s.scheduled.add(task)
	return nil
}

// maintenanceMemo is the feeds for which this process has scheduled the next minute's maintenance.
type maintenanceMemo struct {
	mu    sync.Mutex
	at    record.Micros
	feeds map[catalog.FeedID]bool
}

func (m *maintenanceMemo) has(task catalog.Task) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.at == task.At && m.feeds[task.Feed.ID]
}

func (m *maintenanceMemo) add(task catalog.Task) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.at != task.At {
		m.at, m.feeds = task.At, map[catalog.FeedID]bool{}
	}
	m.feeds[task.Feed.ID] = true
}
