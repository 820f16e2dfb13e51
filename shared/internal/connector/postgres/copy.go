package postgres

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// copyJob copies some tables at one snapshot, in the background.
type copyJob struct {
	tasks     []copyTask
	makesSlot bool
	notBefore pglogrepl.LSN // its snapshot is not

	cancel context.CancelFunc
	ended  chan struct{}
	err    error // once it has ended
}

type copyTask struct {
	*mirrored
	table *table // as it was when the job began
}

// Without Follow, a run gives up on a table that it has had to copy so often.
const mostCopies = 20

var (
	errCopyEnded = errors.New("a copy has ended")
	errAltered   = errors.New("the table has been altered since the snapshot")
)

// startCopies starts a job for the tables that need a copy.
func (s *session) startCopies(ctx context.Context) error {
	if slices.ContainsFunc(s.copies, func(job *copyJob) bool { return job.makesSlot }) && (s.slot == nil || s.slot.confirmed == 0) {
		return nil
	}
	job := &copyJob{makesSlot: s.slot == nil, notBefore: s.survey.Flushed, ended: make(chan struct{})}
	for _, m := range s.mirrors {
		// A table that has been renamed may still be streaming into its old feed.
		isItsLiveFeed := func(other *mirrored) bool { return other.isLive() && other.stored.Table == m.table.OID }
		if m.job != nil || m.isLive() || !m.isUsable() || slices.ContainsFunc(s.mirrors, isItsLiveFeed) {
			continue
		}
		if m.summary.copies++; !s.Follow && m.summary.copies > mostCopies {
			return refusef("%s is altered faster than it can be copied: run again when the migration is over", m.name)
		}
		job.tasks = append(job.tasks, copyTask{m, m.table})
	}
	if len(job.tasks) == 0 && !job.makesSlot {
		return nil
	}
	for _, task := range job.tasks {
		task.job = job
	}
	ctx, job.cancel = context.WithCancel(ctx)
	s.copies = append(s.copies, job)
	group := workgroup.New()
	group.Go(func() error { return s.runCopies(ctx, job) })
	go func() {
		defer close(job.ended)
		job.err = group.Wait()
	}()
	return nil
}

func (job *copyJob) hasEnded() bool {
	select {
	case <-job.ended:
		return true
	default:
		return false
	}
}

func (job *copyJob) stop() {
	job.cancel()
	<-job.ended
}

// collectCopies takes the feeds back from the jobs that have ended.
func (s *session) collectCopies() (err error) {
	s.copies = slices.DeleteFunc(s.copies, func(job *copyJob) bool {
		if !job.hasEnded() {
			return false
		}
		job.stop()
		for _, task := range job.tasks {
			task.job = nil
		}
		err = errors.Join(err, job.err)
		return true
	})
	return err
}

// copier reads tables through a connection of its own. Of the session it may use only what never changes.
type copier struct {
	*session
	db    *pgx.Conn
	types typeCache
}

// runCopies does a job. It leaves a table that is altered meanwhile as it is, for a later job.
func (s *session) runCopies(ctx context.Context, job *copyJob) error {
	db, err := connect(ctx, s.config)
	if err != nil {
		return err
	}
	defer hangUp(ctx, db.PgConn())
	c := copier{session: s, db: db, types: newTypeCache(db)}
	if err := c.publish(ctx, job.tasks); err != nil {
		return err
	}
	at, err := c.beginSnapshot(ctx, job.makesSlot)
	if err != nil {
		return err
	}
	found, err := s.takeSurvey(ctx, db)
	if err != nil {
		return err
	}
	date := s.source.NextDate(found.Time)
	for _, task := range job.tasks {
		i := slices.IndexFunc(found.tables, func(t *table) bool { return t.OID == task.table.OID && t.feed == task.table.feed })
		isPublished := found.Publication.membership(task.table.OID) != 0
		if i < 0 || !isPublished || found.tables[i].problem != nil || task.checkHidden(found.tables[i]) != nil {
			continue
		}
		tc := tableCopy{copier: c, m: task.mirrored, t: found.tables[i], date: date}
		if err := c.whileLocked(ctx, tc.t, func() error { return tc.run(ctx, at, found.Publication) }); err != nil {
			return err
		}
	}
	return nil
}

// whileLocked calls read while a table is as the snapshot sees it, or not at all. It holds only one table's lock at a time, so
// that no migration deadlocks with it.
func (c copier) whileLocked(ctx context.Context, t *table, read func() error) error {
	_, err := c.db.Exec(ctx, "SAVEPOINT locked; LOCK TABLE "+t.only()+" IN ACCESS SHARE MODE")
	if err == nil {
		err = c.checkUnaltered(ctx, t)
	}
	if err == nil {
		err = read()
	}
	if err != nil && !errors.Is(err, errAltered) && !isAltered(err) {
		return err
	}
	_, err = c.db.Exec(ctx, "ROLLBACK TO locked")
	return err
}

// checkUnaltered compares the snapshot's catalog with the present one, which is what a query goes by. A table that has been
// rewritten since the snapshot would look empty.
func (c copier) checkUnaltered(ctx context.Context, t *table) error {
	oids := []uint32{t.OID}
	for _, partition := range t.partitions() {
		oids = append(oids, partition.OID)
	}
	var isSame bool
	err := c.db.QueryRow(ctx, `
		SELECT NOT EXISTS (SELECT FROM pg_class WHERE oid = ANY ($1) AND relfilenode <> coalesce(pg_relation_filenode(oid), 0))
			AND (SELECT count(*) FROM pg_partition_tree($2::oid) WHERE level > 0) = cardinality($1) - 1`, oids, t.OID).Scan(&isSame)
	if err != nil {
		return err
	}
	statement, err := c.db.PgConn().Prepare(ctx, "", t.selectAll(), nil)
	if err != nil {
		return err
	}
	for _, field := range statement.Fields {
		isSame = isSame && field.TableOID == t.OID && slices.ContainsFunc(t.Columns, func(c catalogColumn) bool {
			return c.Name == field.Name && uint16(c.Number) == field.TableAttributeNumber
		})
	}
	if !isSame {
		return errAltered
	}
	return nil
}

func (t *table) selectAll() string {
	var names []string
	for _, c := range t.stored() {
		names = append(names, quote(c.Name))
	}
	return "SELECT " + commas(names) + " FROM " + t.only()
}

// scanTable calls each with every row of a table, or with the reason why it cannot be stored.
func (c copier) scanTable(ctx context.Context, t *table, l *layout, each func(row, *unstorableError) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := c.db.PgConn().ExecParams(ctx, t.selectAll(), nil, nil, nil, nil)
	var rows int64
	for ; result.NextRow(); rows++ {
		if rows%10_000 == 0 {
			c.observe(func(o Observer) { o.Copying(t.String(), rows, t.Estimate, false) })
		}
		if err := each(l.rowOf(tuple{texts: result.Values()})); err != nil {
			cancel() // Otherwise closing would read all the rest.
			_, _ = result.Close()
			return err
		}
	}
	if _, err := result.Close(); err != nil {
		return fmt.Errorf("read %s: %w", t, err)
	}
	c.observe(func(o Observer) { o.Copying(t.String(), rows, rows, true) })
	return nil
}

// tableCopy makes a feed equal to its table as of a snapshot, in one commit if that can hold it.
type tableCopy struct {
	copier
	m    *mirrored
	t    *table
	date api.Date

	done       position // that the last commit stores
	version    int64
	retyping   mirror.Retyping
	hasDeleted bool
}

func (c *tableCopy) run(ctx context.Context, at pglogrepl.LSN, p *publication) error {
	feed := c.m.feed
	if generated := c.t.generated(); len(generated) > 0 {
		c.noticef("PostgreSQL does not stream generated columns, so these of %s are left out: %s.", c.t, commas(generated))
	}
	l, err := c.retype(ctx)
	if err != nil {
		return err
	}
	if err := feed.SealPending(ctx); err != nil { // Others may have written to it before it became exclusive.
		return err
	}
	comparison, err := feed.Compare(ctx, c.limits.compareBytes)
	if err != nil {
		return err
	}
	defer comparison.Close()
	if comparison.Highest > math.MaxInt64/2 {
		return refusef("the feed %s has version %d, which leaves no room for later ones: name a new feed", feed.Name(), comparison.Highest)
	}
	c.done = c.positionAt(at, p)
	// A transaction may commit at the snapshot's very LSN, so the copy takes the version before it.
	c.done.VersionBase = max(0, comparison.Highest+1-int64(at-1))
	c.version = c.done.version(at - 1)

	differ := func(key string, value []byte, problem mirror.Problem) error { return c.write(ctx, key, value, problem) }
	err = c.scanTable(ctx, c.t, l, func(r row, problem *unstorableError) error {
		if problem != nil {
			c.done.FillFrom = c.version + 1
			if err := c.setAside(ctx, c.m, problem, c.version, fmt.Sprint("copy ", problem)); err != nil {
				return err
			}
		}
		return comparison.Add(r.key, r.value, differ)
	})
	if err == nil {
		err = comparison.Finish(differ)
	}
	if err == nil && c.hasDeleted && c.retyping.Key {
		err = c.seal(ctx, c.m.stored)
	}
	if err != nil {
		return err
	}
	return c.seal(ctx, c.done)
}

// retype gives the feed the table's types, and returns the layout in which the table is read.
func (c *tableCopy) retype(ctx context.Context) (*layout, error) {
	l, err := newLayout(ctx, c.types, c.t.stored(), c.t.key, nil)
	if err != nil {
		return nil, err
	}
	if c.retyping, err = c.m.feed.Retype(ctx, l.schema()); err != nil {
		return nil, err
	}
	return l, l.watch(ctx, c.m.feed)
}

func (c *tableCopy) positionAt(at pglogrepl.LSN, p *publication) position {
	done := position{
		Database: c.database.id, Slot: c.Slot, Table: c.t.OID, Ignored: c.t.ignored, LSN: at, Copied: at,
		Membership: p.membership(c.t.OID), Key: c.t.key, Shape: c.t.shape(p),
	}
	for _, column := range c.t.Columns {
		if slices.Contains(c.t.ignored, column.Name) {
			done.Hidden = append(done.Hidden, column.Number)
		}
	}
	return done
}

// write is the [mirror.Differ] of a copy. The feed keeps what it has of a row that cannot be stored, unless that no longer fits.
func (c *tableCopy) write(ctx context.Context, key string, value []byte, problem mirror.Problem) error {
	if value == nil && (problem == mirror.Missing || (problem == mirror.Different && !c.retyping.Columns)) {
		return nil
	}
	r := row{key: key, value: value}
	if !fits(c.m.feed, r) {
		c.noticef("%s is too large for one commit, so readers of %s see part of it until the copy ends.", c.t, c.m.feed.Name())
		if err := c.seal(ctx, c.m.stored); err != nil {
			return err
		}
	}
	c.hasDeleted = c.hasDeleted || value == nil
	return c.m.feed.Write(ctx, r.record(c.version))
}

func (c *tableCopy) seal(ctx context.Context, p position) error {
	commit := mirror.Commit{Date: c.date, Message: fmt.Sprintf("copy of %s at %s", c.t, c.done.LSN), Partial: p.Copying}
	records, err := c.m.seal(ctx, p, commit)
	if c.m.summary.Copied += records; err == nil {
		c.runner.Progressed()
	}
	return err
}
