package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

const (
	tick           = 100 * time.Millisecond // how often a quiet stream looks for work that is due
	statusInterval = time.Second
	longestSilence = 3 * time.Minute // from a server that is asked for a reply with every status
)

// replication reads a slot, and decides when the feeds are sealed and what is confirmed.
type replication struct {
	*applier
	conn   *pgconn.PgConn
	status *statusSender
	stopAt pglogrepl.LSN // without Follow

	nextCheckpoint time.Time
}

// stream applies the slot's transactions until the run is over, or a table needs a new copy.
func (s *session) stream(ctx context.Context) (err error) {
	r := &replication{applier: newApplier(s), nextCheckpoint: time.Now().Add(s.limits.checkpoint)}
	if !s.Follow {
		if r.stopAt, err = s.markWAL(ctx); err != nil {
			return err
		}
	}
	if r.conn, err = s.connectForReplication(ctx); err != nil {
		return err
	}
	defer hangUp(ctx, r.conn)
	// Protocol 1 sends only committed transactions, each in one piece. LSN 0 means where the slot is.
	options := pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", "publication_names '" + quote(s.Slot) + "'"}}
	if err := pglogrepl.StartReplication(ctx, r.conn, s.Slot, 0, options); err != nil {
		return fmt.Errorf("read the slot %s: %w", s.Slot, err)
	}
	r.status = &statusSender{conn: r.conn, confirmed: s.slot.confirmed}
	defer r.status.keepSending(ctx)()
	return r.run(ctx)
}

// markWAL returns an LSN that is after every commit so far, and that the stream is sure to reach. It commits an empty
// message, since a transaction with synchronous_commit off may be committed and not yet flushed.
func (s *session) markWAL(ctx context.Context) (lsn pglogrepl.LSN, err error) {
	err = s.db.QueryRow(ctx, `SELECT pg_logical_emit_message(true, 'sealfeed', '')::text`).Scan(&lsn)
	return lsn, err
}

func (r *replication) run(ctx context.Context) error {
	for silence := time.Duration(0); silence < longestSilence; silence += tick {
		heard, err := r.receive(ctx)
		if err != nil {
			return err
		}
		if heard {
			silence = 0
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if r.inTransaction {
			continue
		}
		if !r.finished() && time.Now().Before(r.nextCheckpoint) {
			err = r.sealEach(ctx, (*follower).isDue)
		} else if err = r.checkpoint(ctx); r.finished() || len(r.Recopy) > 0 {
			return err
		}
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("PostgreSQL has sent nothing for %v", longestSilence)
}

func (r *replication) finished() bool { return !r.Follow && !r.inTransaction && r.done >= r.stopAt }

// receive applies messages for one tick, and then to the end of the transaction unless the server pauses in it.
func (r *replication) receive(ctx context.Context) (heard bool, err error) {
	for overtime := false; !r.finished() && (!overtime || r.inTransaction); overtime = true {
		// A deadline on the socket costs far less than a context for each message.
		if err := r.conn.Conn().SetReadDeadline(time.Now().Add(tick)); err != nil {
			return heard, err
		}
		messages := 0
		for ; !r.finished() && (!overtime || r.inTransaction); messages++ {
			message, err := r.conn.ReceiveMessage(context.Background())
			if pgconn.Timeout(err) {
				break
			}
			if err == nil {
				err = r.handle(ctx, message)
			}
			if err != nil {
				return heard, err
			}
		}
		if messages == 0 || ctx.Err() != nil {
			break
		}
		heard = true
	}
	return heard, nil
}

func (r *replication) handle(ctx context.Context, message pgproto3.BackendMessage) error {
	switch message := message.(type) {
	case *pgproto3.ErrorResponse:
		return fmt.Errorf("read the slot %s: %w", r.Slot, pgconn.ErrorResponseToPgError(message))
	case *pgproto3.CopyDone, *pgproto3.CommandComplete:
		return errors.New("PostgreSQL has ended the stream")
	case *pgproto3.CopyData:
		if len(message.Data) > 0 && message.Data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
			return r.handleKeepalive(message.Data[1:])
		}
		if len(message.Data) > 0 && message.Data[0] == pglogrepl.XLogDataByteID {
			return r.handleData(ctx, message.Data[1:])
		}
	}
	return nil
}

func (r *replication) handleKeepalive(data []byte) error {
	keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data)
	if err != nil {
		return err
	}
	if keepalive.ReplyRequested { // A server that is shutting down waits until all that it has sent is confirmed.
		r.nextCheckpoint = time.Time{}
	}
	if r.inTransaction {
		return nil
	}
	return r.advance(keepalive.ServerWALEnd)
}

func (r *replication) handleData(ctx context.Context, data []byte) error {
	wal, err := pglogrepl.ParseXLogData(data)
	if err != nil {
		return err
	}
	message, err := pglogrepl.Parse(wal.WALData)
	if err != nil {
		return refusef("PostgreSQL sent a message that cannot be read, at %s: %w", wal.WALStart, err)
	}
	return r.apply(ctx, message)
}

// sealEach seals the feeds that are chosen, side by side, between two transactions.
func (r *replication) sealEach(ctx context.Context, chosen func(*follower) bool) error {
	const atOnce = 8
	due := slices.DeleteFunc(slices.Clone(r.followers), func(f *follower) bool { return !chosen(f) })
	for some := range slices.Chunk(due, atOnce) {
		group := workgroup.New()
		for _, f := range some {
			group.Go(func() error { return f.sealAt(ctx, f.next.advancedTo(r.done)) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		r.failures = 0
	}
	return nil
}

// checkpoint stores the stream's position in every feed, even those whose tables are quiet, and then confirms it.
func (r *replication) checkpoint(ctx context.Context) error {
	if err := r.sealEach(ctx, func(f *follower) bool { return f.open != nil || f.stored.LSN < r.done }); err != nil {
		return err
	}
	if err := r.status.confirm(r.done); err != nil {
		return err
	}
	r.nextCheckpoint = time.Now().Add(r.limits.checkpoint)
	if err := r.watchTables(ctx); err != nil {
		return err
	}
	if r.finished() {
		return r.awaitConfirmation(ctx)
	}
	var behind int64
	if err := r.db.QueryRow(ctx, `SELECT greatest(pg_current_wal_flush_lsn() - $1::pg_lsn, 0)::bigint`,
		r.done.String()).Scan(&behind); err != nil {
		return err
	}
	var age time.Duration
	if behind > 0 && r.done == r.lastCommitEnd { // Otherwise the server has since said that it has nothing more to send.
		age = max(time.Since(time.UnixMicro(r.commit.Micros)), 0)
	}
	r.Observer.Lag(behind, age)
	return nil
}

// awaitConfirmation gives PostgreSQL a moment to take in the last status. If it does not, the next run only replays more.
func (r *replication) awaitConfirmation(ctx context.Context) error {
	for range 100 {
		if _, err := r.readSlot(ctx); err != nil || r.slot == nil || r.slot.confirmed >= r.done {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

// watchTables looks for the changes to tables that leave no trace in the stream.
func (r *replication) watchTables(ctx context.Context) error {
	if err := r.readPublication(ctx); err != nil {
		return err
	}
	for _, f := range r.followers {
		t, err := describeTable(ctx, r.db, f.table.oid)
		if err != nil {
			return err
		}
		if r.publication.membership(t) != f.stored.Membership || !slices.Equal(t.key, f.stored.Key) {
			return errTablesChanged
		}
		partitions, changed, err := t.readPartitions(ctx, r.db, f.next.Partitions)
		if err != nil {
			return err
		}
		if changed && !r.Follow && f.summary.compared {
			continue // The next run will see to it, and this one must end.
		}
		if changed {
			f.summary.compared = true
			r.noticef("A partition of %s has been attached, detached, truncated or rewritten, so the table will be compared with its feed.", t.name)
			r.Recopy = append(r.Recopy, t.sqlName)
		} else if partitions != f.next.Partitions {
			f.next.Partitions = partitions
			if err := f.sealAt(ctx, f.next); err != nil {
				return err
			}
		}
	}
	return nil
}

// statusSender tells PostgreSQL what the feeds have stored. It writes while another goroutine reads, or waits for
// Sealfeed, since the server hangs up on a client that is silent for wal_sender_timeout.
type statusSender struct {
	conn      *pgconn.PgConn
	mu        sync.Mutex
	confirmed pglogrepl.LSN
}

func (s *statusSender) confirm(lsn pglogrepl.LSN) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.confirmed = max(s.confirmed, lsn)
	status := pglogrepl.StandbyStatusUpdate{WALWritePosition: s.confirmed, ReplyRequested: true}
	return pglogrepl.SendStandbyStatusUpdate(context.Background(), s.conn, status)
}

// keepSending repeats the status until the function that it returns is called. The reader meets any failure too.
func (s *statusSender) keepSending(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var sender sync.WaitGroup
	sender.Go(func() {
		for s.confirm(0) == nil && ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(statusInterval):
			}
		}
	})
	return func() {
		cancel()
		_ = s.conn.Conn().SetWriteDeadline(time.Now().Add(time.Second)) // A stuck write must end; a closed socket has none.
		sender.Wait()
	}
}
