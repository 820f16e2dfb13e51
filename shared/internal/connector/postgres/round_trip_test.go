//go:build cdc

package postgres

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealfeed/sealfeed/shared/api"
)

// The bank has money in two tables, in a unit that a third names. A migration changes the unit, and so every balance.
const (
	holders  = 40
	makeBank = `
		CREATE TABLE checking (id bigint PRIMARY KEY, holder bigint, balance numeric(30, 0), a text, b text);
		CREATE TABLE savings (LIKE checking INCLUDING ALL);
		INSERT INTO checking SELECT n, n, 100, 'a' || n, 'b' FROM generate_series(0, 39) n; INSERT INTO savings SELECT * FROM checking;
		CREATE TABLE unit (id bigint PRIMARY KEY, cents numeric); INSERT INTO unit VALUES (1, 1); CREATE SEQUENCE ids START 100`
	bankTotal = `SELECT ((SELECT sum(balance) FROM checking) + (SELECT sum(balance) FROM savings)) / cents FROM unit`
	// Every writer takes this first, so that a change of the unit is never half-seen.
	lockBank = `LOCK unit, checking, savings IN %s MODE; `
)

func someTransfer(dice *rand.Rand) string {
	transfer := fmt.Sprintf(lockBank+`UPDATE checking SET balance = balance - %d * cents FROM unit WHERE holder = %d;
		UPDATE savings SET balance = balance + %[2]d * cents FROM unit WHERE holder = %[4]d`,
		"ROW EXCLUSIVE", dice.IntN(100)-50, dice.IntN(holders), dice.IntN(holders))
	if dice.IntN(10) == 0 {
		transfer += fmt.Sprintf(`; UPDATE savings SET id = nextval('ids') WHERE holder = %d`, dice.IntN(holders))
	}
	return transfer
}

// migrations each take a table, and a number that no other has had.
var migrations = []string{
	`ALTER TABLE checking ALTER balance TYPE numeric(30, 0) USING balance * 2; ALTER TABLE savings ALTER balance TYPE numeric(30, 0)
		USING balance * 2; UPDATE unit SET cents = cents * 2 -- %s %d`,
	`ALTER TABLE %s ADD c%d timestamptz DEFAULT now()`,
	`ALTER TABLE %s RENAME a TO t%d; ALTER TABLE %[1]s RENAME b TO a; ALTER TABLE %[1]s RENAME t%[2]d TO b`,
	`ALTER TABLE %s DROP a; ALTER TABLE %[1]s ADD a text DEFAULT 'again %d'`,
	`ALTER TABLE %s ALTER id TYPE numeric(20, %d)`,
	`CREATE TABLE n%[2]d (LIKE %[1]s INCLUDING ALL); INSERT INTO n%[2]d SELECT * FROM %[1]s; UPDATE n%[2]d SET b = 'moved %[2]d';
		DROP TABLE %[1]s; ALTER TABLE n%[2]d RENAME TO %[1]s`,
	`ALTER TABLE %s ALTER b TYPE bigint USING length(b::text) + %d; ALTER TABLE %[1]s ALTER b TYPE text`,
	`CREATE TABLE %s_%d (id bigint PRIMARY KEY); INSERT INTO %[1]s_%[2]d VALUES (1)`,
}

// service is a command that a test kills, and starts again.
type service struct {
	testing.TB
	command func() *exec.Cmd
	cmd     *exec.Cmd
	log     *os.File
}

func startService(t testing.TB, name string, command func() *exec.Cmd) *service {
	log, err := os.Create(filepath.Join(t.TempDir(), name))
	ok(t, err)
	s := &service{TB: t, command: command, log: log}
	s.restart()
	t.Cleanup(func() {
		kill(s.cmd)
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s printed:\n%s", name, text)
		}
	})
	return s
}

func (s *service) restart() {
	if s.cmd != nil {
		kill(s.cmd)
	}
	s.cmd = s.command()
	s.cmd.Stderr = s.log
	ok(s, s.cmd.Start())
}

// audit adds up the bank again and again, and counts the different states that it sees.
func (r *rig) audit(ctx context.Context, states *atomic.Int64) {
	for last := ""; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		db, err := pgx.Connect(ctx, r.dsn("postgres"))
		if err != nil {
			continue
		}
		for ; ctx.Err() == nil && !db.IsClosed(); time.Sleep(10 * time.Millisecond) {
			var total float64
			var state string
			query := `SELECT (` + bankTotal + `)::float8, (SELECT sum(balance * holder) FROM checking)::text`
			if db.QueryRow(ctx, query, pgx.QueryExecModeSimpleProtocol).Scan(&total, &state) != nil {
				continue // There are no tables yet, or it has lost a deadlock.
			}
			if total != 2*holders*100 {
				r.Errorf("the second database showed a total of %v", total)
			}
			if state != last {
				last = state
				states.Add(1)
			}
		}
		db.Close(r.Context())
	}
}

func TestABankGoesThroughMigrationsAndKillsIntoASecondDatabase(t *testing.T) {
	t.Log("seed", *seed)
	r := newRig(t, "deadlock_timeout=50ms")
	second := r.secondDatabase()
	r.sql(makeBank)
	feeds := []string{"public.checking", "public.savings", "public.unit"}
	for _, name := range feeds {
		_, err := r.server.Feed(name).Create(t.Context(), api.SettingsPatch{RequireVersion: new(true), SealAfterMS: new(int64(50))})
		ok(t, err)
	}
	r.run(r.wholeSchema())

	working, stopWork := context.WithCancel(t.Context())
	auditing, stopAudit := context.WithCancel(t.Context())
	var workers, auditor sync.WaitGroup
	var committed, states atomic.Int64
	defer func() { stopWork(); stopAudit(); workers.Wait(); auditor.Wait() }()
	for i := range uint64(2) {
		dice := rand.New(rand.NewPCG(*seed, i))
		workers.Go(func() { r.work(working, func() string { return someTransfer(dice) }, &committed) })
	}
	auditor.Go(func() { second.audit(auditing, &states) })
	capture := startService(t, "cdc", func() *exec.Cmd { return r.cli("--follow") })
	replay := startService(t, "sync", func() *exec.Cmd { return second.syncCLI(append(feeds, "--follow")...) })

	dice := rand.New(rand.NewPCG(*seed, 99))
	pause := func() { time.Sleep(time.Duration(dice.IntN(400)) * time.Millisecond) }
	awaitStates := func(n int64) {
		target := states.Load() + n
		eventually(t, "the second database moves on", func() bool { return states.Load() >= target })
	}
	faults := []func(){
		capture.restart, replay.restart, func() { r.killSealfeed(); r.startSealfeed() }, func() { r.crashPostgres(); r.startPostgres() },
	}
	awaitStates(2) // A command that cannot connect when it starts does not try again.
	for round, i := range append(dice.Perm(len(migrations)), 0, dice.IntN(len(migrations))) {
		r.sql(fmt.Sprintf(lockBank, "ACCESS EXCLUSIVE") + fmt.Sprintf(migrations[i], []string{"checking", "savings"}[dice.IntN(2)], round))
		pause()
		faults[(round+int(*seed))%len(faults)]()
		awaitStates(3)
	}
	stopWork()
	workers.Wait()
	kill(capture.cmd)
	kill(replay.cmd)

	feeds = nil
	for _, summary := range r.run(r.config()) {
		feeds = append(feeds, summary.Feed)
	}
	ok(t, second.trySync(false, feeds...))
	second.hasTablesOf(r, feeds...)
	t.Logf("%d transfers; the second database showed %d states", committed.Load(), states.Load())
}
