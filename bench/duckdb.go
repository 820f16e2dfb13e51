package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// duckDB keeps a table in a database file, with its defaults: all cores, and each commit synced. The table has no
// primary key, which would slow it down.
type duckDB struct {
	program, dir string
	shape        shape
}

const duckDBFile = "table.duckdb"

// query runs SQL whose last statement gives one row, and decodes that.
func (d duckDB) query(ctx context.Context, database, sql string, answer any) (usage, error) {
	const offline = "SET autoinstall_known_extensions = false;"
	output, used, err := runTimed(ctx, d.dir, nil, d.program, "-bail", "-no-init", "-jsonlines", database, offline+sql)
	if err != nil {
		return used, err
	}
	return used, json.Unmarshal(output, answer)
}

func (d duckDB) firstLoad(ctx context.Context) (rows int, _ usage, _ error) {
	var answer struct{ Loaded int }
	used, err := d.query(ctx, duckDBFile, "CREATE TABLE t AS FROM '"+firstCSV+"'; SELECT count(*) AS loaded FROM t", &answer)
	return answer.Loaded, used, err
}

// nextLoad reads the file once, keeps the old and the new cells of each row that differs, and applies those.
func (d duckDB) nextLoad(ctx context.Context) (changes tableChanges, _ usage, _ error) {
	var differs []string
	for _, column := range d.shape.columns {
		differs = append(differs, fmt.Sprintf("o.%s IS DISTINCT FROM n.%[1]s", column))
	}
	used, err := d.query(ctx, duckDBFile, `BEGIN;
		CREATE TABLE changes AS SELECT o AS old, n AS new FROM '`+nextCSV+`' n FULL JOIN t o ON o.id = n.id
			WHERE `+strings.Join(differs, " OR ")+`;
		DELETE FROM t WHERE id IN (SELECT old.id FROM changes);
		INSERT INTO t SELECT unnest(new) FROM changes WHERE new.id IS NOT NULL;
		COMMIT;
		SELECT count(*) FILTER (old.id IS NULL) AS added, count(*) FILTER (new.id IS NULL) AS deleted,
			count(*) FILTER (old.id = new.id) AS changed FROM changes`, &changes)
	return changes, used, err
}

// writeParquet writes what Sealfeed does: the rows in key order, compressed with zstd at its fastest level.
func (d duckDB) writeParquet(ctx context.Context, name string) (usage, error) {
	return d.query(ctx, duckDBFile, "COPY (FROM t ORDER BY id) TO '"+name+"' (COMPRESSION zstd, COMPRESSION_LEVEL 1); SELECT 1 AS done",
		new(struct{}))
}

func (d duckDB) diskBytes(ctx context.Context) (int64, error) {
	if _, err := d.query(ctx, duckDBFile, "CHECKPOINT; SELECT 1 AS done", new(struct{})); err != nil {
		return 0, err
	}
	info, err := os.Stat(filepath.Join(d.dir, duckDBFile))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// checkParquet fails unless a file has just the rows of the next day's table, in key order. Empty text counts as null.
func (d duckDB) checkParquet(ctx context.Context, name string) error {
	var faults struct{ Missing, Extra, Unsorted int }
	_, err := d.query(ctx, ":memory:", `CREATE TABLE want AS FROM '`+nextCSV+`';
		CREATE TABLE got AS FROM want LIMIT 0;
		INSERT INTO got BY NAME SELECT nullif(COLUMNS(*)::VARCHAR, '') FROM '`+name+`';
		SELECT (SELECT count(*) FROM (FROM want EXCEPT ALL FROM got)) AS missing,
			(SELECT count(*) FROM (FROM got EXCEPT ALL FROM want)) AS extra,
			(SELECT count(*) FROM got a JOIN got b ON b.rowid = a.rowid + 1 WHERE b.id <= a.id) AS unsorted`, &faults)
	if err == nil && faults.Missing+faults.Extra+faults.Unsorted > 0 {
		err = fmt.Errorf("%s is not the table: %+v", name, faults)
	}
	return err
}
