package erase

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// streamTTL ends a stream whose worker crashed before it could note it in the erasure.
const streamTTL = time.Hour

// writeTombstones commits the erasure's tombstones in one feed. They go through a stream that the erasure
// names, so however many workers try, they are written once.
func (x *Eraser) writeTombstones(ctx context.Context, e *catalog.Erasure, feed catalog.Identity, keys keySet) error {
	if e.KeyToo {
		return nil
	}
	unsealed, err := x.Catalog.ErasedVersions(ctx, e, feed.ID)
	if err != nil {
		return err
	}
	var f *catalog.Feed
	tombstones, err := view.QueryByID(ctx, x.Store, feed, func(v *view.View) ([]api.Record, error) {
		f = v.Feed
		return tombstonesFor(ctx, v, e, keys, unsealed)
	})
	if err != nil || len(tombstones) == 0 {
		return err
	}
	s, err := x.tombstoneStream(ctx, e, f)
	if err != nil {
		return err
	}
	if s.State == api.StreamOpen && s.Records == 0 {
		_, err = x.Writer.Append(ctx, ingest.Batch{
			Feed: feed.Name, FeedID: feed.ID, Stream: s.Number, ExpectSeq: new(api.Seq(0)), ByServer: true, Records: tombstones,
		})
	}
	var sealed api.Stream
	if err == nil {
		sealed, err = x.Writer.SealStream(ctx, s, api.SealRequest{Message: "erasure " + e.ID})
	}
	overtaken := errors.Is(err, api.ErrSeqMismatch) || errors.Is(err, api.ErrStreamClosed) || errors.Is(err, api.ErrStreamAborted)
	if overtaken || err == nil && sealed.State != api.StreamSealed {
		return retry.ErrRetry
	}
	return err
}

// tombstoneStream returns the stream that the erasure names, or a new one if there is none that can still be sealed.
func (x *Eraser) tombstoneStream(ctx context.Context, e *catalog.Erasure, f *catalog.Feed) (*catalog.Stream, error) {
	if e.Stream != 0 {
		s, err := x.Catalog.Stream(ctx, f.Identity, e.Stream)
		if err == nil && s.State != api.StreamAborted || err != nil && !errors.Is(err, storage.ErrNotFound) {
			return s, err
		}
	}
	s, err := x.Writer.OpenIn(ctx, f, streamTTL, "", catalog.Opening{Erasure: true, Author: e.Token})
	if err != nil {
		return nil, err
	}
	e.Stream = s.Number
	if err = x.Catalog.SaveErasure(ctx, e); errors.Is(err, catalog.ErrConditionFailed) {
		telemetry.Ignore(ctx, telemetry.Cleanup, x.Writer.AbortStream(ctx, s, false))
	}
	return s, err
}

// tombstonesFor returns a tombstone for each key that has a record before the cut, or had one in an open stream.
// A feed that has been trimmed may have had any key, and a mirror may have it still.
func tombstonesFor(
	ctx context.Context, v *view.View, e *catalog.Erasure, keys keySet, unsealed catalog.ErasedVersions,
) (tombstones []api.Record, err error) {
	versions := map[string]int64{}
	if v.Floor.Trimmed.Offset > 0 {
		for _, key := range keys {
			versions[key] = record.Outranking(0, v.Settings.RequireVersion)
		}
	}
	err = eachEntry(ctx, v, keys, v.Floor.Erased.Before, func(entry *pack.Entry) {
		version := entry.Version
		if !view.TellsOfErasure(entry) {
			version = record.Outranking(version, v.Settings.RequireVersion)
		}
		versions[string(entry.Key)] = max(versions[string(entry.Key)], version)
	})
	for key, version := range unsealed {
		versions[keys[key]] = max(versions[keys[key]], record.Outranking(version, v.Settings.RequireVersion))
	}
	for n, key := range slices.Sorted(maps.Keys(versions)) {
		tombstones = append(tombstones, record.ErasureTombstone(e.ID, n, key, versions[key]))
	}
	return tombstones, err
}
