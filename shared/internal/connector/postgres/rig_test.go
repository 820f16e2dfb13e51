//go:build cdc

package postgres

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

const password = "s3cret-word"

// command is the path of the sealfeed binary.
var command string

// blankCluster is the folder of a new cluster, which each test copies, since initdb is slow.
var blankCluster struct {
	sync.Once
	dir string
}

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "sealfeed-cdc")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	for _, entry := range os.Environ() { // Nothing in the shell may point the tests at another server.
		if name, _, _ := strings.Cut(entry, "="); name != "PG_BIN" && (strings.HasPrefix(name, "PG") || strings.HasPrefix(name, "SEALFEED_")) {
			os.Unsetenv(name)
		}
	}
	command, blankCluster.dir = filepath.Join(dir, "sealfeed"), filepath.Join(dir, "blank")
	if out, err := exec.Command("go", "build", "-o", command, "github.com/sealfeed/sealfeed/cmd/sealfeed").CombinedOutput(); err != nil {
		log.Panicf("%v: %s", err, out)
	}
	m.Run()
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for a condition, for far longer than it should take.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for range 6000 {
		if holds() {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	t.Fatal("gave up waiting until", what)
}

// rig is a PostgreSQL cluster and a Sealfeed server of one test's own, on loopback.
type rig struct {
	testing.TB
	pgDir, feedDir string
	pgPort         int
	database       string
	settings       []string
	url            string
	sealfeed       *exec.Cmd
	server         *client.Client

	mu      sync.Mutex
	notices []string
}

func newRig(t testing.TB, settings ...string) *rig {
	// PostgreSQL refuses to run as root, and another user cannot enter a test's TempDir.
	dir, err := os.MkdirTemp("", "sealfeed-pg")
	ok(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	ok(t, os.Chmod(dir, 0o777))
	r := &rig{TB: t, pgDir: filepath.Join(dir, "data"), feedDir: t.TempDir(), pgPort: freePort(t), settings: settings}
	r.database = "postgres"
	r.url = fmt.Sprint("http://127.0.0.1:", freePort(t))
	r.server, err = client.New(r.url)
	ok(t, err)
	blankCluster.Do(func() {
		r.runProgram("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C", r.pgDir)
		ok(t, os.Rename(r.pgDir, blankCluster.dir))
	})
	ok(t, exec.Command("cp", "-a", blankCluster.dir, r.pgDir).Run())
	r.startPostgres()
	t.Cleanup(r.crashPostgres)
	r.startSealfeed()
	t.Cleanup(r.killSealfeed)
	return r
}

var ports struct {
	sync.Mutex
	last int
}

// freePort returns a port below those that the kernel hands out, so that it stays free while its server restarts.
func freePort(t testing.TB) int {
	ports.Lock()
	defer ports.Unlock()
	for range 1000 {
		ports.last++
		port := 20_000 + (os.Getpid()*100+ports.last)%10_000
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			ok(t, listener.Close())
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

func (r *rig) program(name string, args ...string) *exec.Cmd {
	if os.Getenv("PG_BIN") == "" {
		r.Fatal("PG_BIN is not set: run these tests with make test-cdc")
	}
	cmd := exec.Command(filepath.Join(os.Getenv("PG_BIN"), name), args...)
	cmd.Dir = filepath.Dir(r.pgDir)
	if os.Geteuid() == 0 {
		const nobody = 65534
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (r *rig) runProgram(name string, args ...string) {
	r.Helper()
	if out, err := r.program(name, args...).CombinedOutput(); err != nil {
		serverLog, _ := os.ReadFile(r.pgDir + ".log")
		r.Fatalf("%s: %v\n%s\n%s", name, err, out, serverLog)
	}
}

func (r *rig) startPostgres() {
	// The last few are as awkward as a server's defaults can be.
	settings := append([]string{
		fmt.Sprint("port=", r.pgPort), "listen_addresses=127.0.0.1", "unix_socket_directories=''", "wal_level=logical", "fsync=off",
		"TimeZone=Asia/Kathmandu", "DateStyle=German", "bytea_output=escape", "extra_float_digits=-3",
	}, r.settings...)
	r.runProgram("pg_ctl", "start", "--wait", "-t", "120", "-D", r.pgDir, "-l", r.pgDir+".log", "-o", "-c "+strings.Join(settings, " -c "))
}

// crashPostgres ends the server with no checkpoint, so that it must recover, and its slots fall back.
func (r *rig) crashPostgres() {
	r.runProgram("pg_ctl", "stop", "--wait", "-m", "immediate", "-D", r.pgDir)
}

func (r *rig) stopPostgres() { r.runProgram("pg_ctl", "stop", "--wait", "-m", "fast", "-D", r.pgDir) }

func (r *rig) startSealfeed() {
	r.sealfeed = exec.Command(command, "serve", "--dir", r.feedDir, "--listen", strings.TrimPrefix(r.url, "http://"), "--log-level", "error")
	r.sealfeed.Stderr = os.Stderr
	stdout, err := r.sealfeed.StdoutPipe()
	ok(r, err)
	ok(r, r.sealfeed.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	ok(r, err)
}

func (r *rig) killSealfeed() { kill(r.sealfeed) }

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill() // It may have ended.
	_ = cmd.Wait()
}

// snapshotOf copies the folder of a stopped server, and returns the function that puts the copy back.
func (r *rig) snapshotOf(dir string) (restore func()) {
	saved := filepath.Join(r.TempDir(), "saved")
	ok(r, exec.Command("cp", "-a", dir, saved).Run())
	return func() {
		ok(r, os.RemoveAll(dir))
		ok(r, exec.Command("cp", "-a", saved, dir).Run())
	}
}

func (r *rig) dsn(user string) string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/%s?sslmode=disable", user, password, r.pgPort, r.database)
}

// secondDatabase makes another database in the cluster, and returns a rig that talks to that.
func (r *rig) secondDatabase() *rig {
	r.sql(`CREATE DATABASE second`)
	return &rig{TB: r.TB, pgDir: r.pgDir, pgPort: r.pgPort, database: "second", url: r.url, server: r.server}
}

func (r *rig) describe(feed string) api.Feed {
	r.Helper()
	info, err := r.server.Feed(feed).Describe(r.Context())
	ok(r, err)
	return info
}

// source returns the last report of a feed's source.
func (r *rig) source(feed string) api.SourceState {
	r.Helper()
	state, err := r.server.Source(r.Context(), r.describe(feed).Source.ID)
	ok(r, err)
	return state
}

// types returns a feed's columns as "name type".
func (r *rig) types(feed string) (columns []string) {
	r.Helper()
	schema, err := r.server.Feed(feed).Schema(r.Context(), api.Head)
	ok(r, err)
	for _, c := range schema.Columns {
		columns = append(columns, c.Name+" "+string(c.Type))
	}
	return columns
}

// status returns what needs attention, as "feed kind: detail".
func (r *rig) status() (items []string) {
	r.Helper()
	for item, err := range r.server.Status(r.Context()) {
		ok(r, err)
		items = append(items, fmt.Sprintf("%s %s: %s", item.Feed, item.Kind, item.Detail))
	}
	return items
}

func (r *rig) wholeSchema() Config {
	return Config{DSN: r.dsn("postgres"), Schemas: []string{"public"}, Observer: r}
}

func (r *rig) connect() *pgx.Conn {
	r.Helper()
	db, err := pgx.Connect(r.Context(), r.dsn("postgres"))
	ok(r, err)
	return db
}

// sql runs each argument as one transaction.
func (r *rig) sql(transactions ...string) {
	r.Helper()
	db := r.connect()
	defer db.Close(r.Context())
	for _, statements := range transactions {
		_, err := db.Exec(r.Context(), statements)
		ok(r, err)
	}
}

func (r *rig) ask(query string) (answer string) {
	r.Helper()
	db := r.connect()
	defer db.Close(r.Context())
	ok(r, db.QueryRow(r.Context(), "SELECT coalesce(("+query+")::text, '')").Scan(&answer))
	return answer
}

// cli makes the command line `sealfeed cdc postgres …`.
func (r *rig) cli(args ...string) *exec.Cmd {
	return exec.Command(command, append([]string{"cdc", "postgres", "--url", r.url, "--dsn", r.dsn("postgres")}, args...)...)
}

// command runs another of sealfeed's commands.
func (r *rig) command(args ...string) {
	r.Helper()
	if out, err := exec.Command(command, append(args, "--url", r.url)...).CombinedOutput(); err != nil {
		r.Fatalf("%s: %v: %s", args, err, out)
	}
}

func (r *rig) hasNoticed(part string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Contains(strings.Join(r.notices, "\n"), part)
}

func (r *rig) Notice(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notices = append(r.notices, text)
}

func (r *rig) Copying(string, int64, int64, bool) {}
func (r *rig) Lag(int64, time.Duration)           {}

func (r *rig) noticed(parts ...string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	contains(r, "the notices", strings.Join(r.notices, "\n"), parts...)
}

func contains(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s: %q is not in %q", what, part, text)
		}
	}
}

func (r *rig) config(tables ...string) Config {
	return Config{DSN: r.dsn("postgres"), Tables: tables, Observer: r}
}

func (r *rig) run(config Config) []Summary {
	r.Helper()
	summaries, err := Run(r.Context(), r.server, config)
	ok(r, err)
	return summaries
}

// follow runs the connector in the background. Stop returns what it ended with.
func (r *rig) follow(config Config) (stop func() error) {
	ctx, cancel := context.WithCancel(r.Context())
	ended := make(chan error, 1)
	config.Follow, config.limits.checkpoint = true, 200*time.Millisecond
	go func() {
		_, err := Run(ctx, r.server, config)
		ended <- err
	}()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	r.Cleanup(func() { _ = stop() })
	return stop
}

// awaitCaughtUp waits until the slot has confirmed all that has been committed, and the feeds are complete.
func (r *rig) awaitCaughtUp() {
	r.Helper()
	now, since := r.ask(`SELECT pg_logical_emit_message(true, 'test', '')`), api.Instant(time.Now())
	defer eventually(r, "there is a later point", func() bool {
		for feed, err := range r.server.Feeds(r.Context()) {
			if ok(r, err); feed.Source.ID != "" {
				return since.Before(r.source(feed.Name).Point)
			}
		}
		return false
	})
	eventually(r, "the slot is at "+now, func() bool {
		return r.ask(`SELECT confirmed_flush_lsn >= '`+now+`' FROM pg_replication_slots WHERE slot_name = 'sealfeed'`) == "true"
	})
}

func (r *rig) refused(config Config, says ...string) {
	r.Helper()
	_, err := Run(r.Context(), r.server, config)
	if err == nil {
		r.Fatalf("the run succeeded, but should have said %q", says)
	}
	contains(r, "the error", err.Error(), says...)
}

func (r *rig) differences(config Config) (all []string) {
	r.Helper()
	ok(r, Check(r.Context(), r.server, config, func(d Difference) error {
		all = append(all, d.Key+" "+string(d.Problem))
		return nil
	}))
	return all
}

func (r *rig) records(feed string, q api.PageQuery) (all []api.Record) {
	r.Helper()
	for record, err := range r.server.Feed(feed).Records(r.Context(), q) {
		ok(r, err)
		all = append(all, record)
	}
	return all
}

// log returns a feed's records after a commit as "key=value", with no value for a tombstone.
func (r *rig) log(feed string, from api.Position) (lines []string) {
	r.Helper()
	for _, record := range r.records(feed, api.PageQuery{From: from}) {
		lines = append(lines, record.Key+"="+string(record.Value))
	}
	return lines
}

func (r *rig) equal(what string, got []string, want ...string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("%s:\n got %.300q\nwant %.300q", what, got, want)
	}
}

// mirrors checks that a feed has just the rows of a table, by PostgreSQL's own rendering of them as JSON.
func (r *rig) mirrors(feed, table string) {
	r.Helper()
	canonical := func(text []byte) string {
		var value map[string]json.RawMessage
		ok(r, json.Unmarshal(text, &value))
		sorted, err := json.Marshal(value)
		ok(r, err)
		return string(bytes.ReplaceAll(sorted, []byte(" "), nil))
	}
	var got, want []string
	for _, record := range r.records(feed, api.PageQuery{Mode: api.Latest}) {
		if record.Form != api.Tombstone {
			got = append(got, canonical(record.Value))
		}
	}
	for line := range strings.Lines(r.ask(`SELECT string_agg(to_jsonb(t)::text, E'\n') FROM ` + table + ` t`)) {
		want = append(want, canonical([]byte(line)))
	}
	slices.Sort(got)
	slices.Sort(want)
	for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
		got, want = got[1:], want[1:]
	}
	r.equal("from its first difference, the feed "+feed, got[:min(len(got), 3)], want[:min(len(want), 3)]...)
}

// writtenOnce checks that no key has two records of one version.
func (r *rig) writtenOnce(feed string) {
	r.Helper()
	seen := map[string]bool{}
	for _, record := range r.records(feed, api.PageQuery{NoPayload: true}) {
		id := fmt.Sprint(record.Key, " at version ", record.Version)
		if seen[id] {
			r.Fatalf("the feed %s has key %s twice", feed, id)
		}
		seen[id] = true
	}
}

// tamper writes records behind the connector's back, as a seal with its own source can.
func (r *rig) tamper(feed string, records ...api.Record) {
	r.Helper()
	source := r.describe(feed).Source
	var p position
	ok(r, json.Unmarshal([]byte(source.Position), &p))
	ok(r, p.LSN.Scan(r.source(feed).Position))
	text, err := jsonv2.Marshal(p)
	ok(r, err)
	source.Position, source.Revision = string(text), source.Revision+1
	stream, err := r.server.Feed(feed).Open(r.Context(), api.OpenRequest{})
	ok(r, err)
	_, err = stream.Append(r.Context(), records)
	ok(r, err)
	_, err = stream.Seal(r.Context(), api.SealRequest{Source: source})
	ok(r, err)
}

// large is SQL for text of about that many bytes, which does not compress into a row.
func large(seed string, size int) string {
	return fmt.Sprintf("(SELECT string_agg(md5(%s::text || n), '') FROM generate_series(1, %d) n)", seed, size/32)
}
