//go:build cdc

package postgres

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

func TestAFeedFollowsItsTableThroughMigrations(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TYPE mood AS ENUM ('ok', 'bad'); CREATE TABLE t (id int PRIMARY KEY, a text, b text, n int, m mood[]);
		INSERT INTO t VALUES (1, 'a', 'b', 1, '{ok}'), (2, 'same', 'same', 0, '{bad}')`)
	r.run(r.config("t"))
	for _, step := range []struct {
		migration string
		copied    int64
		types     string
	}{
		{`VACUUM FULL t`, 0, "id integer, a text, b text, n integer, m json"},
		{`ALTER TABLE t ALTER n TYPE int USING n * 100`, 1, ""},
		{`ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'`, 1, ""},
		{`ALTER TABLE t DROP m; ALTER TABLE t ADD m mood[]`, 2, ""},
		{`ALTER PUBLICATION sealfeed SET (publish = 'insert'); UPDATE t SET n = 5 WHERE id = 1;
			ALTER PUBLICATION sealfeed SET (publish = 'insert, update, delete, truncate')`, 1, ""},
		{`ALTER TABLE t REPLICA IDENTITY FULL, DROP CONSTRAINT t_pkey; INSERT INTO t (id, a) VALUES (1, 'twin'); DELETE FROM t WHERE a = 'twin';
			ALTER TABLE t ADD PRIMARY KEY (id), REPLICA IDENTITY DEFAULT`, 1, ""},
		{`ALTER TABLE t RENAME a TO c; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME c TO b`, 2,
			"id integer, b text, a text, n integer, m json"},
		{`ALTER TABLE t DROP m, DROP b, ADD d date DEFAULT '2026-03-01'`, 2, "id integer, a text, n integer, d date"},
		{`ALTER TABLE t ALTER id TYPE numeric(4, 1)`, 4, "id decimal(4,1), a text, n integer, d date"},
		{`ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (a, n)`, 4, ""},
		{`CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u SELECT * FROM t WHERE id = 1;
			ALTER TABLE t RENAME TO old; ALTER TABLE u RENAME TO t`, 1, ""},
	} {
		r.sql(step.migration)
		if copied := r.run(r.config())[0].Copied; copied != step.copied {
			t.Errorf("after %s the run copied %d records, want %d", step.migration, copied, step.copied)
		}
		r.mirrors("public.t", "t")
		if step.types != "" {
			r.equal(step.migration, r.types("public.t"), strings.Split(step.types, ", ")...)
		}
	}
	r.run(r.config())
	r.equal("the published tables", []string{r.ask(`SELECT string_agg(tablename, ' ') FROM pg_publication_tables`)}, "t")
}

func TestTypesComeFromTheCatalog(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE DOMAIN price AS numeric(8, 2);
		CREATE TABLE t (id int PRIMARY KEY, p price, bare numeric, huge numeric(40, 1), f real, d date, at timestamptz, clock time, u uuid);
		INSERT INTO t VALUES (1, 'NaN', 12.50, 1, 'Infinity', 'infinity', '-infinity', '12:00', NULL)`)
	r.run(r.config("t"))
	r.equal("the types", r.types("public.t"), "id integer", "p decimal(8,2)", "bare decimal(4,2)", "huge text", "f double", "d date",
		"at timestamptz", "clock time", "u text")
	contains(t, "the row", r.log("public.t", "0")[0], `"p":"NaN"`, `"f":"Infinity"`, `"d":"infinity"`, `"at":"-infinity"`)

	r.sql(`INSERT INTO t (id, bare) VALUES (2, -1000.125)`)
	r.run(r.config())
	contains(t, "the types after a longer number", commas(r.types("public.t")), "bare decimal(7,3)")
	r.sql(`INSERT INTO t (id, bare, d, clock) VALUES (3, 1e36, '0044-03-15 BC', '24:00')`)
	r.run(r.config())
	contains(t, "the types after values that ours lack", commas(r.types("public.t")), "bare text", "d text", "clock text", "at timestamptz")
	r.equal("the differences", r.differences(r.config()))

	schema, err := r.server.Feed("public.t").Schema(t.Context(), api.Head)
	ok(t, err)
	schema.Version, schema.Checks = 0, []api.Check{{Kind: api.CheckPattern, Columns: []string{"u"}, Value: ".*"}}
	_, err = r.server.Feed("public.t").SetSchema(t.Context(), schema)
	ok(t, err)
	r.sql(`ALTER TABLE t ADD more int`)
	r.run(r.config())
	r.sql(`ALTER TABLE t DROP u`)
	r.refused(r.config(), "keep its checks", "--drop-check")
}

func TestAWholeSchema(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TABLE a (id int PRIMARY KEY, secret text); CREATE TABLE keyless (id int); INSERT INTO a VALUES (1, 'x');
		CREATE TABLE child (PRIMARY KEY (id)) INHERITS (a); INSERT INTO child VALUES (2);
		CREATE TABLE p (id int PRIMARY KEY) PARTITION BY HASH (id); CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 1, REMAINDER 0)`)
	feeds := func() (names []string) {
		for feed, err := range r.server.Feeds(t.Context()) {
			ok(t, err)
			names = append(names, feed.Name)
		}
		return names
	}
	config := r.wholeSchema()
	r.refused(config, "public.keyless has no primary key", "--exclude public.keyless")
	r.refused(r.config("a"), "public.child inherits from public.a")
	r.equal("the feeds after the refusals", feeds())
	config.Exclude, config.Ignore = []string{"keyless"}, []string{"a.secret"}
	r.run(config)
	r.equal("the feeds", feeds(), "public.a", "public.child", "public.p")
	r.equal("a parent's own rows", r.log("public.a", "0"), `1={"id":1}`)

	r.sql(`CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1); CREATE TABLE unkeyed (id int)`,
		`INSERT INTO p VALUES (1)`, `DROP TABLE p`, `DROP TABLE keyless`)
	r.run(config)
	r.mirrors("public.later", "later")
	r.equal("a dropped table's feed", r.log("public.p", "0"), `1={"id":1}`)
	contains(t, "the status", commas(r.status()), "public.unkeyed not_mirrored: public.unkeyed has no primary key")

	// A feed that is left behind fails the run, and the rest go on. So do the application's updates.
	r.sql(`ALTER TABLE later DROP CONSTRAINT later_pkey`, `ALTER TABLE unkeyed ADD PRIMARY KEY (id)`, `INSERT INTO a VALUES (3)`)
	r.refused(r.config(), "public.later has no primary key")
	r.sql(`UPDATE later SET id = 2`)
	r.equal("the others", r.log("public.a", "1"), `3={"id":3}`)
	r.sql(`ALTER TABLE later ADD PRIMARY KEY (id)`)
	r.run(r.config())
	r.mirrors("public.later", "later")
	r.equal("the status once all is mended", r.status())

	r.sql(`ALTER TABLE a RENAME secret TO renamed`)
	r.refused(r.config(), "ignored column of public.a is now called renamed")
	more := r.config()
	more.Ignore, more.Exclude = []string{"a.renamed"}, []string{"later"}
	r.run(more)
	r.equal("the columns", r.types("public.a"), "id integer")
	if source := r.describe("public.later").Source; source.Exclusive || source.ID != "" {
		t.Errorf("an excluded table's feed has the source %+v", source)
	}
	r.equal("the published tables", []string{r.ask(`SELECT string_agg(tablename, ' ' ORDER BY tablename) FROM pg_publication_tables`)},
		"a child unkeyed")

	r.sql(`ALTER TABLE a RENAME renamed TO open`)
	more = r.config()
	more.Recopy = []string{"a"}
	r.run(more)
	r.equal("the columns, once the user has asked for all", r.types("public.a"), "id integer", "open text")
}

func TestQuietTablesCostOneWrite(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const tables = 20
	for i := range tables {
		r.sql(fmt.Sprintf(`CREATE TABLE t%d (id int PRIMARY KEY)`, i))
	}
	r.sql(`CREATE SCHEMA other; CREATE TABLE other.busy (id int)`)
	r.run(r.wholeSchema())
	before, reports := r.describe("public.t7").Source, r.source("public.t7").Revision
	r.follow(r.config())
	for range 3 {
		r.sql(`INSERT INTO other.busy VALUES (1)`)
		r.awaitCaughtUp()
	}
	if now := r.describe("public.t7").Source; now != before || r.source("public.t7").Revision == reports {
		t.Errorf("a quiet feed's source went from %+v to %+v", before, now)
	}
}

func TestThereIsNoPointDuringACopy(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY); INSERT INTO a VALUES (1)`)
	r.run(r.wholeSchema())
	first := r.describe("public.a").AsOf
	r.equal("the date of the first copy", []string{string(r.describe("public.b").AsOf), string(r.source("public.a").Point)},
		string(first), string(first))
	r.follow(r.config())
	r.awaitCaughtUp()

	blocker := r.connect() // An open transaction holds up the copy's snapshot.
	defer blocker.Close(t.Context())
	_, err := blocker.Exec(t.Context(), `BEGIN; SELECT pg_current_xact_id()`)
	ok(t, err)
	r.sql(`ALTER TABLE a ADD n int DEFAULT 7`, `INSERT INTO b VALUES (1)`)
	eventually(t, "the other table streams on", func() bool { return r.describe("public.b").Records == 1 && r.source("public.b").InGap })
	inside := api.AsOf(r.describe("public.b").AsOf)
	refusesTheGap := func() {
		if _, err := r.server.Feed("public.b").HeadAt(t.Context(), inside); !errors.Is(err, api.ErrInvalidRequest) {
			t.Errorf("a date inside the gap gave %v", err)
		}
	}
	refusesTheGap()

	second, synced := r.secondDatabase(), make(chan error, 1)
	go func() { synced <- second.trySync(false, "public.a", "public.b") }()
	eventually(t, "the sync waits", func() bool { return second.hasNoticed("Waiting") })
	r.equal("what it has meanwhile", []string{second.ask(`SELECT count(*) FROM b`)}, "0")
	_, err = blocker.Exec(t.Context(), `COMMIT`)
	ok(t, err)
	select {
	case err := <-synced:
		ok(t, err)
	case <-time.After(2 * time.Minute):
		t.Fatal("the sync is still waiting")
	}
	second.hasTablesOf(r, "a", "b")
	refusesTheGap()
}

func TestFeedsMoveToAnotherServerWithoutACopy(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TABLE busy (id int PRIMARY KEY); CREATE TABLE quiet (id int PRIMARY KEY)`)
	r.run(r.wholeSchema())
	r.sql(`INSERT INTO busy VALUES (1)`)
	r.run(r.config())
	backups := t.TempDir()
	r.command("backup", backups)
	r.killSealfeed()
	r.feedDir = t.TempDir()
	r.startSealfeed()
	r.command("restore", backups)

	r.sql(`INSERT INTO quiet VALUES (1)`)
	if quiet := r.run(r.wholeSchema())[1]; quiet.Changes != 1 || quiet.Copied != 0 {
		t.Errorf("the quiet table's summary is %+v", quiet)
	}
}

func TestAFeedOfTheLastReleaseGoesOn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b');
		CREATE PUBLICATION sealfeed FOR TABLE t WITH (publish_via_partition_root = true)`)
	lsn := r.ask(`SELECT lsn - '0/0' FROM pg_create_logical_replication_slot('sealfeed', 'pgoutput')`)
	position := fmt.Sprintf(`{"postgres":1,"database":%q,"slot":"sealfeed","lsn":%s,"copied":%[2]s,"membership":%s,"key":["id"],`+
		`"columns":["id 23","v 25"]}`,
		r.ask(`SELECT system_identifier || '/' || oid FROM pg_control_system(), pg_database WHERE datname = 'postgres'`), lsn,
		r.ask(`SELECT oid FROM pg_publication_rel`))
	feed := r.server.Feed("public.t")
	_, err := feed.Create(t.Context(), api.SettingsPatch{RequireVersion: new(true)})
	ok(t, err)
	stream, err := feed.Open(t.Context(), api.OpenRequest{})
	ok(t, err)
	_, err = stream.Append(t.Context(), []api.Record{
		{Key: "1", Version: 1, Form: api.JSON, Value: []byte(`{"id":1,"v":"a"}`)},
		{Key: "2", Version: 1, Form: api.JSON, Value: []byte(`{"id":2}`)},
	})
	ok(t, err)
	_, err = stream.Seal(t.Context(), api.SealRequest{Source: api.Source{Name: "PostgreSQL table public.t", Position: position, Revision: 1}})
	ok(t, err)

	r.sql(`UPDATE t SET v = 'x' WHERE id = 1`, `UPDATE t SET v = 'y' WHERE id = 1`)
	r.run(r.config("t"))
	r.equal("every change, and the row that a migration had left behind", r.log("public.t", "1"),
		`1={"id":1,"v":"x"}`, `1={"id":1,"v":"y"}`, `2={"id":2,"v":"b"}`)
	r.equal("the types", r.types("public.t"), "id integer", "v text")
}

func TestNewerServers(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	isAtLeast := func(version int) bool {
		return r.ask(fmt.Sprint(`current_setting('server_version_num')::int >= `, version*1_00_00)) == "true"
	}
	r.sql(`CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED); ALTER TABLE t REPLICA IDENTITY FULL;
		INSERT INTO t VALUES (1)`)
	config := r.config("t")
	if isAtLeast(18) {
		r.refused(config, "generated column twice", "ALTER TABLE public.t REPLICA IDENTITY DEFAULT")
		r.sql(`UPDATE t SET id = 2`, `ALTER TABLE t REPLICA IDENTITY DEFAULT`)
	}
	if isAtLeast(17) {
		config.DSN += "&transaction_timeout=300"
		config.Observer = slowCopy{r}
	}
	r.run(config)
	r.sql(`UPDATE t SET id = 3`)
	r.run(config)
	r.equal("the differences", r.differences(config))
	if isAtLeast(17) {
		r.equal("whether the slot survives a failover", []string{r.ask(`SELECT failover FROM pg_replication_slots WHERE NOT temporary`)}, "true")
	}

	r.sql(`ALTER SYSTEM SET synchronous_standby_names = 'ANY 1 (replica, *)'`, `SELECT pg_reload_conf()`)
	eventually(t, "the setting holds", func() bool { return r.ask(`current_setting('synchronous_standby_names')`) != "" })
	r.refused(config, "synchronous_standby_names", "by name")
}

// slowCopy makes the transaction of a copy last a second.
type slowCopy struct{ *rig }

func (slowCopy) Copying(string, int64, int64, bool) { time.Sleep(time.Second / 2) }

func TestJSONKeysThatLookAlikeStayApart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TABLE t (id jsonb PRIMARY KEY); INSERT INTO t VALUES ('1'), ('"1"'), ('"\"1\""'), ('"x"')`)
	r.run(r.config("t"))
	r.mirrors("public.t", "t")
	r.sql(`DELETE FROM t WHERE id = '"1"'`)
	r.run(r.config())
	r.mirrors("public.t", "t")
}
