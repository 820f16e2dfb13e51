package backup

import (
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/segment"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Snapshot seals a feed's pending appends, and then holds it as of its head. Allow, if set, says which
// other feeds it may name.
func (m *Manager) Snapshot(ctx context.Context, name string, request api.SnapshotRequest, allow func(string) bool) (api.Snapshot, error) {
	f, err := m.Catalog.Feed(ctx, name)
	if err != nil {
		return api.Snapshot{}, err
	}
	open, err := m.sealer.FinishPending(ctx, f.Identity)
	if err != nil {
		return api.Snapshot{}, err
	}
	var snapshot api.Snapshot
	err = m.feeds.Branch(ctx, f.Identity, name, func(purge catalog.Task) (err error) {
		snapshot, err = m.fill(ctx, f.Identity, purge, request.Since, allow)
		return err
	})
	snapshot.OpenStreams = len(open)
	return snapshot, err
}

// fill copies what the feed references now that the snapshot is in its family. An erasure that begins meanwhile
// cancels the snapshot, so the feed has had just those that its ledger has.
func (m *Manager) fill(
	ctx context.Context, feed catalog.Identity, purge catalog.Task, since string, allow func(string) bool,
) (out api.Snapshot, err error) {
	stored := &catalog.Snapshot{Identity: purge.Feed, Expires: record.MicrosOf(m.Clock.Now().Add(lifetime))}
	var parts catalog.Parts
	err = m.Store.ReadByID(ctx, feed, func(v *view.View) (err error) {
		v.Invalidate()
		stored.Head, stored.Floor = v.Head, v.Floor
		out = api.Snapshot{ID: string(stored.ID), Expires: stored.Expires.Time(), Feed: imageOf(v.Feed), Version: versionOf(v).token(v.ID)}
		if parts, err = v.PartsThrough(ctx, v.Head); err != nil {
			return err
		}
		if out.Lineage, err = m.lineageOf(ctx, v.Feed); err != nil {
			return err
		}
		if err := m.describePoints(ctx, v, &out); err != nil {
			return err
		}
		if err := m.describeErasures(ctx, v.Feed, &out.Feed, allow); err != nil {
			return err
		}
		out.Unchanged, err = unchangedSince(ctx, v, since)
		return err
	})
	if err != nil {
		return out, err
	}
	parts.Runs = nil // A segment is read in offset order.
	if err := m.Catalog.FinishSnapshot(ctx, stored, parts, purge); !errors.Is(err, catalog.ErrConditionFailed) {
		return out, err
	}
	if _, err := m.Catalog.Snapshot(ctx, stored.ID); err != nil {
		return out, api.ErrUnavailable.Withf("the snapshot was cancelled, by an erasure or because it took too long: try again")
	}
	return out, nil
}

func imageOf(f *catalog.Feed) api.FeedImage {
	return api.FeedImage{
		Name: f.Name, ID: string(f.ID), Settings: f.Settings, Source: f.Source, Schema: f.Schema, Streams: f.Streams,
		Trimmed: f.Floor.Trimmed.API(), Floor: f.Floor.Log.API(), Head: f.Head.API(), Generation: f.Floor.Gen,
		Erased: f.Floor.Erased.Rev != 0, ErasedBefore: f.Floor.Erased.Before, ErasedCount: f.Floor.Erased.API(),
		EndsLine: f.Arrivals.EndsLine,
	}
}

func (m *Manager) lineageOf(ctx context.Context, f *catalog.Feed) (lineage api.Lineage, err error) {
	ancestors, err := m.Catalog.Ancestors(ctx, f)
	if err != nil {
		return lineage, err
	}
	for _, a := range ancestors {
		lineage.Ancestors = append(lineage.Ancestors, api.Ancestor{Name: a.Name, ID: string(a.ID), Commit: a.Commit, Offset: a.Offset})
	}
	if lineage.Schemas, err = m.Catalog.Schemas(ctx, f, f.Head.Commit); err != nil {
		return lineage, err
	}
	for len(lineage.Schemas) > 1 && lineage.Schemas[1].Commit <= f.Floor.Log.Commit { // No position has the first any more.
		lineage.Schemas = lineage.Schemas[1:]
	}
	merges, err := m.Catalog.Merges(ctx, f.ID, f.Head.Commit)
	for _, merged := range merges {
		other := merged.Other
		lineage.Merges = append(lineage.Merges, api.Merge{Name: other.Name, ID: string(other.ID), Commit: other.Commit, Into: merged.Own})
	}
	return lineage, err
}

// Segment returns a segment of a snapshot that starts at an offset. It ends at to, at the floor or when it is full.
func (m *Manager) Segment(ctx context.Context, feed string, id catalog.FeedID, from, to api.Offset) (data []byte, err error) {
	err = m.Store.ReadSnapshot(ctx, feed, id, func(v *view.View) error {
		if from < v.Floor.Trimmed.Offset || from >= to || to > v.Head.Offset {
			return api.ErrInvalidRequest.Withf("from and to must be a range within the snapshot's offsets, %d to %d",
				v.Floor.Trimmed.Offset, v.Head.Offset)
		}
		if from < v.Floor.Log.Offset {
			to = min(to, v.Floor.Log.Offset)
		}
		// It ends by the measure with which a scan plans, so that no block is fetched in vain.
		writer, planned := segment.NewWriter(from), int64(0)
		scan := view.Scan{Lo: from, Hi: to, Bytes: segment.FullBytes}
		err := v.ScanStored(ctx, scan, func(r *api.Record, commit *record.Commit) bool {
			if max(writer.Size(), planned) >= segment.FullBytes {
				to = r.Offset
				return false
			}
			writer.Add(r, commit)
			planned += record.Bytes(r) + view.RecordOverhead
			return true
		})
		data = writer.Finish(to)
		return err
	})
	return data, err
}

// Release ends a snapshot, so that what only it references can be collected.
func (m *Manager) Release(ctx context.Context, feed string, id catalog.FeedID) error {
	snapshot, err := m.Catalog.Snapshot(ctx, id)
	if err != nil {
		return err
	}
	if snapshot.Name != feed {
		return catalog.ErrNoSnapshot(id)
	}
	purge, err := m.Catalog.ReleaseSnapshot(ctx, snapshot, m.Clock.Now())
	if err == nil {
		m.Scheduler.Enqueue(ctx, purge)
	}
	return err
}
