package backup

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/feed"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/segment"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

func errImage(format string, args ...any) error {
	return api.ErrInvalidRequest.Withf("the backup does not describe a feed: %s", fmt.Sprintf(format, args...))
}

// follows reports whether b is a or a later boundary.
func follows(b, a record.CommitBoundary) bool {
	rises := b.Commit > a.Commit && b.Offset > a.Offset
	return b == a || (rises && b.Bytes >= a.Bytes && b.Time >= a.Time && b.Blanks >= a.Blanks && b.AsOf >= a.AsOf)
}

func checkImage(image api.FeedImage) error {
	trimmed, floor, head := record.BoundaryOf(image.Trimmed), record.BoundaryOf(image.Floor), record.BoundaryOf(image.Head)
	switch {
	case !follows(trimmed, record.CommitBoundary{}) || !follows(floor, trimmed) || !follows(head, floor):
		return errImage("trimmed, floor and head are not in that order")
	case max(int64(head.Offset), int64(image.Streams), image.Generation, head.Bytes) > math.MaxInt64/2:
		return errImage("its numbers leave no room for more records")
	case image.Streams < 0 || image.Generation < 0 || (image.Generation == 0) != (floor.Commit == 0):
		return errImage("its count of streams, or its generation, does not fit its history")
	case !image.Settings.Keyed && floor != trimmed:
		return errImage("only a keyed feed can be compacted")
	}
	for _, output := range image.Outputs {
		if err := cmp.Or(api.CheckName("feed", output.Name), api.CheckName("heritage", output.Heritage)); err != nil {
			return err
		}
	}
	return cmp.Or(api.CheckName("feed id", image.ID), api.CheckName("heritage", image.Heritages()[0]), feed.CheckSettings(image.Settings),
		ingest.CheckSealRequest(api.SealRequest{Source: image.Source}), checkPoint(image.Source))
}

// packOf checks a segment as an append is checked, and makes a pack of its records as edit leaves them.
func packOf(image api.FeedImage, data []byte, edit func(*api.Record)) (segment.Segment, pack.Object, error) {
	s, err := segment.Open(data)
	if err != nil {
		return s, pack.Object{}, errSegment(err)
	}
	compacted := s.Lo < image.Floor.Offset
	if s.Lo < image.Trimmed.Offset || s.Hi > image.Head.Offset || compacted && s.Hi > image.Floor.Offset {
		return s, pack.Object{}, errSegment(fmt.Errorf("offsets %d to %d are not within one part of the feed", s.Lo, s.Hi))
	}
	writer := pack.NewWriter(image.Settings.Keyed)
	writer.Expect(min(int64(s.Hi-s.Lo), segment.FullBytes/view.RecordOverhead))
	var last record.Commit
	err = s.Records(func(r *api.Record, commit *record.Commit) error {
		if *commit != last {
			if err := checkCommit(image, *commit, last.End, compacted); err != nil {
				return err
			}
			last = *commit
		}
		if err := checkRecord(image, r, commit); err != nil {
			return fmt.Errorf("the record at offset %d: %w", r.Offset, err)
		}
		edit(r)
		writer.Add(r, commit)
		return nil
	})
	if err == nil && !compacted && writer.Records() != int64(s.Hi-s.Lo) {
		err = fmt.Errorf("it has %d records for the offsets %d to %d", writer.Records(), s.Lo, s.Hi)
	}
	if err != nil {
		return s, pack.Object{}, errSegment(err)
	}
	return s, writer.Finish(), nil
}

func errSegment(cause error) error {
	if errors.Is(cause, format.ErrNewer) {
		return frame.Unreadable("the segment", cause)
	}
	return api.ErrInvalidRequest.Withf("the segment cannot be restored: %v", cause)
}

func checkRecord(image api.FeedImage, r *api.Record, commit *record.Commit) error {
	if r.Form != record.Erased && !commit.Blank {
		return r.Normalize()
	}
	if r.Form != record.Erased || (!image.Erased && !commit.Blank) || record.Bytes(r) > 0 {
		return errors.New("it is marked as erased, but has contents, or its feed has had no erasure")
	}
	return nil
}

// checkCommit checks a commit of a segment. Before is the end of the one before it there, or zero for the first.
func checkCommit(image api.FeedImage, c record.Commit, before record.CommitBoundary, compacted bool) error {
	end := record.BoundaryOf(image.Head)
	if compacted {
		end = record.BoundaryOf(image.Floor)
	}
	switch {
	case c.Stream < 1 || c.Stream > image.Streams || c.Bytes > c.End.Bytes || c.First() < 0 || (c.Blank && c.Records != 1) ||
		!follows(end, c.End):
		return fmt.Errorf("commit %d does not lie within the feed", c.End.Commit)
	case before.Commit != 0 && !comesNext(c, before, compacted):
		return fmt.Errorf("commit %d does not follow on from commit %d", c.End.Commit, before.Commit)
	}
	return ingest.CheckSealRequest(api.SealRequest{Message: c.Message})
}

// comesNext reports whether a commit is the one after a boundary, or with gaps, any later one.
func comesNext(c record.Commit, before record.CommitBoundary, gaps bool) bool {
	start := record.CommitBoundary{
		Commit: c.End.Commit - 1, Offset: c.First(), Bytes: c.End.Bytes - c.Bytes, Time: before.Time, AsOf: before.AsOf,
	}
	if start.Blanks = c.End.Blanks; c.Blank {
		start.Blanks--
	}
	return c.End.Time >= before.Time && c.End.AsOf >= before.AsOf && (start == before || gaps && follows(start, before))
}

// checkHistory makes sure that the packs, each of which is sound by itself, are the whole of the feed.
func checkHistory(image api.FeedImage, packs []catalog.RestoredPack) error {
	next, before := image.Trimmed.Offset, record.BoundaryOf(image.Trimmed)
	for i, p := range packs {
		if p.Lo != next {
			return errImage("the segments that have arrived leave a gap or overlap at offset %d", next)
		}
		if next = p.Hi; p.Lo == image.Floor.Offset {
			before = record.BoundaryOf(image.Floor)
		}
		if p.Records == 0 && i == 0 {
			continue // Compaction kept nothing there.
		}
		goesOn := p.FirstCommit.End == before && p.Lo < before.Offset // It began in the pack before.
		if !goesOn && !comesNext(p.FirstCommit, before, p.Compaction != 0) {
			return errImage("the segment at offset %d does not follow on from commit %d", p.Lo, before.Commit)
		}
		before = p.End
	}
	if next != image.Head.Offset {
		return errImage("no segment has arrived for offset %d", next)
	}
	if image.Head.Offset > image.Floor.Offset && before != record.BoundaryOf(image.Head) {
		return errImage("its last commit is not its head")
	}
	return nil
}

func checkedLineage(image api.FeedImage, lineage api.Lineage) (ancestors []catalog.Ancestor, merges []catalog.Merged, err error) {
	for _, a := range lineage.Ancestors {
		if err := cmp.Or(api.CheckName("feed", a.Name), api.CheckName("feed id", a.ID)); err != nil {
			return nil, nil, err
		}
		if a.Commit < 0 || a.Commit > image.Head.Commit || a.Offset < 0 || a.Offset > image.Head.Offset {
			return nil, nil, errImage("it was not forked from %q within its history", a.Name)
		}
		ancestors = append(ancestors, catalog.Ancestor{ID: catalog.FeedID(a.ID), Name: a.Name, Commit: a.Commit, Offset: a.Offset})
	}
	seen := map[string]bool{}
	for _, m := range lineage.Merges {
		if err := cmp.Or(api.CheckName("feed", m.Name), api.CheckName("feed id", m.ID)); err != nil {
			return nil, nil, err
		}
		if m.Commit < 0 || m.Into < 0 || m.Into > image.Head.Commit || seen[m.ID] {
			return nil, nil, errImage("its merge from %q is listed twice, or is not within its history", m.Name)
		}
		seen[m.ID] = true
		merges = append(merges, catalog.Merged{Other: catalog.Tip{Name: m.Name, ID: catalog.FeedID(m.ID), Commit: m.Commit}, Own: m.Into})
	}
	return ancestors, merges, nil
}

// checkSchemas makes sure that the versions of a schema are in order, and end with the feed's newest.
func checkSchemas(image api.FeedImage, schemas []api.Schema) error {
	var last api.SchemaSummary
	for _, schema := range schemas {
		if schema.Version <= last.Version || schema.Commit <= last.Commit || schema.Commit > image.Head.Commit {
			return errImage("version %d of its schema is out of order", schema.Version)
		}
		if last = schema.Summary(); schema.Exists() {
			if _, err := table.NewSchema(schema); err != nil {
				return err
			}
		}
	}
	if last != image.Schema {
		return errImage("its lineage does not end with version %d of its schema: give the lineage that its snapshot has", image.Schema.Version)
	}
	return nil
}
