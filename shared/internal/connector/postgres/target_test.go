//go:build cdc

package postgres

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
)

func (r *rig) syncConfig(adopt bool, feeds ...string) SyncConfig {
	return SyncConfig{DSN: r.dsn("postgres"), Feeds: feeds, Adopt: adopt, Notice: r.Notice}
}

func (r *rig) trySync(adopt bool, feeds ...string) error {
	_, err := Sync(r.Context(), r.server, r.syncConfig(adopt, feeds...))
	return err
}

// sync checks how many rows the first feed's table has written and deleted.
func (r *rig) sync(written, deleted int64, feeds ...string) {
	r.Helper()
	synced, err := Sync(r.Context(), r.server, r.syncConfig(false, feeds...))
	ok(r, err)
	if want := (mirror.Counts{Written: written, Deleted: deleted}); synced[0].Counts != want {
		r.Errorf("the sync of %s counts %+v, want %+v", feeds[0], synced[0].Counts, want)
	}
}

func (r *rig) syncCLI(args ...string) *exec.Cmd {
	return exec.Command(command, append([]string{"sync", "postgres", "--url", r.url, "--dsn", r.dsn("postgres")}, args...)...)
}

// rowsOf returns some columns of a table as text.
func (r *rig) rowsOf(columns, table string) []string {
	r.Helper()
	return strings.Split(r.ask(fmt.Sprintf(`SELECT string_agg(ROW(%s)::text, E'\n' ORDER BY ROW(%[1]s)::text) FROM %s`, columns, table)), "\n")
}

// hasTablesOf checks that tables have all the columns of another database's, with their types, key and rows. Integers are bigint.
func (r *rig) hasTablesOf(source *rig, tables ...string) {
	r.Helper()
	for _, table := range tables {
		const names = `SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
			WHERE attrelid = '%s'::regclass AND attnum > 0 AND NOT attisdropped`
		columns := source.ask(fmt.Sprintf(names, table))
		types := fmt.Sprintf(`
			SELECT string_agg(attname || ' ' || replace(format_type(atttypid, atttypmod), 'integer', 'bigint'), ', ' ORDER BY attname)
			FROM pg_attribute WHERE attrelid = '%s'::regclass AND quote_ident(attname) = ANY (string_to_array('%s', ', '))`, table, columns)
		key := `SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'p' AND conrelid = '` + table + `'::regclass`
		r.equal("the types and the key of "+table, []string{r.ask(types), r.ask(key)}, source.ask(types), source.ask(key))
		got, want := r.rowsOf(columns, table), source.rowsOf(columns, table)
		for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
			got, want = got[1:], want[1:]
		}
		r.equal("from their first difference, the rows of "+table, got[:min(len(got), 3)], want[:min(len(want), 3)]...)
	}
}

func TestSyncOfMirroredTables(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	second := r.secondDatabase()
	r.sql(`CREATE TABLE t (id int, at timestamptz, "odd ""name"" %s" text, yes bool, f float8, n numeric, p numeric(6, 2), j jsonb, raw bytea,
			d date, clock time, ts timestamp, PRIMARY KEY (id, at));
		INSERT INTO t VALUES
			(1, '2026-03-01 12:00:00.25+02', E'tab\t line\n \\N \\. ''); DROP TABLE t; --', true, 0.1::float8 + 0.2, 1.50, 1.5, '{"a": ["\n", 1.0]}',
				'\x005c', '2026-03-01', '01:02:03.5', '2026-03-01 01:02:03'),
			(2, 'infinity', '', false, '-Infinity', 'NaN', 'NaN', '"x"', '', 'infinity', NULL, '-infinity');
		INSERT INTO t (id, at) VALUES (3, '2026-01-01'), (4, '2026-01-01')`)
	step := func(written, deleted int64, statements ...string) {
		t.Helper()
		r.sql(statements...)
		r.run(r.wholeSchema())
		second.sync(written, deleted, "public.t")
		second.hasTablesOf(r, "t")
	}
	step(4, 0)
	step(0, 0)
	step(1, 1, `UPDATE t SET n = 1.500 WHERE id = 1`, `DELETE FROM t WHERE id = 2`)
	step(1, 0, `ALTER TABLE t ALTER p TYPE numeric(9, 3), ADD extra int`, `UPDATE t SET extra = 1 WHERE id = 3`)
	step(1, 0, `ALTER TABLE t ALTER "odd ""name"" %s" TYPE int USING length("odd ""name"" %s"), DROP yes`)
	r.equal("a dropped column's values", second.rowsOf("yes", "t WHERE id = 1"), "(t)")
	step(0, 0, `ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id)`)
	step(3, 3, `ALTER TABLE t ALTER id TYPE text USING 'k' || id`)

	r.sql(`DELETE FROM t WHERE id = 'k4'`)
	r.run(r.config())
	r.sql(`UPDATE t SET extra = 2 WHERE id = 'k3'`)
	r.run(r.config())
	_, err := r.server.Feed("public.t").Compact(t.Context(), api.Head)
	ok(t, err)
	step(1, 1)
	second.noticed("compacted")

	for _, keyToo := range []bool{false, true} {
		key := map[bool]string{false: "k1", true: "k3"}[keyToo]
		_, err := r.server.Feed("public.t").Erase(t.Context(), api.EraseRequest{Keys: []string{key}, KeyToo: keyToo})
		ok(t, err)
		second.sync(0, 1, "public.t")
	}
}

func TestSyncSparesTheMirroredTable(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	second := r.secondDatabase()
	const create = `CREATE TABLE t (id int PRIMARY KEY, n int)`
	r.sql(create, `INSERT INTO t VALUES (1, 1)`)
	r.run(r.wholeSchema())
	r.sql(`INSERT INTO t VALUES (2, 2)`)
	for _, adopt := range []bool{false, true} {
		contains(t, "a sync to the source", fmt.Sprint(r.trySync(adopt, "public.t")), "the one that the feed public.t mirrors")
	}
	r.equal("the source's rows", r.rowsOf("id, pg_typeof(n)", "t"), "(1,integer)", "(2,integer)")

	second.sql(create)
	ok(t, second.trySync(true, "public.t"))
	r.equal("the rows of its namesake", second.rowsOf("id, n", "t"), "(1,1)")

	_, err := Sync(t.Context(), r.server, SyncConfig{DSN: r.dsn("absent"), Feeds: []string{"public.t"}, Notice: r.Notice})
	contains(t, "a sync by no role", fmt.Sprint(err), `role "absent" does not exist`)
	if text := fmt.Sprint(err); strings.Contains(text, "\n") || strings.Contains(text, "TLS") {
		t.Errorf("the error has more than its cause: %q", text)
	}
}

func TestSyncOfLoadedFeeds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	load := func(feed, csv string, flags ...string) {
		t.Helper()
		file := filepath.Join(t.TempDir(), "rows.csv")
		ok(t, os.WriteFile(file, []byte(csv), 0o600))
		r.command(append([]string{"load", feed, file}, flags...)...)
	}
	refused := func(feed string, says ...string) {
		t.Helper()
		contains(t, feed, fmt.Sprint(r.trySync(false, feed)), says...)
	}
	load("shop.prices", "sku,price,day,note\nA,1.50,2026-03-01,\nB,2.25,2026-03-02,\nC,,,\n", "--key", "sku")
	var runners sync.WaitGroup
	for range 3 {
		runners.Go(func() {
			if out, err := r.syncCLI("shop.prices").CombinedOutput(); err != nil {
				t.Errorf("one of three runners gave %v: %s", err, out)
			}
		})
	}
	runners.Wait()
	r.equal("the rows", r.rowsOf("sku, price, note", "shop.prices"), "(A,1.50,)", "(B,2.25,)", "(C,,)")

	load("shop.prices", "sku,price,day,note\nA,1.505,2026-03-01,true\nB,2.25,2026-03-02,\n")
	r.sync(1, 1, "shop.prices")
	r.equal("the widened rows", r.rowsOf("sku, price, note", "shop.prices"), "(A,1.505,t)", "(B,2.250,)")

	ok(t, r.server.Feed("shop.prices").Delete(t.Context()))
	load("shop.prices", "sku,price\nA,1.505\nZ,9.125\n", "--key", "sku")
	r.sync(1, 1, "shop.prices")
	r.noticed("replaced")

	r.sql(`CREATE TABLE mine (sku varchar(3), own int); INSERT INTO mine VALUES ('A', 7), ('old', 8)`)
	refused("shop.prices=mine", "not made by a sync", "--adopt")
	ok(t, r.trySync(true, "shop.prices=mine"))
	r.sync(0, 0, "shop.prices=mine")
	r.equal("an adopted table", r.rowsOf("sku, price, own", "mine"), "(A,1.505,7)", "(Z,9.125,)")
	r.sql(`DROP TABLE mine; CREATE TABLE mine (sku text)`)
	refused("shop.prices=mine", "not made by a sync")

	refused("shop.prices="+strings.Repeat("é", 32), "64 bytes")
	load("wide", "id,"+strings.Repeat("c", 64)+"\n1,2\n", "--key", "id")
	refused("wide", "column name", "64 bytes")
	refused("wide=shop.prices", "kept equal to the feed shop.prices")
	_, err := r.server.Feed("plain").Create(t.Context(), api.SettingsPatch{})
	ok(t, err)
	refused("plain", "no schema")
	r.equal("the tables that the refusals made", []string{r.ask(`SELECT count(*) FROM pg_tables WHERE tablename IN ('wide', 'plain')`)}, "0")
}

func TestWhatIsLoadedAfterTheConnectorHasEndedIsSeen(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	second := r.secondDatabase()
	r.sql(`CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY); INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)`)
	r.run(r.wholeSchema())
	_, err := Drop(t.Context(), r.server, r.config())
	ok(t, err)
	second.sync(1, 0, "public.a", "public.b")

	feed, later := r.server.Feed("public.a"), api.Instant(time.Now().Add(time.Second))
	stream, err := feed.Open(t.Context(), api.OpenRequest{})
	ok(t, err)
	_, err = stream.Append(t.Context(), []api.Record{{Key: "2", Version: 1, Form: api.JSON, Value: []byte(`{"id":2}`)}})
	ok(t, err)
	_, err = stream.Seal(t.Context(), api.SealRequest{AsOf: later})
	ok(t, err)
	_, err = Drop(t.Context(), r.server, r.config())
	ok(t, err)

	second.sync(1, 0, "public.a", "public.b")
	_, err = feed.Update(t.Context(), api.SettingsPatch{IcebergS: new(int64(3600))})
	ok(t, err)
	table, err := feed.RefreshIceberg(t.Context())
	ok(t, err)
	end, err := feed.HeadAt(t.Context(), api.AsOf(later))
	ok(t, err)
	points, err := r.server.NewestPoints(t.Context(), r.describe("public.a"), r.describe("public.b"))
	if ok(t, err); table.Rows != 2 || end.Commit != table.Commit || points["public.a"] != "" || points["public.b"] == "" {
		t.Errorf("the Iceberg table is %+v, the load's date gives commit %d, and the points are %v", table, end.Commit, points)
	}

	backups := t.TempDir()
	r.command("backup", backups)
	r.killSealfeed()
	r.feedDir = t.TempDir()
	r.startSealfeed()
	r.command("restore", backups)
	second.sync(0, 0, "public.a", "public.b")
}
