package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// table is what the catalog says of a table.
type table struct {
	oid         uint32
	name        string // schema.table, unquoted
	sqlName     string
	partitioned bool
	ancestors   []uint32 // the partitioned tables that it is a part of
	estimate    int64    // of its rows; 0 if unknown
	readable    bool
	owned       bool

	columns   []tableColumn // in order, without the generated ones
	generated []string
	key       []string
	ignored   []string // sorted
}

type tableColumn struct {
	Name    string
	TypeOID uint32
}

// only names the table in SQL, without any tables that inherit from it.
func (t *table) only() string {
	if t.partitioned {
		return t.sqlName
	}
	return "ONLY " + t.sqlName
}

func (t *table) hasColumn(name string) bool {
	return slices.ContainsFunc(t.columns, func(c tableColumn) bool { return c.Name == name })
}

// findTable returns the OID of a table that is named as in SQL.
func findTable(ctx context.Context, db *pgx.Conn, name string) (uint32, error) {
	var oid *uint32
	if err := db.QueryRow(ctx, `SELECT to_regclass($1)::oid`, name).Scan(&oid); err != nil {
		return 0, fmt.Errorf("find the table %.200q: %w", name, err)
	}
	if oid == nil {
		return 0, refusef(`the database has no table %.200q: name it as SCHEMA.TABLE, with double quotes around a part that has capitals`, name)
	}
	return *oid, nil
}

// describeTable reads a table from the catalog, and refuses one whose changes cannot be followed by key.
func describeTable(ctx context.Context, db *pgx.Conn, oid uint32) (*table, error) {
	t := &table{oid: oid}
	var kind, persistence string
	var filtered bool
	err := db.QueryRow(ctx, `
		SELECT n.nspname || '.' || c.relname, format('%I.%I', n.nspname, c.relname), c.relkind::text, c.relpersistence::text,
			greatest(c.reltuples, 0)::bigint, has_table_privilege(c.oid, 'SELECT'), pg_has_role(c.relowner, 'USAGE'),
			row_security_active(c.oid), ARRAY(SELECT relid::oid FROM pg_partition_ancestors(c.oid) WHERE relid <> c.oid)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = $1`, oid).
		Scan(&t.name, &t.sqlName, &kind, &persistence, &t.estimate, &t.readable, &t.owned, &filtered, &t.ancestors)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, errTablesChanged
	case err != nil:
		return nil, err
	case kind != "r" && kind != "p":
		return nil, refusef("%s is not a table: PostgreSQL publishes only tables, not views or foreign tables", t.name)
	case persistence != "p":
		return nil, refusef("%s is unlogged, so its changes are not in the WAL: run ALTER TABLE %s SET LOGGED", t.name, t.sqlName)
	case filtered:
		return nil, refusef("row-level security would hide rows of %s from the copy: connect as a role with BYPASSRLS", t.name)
	}
	t.partitioned = kind == "p"
	if err := t.readColumns(ctx, db); err != nil {
		return nil, err
	}
	return t, t.readKey(ctx, db)
}

// errTablesChanged ends a session whose tables are no longer as it read them. The next session says what to do, if anything.
var errTablesChanged = errors.New("a table or the publication has been changed")

func (t *table) readColumns(ctx context.Context, db *pgx.Conn) error {
	rows, _ := db.Query(ctx, `
		SELECT attname::text, atttypid, attgenerated <> '' FROM pg_attribute
		WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, t.oid) // The rows carry the error.
	var column tableColumn
	var generated bool
	_, err := pgx.ForEachRow(rows, []any{&column.Name, &column.TypeOID, &generated}, func() error {
		if generated {
			t.generated = append(t.generated, column.Name)
		} else {
			t.columns = append(t.columns, column)
		}
		return nil
	})
	return err
}

// identity is how a table, or one of its partitions, identifies a row.
type identity struct {
	OID        uint32
	SQLName    string
	Setting    string // d default, f full, i index, n nothing
	Logged     bool
	Primary    []string
	Deferrable bool
	Index      []string // of REPLICA IDENTITY USING INDEX
}

// sends reports whether updates and deletes carry the old values of these columns.
func (id identity) sends(columns []string) bool {
	sent := map[string][]string{"d": id.Primary, "i": id.Index, "f": columns}[id.Setting]
	return !slices.ContainsFunc(columns, func(name string) bool { return !slices.Contains(sent, name) })
}

// readKey finds the key: the primary key, or else the index that is the replica identity. Publishing a table that has
// no replica identity would make the application's own updates fail, so this is checked before anything is published.
func (t *table) readKey(ctx context.Context, db *pgx.Conn) error {
	const indexColumns = `ARRAY(
		SELECT a.attname::text FROM pg_index i, unnest(i.indkey) WITH ORDINALITY AS k(attnum, n), pg_attribute a
		WHERE i.indrelid = c.oid AND i.%s AND k.n <= i.indnkeyatts AND a.attrelid = c.oid AND a.attnum = k.attnum ORDER BY k.n)`
	rows, _ := db.Query(ctx, `
		SELECT c.oid, format('%s.%I', c.relnamespace::regnamespace, c.relname), c.relreplident::text,
			c.relpersistence = 'p' AND c.relkind <> 'f', `+fmt.Sprintf(indexColumns, "indisprimary")+`,
			EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND NOT indimmediate),
			`+fmt.Sprintf(indexColumns, "indisreplident")+`
		FROM pg_class c WHERE c.oid = $1 OR c.oid IN (SELECT relid FROM pg_partition_tree($1::oid) WHERE isleaf)
		ORDER BY c.oid <> $1`, t.oid)
	identities, err := pgx.CollectRows(rows, pgx.RowToStructByPos[identity])
	if err != nil {
		return err
	}
	if len(identities) == 0 {
		return errTablesChanged
	}
	own := identities[0]
	if t.key = own.Primary; len(t.key) == 0 {
		t.key = own.Index
	}
	switch {
	case len(t.key) == 0:
		return refusef("%s has no primary key: add one, or name a unique index with ALTER TABLE %s REPLICA IDENTITY USING INDEX",
			t.name, t.sqlName)
	case own.Deferrable:
		return refusef("the primary key of %s is deferrable, so two rows can have one key during a transaction: make it NOT DEFERRABLE", t.name)
	case slices.ContainsFunc(t.key, func(name string) bool { return !t.hasColumn(name) }):
		return refusef("the key of %s has a generated column, which PostgreSQL does not stream: key the table by ordinary columns", t.name)
	}
	for _, id := range identities {
		if !id.Logged {
			return refusef("the partition %s is unlogged or foreign, so its changes are not in the WAL: detach it, or make it logged", id.SQLName)
		}
		if !id.sends(t.key) {
			cure := "DEFAULT"
			if len(id.Primary) == 0 {
				cure = "FULL"
			}
			return refusef("the replica identity of %s does not cover its key (%s): run ALTER TABLE %[1]s REPLICA IDENTITY %[3]s",
				id.SQLName, strings.Join(t.key, ", "), cure)
		}
	}
	return nil
}

// partitionSet stands for the files of a table's partitions. Rows come and go with no trace in the stream when a
// partition is attached, detached, dropped or truncated by its own name, and each of those changes the digest.
type partitionSet struct {
	Newest uint32 `json:"newest"` // the highest OID among them
	Digest string `json:"digest"`
}

// readPartitions returns a table's partitions now, and whether rows may have come or gone since they were as before.
// A partition that was created since does not count: it began empty, and its row type is as old as its place in the table.
func (t *table) readPartitions(ctx context.Context, db *pgx.Conn, before partitionSet) (now partitionSet, changed bool, err error) {
	if !t.partitioned {
		return now, false, nil
	}
	var earlier string
	err = db.QueryRow(ctx, `
		SELECT coalesce(max(c.oid), 0),
			encode(sha256(coalesce(string_agg(file, ' ' ORDER BY c.oid), '')::bytea), 'base64'),
			encode(sha256(coalesce(string_agg(file, ' ' ORDER BY c.oid) FILTER (WHERE c.oid <= $2 OR NOT i.xmin = y.xmin), '')::bytea), 'base64')
		FROM pg_partition_tree($1::oid) p JOIN pg_class c ON c.oid = p.relid JOIN pg_inherits i ON i.inhrelid = c.oid
			JOIN pg_type y ON y.oid = c.reltype, LATERAL (SELECT c.oid || ':' || c.relfilenode AS file) f`, t.oid, before.Newest).
		Scan(&now.Newest, &now.Digest, &earlier)
	return now, earlier != before.Digest, err
}
