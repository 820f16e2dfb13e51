//go:build cdc

package postgres

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func TestChecksSayTheCureAndChangeNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "wal_level=replica")
	r.sql(`CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE keyless (id int); CREATE VIEW v AS SELECT 1;
		CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE); CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY);
		CREATE TABLE anonymous (id int PRIMARY KEY); ALTER TABLE anonymous REPLICA IDENTITY NOTHING;
		CREATE TABLE p (id int PRIMARY KEY) PARTITION BY HASH (id); CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		ALTER TABLE p0 REPLICA IDENTITY NOTHING; CREATE ROLE app LOGIN`)
	r.refused(r.config("t"), "wal_level is replica", "ALTER SYSTEM SET wal_level = logical")
	r.stopPostgres()
	r.settings = nil
	r.startPostgres()

	for table, says := range map[string]string{
		"absent": "no table", "keyless": "no primary key", "v": "not a table", "deferred": "NOT DEFERRABLE", "unlogged": "SET LOGGED",
		"anonymous": "ALTER TABLE public.anonymous REPLICA IDENTITY DEFAULT", "p": "ALTER TABLE public.p0 REPLICA IDENTITY DEFAULT",
		"public.t=other": "named twice", "t=a b": "=FEED",
	} {
		r.refused(r.config("t", table), says)
	}
	config := r.config("t")
	for column, says := range map[string]string{"t.id": "in the key", "t.absent": "does not have", "keyless.id": "no --table"} {
		config.Ignore = []string{column}
		r.refused(config, says)
	}
	config = r.config("t")
	config.DSN = r.dsn("app")
	for _, cure := range []string{
		"ALTER ROLE app REPLICATION", "GRANT SELECT ON public.t TO app", "GRANT CREATE ON DATABASE postgres TO app",
	} {
		r.refused(config, cure)
		r.sql(cure)
	}
	byOwner := "CREATE PUBLICATION sealfeed WITH (publish_via_partition_root = true); ALTER PUBLICATION sealfeed ADD TABLE ONLY public.t"
	r.refused(config, byOwner)

	if made := r.ask(`(SELECT count(*) FROM pg_replication_slots) + (SELECT count(*) FROM pg_publication)`); made != "0" {
		t.Errorf("the refused runs made %s slots and publications", made)
	}
	for feed := range r.server.Feeds(t.Context()) {
		t.Errorf("the refused runs made the feed %q", feed.Name)
	}
	r.sql(byOwner, `INSERT INTO t VALUES (1)`)
	r.run(config)
	r.mirrors("public.t", "t")
}

func TestAGapIsAnErrorWithItsCure(t *testing.T) {
	t.Parallel()
	insert := `INSERT INTO t SELECT coalesce(max(id), 0) + 1, md5(random()::text) FROM t`
	for name, c := range map[string]struct {
		cause func(*rig)
		says  string
	}{
		"a lost slot": {func(r *rig) {
			dropped, err := Drop(r.Context(), r.server, r.config())
			if ok(r, err); dropped != (Dropped{true, true}) {
				r.Errorf("dropped %+v", dropped)
			}
		}, "the slot sealfeed is gone"},
		"a recreated feed": {func(r *rig) {
			ok(r, r.server.Feed("public.t").Delete(r.Context()))
			_, err := r.server.Feed("public.t").Create(r.Context(), api.SettingsPatch{RequireVersion: new(true)})
			ok(r, err)
		}, "has no position"},
		"a table that left the publication for a while": {func(r *rig) {
			r.sql(`ALTER PUBLICATION sealfeed DROP TABLE t`, insert, `ALTER PUBLICATION sealfeed ADD TABLE t`)
		}, "unpublished"},
		"a restored feed": {func(r *rig) {
			r.killSealfeed()
			restore := r.snapshotOf(r.feedDir)
			r.startSealfeed()
			r.sql(insert)
			r.run(r.config("t"))
			r.killSealfeed()
			restore()
			r.startSealfeed()
		}, "behind the slot"},
		"a restored database": {func(r *rig) {
			r.goBack(`SELECT pg_switch_wal()`, insert)
		}, "restored"},
		"a restored database that has since written more WAL": {func(r *rig) {
			r.goBack(insert)
			r.sql(`CREATE TABLE other AS SELECT 1`, insert, `SELECT pg_switch_wal()`)
		}, "restored"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.sql(`CREATE TABLE t (id int PRIMARY KEY, v text)`, insert)
			config := r.config("t")
			r.run(config)
			r.awaitIdleSlot()
			c.cause(r)
			r.sql(insert)
			r.refused(config, c.says, "--recopy public.t")

			config.Recopy = []string{"t"}
			r.run(config)
			r.sql(`UPDATE t SET v = 'later'`)
			r.run(r.config("t"))
			r.mirrors("public.t", "t")
		})
	}
}

func (r *rig) awaitIdleSlot() {
	eventually(r, "the slot is free", func() bool { return r.ask(`SELECT count(*) FROM pg_replication_slots WHERE active`) == "0" })
}

// goBack mirrors some transactions, and then puts PostgreSQL's files back as they were before those.
func (r *rig) goBack(transactions ...string) {
	r.stopPostgres()
	restore := r.snapshotOf(r.pgDir)
	r.startPostgres()
	r.sql(transactions...)
	r.run(r.config("t"))
	r.stopPostgres()
	restore()
	r.startPostgres()
}

func TestTheCommandLine(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY); INSERT INTO a VALUES (1)`)
	exits := func(code int, args string, says ...string) {
		t.Helper()
		cmd := r.cli(strings.Fields(args)...)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != code || strings.Contains(string(out), password) {
			t.Errorf("%s exited with %d, want %d, and printed %s", args, cmd.ProcessState.ExitCode(), code, out)
		}
		contains(t, args, string(out), says...)
	}
	_, err := r.server.Feed("used").Create(t.Context(), api.SettingsPatch{RequireVersion: new(true)})
	ok(t, err)
	_, err = r.server.Feed("used").Append(t.Context(), []api.Record{{Key: "mine", Version: 1, Value: []byte("x")}}, client.Sealed())
	ok(t, err)

	exits(2, "", "--table")
	exits(2, r.dsn("postgres"), "--dsn")
	exits(1, "--table a=used", "already has records")
	exits(0, "--table a --table b=people", `{"table":"public.a","feed":"public.a","copied":1,"changes":0,`, "Read 1 row of public.a")
	exits(1, "--table a", "also carries public.b", "DROP TABLE public.b")
	exits(1, "--table a --slot other", "not through the slot other")
	exits(0, "--table a --check")
	r.sql(`INSERT INTO a VALUES (2)`)
	exits(1, "--table a --check", `"key":"2","problem":"missing"`, "1 keys differ")
	load := exec.Command(command, "load", "people", "-", "--key", "id", "--url", r.url)
	load.Stdin = strings.NewReader("id\n1\n")
	out, _ := load.CombinedOutput()
	contains(t, "a load into a mirrored feed", string(out), "mirrors", "no other writes")
	exits(0, "", `{"table":"public.a","feed":"public.a","copied":0,"changes":1,`, `"feed":"people"`)
	exits(0, "--drop", `{"slot":true,"publication":true}`)
	if r.describe("people").Source.Exclusive {
		t.Error("the feed still refuses other writers")
	}
	exits(0, "--drop", `{"slot":false,"publication":false}`)

	for _, dsn := range []string{"postgres://u:" + password + "%zz@127.0.0.1:x/db", r.dsn("nobody")} {
		config := r.config("a")
		config.DSN = dsn
		if _, err := Run(t.Context(), r.server, config); err == nil || strings.Contains(err.Error(), password) {
			t.Errorf("a bad DSN gave %v", err)
		}
	}
}
