package seal

import (
	"cmp"
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/gate"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// A new pack ends at so many records, or bytes of them. That bounds a sealer's memory, and the
// largest stream still makes few enough packs for one transaction.
const (
	packRecords = 500_000
	packBytes   = 64 << 20
)

// When appends outrun the sealer, large streams wait their turn as WAL objects rather than in memory.
const (
	packingBytes = 2 * packBytes
	smallBytes   = 1 << 20 // a stream this small never waits
)

// inspectAndPack writes the stream's packs, unless the gate refuses one of its records.
func (j *sealAttempt) inspectAndPack(ctx context.Context) error {
	inspection, err := gate.Begin(ctx, j.store, j.feed, j.stream)
	if err != nil {
		return err
	}
	j.inspection, j.epoch = nil, j.feed.WriteEpoch(j.clock.Now())
	if j.stream.Records == 0 && inspection.NeedsCommit() {
		j.packs, err = j.writeBlank(ctx)
	} else {
		j.packs, err = j.writePacks(ctx, inspection)
	}
	if err == nil {
		err = inspection.Audit(ctx, j.feed)
	}
	if err == nil {
		j.inspection = inspection
	}
	return err
}

// writeBlank stores the pack of a commit that has no records.
func (j *sealAttempt) writeBlank(ctx context.Context) ([]catalog.Pack, error) {
	commit := firstCommit(j.stream)
	commit.Blank, commit.Records, commit.End.Offset, commit.End.Blanks = true, 1, 1, 1
	writer := pack.NewWriter(j.feed.Settings.Keyed)
	writer.Add(&api.Record{Form: record.Erased, Time: j.stream.Closed.Time()}, &commit)
	p, err := j.store.PutCommitPack(ctx, j.id.ID, j.epoch, writer.Finish(), 0, 1)
	return []catalog.Pack{p}, err
}

// writePacks stores the stream's records as if it were the first commit of a feed. A crash leaves
// objects that nothing references, which the sweep deletes.
func (j *sealAttempt) writePacks(ctx context.Context, inspection *gate.Inspection) ([]catalog.Pack, error) {
	s := j.stream
	if s.Bytes > smallBytes {
		if err := j.packing.Acquire(ctx, min(s.Bytes, packBytes)); err != nil {
			return nil, err
		}
		defer j.packing.Release(min(s.Bytes, packBytes))
	}
	commit := firstCommit(s)
	var (
		packs   []catalog.Pack
		storing = workgroup.New() // the last pack, while the next is made
		writer  = pack.NewWriter(j.feed.Settings.Keyed)
		stopped error
	)
	store := func(object pack.Object, end api.Offset) {
		storing.Go(func() error {
			p, err := j.store.PutCommitPack(ctx, j.id.ID, j.epoch, object, end-api.Offset(object.Records), end)
			packs = append(packs, p)
			return err
		})
	}
	err := j.store.ScanStoredStream(ctx, s, 0, packBytes, func(r *api.Record) bool {
		if stopped = inspection.Record(r); stopped != nil {
			return false
		}
		r.Offset = api.Offset(r.Seq)
		if writer.Records() == 0 {
			writer.Expect(min(int64(commit.End.Offset-r.Offset), j.options.PackRecords))
		}
		writer.Add(r, &commit)
		end := r.Offset + 1
		if end == commit.End.Offset || writer.Records() >= j.options.PackRecords || writer.Bytes() >= packBytes {
			object := writer.Finish()
			if stopped = storing.Wait(); stopped == nil {
				store(object, end)
			}
			writer = pack.NewWriter(j.feed.Settings.Keyed)
		}
		return stopped == nil
	})
	if err := cmp.Or(err, stopped, storing.Wait()); err != nil {
		return nil, err
	}
	return packs, nil
}

// firstCommit returns a stream as the first commit of a feed.
func firstCommit(s *catalog.Stream) record.Commit {
	return record.Commit{
		End:    record.CommitBoundary{Commit: 1, Offset: api.Offset(s.Records), Bytes: s.Bytes, AsOf: record.DateOf(s.AsOf)},
		Stream: s.Number, Auto: s.Auto, Records: s.Records, Bytes: s.Bytes, Message: s.Message, Author: s.Authors(), ApprovedBy: s.ApprovedBy,
	}
}
