package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	tick           = 100 * time.Millisecond // how often a quiet stream looks for work that is due
	statusInterval = time.Second
	longestSilence = 3 * time.Minute // from a server that is asked for a reply with every status
)

// replication is one reading of the slot. It decides when the feeds are sealed and what is confirmed.
type replication struct {
	*applier
	conn   *pgconn.PgConn // nil until the stream has started
	status *statusSender
	isOver bool // the run has made its last point

	awaited        moment // the oldest survey that the stream had not reached then
	nextCheckpoint time.Time
	restUntil      time.Time // no checkpoint that can wait is made before then
	toldLag        time.Time
}

// stream applies the slot's transactions until the run is over, or a copy has ended.
func (s *session) stream(ctx context.Context) (err error) {
	if err := s.awaitSlot(ctx); err != nil {
		return err
	}
	r := &replication{applier: newApplier(s), toldLag: time.Now()}
	if err := r.checkpoint(ctx); err != nil || r.isOver {
		return err
	}
	if len(r.followers) == 0 && len(s.copies) > 0 {
		return r.awaitCopy(ctx)
	}
	if r.conn, err = connectForReplication(ctx, s.config); err != nil {
		return err
	}
	defer hangUp(ctx, r.conn)
	if s.database.hasFailover() && !s.slot.failover {
		if err := r.conn.Exec(ctx, "ALTER_REPLICATION_SLOT "+s.Slot+" (FAILOVER)").Close(); err != nil {
			return fmt.Errorf("have the slot %s survive a failover: %w", s.Slot, err)
		}
	}
	// Protocol 1 sends only committed transactions, each in one piece. LSN 0 means where the slot is.
	options := pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", "publication_names '" + quote(s.Slot) + "'"}}
	if err := pglogrepl.StartReplication(ctx, r.conn, s.Slot, 0, options); err != nil {
		return fmt.Errorf("read the slot %s: %w", s.Slot, err)
	}
	r.status = &statusSender{conn: r.conn, confirmed: s.slot.confirmed}
	defer r.status.keepSending(ctx)()
	return r.run(ctx)
}

// awaitCopy stands in for the stream while no feed is live.
func (r *replication) awaitCopy(ctx context.Context) error {
	for !slices.ContainsFunc(r.copies, (*copyJob).hasEnded) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.copies[0].ended:
		case <-time.After(time.Until(r.nextCheckpoint)):
			if _, err := r.readSlot(ctx); err != nil {
				return err
			}
			if err := r.checkpoint(ctx); err != nil {
				return err
			}
		}
	}
	return errCopyEnded
}

// markWAL returns a moment that is after every commit so far, and that the stream is sure to reach. It first commits an empty
// message, which flushes any transaction that had synchronous_commit off. On Aurora that message's own LSN is not to be trusted.
func (s *session) markWAL(ctx context.Context) (now moment, err error) {
	if err := s.db.QueryRow(ctx, `SELECT now() FROM pg_logical_emit_message(true, 'sealfeed', '')`).Scan(&now.time); err != nil {
		return now, err
	}
	err = s.db.QueryRow(ctx, `SELECT pg_current_wal_flush_lsn()::text`).Scan(&now.lsn)
	return now, err
}

func (r *replication) run(ctx context.Context) error {
	for silence := time.Duration(0); silence < longestSilence; silence += tick {
		heard, err := r.receive(ctx)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if heard {
			silence = 0
		}
		hasCopyEnded := slices.ContainsFunc(r.copies, (*copyJob).hasEnded)
		if r.inTransaction || (!hasCopyEnded && !r.isDue()) {
			continue
		}
		switch err := r.checkpoint(ctx); {
		case err != nil:
			return err
		case r.isOver:
			return r.awaitConfirmation(ctx)
		case hasCopyEnded:
			return errCopyEnded
		}
	}
	return fmt.Errorf("PostgreSQL has sent nothing for %v", longestSilence)
}

// finished reports whether a run without Follow needs no more of the stream.
func (r *replication) finished() bool {
	return !r.Follow && !r.inTransaction && r.done >= r.stopAt.lsn && r.isComplete()
}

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
