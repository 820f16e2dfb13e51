package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Database is where feeds are kept as tables.
type Database interface {
	// Update calls change with each feed's table, in order, in one transaction. No other runner can change those tables meanwhile.
	Update(ctx context.Context, change func([]Table) error) error
}

// Table is one table in a transaction.
type Table interface {
	// Name names it for people.
	Name() string
	// Bookmark returns the one that was saved last, or the zero value.
	Bookmark() Bookmark
	// Prepare makes the table, or gives it the layout's columns and key. It reports whether any row may now lack a value.
	Prepare(ctx context.Context, layout *Layout) (altered bool, err error)
	// Apply writes some rows, and deletes those of the tombstones among them.
	Apply(ctx context.Context, rows Rows) (Counts, error)
	// Replace makes the table have just these rows. It writes only those that differ.
	Replace(ctx context.Context, rows Rows) (Counts, error)
	// Save stores a bookmark.
	Save(ctx context.Context, bookmark Bookmark) error
}

// Counts are of a table's rows.
type Counts struct {
	Written int64 `json:"written"`
	Deleted int64 `json:"deleted"`
}

// Synced is what a run has done for one feed.
type Synced struct {
	Feed   string        `json:"feed"`
	Table  string        `json:"table"`
	Commit api.CommitNum `json:"commit"` // that the table has
	Counts
}

// pollEvery is how often a sync looks for a new state.
const pollEvery = 500 * time.Millisecond

// Connect connects to a database for one session, and returns the function that ends that.
type Connect func(context.Context) (_ Database, disconnect func(), _ error)

// Sync makes tables equal to feeds. With Follow it keeps them so until ctx is done.
func Sync(ctx context.Context, server *client.Client, runner *Runner, feeds []string, connect Connect) ([]Synced, error) {
	s := &syncer{Runner: runner, server: server, heard: map[string]hearing{}}
	for _, name := range feeds {
		s.replicas = append(s.replicas, &replica{Synced: Synced{Feed: name}})
	}
	err := runner.Run(ctx, func(ctx context.Context) error {
		if err := Each(s.replicas, func(r *replica) error { return s.look(ctx, r, api.SourceState{}) }); err != nil {
			return err
		}
		db, disconnect, err := connect(ctx)
		if err != nil {
			return err
		}
		defer disconnect()
		return s.run(ctx, db)
	})
	var synced []Synced
	for _, r := range s.replicas {
		synced = append(synced, r.Synced)
	}
	return synced, err
}

type syncer struct {
	*Runner
	server   *client.Client
	replicas []*replica
	delays   []delay
	heard    map[string]hearing // by source
}

func (s *syncer) run(ctx context.Context, db Database) error {
	var told []delay
	for isFirst := true; ctx.Err() == nil; isFirst = false {
		if err := s.cut(ctx); err != nil {
			return err
		}
		if isFirst || slices.ContainsFunc(s.replicas, (*replica).isBehind) {
			if err := s.round(ctx, db); err != nil {
				return err
			}
		}
		s.Progressed()
		if !s.Follow && len(s.delays) == 0 {
			return nil
		}
		for _, d := range s.delays {
			if !s.Follow && !d.isActive {
				return Refusef("the tables are not up to date: %s. Run the connector, and then this again", d.reason)
			}
			if !slices.Contains(told, d) {
				s.Noticef("Waiting: %s.", d.reason)
			}
		}
		told = s.delays
		_ = storage.SystemClock{}.Sleep(ctx, pollEvery) // The loop looks at ctx.
	}
	return ctx.Err()
}

// round moves every table that is behind, in one transaction.
func (s *syncer) round(ctx context.Context, db Database) error {
	bookmarks, counts := make([]Bookmark, len(s.replicas)), make([]Counts, len(s.replicas))
	err := db.Update(ctx, func(tables []Table) (err error) {
		s.Started()
		isStale := false
		for i, r := range s.replicas {
			isStale = isStale || r.stored != tables[i].Bookmark()
			r.Table, r.stored = tables[i].Name(), tables[i].Bookmark()
		}
		if isStale { // Another runner may have passed the state that was chosen.
			if err := s.cut(ctx); err != nil {
				return err
			}
		}
		for i, r := range s.replicas {
			if bookmarks[i] = r.stored; !r.isBehind() {
				continue
			}
			if bookmarks[i], counts[i], err = s.move(ctx, r, tables[i]); err != nil {
				return fmt.Errorf("bring %s up to the feed %s: %w", r.Table, r.Feed, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, r := range s.replicas {
		r.stored, r.Commit = bookmarks[i], bookmarks[i].Commit
		r.Written, r.Deleted = r.Written+counts[i].Written, r.Deleted+counts[i].Deleted
	}
	return nil
}

// move brings one table to the state that is wanted.
func (s *syncer) move(ctx context.Context, r *replica, t Table) (next Bookmark, counts Counts, err error) {
	layout, err := r.layout(ctx)
	if err != nil {
		return next, counts, err
	}
	next = r.wanted
	next.Layout = layout.signature()
	altered, err := t.Prepare(ctx, layout)
	if err != nil {
		return next, counts, err
	}
	var rows Rows
	if !altered && r.stored.leadsTo(next) {
		rows, err = r.changes(ctx, layout)
	}
	if err != nil && !errors.Is(err, api.ErrCommitTruncated) && !errors.Is(err, api.ErrTooLarge) {
		return next, counts, err
	}
	if rows != nil {
		counts, err = t.Apply(ctx, rows)
	} else {
		if r.stored != (Bookmark{}) {
			s.Noticef("Comparing %s with the feed %s, since %s.", r.Table, r.Feed, whyCompare(r.stored, next, altered))
		}
		counts, err = t.Replace(ctx, r.allRows(ctx, layout))
	}
	if err != nil {
		return next, counts, err
	}
	return next, counts, t.Save(ctx, next)
}

func whyCompare(stored, next Bookmark, altered bool) string {
	switch {
	case stored.FeedID != next.FeedID || stored.Commit > next.Commit:
		return "the feed has been replaced or restored"
	case stored.Erasures != next.Erasures:
		return "keys have been erased"
	case altered || stored.Layout != next.Layout:
		return "the columns have changed"
	}
	return "the changes in between have been compacted or trimmed, or are too many"
}
