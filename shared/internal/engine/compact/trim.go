package compact

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// heldRecheck is how soon a policy that a subscription holds back is tried again.
const heldRecheck = 5 * time.Minute

// Trim drops the commits through one, or as far as subscriptions allow. It refuses a feed that is a table.
func (c *Compactor) Trim(ctx context.Context, feed string, through api.Position) error {
	return c.trimFeed(ctx, feed, through, false)
}

// ForceTrim is [Compactor.Trim] for any feed.
func (c *Compactor) ForceTrim(ctx context.Context, feed string, through api.Position) error {
	return c.trimFeed(ctx, feed, through, true)
}

func (c *Compactor) trimFeed(ctx context.Context, feed string, through api.Position, force bool) error {
	if through == "" {
		return errNoThrough()
	}
	var id catalog.Identity
	err := c.Store.Read(ctx, feed, func(v *view.View) error {
		if v.IsTable() && !force {
			return api.ErrInvalidRequest.Withf("feed %q is a loaded or mirrored table, and a trim would delete each row that has not "+
				"changed since: compact it instead, or use force", v.Name)
		}
		s := &step{run: &run{Compactor: c}, View: v}
		boundary, err := s.resolveTrim(ctx, through)
		if err != nil {
			return err
		}
		id, through = v.Identity, api.AtCommit(boundary.Commit) // A second try must not take a later head.
		return s.trim(ctx, boundary)
	})
	if err == nil {
		c.Scheduler.Enqueue(ctx, catalog.Task{Kind: catalog.TaskMaintain, Feed: id})
	}
	return err
}

// errNoThrough stands in for a default, since records are about to be removed.
func errNoThrough() error {
	return api.ErrInvalidRequest.Withf(`through is missing: name the last commit to take out of the log, as in {"through": 42}`)
}

// resolveTrim also finds commits below the floor, of which compaction may have kept something.
func (s *step) resolveTrim(ctx context.Context, through api.Position) (record.CommitBoundary, error) {
	boundary, err := s.ResolveCommit(ctx, through, "")
	if !errors.Is(err, api.ErrCommitTruncated) {
		return boundary, err
	}
	if n, notNumber := strconv.ParseInt(string(through), 10, 64); notNumber == nil {
		return s.Search(ctx, func(m record.CommitBoundary) bool { return int64(m.Commit) <= n })
	}
	if s.Floor.Kept.ID == 0 || through == api.Earliest {
		return s.Floor.Trimmed, nil
	}
	return boundary, err
}

// allowed returns the last commit boundary, no later than the one wanted, to which subscriptions let the floor rise.
func (s *step) allowed(ctx context.Context, wanted record.CommitBoundary) (record.CommitBoundary, error) {
	if !s.Settings.HoldForSubscriptions || s.options.Hold == nil {
		return wanted, nil
	}
	needed, held, err := s.options.Hold(ctx, s.View)
	if err != nil || !held || needed >= max(wanted.Offset, s.Floor.Log.Offset) {
		return wanted, err
	}
	s.wakeAt(s.Clock.Now().Add(heldRecheck))
	if needed < s.Floor.Log.Offset {
		return s.Floor.Trimmed, nil // It is reading what compaction kept, so none of that may change.
	}
	return s.BoundaryAt(ctx, needed)
}

func (s *step) wakeAt(t time.Time) {
	if at := record.MicrosOf(t); s.alarm == 0 || at < s.alarm {
		s.alarm = at
	}
}

func (s *step) trim(ctx context.Context, through record.CommitBoundary) (err error) {
	floor := s.Floor
	if through.Offset <= floor.Trimmed.Offset {
		return nil
	}
	if through, err = s.allowed(ctx, through); err != nil || through.Offset <= floor.Trimmed.Offset {
		return err
	}
	if through.Offset >= floor.Log.Offset {
		floor.Kept = catalog.Kept{}
		if through.Commit > floor.Log.Commit {
			floor.Log = through
		}
		through = floor.Log
	} else if err := s.uncount(ctx, &floor.Kept, through.Offset); err != nil {
		return err
	}
	floor.Gen, floor.Trimmed, floor.Plan = floor.Gen+1, through, catalog.Plan{}
	return s.setFloor(ctx, floor)
}

// uncount takes the compacted records before an offset off the count of those that are kept.
func (s *step) uncount(ctx context.Context, kept *catalog.Kept, end api.Offset) error {
	packSlices, err := s.Between(ctx, s.Floor.Trimmed.Offset, end)
	for _, p := range packSlices {
		if p.From == p.Lo && p.To <= end {
			kept.Records, kept.Bytes = kept.Records-p.Records, kept.Bytes-p.Bytes
			continue
		}
		err := s.ScanStored(ctx, view.Scan{Lo: p.From, Hi: min(p.To, end)}, func(r *api.Record, _ *record.Commit) bool {
			kept.Records, kept.Bytes = kept.Records-1, kept.Bytes-record.Bytes(r)
			return true
		})
		if err != nil {
			return err
		}
	}
	return err
}

// retain applies the retention policy. On a table, compaction does that.
func (s *step) retain(ctx context.Context) error {
	if s.Settings.Retention == (api.Retention{}) || s.IsTable() {
		return nil
	}
	through, err := s.retentionThrough(ctx)
	if err != nil {
		return err
	}
	if err := s.trim(ctx, through); err != nil || s.taken {
		return err
	}
	return s.wakeForRetention(ctx, through)
}

// retentionThrough returns the last commit that is beyond the limits of the retention policy.
func (s *step) retentionThrough(ctx context.Context) (record.CommitBoundary, error) {
	policy := s.Settings.Retention
	age, now := time.Duration(policy.MaxAgeS)*time.Second, s.Clock.Now()
	reached := func(limit, left int64) bool { return limit > 0 && left >= limit }
	return s.Search(ctx, func(m record.CommitBoundary) bool {
		// The counts are the log's, so they drop what compaction kept only when the log is enough by itself.
		return age > 0 && now.Sub(s.AgeFrom(m)) > age || m.Commit >= s.Floor.Log.Commit &&
			(reached(policy.MaxCommits, int64(s.Head.Commit-m.Commit)) ||
				reached(policy.MaxRecords, int64(s.Head.Offset-m.Offset)-(s.Head.Blanks-m.Blanks)) ||
				reached(policy.MaxBytes, s.Head.Bytes-m.Bytes))
	})
}

// wakeForRetention asks for maintenance when the next commit after through passes the age limit.
func (s *step) wakeForRetention(ctx context.Context, through record.CommitBoundary) error {
	age := time.Duration(s.Settings.Retention.MaxAgeS) * time.Second
	if age == 0 {
		return nil
	}
	next, ok, err := s.commitAfter(ctx, through.Offset)
	if ok {
		s.wakeAt(s.AgeFrom(next).Add(age + time.Millisecond))
	}
	return err
}

// commitAfter returns the end of the first commit that has records at or after an offset.
func (s *step) commitAfter(ctx context.Context, offset api.Offset) (record.CommitBoundary, bool, error) {
	packSlices, err := s.Between(ctx, offset, s.Head.Offset)
	for _, p := range packSlices {
		packs, err := s.Open(ctx, []view.PackSlice{p})
		if err != nil {
			return record.CommitBoundary{}, false, err
		}
		p.From = max(p.From, offset)
		if commits := p.Own(packs[0]); len(commits) > 0 {
			return commits[0].End, true, nil
		}
	}
	return record.CommitBoundary{}, false, err
}
