// Package refresh writes a feed's Iceberg table.
//
// A data file has rows in offset order, and the files' ranges of offsets do not overlap. Beside each is the set of its offsets,
// so a row's position is its offset's rank in that set. A refresh goes through four stages, with a file for each:
//
//  1. pick.go finds, from the feed's index alone, which offsets have joined the table and which have left it.
//  2. settle.go gives each file that has lost rows a new delete file, or chooses to write it again.
//  3. data.go writes the new data files.
//  4. publish.go writes the manifests and the metadata, and points the table's item at those. That write is the commit point.
//
// A refresh that runs out of time saves its work in an object, which the item names, and any process goes on from there.
// Every write of the item is conditional on its Rev, so of two workers one loses. A file's name has the Rev that its writer
// read, so a file that is unused once that Rev has passed never will be used. collect.go deletes those.
package refresh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/keylock"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

// Registry is another catalog, which is told where each table's metadata is.
type Registry interface {
	Register(ctx context.Context, table Registration) error
	// Unregister removes a feed's table, if the catalog has it.
	Unregister(ctx context.Context, feed catalog.Identity) error
}

// Registration is a table as a [Registry] has it.
type Registration struct {
	Feed               catalog.Identity
	Rev                int64 // a later one must not be replaced
	Location, Metadata string
	Columns            []api.ScanColumn
}

// Options tunes a refresher. A zero field takes its default.
type Options struct {
	Registry Registry // nil for none

	FileRows int           // in a data file, unless the table is very large
	StepKeys int           // that one step of picking looks at
	StepTime time.Duration // after which a refresh saves its work; if it is negative, after each step
}

// Refresher is safe for concurrent use.
type Refresher struct {
	core.Services
	Options
	tables *iceberg.Tables
	locks  keylock.Map[catalog.FeedID]
}

// Install lets an engine write Iceberg tables.
func Install(e *engine.Engine, options Options) {
	options.FileRows = cmp.Or(options.FileRows, 250_000)
	options.StepKeys = cmp.Or(options.StepKeys, 5_000_000)
	options.StepTime = cmp.Or(options.StepTime, 10*time.Second)
	e.Iceberg.Refresher = &Refresher{Services: e.Services, Options: options, tables: e.Iceberg}
}

var errOutOfTime = fmt.Errorf("the time for this part of the refresh is over: %w", catalog.ErrUnfinished)

// Handle implements [iceberg.Refresher]. If another worker is at the table, it leaves the task for later.
func (r *Refresher) Handle(ctx context.Context, task catalog.Task) error {
	if task.Name == iceberg.TaskCollect {
		return r.collect(ctx, task.Feed.ID, task.Objects[0], task.Objects[1])
	}
	unlock, ok := r.locks.TryLock(task.Feed.ID)
	if !ok {
		return catalog.ErrUnfinished
	}
	err := func() error {
		defer unlock()
		return r.attempt(ctx, &run{feed: task.Feed, since: task.At, periodic: task.Name == iceberg.TaskPeriodic}, (*run).refresh)
	}()
	if errors.Is(err, errOutOfTime) {
		r.Scheduler.Enqueue(ctx, task)
	}
	return err
}

// Refresh implements [iceberg.Refresher].
func (r *Refresher) Refresh(ctx context.Context, feed catalog.Identity, since record.Micros) error {
	unlock, err := r.locks.Lock(ctx, feed.ID)
	if err != nil {
		return err
	}
	defer unlock()
	for {
		if err := r.attempt(ctx, &run{feed: feed, since: since}, (*run).refresh); !errors.Is(err, errOutOfTime) {
			return err
		}
	}
}

// Withdraw implements [iceberg.Refresher].
func (r *Refresher) Withdraw(ctx context.Context, feed catalog.Identity) error {
	return r.attempt(ctx, &run{feed: feed}, func(r *run, ctx context.Context) error {
		failure := r.table.Failure
		if err := r.withdraw(ctx); err != nil || failure.Count == 0 {
			return err
		}
		r.table.Failure = failure
		return r.Catalog.FailIcebergTable(ctx, feed.ID, r.table, failure.Detail, r.Clock.Now())
	})
}

// Unregister implements [iceberg.Refresher].
func (r *Refresher) Unregister(ctx context.Context, feed catalog.Identity) error {
	if r.Registry == nil {
		return nil
	}
	return r.Registry.Unregister(ctx, feed)
}

// attempt reads a table's item, does some work on it, and notes a failure there.
func (r *Refresher) attempt(ctx context.Context, one *run, work func(*run, context.Context) error) (err error) {
	one.Refresher, one.deadline = r, r.Clock.Now().Add(r.StepTime)
	if one.table, err = r.Catalog.IcebergTable(ctx, one.feed.ID); err != nil {
		return err
	}
	switch err = work(one, ctx); {
	case errors.Is(err, api.ErrFeedNotFound):
		return nil
	case errors.Is(err, catalog.ErrConditionFailed):
		telemetry.Ignore(ctx, telemetry.Cleanup, one.cleanAfterLoss(ctx))
		return catalog.ErrUnfinished
	case err == nil || errors.Is(err, catalog.ErrUnfinished) || ctx.Err() != nil:
		return err
	}
	detail := "a call to the storage failed, and the janitor's log has the cause"
	problem, isForUsers := errors.AsType[*api.Error](err)
	if isForUsers {
		detail = problem.Detail
	}
	noting := r.Catalog.FailIcebergTable(ctx, one.feed.ID, one.table, detail, r.Clock.Now())
	if isForUsers && problem.Status < http.StatusTooManyRequests {
		return noting // It is the feed's owner who must act, and no repeat would help until then.
	}
	return errors.Join(err, noting)
}
