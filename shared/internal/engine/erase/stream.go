package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wal"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
)

// eraseFromStream takes the keys' records out of a stream that was open. If that has been closed meanwhile,
// it sees it sealed instead, which puts the records before the cut.
func (x *Eraser) eraseFromStream(ctx context.Context, e *catalog.Erasure, s *catalog.Stream, keys keySet) (err error) {
	// What a merge takes was worked out from records that are about to go. The rows of a snapshot have no keys yet.
	if s.Merge != nil || s.Snapshot {
		if err := x.Writer.AbortStream(ctx, s, false); !errors.Is(err, api.ErrStreamClosed) {
			return err
		}
		return retry.ErrRetry
	}
	for _, batch := range s.Batches {
		if err := x.eraseFromBatch(ctx, e, s, batch, keys); err != nil {
			return err
		}
	}
	return nil
}

// eraseFromBatch stores a batch again with placeholders, if it has any of the keys. A crash leaves an orphan.
func (x *Eraser) eraseFromBatch(ctx context.Context, e *catalog.Erasure, s *catalog.Stream, batch catalog.Batch, keys keySet) error {
	records, err := x.Store.ReadBatch(ctx, s, batch)
	if err != nil {
		return err
	}
	clean, versions := batch, catalog.ErasedVersions{}
	taken := takes(e, keys)
	for i := range records {
		r := &records[i]
		if key, found := slices.BinarySearch(keys, r.Key); found && taken(r) {
			clean.Bytes, versions[key] = clean.Bytes-record.Bytes(r), max(versions[key], r.Version)
			record.Erase(r)
		}
	}
	if len(versions) == 0 {
		return nil
	}
	if !e.KeyToo { // The producer may send these records again, so the tombstones must outrank them.
		if err := x.Catalog.SaveErasedVersions(ctx, e, s, batch, versions); err != nil {
			return err
		}
	}
	f, err := x.Catalog.FeedByID(ctx, s.Feed)
	if err != nil {
		return err
	}
	epoch := f.WriteEpoch(x.Clock.Now())
	clean.BaseName = catalog.NewBaseName(x.Rand, epoch)
	if err := x.Blobs.Put(ctx, s.Object(clean), wal.NewBatch(record.MicrosOf(records[0].Time), records).Object()); err != nil {
		return fmt.Errorf("write %s: %w", s.Object(clean), err)
	}
	const tries = 20 // against the producer's appends
	for range tries {
		if s, err = x.Catalog.Stream(ctx, s.Feed, s.Number); err != nil {
			return err
		}
		if s.State != api.StreamOpen || !slices.Contains(s.Batches, batch) {
			break
		}
		if err := x.Catalog.ReplaceBatch(ctx, e, s, clean, epoch); !errors.Is(err, catalog.ErrConditionFailed) {
			return err
		}
	}
	return retry.ErrRetry
}
