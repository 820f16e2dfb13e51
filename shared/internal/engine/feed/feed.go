package feed

import (
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
)

const (
	defaultSealAfterMS = 1000
	longestAgeSeconds  = 100 * 365 * 24 * 3600
)

func override[T any](setting, given *T) {
	if given != nil {
		*setting = *given
	}
}

// patched returns settings with a patch applied, if the result makes sense.
func patched(s api.Settings, p api.SettingsPatch) (api.Settings, error) {
	override(&s.Keyed, p.Keyed)
	override(&s.RequireVersion, p.RequireVersion)
	override(&s.SealAfterMS, p.SealAfterMS)
	override(&s.Retention, p.Retention)
	override(&s.Compaction, p.Compaction)
	override(&s.HoldForSubscriptions, p.HoldForSubscriptions)
	override(&s.Import, p.Import)
	override(&s.Review, p.Review)
	override(&s.ExpectEveryS, p.ExpectEveryS)
	override(&s.IcebergS, p.IcebergS)
	return s, CheckSettings(s)
}

// CheckSettings refuses settings that make no sense.
func CheckSettings(s api.Settings) error {
	if err := s.Import.Check(); err != nil {
		return err
	}
	r, c := s.Retention, s.Compaction
	switch {
	case s.SealAfterMS < 0 || s.SealAfterMS > api.MaxSealAfterMS:
		return api.ErrInvalidRequest.Withf("seal_after_ms must be from 0 to %d", api.MaxSealAfterMS)
	case min(r.MaxAgeS, r.MaxCommits, r.MaxRecords, r.MaxBytes, c.AfterS, c.KeepCommits) < 0:
		return api.ErrInvalidRequest.Withf("a retention or compaction figure cannot be negative; 0 means no limit")
	case max(r.MaxAgeS, c.AfterS) > longestAgeSeconds:
		return api.ErrInvalidRequest.Withf("max_age_s and after_s are at most %d (100 years)", longestAgeSeconds)
	case s.ExpectEveryS < 0 || s.ExpectEveryS > longestAgeSeconds:
		return api.ErrInvalidRequest.Withf("expect_every_s must be from 0, for no expectation, to %d (100 years)", longestAgeSeconds)
	case s.IcebergS < 0 || s.IcebergS > api.MaxIcebergS:
		return api.ErrInvalidRequest.Withf("iceberg_s must be from 0, for no Iceberg table, to %d (7 days)", api.MaxIcebergS)
	case !s.Keyed && s.IcebergS > 0:
		return api.ErrFeedNotKeyed.Withf("an Iceberg table has the present row of each key, which needs a keyed feed")
	case !s.Keyed && s.Review:
		return api.ErrFeedNotKeyed.Withf("a review shows a load as a diff, which needs a keyed feed")
	case !s.Keyed && (c != api.Compaction{} || s.Import.Snapshot):
		return api.ErrFeedNotKeyed.Withf("compaction and snapshot imports need a keyed feed; use retention to bound this one")
	}
	return nil
}

// Create makes a feed. If there is one of that name with the settings given, it is left as it is.
func (m *Manager) Create(ctx context.Context, name string, patch api.SettingsPatch) (created bool, err error) {
	settings, err := patched(api.Settings{Keyed: true, SealAfterMS: defaultSealAfterMS}, patch)
	if err != nil {
		return false, err
	}
	var id catalog.FeedID // new for each try, since the last may have landed and been deleted
	err = m.Retry.Do(ctx, func() error {
		existing, err := m.Holder(ctx, name)
		switch {
		case err != nil:
			return err
		case existing == nil && catalog.PinOf(ctx, name).ID() != "":
			_, err := m.Catalog.Feed(ctx, name) // A new feed cannot have the id that was asked for. This says why it is gone.
			return err
		case existing == nil && settings.IcebergS > 0:
			return iceberg.ErrNoSchema(name)
		case existing == nil:
			id, created = catalog.FeedID(catalog.NewID(m.Rand)), true
			return m.createFeed(ctx, &catalog.Feed{Identity: catalog.Identity{Name: name, ID: id, Family: id}, Settings: settings})
		}
		created = existing.ID == id
		wanted, _ := patched(existing.Settings, patch)
		if wanted.Import.Columns == "" { // A load has learnt them since the same request made the feed.
			wanted.Import.Columns = existing.Settings.Import.Columns
		}
		if wanted != existing.Settings {
			return api.ErrFeedExists.Withf("feed %q exists with other settings: change them with PATCH, or choose another name", name)
		}
		return nil
	})
	return created, err
}

// createFeed stores a new feed. One that expects arrivals is watched from now on.
func (m *Manager) createFeed(ctx context.Context, f *catalog.Feed) error {
	if f.Settings.ExpectEveryS == 0 {
		return m.Catalog.CreateFeed(ctx, f)
	}
	f.Arrivals.Last = record.MicrosOf(m.Clock.Now())
	return m.Catalog.CreateFeed(ctx, f, m.Scheduler.NextMaintenance(f.Identity))
}

// Holder returns the feed that has a name, or nil. If one is half deleted, it finishes that first.
func (m *Manager) Holder(ctx context.Context, name string) (*catalog.Feed, error) {
	f, err := m.Catalog.AnyFeed(ctx, name)
	switch {
	case errors.Is(err, api.ErrFeedNotFound):
		return nil, nil
	case err == nil && f.Deleting:
		return nil, m.FinishDeleting(ctx, f.Identity)
	}
	return f, err
}

// Update changes a feed's settings. No append that starts afterwards is judged by the old ones.
func (m *Manager) Update(ctx context.Context, name string, patch api.SettingsPatch) error {
	var f *catalog.Feed
	err := m.Retry.Do(ctx, func() (err error) {
		if f, err = m.Catalog.Feed(ctx, name); err != nil {
			return err
		}
		if patch.Keyed != nil && *patch.Keyed != f.Settings.Keyed {
			return api.ErrInvalidRequest.Withf("keyed cannot be changed: create another feed")
		}
		settings, err := patched(f.Settings, patch)
		if err != nil || settings == f.Settings {
			return err
		}
		if patch.Retention == nil && startsDroppingRows(*f, settings) {
			return api.ErrInvalidRequest.Withf("feed %q would no longer be a loaded table, so its retention would delete each row "+
				"that has not changed lately: in the same change, remove the retention, or give it again if that is right", name)
		}
		if err := m.setSettings(ctx, f, settings); err != nil {
			return err
		}
		return retry.ErrRetry // Go round again to read it back.
	})
	if err != nil {
		return err
	}
	return m.Catalog.EachUnfinished(ctx, f.Identity, func(s *catalog.Stream) error {
		if waits := s.Deadline.Time().Sub(s.Opened.Time()); s.Auto && waits.Milliseconds() > f.Settings.SealAfterMS {
			m.Scheduler.Enqueue(ctx, s.TaskAt(0))
		}
		_, err := m.Catalog.Fence(ctx, f, s)
		return err
	})
}

func (m *Manager) setSettings(ctx context.Context, f *catalog.Feed, settings api.Settings) (err error) {
	var change *catalog.IcebergChange
	if settings.IcebergS != f.Settings.IcebergS {
		if change, err = m.iceberg.Change(ctx, f, settings.IcebergS); err != nil {
			return err
		}
		defer m.Scheduler.Enqueue(ctx, change.Refresh)
	}
	return m.Catalog.SetSettings(ctx, f, settings, m.Scheduler.NextMaintenance(f.Identity), change, m.Clock.Now())
}

// startsDroppingRows reports whether a retention that has only compacted a feed would trim it under other settings.
func startsDroppingRows(f catalog.Feed, settings api.Settings) bool {
	wasTable := f.IsTable()
	f.Settings = settings
	return wasTable && !f.IsTable() && settings.Retention != api.Retention{}
}

// Delete removes a feed at once. Its objects and items go in the background.
func (m *Manager) Delete(ctx context.Context, name string) error {
	f, err := m.Catalog.AnyFeed(ctx, name)
	if err != nil {
		return err
	}
	id := f.Identity
	purge := catalog.Task{Kind: catalog.TaskPurge, Feed: id}
	err = m.Retry.Do(ctx, func() error {
		if f == nil {
			if f, err = m.Catalog.FeedByID(ctx, id); err != nil {
				return err
			}
		}
		defer func() { f = nil }()
		if f.Deleting {
			return nil
		}
		return m.Catalog.MarkDeleting(ctx, f, m.Clock.Now())
	})
	if err != nil && !errors.Is(err, api.ErrFeedNotFound) {
		return err
	}
	defer m.Scheduler.Enqueue(ctx, purge)
	return m.FinishDeleting(ctx, id)
}

// FinishDeleting aborts the streams of a feed that is marked as deleted, and only then frees its name, so that
// a writer that remembers the old feed can never be acknowledged into it once there is a new one.
func (m *Manager) FinishDeleting(ctx context.Context, id catalog.Identity) error {
	err := m.Catalog.EachUnfinished(ctx, id, func(s *catalog.Stream) error {
		s, err := m.Catalog.ForceAbort(ctx, s, m.Clock.Now())
		if err != nil || s.State != api.StreamAborted {
			return err
		}
		return m.Catalog.DeleteStreamTasks(ctx, s) // The purge deletes its objects.
	})
	if err != nil {
		return err
	}
	return m.Catalog.FreeName(ctx, id)
}
