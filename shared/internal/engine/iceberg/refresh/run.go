package refresh

import (
	"context"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// run is one worker's time at one table.
type run struct {
	*Refresher
	feed     catalog.Identity
	since    record.Micros // the table should have what the feed had then
	periodic bool
	deadline time.Time

	table catalog.IcebergTable // as last read or written
	last  *published           // once it is needed
}

func (r *run) now() record.Micros { return record.MicrosOf(r.Clock.Now()) }

func (r *run) save(ctx context.Context, next catalog.IcebergTable, tasks ...catalog.Task) error {
	saved, err := r.Catalog.SaveIcebergTable(ctx, r.feed, next, tasks...)
	if err == nil {
		r.table = saved
	}
	return err
}

// refresh does whatever the table needs.
func (r *run) refresh(ctx context.Context) error {
	f, err := r.Catalog.FeedByID(ctx, r.feed)
	if err != nil {
		return err
	}
	if f.Settings.IcebergS == 0 {
		if err := r.turnOff(ctx); err != nil {
			return err
		}
		// If it has been turned on again meanwhile, the task for that may have come and gone.
		if f, err = r.Catalog.FeedByID(ctx, r.feed); err != nil || f.Settings.IcebergS == 0 {
			return err
		}
	}
	if err := r.turnOn(ctx); err != nil {
		return err
	}
	err = r.catchUp(ctx)
	if errors.Is(err, iceberg.ErrLost) {
		if err = r.withdraw(ctx); err == nil {
			err = r.catchUp(ctx)
		}
	}
	if err != nil {
		return err
	}
	if err := r.register(ctx); err != nil {
		return err
	}
	if r.table.Failure.Count > 0 { // Its cause has passed.
		if err := r.save(ctx, r.table); err != nil {
			return err
		}
	}
	if f.Source.ID == "" || r.table.Has(f, f.Head.Commit) {
		return nil
	}
	// The point of the newest commits has yet to be reported, and no commit need follow that. The connector may be gone for good.
	const longestPause = 24 * time.Hour
	now := r.Clock.Now()
	return r.tables.ScheduleNext(ctx, f, now.Add(min(now.Sub(f.Head.Time.Time())/4, longestPause)))
}

func (r *run) turnOn(ctx context.Context) error {
	if next := r.table; next.Rev == 0 || next.Off {
		next.Off, next.Secret = false, catalog.NewID(r.Rand)+catalog.NewID(r.Rand)
		if err := r.save(ctx, next); err != nil {
			return err
		}
	}
	if err := r.clean(ctx); err != nil {
		return err
	}
	return r.tables.Claim(ctx, r.feed)
}

func (r *run) turnOff(ctx context.Context) error {
	if r.table.Rev != 0 && (!r.table.Off || r.table.Dirty) {
		r.table.Off = true
		if err := r.withdraw(ctx); err != nil {
			return err
		}
	}
	if err := r.register(ctx); err != nil {
		return err
	}
	return r.tables.Release(ctx, r.feed)
}

// catchUp finishes the refresh that is under way, and makes another if that one began too early.
func (r *run) catchUp(ctx context.Context) error {
	if r.periodic && r.table.Published.Begun >= r.since && r.table.Work == "" && r.table.Failure.Count == 0 {
		return nil
	}
	if r.table.Work != "" {
		w := new(work)
		if err := r.getDocument(ctx, r.table.Work, w); err != nil {
			return err
		}
		if err := r.finish(ctx, w); err != nil || r.table.Published.Begun > r.since {
			return err
		}
	}
	return r.finish(ctx, nil)
}

// finish takes a refresh to its end, or saves it when the time is over. With none, it begins one if the table needs that.
func (r *run) finish(ctx context.Context, w *work) error {
	for {
		err := r.Store.ReadByID(ctx, r.feed, func(v *view.View) error {
			if v.Floor.Erased.Running {
				return catalog.ErrUnfinished
			}
			if w != nil && w.holdsFor(v) {
				return r.step(ctx, v, w)
			}
			next, err := r.begin(ctx, v, w)
			if err == nil {
				w = next
			}
			if err != nil || w == nil {
				return err
			}
			return r.step(ctx, v, w)
		})
		switch {
		case errors.Is(err, errNoPoint):
			return nil
		case err != nil:
			return err
		case w == nil:
			return r.expire(ctx)
		case w.isWritten():
			return r.publish(ctx, w)
		case r.Clock.Now().After(r.deadline):
			return r.saveWork(ctx, w)
		}
	}
}

// step does the next piece of a refresh. If it fails, it leaves the work as it was.
func (r *run) step(ctx context.Context, v *view.View, w *work) error {
	switch w.Stage {
	case picking:
		return r.pick(ctx, v, w)
	case settling:
		return r.settle(ctx, w)
	default:
		return r.writeData(ctx, v, w)
	}
}

func (r *run) saveWork(ctx context.Context, w *work) (err error) {
	next := r.table
	if next.Work, err = r.putDocument(ctx, briefFolder, "work", w); err != nil {
		return err
	}
	if err := r.save(ctx, next); err != nil {
		return err
	}
	return errOutOfTime
}

// register tells the other catalog, if there is one, of the newest metadata.
func (r *run) register(ctx context.Context) (err error) {
	next := r.table
	if r.Registry == nil || next.Registered == next.Published.Metadata {
		return nil
	}
	if next.Registered = next.Published.Metadata; next.Registered == "" {
		err = r.Registry.Unregister(ctx, r.feed)
	} else {
		err = r.registerPublished(ctx)
	}
	if err != nil {
		return err
	}
	return r.save(ctx, next)
}

func (r *run) registerPublished(ctx context.Context) error {
	last, err := r.published(ctx)
	if err != nil {
		return err
	}
	table := Registration{Feed: r.feed, Rev: r.table.Rev, Location: last.Location, Metadata: r.tables.Location(r.table.Published.Metadata)}
	for _, c := range last.Columns {
		table.Columns = append(table.Columns, api.ScanColumn{Name: c.Name, Type: c.Type})
	}
	return r.Registry.Register(ctx, table)
}
