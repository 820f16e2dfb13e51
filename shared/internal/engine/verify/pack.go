package verify

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// tally sums up a set of entries in a way that does not depend on their order.
type tally struct {
	count, sum uint64
}

func (t *tally) add(e *pack.Entry) {
	var buffer [128]byte
	b := frame.AppendInt(frame.AppendInt(frame.AppendBytes(buffer[:0], e.Key), e.Version), e.Offset)
	// An entry may have all of a SHA-256 or only its start, depending on the release that wrote it.
	fingerprint := e.Fingerprint
	if len(fingerprint) == sha256.Size {
		fingerprint = fingerprint[:pack.AbridgedBytes]
	}
	if b = frame.AppendBytes(b, fingerprint); e.Tombstone {
		b = append(b, 1)
	}
	t.count, t.sum = t.count+1, t.sum+xxh3.Hash(b)
}

// object is a pack read whole from storage, past every cache.
type object struct {
	*pack.Directory
	data []byte
}

func read(ctx context.Context, v *view.View, blob catalog.Blob, base record.CommitBoundary) (object, error) {
	data, err := v.Get(ctx, blob, pack.Span{Length: blob.Size})
	if err != nil {
		return object{}, err
	}
	directory, err := pack.ReadDirectory(data[max(blob.Size-blob.Tail, 0):], blob.Size, base)
	if err != nil {
		return object{}, frame.Unreadable(blob.Object, err)
	}
	return object{directory, data}, nil
}

func (o object) open(span pack.Span) ([]byte, error) {
	content, err := frame.Open(o.data[span.Offset:span.End()])
	if err != nil {
		return nil, fmt.Errorf("at byte %d: %w", span.Offset, err)
	}
	return content, nil
}

// tallyRun checks that a run is in order, and sums up its entries with offsets in [lo, hi).
func (o object) tallyRun(order pack.Order, lo, hi api.Offset) (t tally, err error) {
	var in pack.RunReader
	var last *pack.Entry
	for _, block := range o.Runs[order] {
		content, err := o.open(block.Span)
		if err != nil {
			return t, err
		}
		in.Reset(o.Directory, order, content)
		for first := true; in.Next(); first = false {
			e := &in.Entry
			continues := last != nil && string(last.Key) == string(e.Key)
			if last != nil && last.Compare(e) >= 0 || first && (string(e.Key) != string(block.First) || continues != block.Continues) {
				return t, fmt.Errorf("at byte %d: a sorted run is out of order", block.Span.Offset)
			}
			if last == nil {
				last = new(pack.Entry)
			}
			if last.Key, last.Rank = append(last.Key[:0], e.Key...), e.Rank; e.Offset >= lo && e.Offset < hi {
				t.add(e)
			}
		}
		if in.Err() != nil {
			return t, in.Err()
		}
	}
	return t, nil
}

// tallyRecords decodes every record, and sums up the entries that each run should have for them.
func (o object) tallyRecords(keyed bool) (runs [2]tally, bytes int64, err error) {
	var r api.Record
	var fingerprint []byte
	var contents pack.Contents
	for i, block := range o.Blocks {
		identities, identitiesErr := o.open(block.Identities)
		content, contentsErr := o.open(block.Contents)
		if err := errors.Join(identitiesErr, contentsErr); err != nil {
			return runs, 0, err
		}
		if err := contents.Load(&block, content, nil); err != nil {
			return runs, 0, fmt.Errorf("at byte %d: %w", block.Contents.Offset, err)
		}
		in := o.ReadBlock(i, identities, &contents)
		for in.Next() && in.Record(&r) == nil {
			bytes += record.Bytes(&r)
			fingerprint = record.AppendFingerprint(fingerprint[:0], &r)
			byKey, byDigest := pack.Entry{Rank: record.Rank{Offset: r.Offset}}, pack.Entry{Rank: record.Rank{Offset: r.Offset}}
			if r.Key != "" {
				byKey.Key, byKey.Version, byKey.Tombstone, byKey.Fingerprint = []byte(r.Key), r.Version, r.Form == api.Tombstone, fingerprint
			}
			if digest := pack.Digest(fingerprint); len(fingerprint) > 0 {
				byDigest.Key = digest[:]
			}
			if runs[pack.ByDigest].add(&byDigest); keyed {
				runs[pack.ByKey].add(&byKey)
			}
		}
		if in.Err() != nil {
			return runs, 0, fmt.Errorf("at byte %d: %w", block.Identities.Offset, in.Err())
		}
	}
	return runs, bytes, nil
}

// checkSlice checks a pack against itself, its reference and the pack before it.
func checkSlice(ctx context.Context, v *view.View, packSlices []view.PackSlice, i int) error {
	p := packSlices[i]
	o, err := read(ctx, v, p.Blob, p.Base)
	if err != nil {
		return err
	}
	if err = o.checkContents(p, v.Settings.Keyed); err == nil && p.Compaction == 0 {
		before := v.Floor.Log
		if p.From > before.Offset {
			before = packSlices[i-1].End
		}
		err = checkCommits(p.Own(&view.Pack{Directory: o.Directory}), before, p, v.Head)
	}
	if err != nil {
		return frame.Unreadable(p.Object, err)
	}
	return nil
}

func (o object) checkContents(p view.PackSlice, keyed bool) error {
	expected, bytes, err := o.tallyRecords(keyed)
	if err != nil {
		return err
	}
	records := int64(expected[pack.ByDigest].count)
	if records != p.Records || bytes != p.Bytes || len(o.Commits) != p.Commits {
		return fmt.Errorf("it has %d commits, %d records and %d bytes, where the table says %d, %d and %d",
			len(o.Commits), records, bytes, p.Commits, p.Records, p.Bytes)
	}
	if p.Compaction == 0 && (records == 0 || o.Blocks[0].First != p.Lo ||
		o.Blocks[len(o.Blocks)-1].Last != p.Lo+api.Offset(records)-1 || p.Lo+api.Offset(records) < p.Hi) {
		return fmt.Errorf("it does not have every offset from %d up to %d", p.Lo, p.Hi)
	}
	for order := range o.Runs {
		found, err := o.tallyRun(pack.Order(order), 0, 1<<63-1)
		if err != nil {
			return err
		}
		if found != expected[order] {
			return errors.New("a sorted run does not agree with the records")
		}
	}
	return nil
}

// checkCommits checks that a slice's commits follow on from a commit boundary without a gap.
func checkCommits(commits []record.Commit, before record.CommitBoundary, p view.PackSlice, head record.CommitBoundary) error {
	for i, c := range commits {
		goesOn := i == 0 && c.End == before // It began in the pack before.
		if !goesOn && (c.End.Commit != before.Commit+1 || c.First() != before.Offset ||
			c.End.Bytes-c.Bytes != before.Bytes || c.End.Time < before.Time) {
			return fmt.Errorf("commit %d does not follow on from commit %d", c.End.Commit, before.Commit)
		}
		before = c.End
	}
	if p.To == p.Hi && before != p.End || p.To == head.Offset && before != head {
		return fmt.Errorf("it ends with commit %d at offset %d, which is not what the table says", before.Commit, before.Offset)
	}
	return nil
}

// checkShard checks a shard of a merged run against the packs' own runs.
func checkShard(ctx context.Context, v *view.View, run catalog.Run, order pack.Order, i int) error {
	shard := run.Shards[order][i]
	o, err := read(ctx, v, shard.Blob, record.CommitBoundary{})
	if err != nil {
		return err
	}
	run.Hi = min(run.Hi, v.Head.Offset)
	found, err := o.tallyRun(order, v.RunStart(run), run.Hi)
	if err != nil {
		return frame.Unreadable(shard.Object, err)
	}
	var expected tally
	last := pack.Entry{Key: shard.Last, Rank: shard.LastRank}
	err = v.RunEntries(ctx, run, order, i, true, func(e *pack.Entry) bool {
		within := i == len(run.Shards[order])-1 || e.Compare(&last) <= 0
		if within {
			expected.add(e)
		}
		return within
	})
	if errors.Is(err, api.ErrCorrupt) {
		return nil // A pack is damaged, and has been named already.
	}
	if err == nil && found != expected {
		err = frame.Unreadable(shard.Object, errors.New("the merged run does not agree with the packs"))
	}
	return err
}
