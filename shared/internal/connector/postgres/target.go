package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
)

// SyncConfig says which feeds to keep in which database.
type SyncConfig struct {
	DSN    string   // what it leaves out comes from the PG* variables
	Feeds  []string // each FEED or FEED=TABLE
	Adopt  bool     // take over tables that a sync did not make
	Follow bool
	Notice func(text string)
}

// Sync makes tables equal to feeds. With Follow it keeps them so until ctx is done.
func Sync(ctx context.Context, server *client.Client, config SyncConfig) ([]mirror.Synced, error) {
	connection, err := parseDSN(config.DSN)
	if err != nil {
		return nil, err
	}
	var feeds []string
	for _, spec := range config.Feeds {
		feed, _, _ := strings.Cut(spec, "=")
		if err := api.CheckName("feed", feed); err != nil {
			return nil, err
		}
		feeds = append(feeds, feed)
	}
	runner := &mirror.Runner{Follow: config.Follow, Notice: config.Notice, IsLasting: isLasting}
	return mirror.Sync(ctx, server, runner, feeds, func(ctx context.Context) (mirror.Database, func(), error) {
		db, err := connect(ctx, connection)
		if err != nil {
			return nil, nil, err
		}
		t := &target{db: db, server: server, feeds: feeds, adopt: config.Adopt}
		disconnect := func() { hangUp(ctx, db.PgConn()) }
		if err := t.nameTables(ctx, config.Feeds); err != nil {
			disconnect()
			return nil, nil, err
		}
		return t, disconnect, nil
	})
}

// target is a database that feeds are kept in.
type target struct {
	db     *pgx.Conn
	server *client.Client
	feeds  []string
	names  []tableName // of their tables
	adopt  bool
}

// The bookmarks have a schema of their own, so that they are not among the user's tables. A regclass follows its table through a
// rename and a dump, and does not pass to another table of the same name.
const (
	bookmarkSchema = "sealfeed_sync"
	bookmarks      = bookmarkSchema + ".positions"
	makeBookmarks  = `CREATE TABLE ` + bookmarks + ` (relation regclass PRIMARY KEY, feed text NOT NULL, position jsonb NOT NULL)`
)

// longestName is the most bytes that PostgreSQL keeps of a name.
const longestName = 63

func checkName(kind, name string) error {
	switch {
	case len(name) > longestName:
		return refusef("the %s name %.200q has %d bytes, and PostgreSQL would cut it short at %d", kind, name, len(name), longestName)
	case name == "" || strings.Contains(name, "\x00"):
		return refusef("PostgreSQL cannot have the %s name %q", kind, name)
	}
	return nil
}

func (t *target) nameTables(ctx context.Context, specs []string) error {
	var current string
	if err := t.db.QueryRow(ctx, `SELECT coalesce(current_schema(), 'public')`).Scan(&current); err != nil {
		return err
	}
	feedOf := map[tableName]string{}
	for _, spec := range specs {
		feed, given, isGiven := strings.Cut(spec, "=")
		parts := strings.SplitN(feed, ".", 2)
		if isGiven {
			var err error
			if parts, err = parseName(ctx, t.db, given); err != nil {
				return err
			}
		}
		if len(parts) > 2 {
			return refusef("name the table of %s as TABLE or SCHEMA.TABLE, not %.200q", feed, given)
		}
		parts = append([]string{current}, parts...)
		name := tableName{parts[len(parts)-2], parts[len(parts)-1]}
		if err := errors.Join(checkName("schema", name.Schema), checkName("table", name.Name)); err != nil {
			return fmt.Errorf("%w: choose another with %s=TABLE", err, feed)
		}
		if other, isTaken := feedOf[name]; isTaken {
			return refusef("the feeds %s and %s both go to the table %s: each needs its own", other, feed, name)
		}
		t.names, feedOf[name] = append(t.names, name), feed
	}
	return nil
}

// Update implements [mirror.Database].
func (t *target) Update(ctx context.Context, change func([]mirror.Table) error) error {
	// Under read committed, what is read after a lock has all that the runner before has stored.
	return pgx.BeginTxFunc(ctx, t.db, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if err := t.lock(ctx, tx); err != nil {
			return err
		}
		tables, err := t.readTables(ctx, tx)
		if err != nil {
			return err
		}
		return change(tables)
	})
}

// lock keeps other runners out of the tables, and makes the table of bookmarks if there is none.
func (t *target) lock(ctx context.Context, tx pgx.Tx) error {
	const take = `SELECT pg_advisory_xact_lock(hashtext('sealfeed sync'), key) FROM (SELECT hashtext(unnest($1::text[])) AS key ORDER BY 1) k`
	const isMade = `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = '` + bookmarkSchema + `' AND tablename = 'positions')`
	var exists bool
	if err := tx.QueryRow(ctx, isMade).Scan(&exists); err != nil {
		return err
	}
	if !exists { // Another runner may be making it.
		if _, err := tx.Exec(ctx, take, []string{bookmarks}); err != nil {
			return err
		}
		if err := tx.QueryRow(ctx, isMade).Scan(&exists); err != nil {
			return err
		}
	}
	if !exists {
		if err := ensureSchema(ctx, tx, bookmarkSchema); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, makeBookmarks); err != nil {
			return fmt.Errorf("make the table %s: %w", bookmarks, err)
		}
	}
	if _, err := tx.Exec(ctx, take, t.sqlNames()); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `SET CONSTRAINTS ALL DEFERRED`)
	return err
}

func (t *target) sqlNames() (names []string) {
	for _, name := range t.names {
		names = append(names, quote(name.Schema, name.Name))
	}
	return names
}

// ensureSchema looks first, since CREATE SCHEMA IF NOT EXISTS needs the right to make one even if it exists.
func ensureSchema(ctx context.Context, tx pgx.Tx, name string) error {
	var exists bool
	err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)`, name).Scan(&exists)
	if err == nil && !exists {
		_, err = tx.Exec(ctx, "CREATE SCHEMA "+quote(name))
	}
	if err != nil {
		return fmt.Errorf("make the schema %s: %w", name, err)
	}
	return nil
}

func (t *target) readTables(ctx context.Context, tx pgx.Tx) (tables []mirror.Table, err error) {
	var schemas, names []string
	for _, name := range t.names {
		schemas, names = append(schemas, name.Schema), append(names, name.Name)
	}
	rows, _ := tx.Query(ctx, `
		SELECT coalesce(c.relkind::text, ''), coalesce(p.feed, ''), coalesce(p.position::text, '{}')
		FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS named (nspname, relname, place)
			LEFT JOIN pg_namespace n ON n.nspname = named.nspname::name
			LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = named.relname::name
			LEFT JOIN `+bookmarks+` p ON p.relation::oid = c.oid
		ORDER BY named.place`, schemas, names) // The rows carry the error.
	var kind, filledFrom, stored string
	var foreign []foreignTable
	_, err = pgx.ForEachRow(rows, []any{&kind, &filledFrom, &stored}, func() error {
		table := &targetTable{tx: tx, name: t.names[len(tables)], feed: t.feeds[len(tables)], exists: kind != ""}
		tables = append(tables, table)
		switch {
		case table.exists && kind != "r" && kind != "p":
			return refusef("%s is not a table: choose another name with %s=TABLE", table.name, table.feed)
		case filledFrom == table.feed:
			return json.Unmarshal([]byte(stored), &table.bookmark)
		case table.exists:
			foreign = append(foreign, foreignTable{table, filledFrom})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, table := range foreign {
		if err := t.checkAdoption(ctx, table); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// foreignTable is a table that no sync has filled from its feed.
type foreignTable struct {
	*targetTable
	filledFrom string // another feed, if any
}

func (t *target) checkAdoption(ctx context.Context, table foreignTable) error {
	switch isSource, err := t.isSourceOfFeed(ctx, table.targetTable); {
	case err != nil:
		return err
	case isSource:
		return refusef("the table %s is the one that the feed %s mirrors: give another database with --dsn, or another table with %[2]s=TABLE",
			table.name, table.feed)
	case t.adopt:
		return nil
	case table.filledFrom != "":
		return refusef("the table %s is kept equal to the feed %s: to replace its rows by those of %s, run once with --adopt",
			table.name, table.filledFrom, table.feed)
	}
	return refusef("the table %s was not made by a sync: choose another with %s=TABLE, or replace its rows by running once with --adopt",
		table.name, table.feed)
}

// isSourceOfFeed reports whether a table is being mirrored in its own feed. A copy of the cluster has the same ids, but not the slot.
func (t *target) isSourceOfFeed(ctx context.Context, table *targetTable) (isSource bool, _ error) {
	feed, err := t.server.Feed(table.feed).Describe(ctx)
	if err != nil {
		return false, err
	}
	var p position
	if isNamesake := feed.Source.Name == table.name.asSource() && json.Unmarshal([]byte(feed.Source.Position), &p) == nil; !isNamesake {
		return false, nil
	}
	err = table.tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()
			AND (SELECT system_identifier FROM pg_control_system()) || '/' || datoid = $2)`, p.Slot, p.Database).Scan(&isSource)
	return isSource, err
}
