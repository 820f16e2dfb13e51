package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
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
	// Compiling a query of the catalog would take far longer than running it.
	"jit": "off",
	// The server soon frees the slot and the lock of a runner that has vanished.
	"tcp_keepalives_idle": "30", "tcp_keepalives_interval": "10", "tcp_keepalives_count": "3",
}

// liftNewerTimeouts turns off those that an older server lacks, and would refuse among the settings.
const liftNewerTimeouts = `
	SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('transaction_timeout', 'idle_session_timeout')`

func parseDSN(dsn string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(dsn)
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
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error { return conn.Exec(ctx, liftNewerTimeouts).Close() }
	return config, nil
}

func connect(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	db, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to PostgreSQL: %w", connectError{err})
	}
	return db, nil
}

func connectForReplication(ctx context.Context, config *pgx.ConnConfig) (*pgconn.PgConn, error) {
	replication := config.Config.Copy()
	replication.RuntimeParams["replication"] = "database"
	conn, err := pgconn.ConnectConfig(ctx, replication)
	if err != nil {
		return nil, fmt.Errorf("connect to PostgreSQL for replication: %w", connectError{err})
	}
	return conn, nil
}

// connectError says in one line what the library says in a line for each try.
type connectError struct{ error }

func (e connectError) Unwrap() error { return e.error }

func (e connectError) Error() string {
	lines := strings.Split(e.error.Error(), "\n\t")
	// A try with TLS comes first by default, and is not the cause if the next one had an answer.
	if _, answered := errors.AsType[*pgconn.PgError](e.error); answered {
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasSuffix(line, "server refused TLS connection") })
	}
	lines = slices.Compact(lines)
	return strings.TrimSpace(lines[0] + " " + strings.Join(lines[1:], "; "))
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

// quote makes a name safe to put in SQL.
func quote(parts ...string) string { return pgx.Identifier(parts).Sanitize() }

// parseName splits a name that is written as in SQL, such as public."Orders". It does not cut a long part short.
func parseName(ctx context.Context, db *pgx.Conn, name string) (parts []string, err error) {
	if err := db.QueryRow(ctx, `SELECT parse_ident($1)`, name).Scan(&parts); isLasting(err) {
		return nil, refusef("%.200q is not a name as SQL has them: put double quotes around a part with spaces or signs", name)
	} else if err != nil {
		return nil, err
	}
	return parts, nil
}
