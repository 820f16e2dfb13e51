package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/sealfeed/sealfeed/shared/client"
)

// slot is a replication slot.
type slot struct {
	confirmed pglogrepl.LSN
	lost      bool // the server has removed WAL that it needs
}

// publication is the set of tables that a slot streams.
type publication struct {
	owned   bool
	members []member
}

type member struct {
	OID      uint32 // of the membership itself, which is new if the table leaves and joins again
	Table    uint32
	SQLName  string
	Filtered bool
}

// membership returns the OID of a table's membership, or 0.
func (p *publication) membership(t *table) uint32 {
	if p != nil {
		for _, m := range p.members {
			if m.Table == t.oid {
				return m.OID
			}
		}
	}
	return 0
}

// handover is how long PostgreSQL is given to notice that the last runner has gone.
const handover = 5 * time.Second

// claimSlot makes this session the slot's only runner, and reads the slot.
func (s *session) claimSlot(ctx context.Context) error {
	inUse := fmt.Errorf("another process is using the slot %s: stop it first, or give this run its own --slot and feeds", s.Slot)
	err := pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, fmt.Sprint("SET LOCAL lock_timeout = ", handover.Milliseconds())); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `SELECT pg_advisory_lock(hashtext('sealfeed'), hashtext($1))`, s.Slot) // It outlasts the transaction.
		return err
	})
	if hasCode(err, codeLockTimeout) {
		return inUse
	} else if err != nil {
		return err
	}
	for deadline := time.Now().Add(handover); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if active, err := s.readSlot(ctx); err != nil || !active {
			return err
		}
	}
	return inUse
}

func (s *session) readSlot(ctx context.Context) (active bool, err error) {
	var found slot
	var ours bool
	s.slot = nil
	err = s.db.QueryRow(ctx, `
		SELECT active, coalesce(confirmed_flush_lsn, '0/0')::text,
			coalesce(wal_status = 'lost', false) OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
			coalesce(database = current_database() AND plugin = 'pgoutput', false)
		FROM pg_replication_slots s WHERE slot_name = $1`, s.Slot).Scan(&active, &found.confirmed, &found.lost, &ours)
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

func (s *session) readPublication(ctx context.Context) error {
	var found publication
	var oid uint32
	var usable bool
	s.publication = nil
	// Through to_jsonb, a column that an older server lacks is null.
	err := s.db.QueryRow(ctx, `
		SELECT oid, pg_has_role(pubowner, 'USAGE'),
			pubinsert AND pubupdate AND pubdelete AND pubtruncate AND pubviaroot AND NOT puballtables
				AND coalesce(to_jsonb(p) ->> 'pubgencols', 'n') = 'n'
		FROM pg_publication p WHERE pubname = $1`, s.Slot).Scan(&oid, &found.owned, &usable)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	rows, _ := s.db.Query(ctx, `
		SELECT r.oid, r.prrelid, format('%s.%I', c.relnamespace::regnamespace, c.relname),
			coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL
		FROM pg_publication_rel r JOIN pg_class c ON c.oid = r.prrelid WHERE r.prpubid = $1 ORDER BY 3`, oid) // The rows carry the error.
	if found.members, err = pgx.CollectRows(rows, pgx.RowToStructByPos[member]); err != nil {
		return err
	}
	for _, m := range found.members {
		usable = usable && !m.Filtered
	}
	if !usable {
		return refusef("the publication %s must list its tables, with all their rows, columns and operations, "+
			"and publish_via_partition_root: alter it, or choose another name with --slot", s.Slot)
	}
	s.publication = &found
	return nil
}

// publish makes the publication if there is none, and adds the tables that it lacks.
func (s *session) publish(ctx context.Context) error {
	if s.publication == nil {
		if _, err := s.db.Exec(ctx, "CREATE PUBLICATION "+quote(s.Slot)+" WITH (publish_via_partition_root = true)"); err != nil {
			return fmt.Errorf("make the publication %s: %w", s.Slot, err)
		}
	}
	for _, m := range s.mirrors {
		if s.publication.membership(m.table) != 0 {
			continue
		}
		if _, err := s.db.Exec(ctx, "ALTER PUBLICATION "+quote(s.Slot)+" ADD TABLE "+m.table.only()); err != nil {
			return fmt.Errorf("publish %s: %w", m.table.name, err)
		}
	}
	return s.readPublication(ctx)
}

// beginSnapshot starts a transaction on s.db that sees exactly what committed before the LSN that it returns. Only a new
// slot gives such a snapshot, so it makes the slot if there is none, and otherwise a temporary one.
func (s *session) beginSnapshot(ctx context.Context) (pglogrepl.LSN, error) {
	conn, err := s.connectForReplication(ctx)
	if err != nil {
		return 0, err
	}
	defer hangUp(ctx, conn) // The snapshot has been imported by then.

	name, temporary := s.Slot, s.slot != nil
	if temporary {
		name = fmt.Sprint("sealfeed_copy_", conn.PID())
	}
	waiting := time.AfterFunc(5*time.Second, func() { s.noticef("Waiting for the transactions that are open in PostgreSQL to end.") })
	created, err := pglogrepl.CreateReplicationSlot(ctx, conn, name, "pgoutput", pglogrepl.CreateReplicationSlotOptions{
		Temporary: temporary, Mode: pglogrepl.LogicalReplication, SnapshotAction: "EXPORT_SNAPSHOT",
	})
	waiting.Stop()
	if err != nil {
		return 0, fmt.Errorf("make the slot %s: %w", name, err)
	}
	at, err := pglogrepl.ParseLSN(created.ConsistentPoint)
	if err != nil {
		return 0, err
	}
	if !temporary {
		s.slot = &slot{confirmed: at}
	}
	_, err = s.db.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '"+created.SnapshotName+"'")
	return at, err
}

// Dropped says what [Drop] found to remove.
type Dropped struct {
	Slot        bool `json:"slot"`
	Publication bool `json:"publication"`
}

// Drop removes the slot and the publication, so that PostgreSQL keeps no WAL for them. The feeds stay.
func Drop(ctx context.Context, config Config) (Dropped, error) {
	s, err := openOnce(ctx, nil, config)
	if err != nil {
		return Dropped{}, err
	}
	defer s.close(ctx)
	if err := s.claimSlot(ctx); err != nil {
		return Dropped{}, err
	}
	if err := s.readPublication(ctx); err != nil {
		return Dropped{}, err
	}
	if s.slot != nil {
		if _, err := s.db.Exec(ctx, `SELECT pg_drop_replication_slot($1)`, s.Slot); err != nil {
			return Dropped{}, fmt.Errorf("drop the slot %s: %w", s.Slot, err)
		}
	}
	if s.publication != nil {
		if _, err := s.db.Exec(ctx, "DROP PUBLICATION "+quote(s.Slot)); err != nil {
			return Dropped{}, fmt.Errorf("the slot is gone, but the publication %s could not be dropped: %w", s.Slot, err)
		}
	}
	return Dropped{Slot: s.slot != nil, Publication: s.publication != nil}, nil
}

// openOnce opens a session for a command that does not try again.
func openOnce(ctx context.Context, server *client.Client, config Config) (*session, error) {
	config, err := config.validated()
	if err != nil {
		return nil, err
	}
	c := &connector{Config: config, server: server, summaries: make([]Summary, len(config.Tables))}
	return c.openSession(ctx)
}
