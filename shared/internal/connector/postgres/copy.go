package postgres

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/sealfeed/sealfeed/shared/api"
)

// setUp makes the feeds, the publication and the slot, and copies the tables that need it.
func (s *session) setUp(ctx context.Context) error {
	if s.DeadLetter != "" {
		if err := s.ensureDeadLetterFeed(ctx); err != nil {
			return err
		}
	}
	copies := s.needingCopy()
	if len(copies) == 0 {
		return nil
	}
	for _, m := range copies {
		if m.found == nil {
			feed, err := m.feed.Create(ctx, api.SettingsPatch{RequireVersion: new(true)})
			if err != nil {
				return fmt.Errorf("make the feed %s: %w", m.feed.Name(), err)
			}
			m.found = &feed
		}
		copying := position{Format: positionFormat, Database: s.database.id, Slot: s.Slot, Copying: true, Ignored: m.table.ignored}
		if _, err := m.seal(ctx, copying, ""); err != nil {
			return err
		}
	}
	s.Recopy = nil // From here on the feeds remember it.
	if err := s.publish(ctx); err != nil {
		return err
	}
	at, err := s.beginSnapshot(ctx)
	if err != nil {
		return err
	}
	for _, m := range copies {
		if err := s.lockTable(ctx, m); err != nil {
			return err
		}
	}
	for _, m := range copies {
		if err := s.copyTable(ctx, m, at); err != nil {
			return err
		}
	}
	_, err = s.db.Exec(ctx, "COMMIT")
	return err
}

// lockTable keeps a table's definition as it is until the transaction ends, and reads it as the snapshot sees it.
// A table that has been rewritten since the snapshot would look empty, so then the copy must start again.
func (s *session) lockTable(ctx context.Context, m *mirror) error {
	if _, err := s.db.Exec(ctx, "LOCK TABLE "+m.table.only()+" IN ACCESS SHARE MODE"); err != nil {
		return err
	}
	var rewritten bool
	err := s.db.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_class WHERE (oid = $1 OR oid IN (SELECT relid FROM pg_partition_tree($1::oid)))
			AND relfilenode <> pg_relation_filenode(oid))`, m.table.oid).Scan(&rewritten)
	if err != nil {
		return err
	}
	t, err := describeTable(ctx, s.db, m.table.oid)
	if err != nil {
		return err
	}
	if rewritten || t.sqlName != m.table.sqlName {
		return errTablesChanged
	}
	t.ignored, m.table = m.table.ignored, t
	return nil
}

// digest tells a row's content from any other.
type digest [16]byte

// feedState is what a feed has now.
type feedState struct {
	present    map[string]digest
	maxVersion int64 // among the winners, tombstones included
}

func (m *mirror) readState(ctx context.Context) (feedState, error) {
	state := feedState{present: map[string]digest{}}
	for winner, err := range m.winners(ctx) {
		if err != nil {
			return state, err
		}
		state.maxVersion = max(state.maxVersion, winner.Version)
		if winner.Form != api.Tombstone {
			state.present[strings.Clone(winner.Key)] = digest(winner.SHA256)
		}
	}
	return state, nil
}

// take removes a row's key from the state, and says whether it was there, and with the same value.
func (f feedState) take(r row) (present, same bool) {
	stored, present := f.present[r.key]
	if !present {
		return false, false
	}
	delete(f.present, r.key)
	sum := sha256.Sum256(r.value)
	return true, stored == digest(sum[:])
}

// winners yields the winner of each key that the feed has, without its payload.
func (m *mirror) winners(ctx context.Context) iter.Seq2[api.Record, error] {
	return func(yield func(api.Record, error) bool) {
		for winner, err := range m.feed.Records(ctx, api.PageQuery{Mode: api.Latest, NoPayload: true, Limit: api.MaxPageRecords}) {
			if errors.Is(err, api.ErrTooLarge) {
				err = refusef("the feed %s has too long a history to list its keys: `sealfeed compact` shortens it (%w)", m.feed.Name(), err)
			}
			if (err != nil || winner.Key != "") && !yield(winner, err) {
				return
			}
		}
	}
}

// copyTable makes a feed equal to its table as of the snapshot, in one commit if that can hold it.
func (s *session) copyTable(ctx context.Context, m *mirror, at pglogrepl.LSN) error {
	t := m.table
	if len(t.generated) > 0 {
		s.noticef("PostgreSQL does not stream generated columns, so these of %s are left out: %s.", t.name, commas(t.generated))
	}
	state, err := m.readState(ctx)
	if err != nil {
		return err
	}
	if state.maxVersion > math.MaxInt64/2 {
		return refusef("the feed %s has version %d, which leaves no room for later ones: name a new feed", m.feed.Name(), state.maxVersion)
	}
	l, err := s.tableLayout(ctx, t)
	if err != nil {
		return err
	}
	done := m.stored
	done.Copying, done.LSN, done.Copied = false, at, at
	done.Membership, done.Key, done.Columns = s.publication.membership(t), t.key, l.signature()
	if done.Partitions, _, err = t.readPartitions(ctx, s.db, partitionSet{}); err != nil {
		return err
	}
	// A transaction may commit at the snapshot's very LSN, so the copy takes the version before it.
	done.VersionBase = max(0, state.maxVersion+1-int64(at-1))
	version := done.version(at - 1)

	seal := func(p position) error {
		records, err := m.seal(ctx, p, fmt.Sprintf("copy of %s at %s", t.name, at))
		m.summary.Copied, s.failures = m.summary.Copied+records, 0
		return err
	}
	write := func(r row) error {
		if !m.fits(r) {
			s.noticef("%s is too large for one commit, so readers of %s see part of it until the copy ends.", t.name, m.feed.Name())
			if err := seal(m.stored); err != nil {
				return err
			}
		}
		return m.write(ctx, r, version)
	}
	err = s.scanTable(ctx, t, l, func(r row, problem *unstorableError) error {
		if problem != nil {
			delete(state.present, problem.key)
			done.FillFrom = version + 1
			return s.setAside(ctx, m, problem, version, fmt.Sprint("copy ", problem))
		}
		if _, same := state.take(r); same {
			return nil
		}
		return write(r)
	})
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(state.present)) {
		if err := write(row{key: key}); err != nil {
			return err
		}
	}
	return seal(done)
}

// tableLayout returns the layout in which [session.scanTable] reads a table.
func (s *session) tableLayout(ctx context.Context, t *table) (*layout, error) {
	wanted := slices.DeleteFunc(slices.Clone(t.columns), func(c tableColumn) bool { return slices.Contains(t.ignored, c.Name) })
	return s.newLayout(ctx, t, wanted)
}

// scanTable calls each with every row of a table, or with the reason why it cannot be stored.
func (s *session) scanTable(ctx context.Context, t *table, l *layout, each func(row, *unstorableError) error) error {
	var names []string
	for _, c := range l.columns {
		names = append(names, quote(c.Name))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := s.db.PgConn().ExecParams(ctx, "SELECT "+commas(names)+" FROM "+t.only(), nil, nil, nil, nil)
	var rows int64
	for ; result.NextRow(); rows++ {
		if rows%10_000 == 0 {
			s.Observer.Copying(t.name, rows, t.estimate, false)
		}
		r, err := l.rowOf(tuple{texts: result.Values()})
		problem, _ := errors.AsType[*unstorableError](err)
		if err := each(r, problem); err != nil {
			cancel() // Otherwise closing would read all the rest.
			_, _ = result.Close()
			return err
		}
	}
	if _, err := result.Close(); hasCode(err, codeUndefinedColumn) {
		return errTablesChanged
	} else if err != nil {
		return fmt.Errorf("read %s: %w", t.name, err)
	}
	s.Observer.Copying(t.name, rows, rows, true)
	return nil
}
