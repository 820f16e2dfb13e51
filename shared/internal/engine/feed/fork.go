package feed

import (
	"cmp"
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Fork makes a new feed with another's settings, and its history through a commit. It copies
// references to packs, not the packs.
func (m *Manager) Fork(ctx context.Context, feed string, request api.ForkRequest) error {
	parent, err := view.Query(ctx, m.Store, feed, func(v *view.View) (catalog.Identity, error) {
		_, err := v.CommitAt(ctx, request.At)
		return v.Identity, err
	})
	if err != nil {
		return err
	}
	if existing, err := m.Holder(ctx, request.Name); err != nil || existing != nil {
		return cmp.Or(err, errTaken(request.Name))
	}
	return m.Branch(ctx, parent, request.Name, func(purge catalog.Task) error { return m.fill(ctx, parent, request.At, purge) })
}

// Branch gives a feed's family a new member, for a fork or a snapshot. It calls fill with the task that purges that member,
// which is the task's Feed, unless fill finishes it first.
func (m *Manager) Branch(ctx context.Context, parent catalog.Identity, name string, fill func(purge catalog.Task) error) error {
	id := catalog.Identity{Name: name, ID: catalog.FeedID(catalog.NewID(m.Rand)), Family: parent.Family}
	purge := catalog.ForkPurge(id, m.Clock.Now())
	if err := m.Retry.Do(ctx, func() error { return m.Catalog.BeginFork(ctx, parent, purge) }); err != nil {
		return err
	}
	err := fill(purge)
	if err != nil {
		// Its marker keeps the family's garbage from being collected, so do not wait for the task.
		purge.At = 0
		m.Scheduler.Enqueue(ctx, purge)
	}
	return err
}

func errTaken(name string) error {
	return api.ErrFeedExists.Withf("feed %q exists: a fork needs a new name", name)
}

// fill copies what the parent names now that the fork marker exists, and makes the fork appear.
func (m *Manager) fill(ctx context.Context, parent catalog.Identity, at api.Position, purge catalog.Task) error {
	id := purge.Feed
	var fork *catalog.Feed
	var parts catalog.Parts
	var schemas []api.Schema
	err := m.Store.ReadByID(ctx, parent, func(v *view.View) error {
		v.Invalidate()
		head, err := v.CommitAt(ctx, at)
		if err != nil {
			return err
		}
		ancestors, err := m.Catalog.Ancestors(ctx, v.Feed)
		if err != nil {
			return err
		}
		fork = forkOf(v.Feed, ancestors, id, head)
		if schemas, err = m.Catalog.Schemas(ctx, v.Feed, head.Commit); err != nil {
			return err
		}
		parts, err = v.PartsThrough(ctx, head)
		return err
	})
	if err != nil {
		return err
	}
	merges, err := m.Catalog.Merges(ctx, parent.ID, fork.Head.Commit)
	if err != nil {
		return err
	}
	if err = m.Catalog.CopySchemas(ctx, fork, schemas); err == nil {
		err = m.Catalog.FinishFork(ctx, fork, parts, merges, purge, m.Scheduler.NextMaintenance(id))
	}
	if !errors.Is(err, catalog.ErrConditionFailed) {
		return err
	}
	switch f, err := m.Catalog.Feed(ctx, id.Name); {
	case err != nil:
		return api.ErrUnavailable.Withf("the fork could not be finished in time: try again")
	case f.ID != id.ID:
		return errTaken(id.Name)
	}
	return nil
}

func forkOf(parent *catalog.Feed, ancestors []catalog.Ancestor, id catalog.Identity, head record.CommitBoundary) *catalog.Feed {
	fork := &catalog.Feed{
		Identity: id, Settings: parent.Settings, Head: head,
		Streams: parent.Streams, Floor: parent.Floor, ManifestRev: parent.ManifestRev, Restored: parent.Restored,
		Lineage: []catalog.Ancestor{{ID: parent.ID, Name: parent.Name, Commit: head.Commit, Offset: head.Offset}},
	}
	fork.Arrivals.EndsLine = parent.Arrivals.EndsLine
	fork.Settings.ExpectEveryS = 0 // Files go on arriving at the parent.
	fork.Settings.IcebergS = 0     // It would be a copy of all the rows, which nobody has asked for.
	if parent.IsTable() && !fork.IsTable() {
		fork.Settings.Retention = api.Retention{} // A mirror's fork has no source, so the limits would drop its rows.
	}
	fork.Floor.Plan, fork.Floor.Wanted = catalog.Plan{}, 0
	for _, a := range ancestors {
		a.Commit, a.Offset = min(a.Commit, head.Commit), min(a.Offset, head.Offset)
		fork.Lineage = append(fork.Lineage, a)
	}
	return fork
}
