package iceberg

import (
	"context"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// The names of a feed's tasks.
const (
	TaskPeriodic = ""        // refresh, unless one has begun since the task's time
	TaskNow      = "now"     // refresh in any case
	TaskCollect  = "collect" // delete the files from before the task's objects
)

func (t *Tables) now() record.Micros { return record.MicrosOf(t.Clock.Now()) }

// Task returns a task that refreshes a table.
func (t *Tables) Task(feed catalog.Identity, at record.Micros) catalog.Task {
	return catalog.Task{Kind: catalog.TaskIceberg, At: at, Feed: feed, Name: TaskNow, Rev: catalog.NewID(t.Rand)}
}

// Schedule stores a task, and sends it if a message can wait that long.
func (t *Tables) Schedule(ctx context.Context, task catalog.Task) error {
	if err := t.Scheduler.Schedule(ctx, task); err != nil {
		return err
	}
	if task.At.Time().Sub(t.Clock.Now()) <= storage.MaxDelay {
		t.Scheduler.Enqueue(ctx, task)
	}
	return nil
}

// ScheduleNext has a feed's table refreshed when the first period after a time ends. All of a period's commits share that task.
func (t *Tables) ScheduleNext(ctx context.Context, f *catalog.Feed, after time.Time) error {
	const mostRemembered, clockSkew = 4096, 5 * time.Second
	if f.Settings.IcebergS == 0 {
		return nil
	}
	period := time.Duration(f.Settings.IcebergS) * time.Second * 4 / 5 // The rest is for the refresh itself.
	at := record.MicrosOf(after.Truncate(period).Add(period))
	t.mu.Lock()
	isStored := t.scheduled[f.ID] == at && at.Time().Sub(t.Clock.Now()) > clockSkew
	t.mu.Unlock()
	if isStored {
		return nil
	}
	if err := t.Schedule(ctx, catalog.Task{Kind: catalog.TaskIceberg, At: at, Feed: f.Identity, Name: TaskPeriodic}); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.scheduled) >= mostRemembered {
		clear(t.scheduled)
	}
	t.scheduled[f.ID] = at
	return nil
}

// Committed is called after each commit.
func (t *Tables) Committed(ctx context.Context, f *catalog.Feed) error {
	return t.ScheduleNext(ctx, f, t.Clock.Now())
}

// Maintained is called after a feed's maintenance, which follows any change. It catches those that are no commit: a trim, or a restore.
func (t *Tables) Maintained(ctx context.Context, f *catalog.Feed) error {
	if f.Settings.IcebergS == 0 {
		return nil
	}
	switch state, err := t.Catalog.IcebergTable(ctx, f.ID); {
	case err != nil || state.Has(f, f.Head.Commit):
		return err
	case state.Rev == 0:
		return t.Schedule(ctx, t.Task(f.Identity, t.now()))
	}
	return t.Committed(ctx, f)
}

// Handle does a [catalog.TaskIceberg].
func (t *Tables) Handle(ctx context.Context, task catalog.Task) error {
	if t.Refresher == nil {
		return errors.New("this process does not write Iceberg tables")
	}
	return t.Refresher.Handle(ctx, task)
}

// Refresh has a table brought to a commit, or if that is 0 to the newest that it can have, and waits a little for that.
func (t *Tables) Refresh(ctx context.Context, feed string, commit api.CommitNum) (api.IcebergTable, error) {
	f, before, err := t.state(ctx, catalog.Identity{Name: feed})
	if err != nil {
		return api.IcebergTable{}, err
	}
	isFirst := commit == 0
	if commit > f.Head.Commit || commit < 0 {
		return api.IcebergTable{}, api.ErrPositionAhead.Withf("feed %q has no commit %d", f.Name, commit)
	} else if isFirst {
		if commit, err = t.newest(ctx, f); err != nil {
			return api.IcebergTable{}, err
		}
	}
	task := t.Task(f.Identity, t.now())
	if isFirst || before.Failure.Count > 0 {
		if err := t.Schedule(ctx, task); err != nil {
			return api.IcebergTable{}, err
		}
	}
	if t.Refresher != nil {
		inline, cancel := storage.InlineTimeout(ctx)
		defer cancel()
		_ = t.Refresher.Refresh(inline, f.Identity, task.At) // The table's item has the outcome, and the task does what is left.
	}
	return t.await(ctx, f.Identity, commit, before)
}

// newest returns the commit that a refresh would bring a feed's table to.
func (t *Tables) newest(ctx context.Context, f *catalog.Feed) (api.CommitNum, error) {
	if f.Schema.Columns == 0 {
		return 0, ErrNoSchema(f.Name)
	}
	return view.QueryByID(ctx, t.Store, f.Identity, func(v *view.View) (api.CommitNum, error) {
		source, err := v.SourceState(ctx)
		if err != nil {
			return 0, err
		}
		end, err := EndAt(ctx, v, source, source.Point)
		return end.Commit, err
	})
}

// EndAt returns the commit that a feed has at one of its source's points. For a feed that shares no source it is the head.
func EndAt(ctx context.Context, v *view.View, source api.SourceState, point api.Date) (record.CommitBoundary, error) {
	own := source.PointOf(string(v.ID), v.Source)
	switch _, isMember := source.Feed(string(v.ID)); {
	case !isMember && own == "":
		return v.Head, nil
	case !isMember || (own != "" && own.Before(point)):
		point = own
	case own == "" || point == "":
		return record.CommitBoundary{}, api.ErrPositionAhead.Withf("the source of feed %q has no complete point yet: wait for its copy", v.Name)
	}
	return v.CommitAt(ctx, api.AsOf(point))
}

func (t *Tables) await(
	ctx context.Context, feed catalog.Identity, commit api.CommitNum, before catalog.IcebergTable,
) (api.IcebergTable, error) {
	const firstPause, longestPause = 20 * time.Millisecond, 2 * time.Second
	for pause := firstPause; ; pause *= 2 {
		f, state, err := t.state(ctx, feed)
		if err != nil {
			return api.IcebergTable{}, err
		}
		out := describe(f, state)
		switch {
		case state.Failure.Count > 0 && state.Failure != before.Failure:
			return out, api.ErrInvalidRequest.Withf("the Iceberg table of feed %q could not be refreshed: %s", f.Name, state.Failure.Detail)
		case state.Failure.Count == 0 && state.Has(f, commit) && !state.Dirty:
			return out, nil
		case pause > longestPause:
			out.Wanted = commit
			return out, nil
		}
		if err := t.Clock.Sleep(ctx, pause); err != nil {
			return out, err
		}
	}
}
