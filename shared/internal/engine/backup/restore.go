package backup

import (
	"cmp"
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/derived"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ledger"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

// Ref names a restore.
type Ref struct {
	Feed string // the name that the feed is to have
	ID   string // which the client chose. It is the same each time that one backup of one feed is restored.
}

// BeginRestore opens a restore, or finds it open or finished. It refuses the name of any other feed.
func (m *Manager) BeginRestore(ctx context.Context, ref Ref, image api.FeedImage) (out api.Restore, err error) {
	if err := cmp.Or(api.CheckName("restore", ref.ID), checkImage(image)); err != nil {
		return out, err
	}
	err = m.Retry.Do(ctx, func() error {
		if out, err = m.finished(ctx, ref); err != nil || out.Finished {
			return err
		}
		r, err := m.Catalog.Restore(ctx, ref.Feed, ref.ID)
		if err != nil && !errors.Is(err, api.ErrRestoreNotFound) {
			return err
		}
		if r != nil && !m.expired(r) {
			out, err = m.resume(ctx, r, image)
			return err
		}
		id := catalog.FeedID(catalog.NewID(m.Rand))
		out.FeedID = string(id)
		return m.Catalog.BeginRestore(ctx, &catalog.Restore{
			Identity: catalog.Identity{Name: ref.Feed, ID: id, Family: id}, Origin: ref.ID, Image: image,
			Expires: record.MicrosOf(m.Clock.Now().Add(lifetime)),
		}, r)
	})
	return out, err
}

// finished looks at the feed that has the restore's name, if any.
func (m *Manager) finished(ctx context.Context, ref Ref) (api.Restore, error) {
	f, err := m.feeds.Holder(ctx, ref.Feed)
	switch {
	case err != nil || f == nil:
		return api.Restore{}, err
	case f.Origin != ref.ID:
		return api.Restore{}, api.ErrFeedExists.Withf("feed %q exists, and a restore never overwrites one", ref.Feed)
	}
	return api.Restore{FeedID: string(f.ID), Finished: true}, nil
}

func (m *Manager) expired(r *catalog.Restore) bool { return m.Clock.Now().After(r.Expires.Time()) }

func (m *Manager) resume(ctx context.Context, r *catalog.Restore, image api.FeedImage) (api.Restore, error) {
	if r.Image.ID != image.ID || record.BoundaryOf(r.Image.Head) != record.BoundaryOf(image.Head) || r.Image.Generation != image.Generation {
		return api.Restore{}, api.ErrInvalidRequest.Withf("restore %q was begun with another backup: choose another id", r.Origin)
	}
	out := api.Restore{FeedID: string(r.ID)}
	packs, err := m.Catalog.RestoredPacks(ctx, r)
	if err != nil {
		return out, err
	}
	if _, err := m.erasuresIn(ctx, r, packs); errors.Is(err, api.ErrRestoreNotFound) {
		return out, retry.ErrRetry // It begins afresh.
	} else if err != nil {
		return out, err
	}
	for _, p := range packs {
		if n := len(out.Stored); n > 0 && out.Stored[n-1][1]+1 == p.Lo {
			out.Stored[n-1][1] = p.Hi - 1
		} else {
			out.Stored = append(out.Stored, api.OffsetRange{p.Lo, p.Hi - 1})
		}
	}
	return out, nil
}

// erasuresIn returns the erasures under which a restore's packs were made. If another has come since, they may hold
// its records, so it aborts the restore.
func (m *Manager) erasuresIn(ctx context.Context, r *catalog.Restore, packs []catalog.RestoredPack) (erasures, error) {
	known, err := m.erasuresOf(ctx, r)
	if err != nil || known.appliedTo(packs) {
		return known, err
	}
	if err := m.abort(ctx, r); err != nil {
		return known, err
	}
	return known, api.ErrRestoreNotFound.Withf("an erasure of feed %q has overtaken its restore, which was aborted: run it again", r.Name)
}

// open returns a restore that can still be added to.
func (m *Manager) open(ctx context.Context, ref Ref) (*catalog.Restore, error) {
	if err := api.CheckName("restore", ref.ID); err != nil {
		return nil, err
	}
	r, err := m.Catalog.Restore(ctx, ref.Feed, ref.ID)
	if err == nil && m.expired(r) {
		return nil, catalog.ErrNoRestore(ref.Feed, ref.ID)
	}
	return r, err
}

// AddSegment checks a segment and stores it as a pack. Of two that start at one offset, the first counts.
func (m *Manager) AddSegment(ctx context.Context, ref Ref, data []byte) error {
	r, err := m.open(ctx, ref)
	if err != nil {
		return err
	}
	known, err := m.erasuresOf(ctx, r)
	if err != nil {
		return err
	}
	pending, matched, sources := ledger.NewIndex(known.pending).Matcher(), matchedKeys{}, derived.Sources{}
	s, object, err := packOf(r.Image, data, func(rec *api.Record) {
		matched.apply(pending, &r.Image, rec)
		sources.Add(rec)
	})
	if err != nil {
		return err
	}
	if err := m.derived.Letters(ctx, sources, m.blankFeed(r)); err != nil {
		return err
	}
	if err := m.Catalog.AddMatchedKeys(ctx, r, s.Lo, matched.sorted()); errors.Is(err, catalog.ErrConditionFailed) {
		return catalog.ErrNoRestore(ref.Feed, ref.ID)
	} else if err != nil {
		return err
	}
	p := catalog.RestoredPack{Erasures: known.digest()}
	if p.Pack, err = m.Store.PutPack(ctx, r.ID, catalog.EpochAt(m.Clock.Now()), object, s.Lo, s.Hi); err != nil {
		return err
	}
	if len(object.Commits) > 0 {
		p.FirstCommit = object.Commits[0]
	}
	if s.Lo < r.Image.Floor.Offset {
		p.Compaction = restoredCompaction
	}
	if err := m.Catalog.AddRestoredPack(ctx, r, p); !errors.Is(err, catalog.ErrConditionFailed) {
		return err
	}
	// It is a repeat, or the restore has ended. A sweep or the purge deletes the object if nothing references it.
	_, err = m.open(ctx, ref)
	return err
}

// restoredCompaction is the number under which a restored feed has what compaction had kept.
const restoredCompaction = 1

// AddSubscription stores a subscription that appears with the feed.
func (m *Manager) AddSubscription(ctx context.Context, ref Ref, image api.SubscriptionImage) error {
	r, err := m.open(ctx, ref)
	if err != nil {
		return err
	}
	return m.subscriptions.Restore(ctx, r, image)
}

// FinishRestore makes the feed appear, if its segments are all there and follow on from one another.
func (m *Manager) FinishRestore(ctx context.Context, ref Ref, request api.FinishRestoreRequest) error {
	return m.Retry.Do(ctx, func() error {
		r, err := m.open(ctx, ref)
		if state, err := m.finished(ctx, ref); err != nil || state.Finished {
			return err
		}
		if err != nil {
			return err
		}
		f, known, err := m.restoredFeed(ctx, r)
		if err != nil {
			return err
		}
		var merges []catalog.Merged
		if f.Lineage, merges, err = checkedLineage(r.Image, request.Lineage); err != nil {
			return err
		}
		if err := checkSchemas(r.Image, request.Lineage.Schemas); err != nil {
			return err
		}
		if err := m.Catalog.CopySchemas(ctx, f, request.Lineage.Schemas); err != nil {
			return err
		}
		if err := m.restoreGaps(ctx, f, request.Lineage.Gaps); err != nil {
			return err
		}
		var relative *catalog.Feed
		if request.Relative != "" {
			if relative, err = m.Catalog.Feed(ctx, request.Relative); err != nil {
				return err
			}
			if relative.Settings.Keyed != f.Settings.Keyed {
				return api.ErrInvalidRequest.Withf("only one of %q and %q is keyed, so they cannot be related by forks", f.Name, relative.Name)
			}
			f.Family, f.Restored.Heritage = relative.Family, relative.Ledger().Heritage
		}
		if err := m.inherit(ctx, f, r.Image, known); err != nil {
			return err
		}
		err = m.Catalog.FinishRestore(ctx, r, f, merges, relative, m.Scheduler.NextMaintenance(f.Identity))
		if err == nil {
			telemetry.Ignore(ctx, telemetry.Cleanup, m.Catalog.ClearRestoring(ctx, r.ID))
		}
		return err
	})
}

// blankFeed returns what is known of a restore's feed before its packs are.
func (m *Manager) blankFeed(r *catalog.Restore) *catalog.Feed {
	image := r.Image
	return &catalog.Feed{
		Identity: r.Identity, Origin: r.Origin, Settings: image.Settings, Source: image.Source, Streams: image.Streams,
		Restored: catalog.Restored{Heritage: catalog.FeedID(image.Heritages()[0]), At: record.MicrosOf(m.Clock.Now())},
		Head:     record.BoundaryOf(image.Head), ManifestRev: restoredCompaction, Arrivals: catalog.Arrivals{EndsLine: image.EndsLine},
		Floor: catalog.Floor{Gen: image.Generation, Trimmed: record.BoundaryOf(image.Trimmed), Log: record.BoundaryOf(image.Floor)},
	}
}

func (m *Manager) restoredFeed(ctx context.Context, r *catalog.Restore) (_ *catalog.Feed, known erasures, err error) {
	packs, err := m.Catalog.RestoredPacks(ctx, r)
	if err != nil {
		return nil, known, err
	}
	if known, err = m.erasuresIn(ctx, r, packs); err != nil {
		return nil, known, err
	}
	// No segment can start at the backup's head, so a pack there is that of the tombstones, from an earlier try.
	var tombstones *catalog.Pack
	if n := len(packs); n > 0 && packs[n-1].Lo == r.Image.Head.Offset {
		tombstones, packs = &packs[n-1].Pack, packs[:n-1]
	}
	if err := checkHistory(r.Image, packs); err != nil {
		return nil, known, err
	}
	if tombstones == nil {
		if tombstones, err = m.addTombstones(ctx, r, known); err != nil {
			return nil, known, err
		}
	}
	f := m.blankFeed(r)
	if tombstones != nil {
		f.Head, f.Streams = tombstones.End, tombstones.LastStream
	}
	for _, p := range packs {
		if kept := f.Floor.Kept; p.Compaction != 0 {
			f.Floor.Kept = catalog.Kept{ID: p.Compaction, Records: kept.Records + p.Records, Bytes: kept.Bytes + p.Bytes, At: f.Floor.Log.Time}
		}
	}
	known.mark(f, r.Image)
	pushes, err := m.Catalog.Pushes(ctx, r.ID)
	f.Pushed = len(pushes) > 0
	return f, known, err
}

// AbortRestore gives up an open restore, and has what it has stored deleted.
func (m *Manager) AbortRestore(ctx context.Context, ref Ref) error {
	r, err := m.open(ctx, ref)
	if err != nil {
		return err
	}
	return m.abort(ctx, r)
}

func (m *Manager) abort(ctx context.Context, r *catalog.Restore) error {
	purge, err := m.Catalog.AbortRestore(ctx, r, m.Clock.Now())
	if errors.Is(err, catalog.ErrConditionFailed) {
		return catalog.ErrNoRestore(r.Name, r.Origin)
	} else if err == nil {
		m.Scheduler.Enqueue(ctx, purge)
	}
	return err
}
