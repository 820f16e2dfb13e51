//go:build cdc

package postgres

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
)

func TestARowIsTheSameFromTheCopyAndTheStream(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE DOMAIN amount AS numeric; CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE "Odd one" (
		shop text, at timestamptz, nothing text, yes bool, big int8, f float8, nan float4, n amount, j json, jb jsonb, raw bytea, d date,
		ts timestamp, span interval, tags text[], grid amount[], docs jsonb[], m mood, "say ""hi""" text, secret text,
		twice int8 GENERATED ALWAYS AS (big / 2) STORED, PRIMARY KEY (shop, at))`,
		`INSERT INTO "Odd one" VALUES ('A<"', '2026-03-01 12:00:00.25+02', NULL, true, 9223372036854775807, 0.1::float8 + 0.2, 'NaN', 1.50,
		'{"b": 1, "a": [1.0]}', '"x"', '\x00ff', '2026-03-01', '2026-03-01 01:02:03', '1 day 2 hours', '{a,NULL,"NULL"}', '{{1.0},{2}}',
		ARRAY['{"k": null}'::jsonb], 'ok', E'é\n', 'hidden')`)
	config := r.config(`"Odd one"=odd`)
	config.Ignore = []string{`public."Odd one".secret`}
	r.run(config)
	r.sql(`UPDATE "Odd one" SET secret = 'other'`)
	r.run(config)

	want := `["A<\"","2026-03-01T10:00:00.25Z"]={"shop":"A<\"","at":"2026-03-01T10:00:00.25Z","nothing":null,"yes":true,` +
		`"big":9223372036854775807,"f":0.30000000000000004,"nan":"NaN","n":1.50,"j":{"b":1,"a":[1.0]},"jb":"x","raw":"AP8=","d":"2026-03-01",` +
		`"ts":"2026-03-01T01:02:03","span":"P1DT2H","tags":["a",null,"NULL"],"grid":[[1.0],[2]],"docs":[{"k":null}],"m":"ok","say \"hi\"":"é\n"}`
	if got := r.log("odd", "0"); len(got) != 2 || got[0] != want || got[1] != want {
		t.Errorf("the copy and the stream gave\n%s\nwant twice\n%s", strings.Join(got, "\n"), want)
	}
	r.noticed("generated", "twice")
	r.refused(r.config(`"Odd one"=odd`), "ignoring the columns (secret)", `--recopy public."Odd one"`)
}

func TestChanges(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b'); CREATE TABLE later (id int PRIMARY KEY)`)
	config := r.config("t")
	r.run(config)

	r.sql(`UPDATE t SET v = 'x' WHERE id = 1; UPDATE t SET v = 'y' WHERE id = 1`, `BEGIN; DELETE FROM t; ROLLBACK`,
		`UPDATE t SET id = 3 WHERE id = 2`, `DELETE FROM t WHERE id = 1`)
	r.run(config)
	r.run(config)
	r.equal("each key's last change of each transaction", r.log("public.t", "1"), `1={"id":1,"v":"y"}`, `2=`, `3={"id":3,"v":"b"}`, `1=`)

	head, err := r.server.Feed("public.t").Head(t.Context())
	ok(t, err)
	r.sql(`INSERT INTO t VALUES (4, 'd')`, `INSERT INTO t VALUES (5, 'e'); TRUNCATE t; INSERT INTO t VALUES (3, 'again')`,
		`ALTER TABLE t ADD COLUMN w int, DROP COLUMN v; INSERT INTO t VALUES (6, 7)`, `INSERT INTO later VALUES (1)`)
	config = r.config("t", "later")
	r.run(config)
	r.equal("a truncate and new columns", r.log("public.t", head.Cursor), `4={"id":4,"v":"d"}`,
		`3={"id":3,"v":"again"}`, `4=`, `3={"id":3,"w":null}`, `6={"id":6,"w":7}`)
	r.noticed("public.t has other columns")
	r.equal("a table that is named later", r.log("public.later", "0"), `1={"id":1}`)

	// Other writers are kept out, and --check and --recopy deal with one that poses as the connector.
	stray := api.Record{Key: "9", Version: 1, Form: api.JSON, Value: []byte(`{"id":9}`)}
	if _, err := r.server.Feed("public.t").Append(t.Context(), []api.Record{stray}); !errors.Is(err, api.ErrInvalidRequest) {
		t.Errorf("a plain append gave %v", err)
	}
	r.tamper("public.t", api.Record{Key: "6", Version: 1 << 50, Form: api.Tombstone}, stray,
		api.Record{Key: "3", Version: 1 << 50, Form: api.JSON, Value: []byte(`{"id":3}`)})
	r.equal("the check", r.differences(config), "3 different", "6 missing", "9 extra")
	config.Recopy = []string{"t"}
	if copied := r.run(config)[0].Copied; copied != 3 {
		t.Errorf("the repair wrote %d records, want 3", copied)
	}
	r.sql(`UPDATE t SET w = 8 WHERE id = 6`)
	r.run(r.config("t", "later"))
	r.mirrors("public.t", "t")
}

func TestUnchangedLargeColumnsAreKept(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TABLE t (id int PRIMARY KEY, n int, body text)`,
		`INSERT INTO t SELECT i, 0, `+large("i", 100_000)+` FROM generate_series(1, 5) i`)
	config := r.config("t")
	r.run(config)
	original := r.ask(`SELECT body FROM t WHERE id = 1`)

	// Someone copies the connector's records, header and all, and changes them.
	for _, key := range []string{"2", "3", "4"} {
		record, err := r.server.Feed("public.t").Latest(t.Context(), key, api.Head)
		ok(t, err)
		record.Value = []byte(`{"id":` + key + `,"n":0,"body":"` + strings.Repeat("forged", 500) + `"}`)
		r.tamper("public.t", record)
	}
	r.sql(`UPDATE t SET n = 1`, `UPDATE t SET id = 11 WHERE id = 1; UPDATE t SET n = 2 WHERE id = 11`,
		`UPDATE t SET body = 'short' WHERE id = 11`,
		`UPDATE t SET id = 13 WHERE id = 3`, `INSERT INTO t VALUES (3, 0, `+large("99", 5000)+`)`, `UPDATE t SET id = 14 WHERE id = 4`)
	r.run(config)
	r.mirrors("public.t", "t")
	contains(t, "the history, though the table has moved on", strings.Join(r.log("public.t", "4"), "\n"),
		`1={"id":1,"n":1,"body":"`+original, `11={"id":11,"n":2,"body":"`+original)
}

func TestALargeColumnIsNotFilledFromBeforeAMigration(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, name := range []string{"converted", "replaced"} {
		r.sql(`CREATE TABLE `+name+` (id int PRIMARY KEY, n int, body text)`,
			`INSERT INTO `+name+` (id, body) VALUES (1, `+large("1", 10_000)+`)`)
	}
	config := r.config("converted", "replaced")
	r.run(config)
	r.sql(`ALTER TABLE converted ALTER body TYPE varchar USING upper(body)`,
		`ALTER TABLE replaced ADD next text`, `UPDATE replaced SET next = upper(body)`,
		`ALTER TABLE replaced DROP body`, `ALTER TABLE replaced RENAME next TO body`,
		`UPDATE converted SET n = 1; UPDATE replaced SET n = 1`)
	r.run(config)
	r.equal("the keys that differ", r.differences(config))
}

func TestARowThatIsTooLarge(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TABLE t (id text PRIMARY KEY, n int, a text, b text)`, `INSERT INTO t VALUES ('k', 0, `+large("1", 5000)+`, '')`)
	config := r.config("t")
	r.run(config)
	r.sql(`UPDATE t SET a = `+large("2", 5000)+`, b = `+large("3", 1_100_000), `INSERT INTO t VALUES ('', 0, '', '')`)
	r.refused(config, "public.t", `"k"`, "largest column is b", "--dead-letter")

	config.DeadLetter = "dead"
	r.run(config)
	dead := r.log("dead", "0")
	if len(dead) != 2 {
		t.Fatalf("the dead letters are %q", dead)
	}
	contains(t, "the dead letters", strings.Join(dead, "\n"), `k={"table":"public.t"`, `"largest_column":"b"`, "its key is empty")

	// The feed's record of the row is from before the change that was set aside, so it must not fill in column a.
	r.sql(`UPDATE t SET b = '' WHERE id = 'k'`, `DELETE FROM t WHERE id = ''`)
	r.run(r.config("t"))
	r.mirrors("public.t", "t")
}

// stopAtWarning ends a run when it is about to split a transaction for the second time.
type stopAtWarning struct {
	*rig
	warnings int
	stop     func()
}

func (s *stopAtWarning) Notice(text string) {
	s.rig.Notice(text)
	if s.warnings++; s.warnings == 2 {
		s.stop()
	}
}

func TestLargeTransactions(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TABLE t (id int PRIMARY KEY, v int)`)
	config := r.config("t")
	config.limits = limits{commitRecords: 1000, bufferBytes: 10_000}
	r.run(config)

	r.sql(`INSERT INTO t VALUES (0, 0)`, `INSERT INTO t SELECT generate_series(1, 1000), 0`)
	r.run(config)
	if commits := r.records("public.t", api.PageQuery{From: "2"}); len(commits) != 1000 || commits[999].Commit != 3 {
		t.Errorf("a transaction that just fits in a commit was not given one")
	}

	for _, statement := range []string{`INSERT INTO t SELECT generate_series(1001, 4500), 1`, `TRUNCATE t; INSERT INTO t VALUES (-1, 2)`} {
		r.sql(statement)
		for interruptions := 0; ; interruptions++ {
			ctx, cancel := context.WithCancel(t.Context())
			config.Observer = &stopAtWarning{rig: r, stop: cancel}
			_, err := Run(ctx, r.server, config)
			cancel()
			if err == nil && interruptions >= 2 {
				break
			}
			if !errors.Is(err, context.Canceled) || interruptions > 10 {
				t.Fatalf("after %d interruptions the run gave %v", interruptions, err)
			}
		}
		r.mirrors("public.t", "t")
		r.writtenOnce("public.t")
	}
	r.noticed("too large for one commit")

	r.sql(`INSERT INTO t SELECT generate_series(1, 2500), 3`)
	config.Observer, config.Recopy = r, []string{"t"}
	r.run(config)
	r.mirrors("public.t", "t")

	// A copy of several commits takes the feed from one schema to the next, and compares on disk.
	r.sql(`ALTER TABLE t ALTER v TYPE bool USING v > 2, ALTER id TYPE numeric(6, 1)`, `DELETE FROM t WHERE id = 7`)
	config.Recopy, config.limits.compareBytes = nil, 10_000
	r.run(config)
	r.mirrors("public.t", "t")
	r.equal("the types", r.types("public.t"), "id decimal(6,1)", "v boolean")
	r.sql(`UPDATE t SET v = false WHERE id = 9`)
	r.equal("the differences", r.differences(config), "9.0 different")
}

func TestPartitionsThatChangeOutsideTheStream(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
		CREATE TABLE p0 PARTITION OF p FOR VALUES FROM (0) TO (10); INSERT INTO p VALUES (1, 'a'), (2, 'b')`)
	config := r.config("p")
	r.run(config)
	r.sql(`CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (10) TO (20)`, `UPDATE p SET id = 11 WHERE id = 1`)
	r.run(config)
	r.equal("notices after a new, empty partition", r.notices)
	r.mirrors("public.p", "p")
	r.sql(`CREATE TABLE p2 (v text, id int PRIMARY KEY); INSERT INTO p2 VALUES ('c', 21)`)
	for _, change := range []string{
		`ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (20) TO (30)`, `TRUNCATE p1`, `DROP TABLE p0`,
		`CREATE TABLE p3 PARTITION OF p FOR VALUES FROM (30) TO (40); INSERT INTO p VALUES (31, 'brief'); DROP TABLE p3`,
		`CREATE TABLE p4 PARTITION OF p FOR VALUES FROM (40) TO (50); INSERT INTO p VALUES (41, 'brief'); COMMIT; TRUNCATE p4`,
		`CREATE TABLE p5 (LIKE p); INSERT INTO p5 VALUES (51, 'before'); ALTER TABLE p ATTACH PARTITION p5 FOR VALUES FROM (50) TO (60)`,
		`ALTER TABLE p DETACH PARTITION p5; UPDATE p5 SET v = 'apart'; ALTER TABLE p ATTACH PARTITION p5 FOR VALUES FROM (50) TO (60)`,
	} {
		r.sql(change)
		r.run(config)
		r.mirrors("public.p", "p")
	}
}

func TestFollowing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE busy (id int)`)
	config := r.config("t")
	stop := r.follow(config)
	r.awaitCaughtUp()
	r.sql(`INSERT INTO busy SELECT generate_series(1, 10000)`)
	r.awaitCaughtUp() // A quiet table does not hold the WAL.

	r.refused(config, "another process is using the slot sealfeed")
	if _, err := Drop(t.Context(), r.server, config); err == nil {
		t.Error("the slot was dropped under its runner")
	}

	r.stopPostgres() // It would wait for ever for a client that confirmed nothing.
	r.startPostgres()
	r.sql(`INSERT INTO t VALUES (1)`)
	r.awaitCaughtUp()
	r.mirrors("public.t", "t")

	r.sql(`DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (2)`)
	r.awaitCaughtUp()
	r.mirrors("public.t", "t")

	r.equal("the status while it runs", r.status())
	ok(t, stop())
	contains(t, "the status once it has stopped", commas(r.status()), "public.t source_stopped", "slot sealfeed", "MB of WAL")
}
