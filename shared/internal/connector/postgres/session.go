package postgres

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// settings are the same on every connection, so that a row has the same text in a copy and in the stream.
var settings = map[string]string{
	"client_encoding": "UTF8", "TimeZone": "UTC", "DateStyle": "ISO, YMD", "IntervalStyle": "iso_8601",
	"extra_float_digits": "3", "bytea_output": "hex", "lc_monetary": "C",

	// A policy that would hide rows gives an error instead.
	"row_security": "off",
	// A copy takes as long as it takes.
	"statement_timeout": "0", "lock_timeout": "0", "idle_in_transaction_session_timeout": "0",
	// The server soon frees the slot and the lock of a runner that has vanished.
	"tcp_keepalives_idle": "30", "tcp_keepalives_interval": "10", "tcp_keepalives_count": "3",
}

// session is one connection to PostgreSQL, and all that has been read since it was made.
type session struct {
	*connector
	config  *pgx.ConnConfig
	db      *pgx.Conn
	types   typeCache
	mirrors []*mirror

	database    database
	slot        *slot        // nil if there is none
	publication *publication // nil if there is none
}

func (c *connector) openSession(ctx context.Context) (*session, error) {
	config, err := pgx.ParseConfig(c.DSN)
	if err != nil { // The library's error quotes the DSN, and cannot always find the password in one that is malformed.
		return nil, refusef("the DSN or a PG* variable is not valid: give postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
			"with any special characters percent-encoded, and check that the files it names exist")
	}
	maps.Copy(config.RuntimeParams, settings)
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "sealfeed"
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 20 * time.Second
	}
	db, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	return &session{connector: c, config: config, db: db, types: typeCache{db: db, known: map[uint32]*valueType{}}}, nil
}

func (s *session) connectForReplication(ctx context.Context) (*pgconn.PgConn, error) {
	config := s.config.Config.Copy()
	config.RuntimeParams["replication"] = "database"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to PostgreSQL for replication: %w", err)
	}
	return conn, nil
}

// cleanupContext allows a little time to tidy up, even after an interruption.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
}

// hangUp closes a connection. It is closed even if the goodbye fails.
func hangUp(ctx context.Context, conn *pgconn.PgConn) {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	_ = conn.Close(ctx)
}

func (s *session) close(ctx context.Context) {
	cleanup, cancel := cleanupContext(ctx)
	defer cancel()
	for _, m := range s.mirrors {
		m.discard(cleanup)
	}
	hangUp(ctx, s.db.PgConn())
}

// quote makes a name safe to put in SQL.
func quote(parts ...string) string { return pgx.Identifier(parts).Sanitize() }
