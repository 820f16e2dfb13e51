package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
)

// slot is a replication slot.
type slot struct {
	confirmed pglogrepl.LSN
	lost      bool // the server has removed WAL that it needs
	failover  bool // standbys keep a copy of it
}

// handover is how long PostgreSQL is given to notice that the last runner has gone.
const handover = 5 * time.Second

// claimSlot makes this session the slot's only runner, and reads the slot.
func (s *session) claimSlot(ctx context.Context) error {
	err := pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, fmt.Sprint("SET LOCAL lock_timeout = ", handover.Milliseconds())); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `SELECT pg_advisory_lock(hashtext('sealfeed'), hashtext($1))`, s.Slot) // It outlasts the transaction.
		return err
	})
	if hasCode(err, codeLockTimeout) {
		return s.errSlotInUse()
	} else if err != nil {
		return err
	}
	return s.awaitSlot(ctx)
}

func (s *session) errSlotInUse() error {
	return fmt.Errorf("another process is using the slot %s: stop it first, or give this run its own --slot and feeds", s.Slot)
}

// awaitSlot reads the slot once nothing is streaming from it.
func (s *session) awaitSlot(ctx context.Context) error {
	for deadline := time.Now().Add(handover); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if active, err := s.readSlot(ctx); err != nil || !active {
			return err
		}
	}
	return s.errSlotInUse()
}

func (s *session) readSlot(ctx context.Context) (active bool, err error) {
	var found slot
	var ours bool
	s.slot = nil
	err = s.db.QueryRow(ctx, `
		SELECT active, coalesce(confirmed_flush_lsn, '0/0')::text,
			coalesce(wal_status = 'lost', false) OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
			coalesce(to_jsonb(s) ->> 'failover' = 'true', false),
			coalesce(database = current_database() AND plugin = 'pgoutput', false)
		FROM pg_replication_slots s WHERE slot_name = $1`, s.Slot).Scan(&active, &found.confirmed, &found.lost, &found.failover, &ours)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return false, nil
	case err != nil:
		return false, err
	case !ours:
		return false, refusef("the slot %s belongs to another database or program: choose another name with --slot", s.Slot)
	}
	s.slot = &found
	return active, nil
}

// hasFailover reports whether the server can keep a slot through a failover, if it is asked to.
func (d database) hasFailover() bool { return d.version >= 17 }

// publish makes the publication if there is none, and adds the tables that it lacks, unless they have been altered meanwhile.
func (c copier) publish(ctx context.Context, tasks []copyTask) error {
	found, err := c.takeSurvey(ctx, c.db)
	if err != nil {
		return err
	}
	if found.Publication == nil {
		if _, err := c.db.Exec(ctx, "CREATE PUBLICATION "+quote(c.Slot)+" WITH (publish_via_partition_root = true)"); err != nil {
			return fmt.Errorf("make the publication %s: %w", c.Slot, err)
		}
	}
	for _, t := range found.tables {
		isWanted := slices.ContainsFunc(tasks, func(task copyTask) bool { return task.table.OID == t.OID })
		if !isWanted || t.problem != nil || found.Publication.membership(t.OID) != 0 {
			continue
		}
		_, err := c.db.Exec(ctx, "ALTER PUBLICATION "+quote(c.Slot)+" ADD TABLE "+t.only())
		if err != nil && !isAltered(err) && !hasCode(err, codeDuplicateObject) {
			return fmt.Errorf("publish %s: %w", t, err)
		}
	}
	return nil
}

// beginSnapshot starts a transaction that sees exactly what committed before the LSN that it returns. Only a new slot gives
// such a snapshot, so it makes the connector's slot, or else a temporary one.
func (c copier) beginSnapshot(ctx context.Context, makesSlot bool) (pglogrepl.LSN, error) {
	conn, err := connectForReplication(ctx, c.config)
	if err != nil {
		return 0, err
	}
	defer hangUp(ctx, conn) // The snapshot has been imported by then.

	name, options := c.Slot, pglogrepl.CreateReplicationSlotOptions{Mode: pglogrepl.LogicalReplication, SnapshotAction: "EXPORT_SNAPSHOT"}
	if !makesSlot {
		name, options.Temporary = fmt.Sprint("sealfeed_copy_", conn.PID()), true
	} else if c.database.hasFailover() {
		options.SnapshotAction = "(SNAPSHOT 'export', FAILOVER)"
	}
	waiting := time.AfterFunc(5*time.Second, func() { c.noticef("Waiting for the transactions that are open in PostgreSQL to end.") })
	created, err := pglogrepl.CreateReplicationSlot(ctx, conn, name, "pgoutput", options)
	waiting.Stop()
	if err != nil {
		return 0, fmt.Errorf("make the slot %s: %w", name, err)
	}
	at, err := pglogrepl.ParseLSN(created.ConsistentPoint)
	if err != nil {
		return 0, err
	}
	_, err = c.db.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '"+created.SnapshotName+"'")
	return at, err
}
