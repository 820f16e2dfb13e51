package compact

import (
	"context"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// A compaction rewrites all that the last one kept. So the policy waits until the log has a quarter
// as much to add, or an hour has passed, unless what was kept is small.
const (
	compactionGain  = 4
	compactionPause = time.Hour
	smallKeptBytes  = 4 << 20
)

// longestCompaction is how many records of the log one round takes, since one step must find all
// their winners. The largest commit fits.
const longestCompaction = 2 * api.MaxStreamRecords

// Compact keeps only what LATEST keeps of the commits through one, or as far as subscriptions allow.
// If that takes too long it reports that it is not done, and the janitor goes on.
func (c *Compactor) Compact(ctx context.Context, feed string, through api.Position) (done bool, err error) {
	if through == "" {
		return false, errNoThrough()
	}
	var id catalog.Identity
	err = c.Store.Read(ctx, feed, func(v *view.View) error {
		id = v.Identity
		if err := v.RequireKeyed("compaction"); err != nil {
			return err
		}
		boundary, err := v.ResolveCommit(ctx, through, "")
		floor := v.Floor
		if errors.Is(err, api.ErrCommitTruncated) {
			return nil // It has been done.
		} else if err != nil || boundary.Commit <= max(floor.Log.Commit, floor.Wanted) {
			return err
		}
		floor.Wanted, through = boundary.Commit, api.AtCommit(boundary.Commit)
		return (&step{run: &run{Compactor: c}, View: v}).setFloor(ctx, floor)
	})
	if err != nil {
		return false, err
	}
	done, err = c.runInline(ctx, id, "", func(r *run, ctx context.Context) error {
		return r.repeat(ctx, func(s *step) error {
			if s.Floor.Wanted == 0 {
				return nil
			}
			return s.compact(ctx)
		})
	})
	if done {
		c.Scheduler.Enqueue(ctx, catalog.Task{Kind: catalog.TaskMaintain, Feed: id})
	}
	return done, err
}

// compact goes on with the compaction that is under way, or else plans one.
func (s *step) compact(ctx context.Context) error {
	if s.Floor.Plan.Kept.ID != 0 {
		return s.compactMore(ctx)
	}
	return s.startCompaction(ctx)
}

// startCompaction plans a compaction, if a user or the policy wants one.
func (s *step) startCompaction(ctx context.Context) error {
	floor := s.Floor
	through, err := s.policyThrough(ctx)
	if err == nil && floor.Wanted > max(through.Commit, floor.Log.Commit) {
		through, err = s.Search(ctx, func(m record.CommitBoundary) bool { return m.Commit <= floor.Wanted })
	}
	if most := floor.Log.Offset + longestCompaction; err == nil && through.Offset > most {
		through, err = s.BoundaryAt(ctx, most) // The rest goes in further rounds.
	}
	if err == nil && through.Commit > floor.Log.Commit {
		through, err = s.allowed(ctx, through)
	}
	switch {
	case err != nil:
		return err
	case through.Commit > floor.Log.Commit:
		kept := catalog.Kept{ID: s.ManifestRev + 1, At: record.MicrosOf(s.Clock.Now())}
		floor.Plan = catalog.Plan{Kept: kept, Through: through, Next: floor.Trimmed.Offset}
	case floor.Wanted != 0:
		floor.Wanted = 0 // It is done, or a subscription stops it here.
	default:
		return nil
	}
	return s.setFloor(ctx, floor)
}

// policyThrough returns the last commit that a policy wants compacted now.
func (s *step) policyThrough(ctx context.Context) (record.CommitBoundary, error) {
	floor := s.Floor
	through, err := s.compactionThrough(ctx)
	if err != nil {
		return through, err
	}
	retained, err := s.tableRetentionThrough(ctx)
	if err != nil {
		return through, err
	}
	if retained.Commit > through.Commit {
		through = retained
	}
	if through.Commit == floor.Log.Commit {
		return through, nil
	}
	worthwhile := floor.Kept.Bytes <= max(smallKeptBytes, compactionGain*(through.Bytes-floor.Log.Bytes))
	if resume := floor.Kept.At.Time().Add(compactionPause); !worthwhile && !s.thorough && s.Clock.Now().Before(resume) {
		s.wakeAt(resume)
		return floor.Log, nil
	}
	return through, nil
}

// tableRetentionThrough returns the last commit that retention would drop, if the feed is a table, and otherwise the floor.
func (s *step) tableRetentionThrough(ctx context.Context) (record.CommitBoundary, error) {
	if s.Settings.Retention == (api.Retention{}) || !s.IsTable() {
		return s.Floor.Log, nil
	}
	through, err := s.retentionThrough(ctx)
	if err != nil || through.Commit > s.Floor.Log.Commit {
		return through, err
	}
	return s.Floor.Log, s.wakeForRetention(ctx, s.Floor.Log)
}

// compactionThrough returns the last commit that the compaction policy covers, or the floor.
func (s *step) compactionThrough(ctx context.Context) (record.CommitBoundary, error) {
	policy, floor := s.Settings.Compaction, s.Floor
	if policy == (api.Compaction{}) {
		return floor.Log, nil
	}
	age, now := time.Duration(policy.AfterS)*time.Second, s.Clock.Now()
	notNewest := func(m record.CommitBoundary) bool { return int64(s.Head.Commit-m.Commit) >= policy.KeepCommits }
	through, err := s.Search(ctx, func(m record.CommitBoundary) bool {
		return m.Commit <= floor.Log.Commit || notNewest(m) && (age == 0 || now.Sub(s.AgeFrom(m)) > age)
	})
	if err != nil {
		return through, err
	}
	if through.Commit == floor.Log.Commit {
		next, ok, err := s.commitAfter(ctx, through.Offset)
		if ok && notNewest(next) {
			s.wakeAt(s.AgeFrom(next).Add(age + time.Millisecond))
		}
		return through, err
	}
	return through, nil
}

// compactMore writes the next pack of the planned compaction. With the last, it raises the floor.
func (s *step) compactMore(ctx context.Context) error {
	floor := s.Floor
	plan := &floor.Plan
	if allowed, err := s.allowed(ctx, plan.Through); err != nil {
		return err
	} else if allowed.Commit < plan.Through.Commit {
		floor.Plan = catalog.Plan{} // A subscription has moved back.
		return s.setFloor(ctx, floor)
	}
	p, err := s.writeKept(ctx, *plan)
	if err != nil {
		return err
	}
	plan.Next, plan.Kept.Records, plan.Kept.Bytes = p.Hi, plan.Kept.Records+p.Records, plan.Kept.Bytes+p.Bytes
	if plan.Next == plan.Through.Offset {
		floor.Gen, floor.Log, floor.Kept = floor.Gen+1, plan.Through, plan.Kept
		floor.Plan = catalog.Plan{}
	}
	return s.publish(ctx, floor, catalog.Parts{Packs: []catalog.Pack{p}}, catalog.Parts{})
}

func (s *step) writeKept(ctx context.Context, plan catalog.Plan) (catalog.Pack, error) {
	span := cursor.Range{Mode: api.Latest, Since: s.Floor.Trimmed.Offset, Lo: s.Floor.Trimmed.Offset, Hi: plan.Through.Offset}
	name := view.CompactionFilterName(s.ID, plan)
	filter, err := s.Store.LoadFilter(ctx, name)
	if filter == nil && err == nil {
		filter, err = s.Select(ctx, span)
	}
	if err != nil {
		return catalog.Pack{}, err
	}
	writer, end := pack.NewWriter(true), span.Hi
	for from := plan.Next; end == span.Hi; {
		offsets := filter.Take(from, 100_000)
		if len(offsets) == 0 {
			break
		}
		from = offsets[len(offsets)-1] + 1
		err := s.Records(ctx, offsets, func(r *api.Record, commit *record.Commit) bool {
			if writer.Records() > 0 && s.fullness(catalog.Pack{
				Blob: catalog.Blob{Size: writer.Size()}, Records: writer.Records(), Bytes: writer.Bytes(), Commits: writer.Commits(),
			}) >= 1 {
				end = r.Offset
				return false
			}
			writer.Add(r, commit)
			return true
		})
		if err != nil {
			return catalog.Pack{}, err
		}
	}
	if end < span.Hi {
		s.Store.SaveFilter(ctx, name, filter)
	}
	p, err := s.Store.PutPack(ctx, s.ID, s.epoch, writer.Finish(), plan.Next, end)
	p.Compaction = plan.Kept.ID
	return p, err
}
