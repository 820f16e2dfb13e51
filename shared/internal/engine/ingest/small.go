package ingest

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wal"
)

// smallBytes is the most bytes of records in a small append, whose cost is that of its calls and not of its size.
const smallBytes = 32 << 10

func recordBytes(records []api.Record) (size int64) {
	for i := range records {
		size += record.Bytes(&records[i])
	}
	return size
}

// markIfSmall marks a feed before its first small append, since the first release cannot read what
// is then kept in the table. It returns the feed as it is afterwards.
func (w *Writer) markIfSmall(ctx context.Context, f *catalog.Feed, records []api.Record) (*catalog.Feed, error) {
	if !w.inTable || f.Marked || recordBytes(records) > smallBytes {
		return f, nil
	}
	if err := w.catalog.Mark(ctx, f.Identity); err != nil {
		return nil, err
	}
	return w.freshFeed(ctx, f.Name)
}

// keepInTable names the batch's WAL object as one that is kept in the table, if it is small enough.
func (a *appendAttempt) keepInTable() {
	if !a.inTable || !a.feed.Marked || a.batch.Bytes > smallBytes {
		return
	}
	if a.walObject = a.encoded.Object(); len(a.walObject) <= catalog.MaxTableWAL {
		a.batch.BaseName = catalog.TableBaseName(a.epoch, a.batch.ID)
	}
}

// mayCommitAtOnce reports whether the batch is small and is to be sealed at once, with no stream known to be open.
func (a *appendAttempt) mayCommitAtOnce() bool {
	urgent := a.Batch.Seal || a.feed.Settings.SealAfterMS == 0
	alone := a.Stream == 0 && a.members == nil && a.remembered == catalog.IdempotencyRecord{}
	return urgent && alone && a.lightStreams && a.batch.InTable() && a.knownAuto(0) == 0
}

// commitAtOnce tries to store the batch as a commit of its own, in one transaction. It returns no stream and
// no error if the batch must be attached in the usual way, as it must whenever another writer is in the way.
func (a *appendAttempt) commitAtOnce(ctx context.Context) (*catalog.Stream, error) {
	unlock, free := a.opening.TryLock(a.feed.ID)
	if !free {
		return nil, nil
	}
	defer unlock()
	f, err := a.freshFeed(ctx, a.Feed)
	switch {
	case err != nil:
		return nil, err
	case f.ID != a.feed.ID || f.SettingsRev != a.feed.SettingsRev:
		return nil, ErrStale
	case !f.AutoStreamsSealed():
		return nil, nil
	}
	records, err := wal.Decode(a.walObject) // as a sealer would read them
	if err != nil {
		return nil, err
	}
	now := a.clock.Now()
	commit := catalog.AtOnce{Opening: a.autoOpening(f, now), Batch: a.batch}
	if a.Key != "" {
		commit.Idempotency = &catalog.IdempotencyChange{Key: a.Key, New: catalog.NewIdempotencyRecord(f.Streams+1, a.batch.ID, a.request(), now)}
	}
	return a.sealer.CommitAtOnce(ctx, f, commit, records)
}
