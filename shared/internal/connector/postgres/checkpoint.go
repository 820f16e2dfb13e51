package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
)

// How long the connector may be silent before it counts as stopped: while it runs, and between runs, which may be daily.
const (
	longestPause = 45 * time.Second
	longestRest  = 25 * time.Hour
)

// mostProblems is how many a report lists.
const mostProblems = 100

// isDue reports whether there is reason for a checkpoint.
func (r *replication) isDue() bool {
	if r.date != "" || r.finished() || !time.Now().Before(r.nextCheckpoint) {
		return true
	}
	return time.Now().After(r.restUntil) &&
		((r.inGap && r.isComplete()) || slices.ContainsFunc(r.followers, func(f *follower) bool { return f.isDue(r.done, r.Follow) }))
}

// isComplete reports whether every feed has just what its table had at the stream's position, as far as the last survey shows.
func (r *replication) isComplete() bool {
	return r.slot != nil && r.done >= r.horizon && !slices.ContainsFunc(r.mirrors, func(m *mirrored) bool {
		if !m.isLive() {
			return m.job != nil || m.isUsable()
		}
		return m.outdated || m.halted || m.stored.LSN > r.done || (m.stored.LSN == r.done && m.stored.Changes > 0)
	})
}

// checkpoint goes between two transactions. It stores all that has been applied, and acts on what the catalog now says.
func (r *replication) checkpoint(ctx context.Context) error {
	for _, step := range []func(context.Context) error{r.resurvey, r.sealFeeds, r.report, r.confirm, r.unpublish, r.startCopies} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	r.date, r.nextCheckpoint = "", time.Now().Add(r.limits.checkpoint)
	r.tellLag()
	return nil
}

// resurvey reads the catalog as it is after every transaction that has been applied. So if a table still has its shape, no
// migration lies before the stream's position.
func (r *replication) resurvey(ctx context.Context) (err error) {
	for tries := 0; ; tries++ {
		began := time.Now()
		if r.survey, err = r.takeSurvey(ctx, r.db); err != nil {
			return err
		}
		r.restUntil = time.Now().Add(4 * time.Since(began)) // A large catalog must not take all the time.
		if r.survey.sees(r.xids) {
			break
		}
		if tries == 3000 {
			return fmt.Errorf("a transaction before %s has committed, but is not visible yet", r.done)
		}
		time.Sleep(10 * time.Millisecond)
	}
	r.xids = r.xids[:0]
	now := moment{r.survey.Flushed, r.survey.Time}
	for _, passed := range []moment{r.stopAt, r.awaited, now} {
		if passed.lsn <= r.done && passed.time.After(r.doneAt) {
			r.doneAt = passed.time
		}
	}
	if r.awaited.lsn <= r.done {
		r.awaited = now
	}
	if err := r.match(ctx, matching{}); err != nil {
		return err
	}
	for _, f := range r.followers {
		r.checkPartitions(ctx, f)
	}
	return r.findOutdated()
}

// sealFeeds seals the feeds that have news, under one date. It also marks those that are to be copied.
func (r *replication) sealFeeds(ctx context.Context) error {
	if slices.ContainsFunc(r.followers, func(f *follower) bool { return f.isLive() && f.feed.IsOpen() }) {
		r.dateCommits(r.doneAt)
	}
	var due []*mirrored
	for _, m := range r.mirrors {
		if m.job == nil && (m.stored.Format == 0 || m.halted || (m.isLive() && (m.hasNews() || m.mustRetire(r.done, r.Follow)))) {
			due = append(due, m)
		}
	}
	err := mirror.Each(due, func(m *mirrored) error {
		if m.isLive() && !m.mustRetire(r.done, r.Follow) {
			return r.sealAt(ctx, m, m.next.advancedTo(r.done))
		}
		return r.retire(ctx, m)
	})
	if err != nil {
		return err
	}
	r.Recopy = nil // From here on the feeds remember it.
	r.followers = slices.DeleteFunc(r.followers, func(f *follower) bool {
		if f.isLive() {
			f.forgetOpenCommit()
		} else {
			delete(r.byTable, f.oid)
		}
		return !f.isLive()
	})
	return nil
}

// retire takes a feed out of the stream, or makes a new one. It is marked before its table is published, so a published table whose
// feed has no position has lost its feed.
func (r *replication) retire(ctx context.Context, m *mirrored) error {
	if err := m.feed.Ensure(ctx); err != nil {
		return err
	}
	p := m.next.awaitingCopy()
	p.Database, p.Slot = r.database.id, r.Slot
	m.outdated, m.halted = false, false
	return r.sealAt(ctx, m, p)
}

// report stores the stream's position for all the feeds at once, and makes it a point if it can be one.
func (r *replication) report(ctx context.Context) error {
	last := r.source.Last
	next := api.SourceState{
		Name: fmt.Sprintf("the PostgreSQL database %s (slot %s)", r.database.sqlName, r.Slot), Config: r.choice.text,
		Activity: api.SourceRunning, ExpectEveryS: int64(longestPause.Seconds()),
		Position: r.done.String(), Point: last.Point, InGap: r.inGap,
		Problems: r.problems[:min(len(r.problems), mostProblems)], HeldBytes: max(r.survey.Held, 0), LagS: int64(r.lag().Seconds()),
	}
	// The server must hear of a gap before it hears of the point that ends it.
	isPoint := r.isComplete() && r.inGap == last.InGap && (r.inGap || r.conn != nil)
	if isPoint {
		next.Point, next.InGap = r.source.NextPoint(r.doneAt), false
	}
	if r.isOver = isPoint && r.finished(); r.isOver {
		next.Activity, next.ExpectEveryS, next.LagS = api.SourceIdle, int64(longestRest.Seconds()), 0
	}
	for _, m := range r.mirrors {
		if m.job == nil {
			m.member.Name, m.member.ID, m.member.Revision = m.feed.Name(), m.feed.Info.ID, m.feed.Info.Source.Revision
			m.summary.LSN = r.done.String()
		}
		switch {
		case m.table != nil && m.table.problem != nil && m.member.Until == "":
			m.member.Until = last.Point
		case isPoint && (m.table == nil || m.isUsable()):
			m.member.Until = ""
		}
		next.Feeds = append(next.Feeds, m.member)
	}
	if err := r.source.Report(ctx, next); err != nil {
		return err
	}
	if r.inGap = next.InGap; isPoint {
		r.runner.Progressed()
	}
	return nil
}

// lag is how old the state is that the feeds agree on.
func (r *replication) lag() (lag time.Duration) {
	if r.done < r.survey.Flushed {
		lag = r.survey.Time.Sub(r.awaited.time)
	}
	if r.done < r.survey.Flushed && r.done == r.lastCommitEnd && r.done != 0 { // Otherwise the server has since had nothing to send.
		lag = r.survey.Time.Sub(r.doneAt)
	}
	if r.inGap && !r.isComplete() {
		lag = max(lag, time.Since(r.gapSince))
	}
	return max(lag, 0)
}

func (r *replication) tellLag() {
	if r.conn != nil && !r.isOver && time.Since(r.toldLag) >= r.limits.checkpoint {
		r.toldLag = time.Now()
		r.observe(func(o Observer) { o.Lag(max(int64(r.survey.Flushed-r.done), 0), r.lag()) })
	}
}

// confirm lets PostgreSQL forget what the feeds have stored, but for what a table that is being copied will need.
func (r *replication) confirm(context.Context) error {
	if r.conn == nil {
		return nil
	}
	lsn := r.done
	for _, job := range r.copies {
		lsn = min(lsn, job.notBefore)
	}
	return r.status.confirm(lsn)
}

// unpublish takes the tables that are no longer mirrored out of the publication. PostgreSQL refuses the application's updates
// of a published table that has lost its replica identity.
func (r *replication) unpublish(ctx context.Context) error {
	p := r.survey.Publication
	if p == nil || !p.Owned {
		return nil
	}
	for _, m := range r.mirrors {
		if m.job == nil && !m.isLive() {
			r.former[m.stored.Table] = true
		}
	}
	unwanted := maps.Clone(r.former)
	for _, t := range r.survey.tables {
		unwanted[t.OID] = t.problem != nil
	}
	for _, f := range r.followers {
		unwanted[f.oid] = false
	}
	for _, job := range r.copies {
		for _, task := range job.tasks {
			unwanted[task.table.OID] = false
		}
	}
	for _, published := range p.Members {
		isUnwanted, isKnown := unwanted[published.Table]
		if isUnwanted || (!isKnown && slices.Contains(r.choice.Exclude, published.tableName)) {
			// If a migration has the table locked, the next checkpoint tries again.
			_, err := r.db.Exec(ctx, "SET LOCAL lock_timeout = 200; ALTER PUBLICATION "+quote(r.Slot)+" DROP TABLE ONLY "+published.SQLName)
			if err != nil && !isLasting(err) {
				return err
			}
		}
	}
	return nil
}
