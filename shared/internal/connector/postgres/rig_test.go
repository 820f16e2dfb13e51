//go:build cdc

package postgres

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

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
