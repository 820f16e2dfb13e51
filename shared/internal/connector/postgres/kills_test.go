//go:build cdc

package postgres

import (
	"context"
	"encoding/json"
	"flag"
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

var seed = flag.Uint64("seed", 1, "of the workload and the kills")

const (
	accounts = 200
	total    = accounts * 100
)

// someTransaction returns SQL that keeps the accounts' total as it is, if it commits.
func someTransaction(dice *rand.Rand) string {
	a, b, n := dice.IntN(accounts), dice.IntN(accounts), dice.IntN(1_000_000)
	transfer := fmt.Sprintf(`UPDATE accounts SET balance = balance - %d WHERE holder = %d;
		SELECT pg_sleep(0.00%d); UPDATE accounts SET balance = balance + %[1]d WHERE holder = %[4]d`, n%50, a, n%10, b)
	switch roll := dice.IntN(200); {
	case roll < 70:
		return transfer
	case roll < 80:
		return "BEGIN; " + transfer + "; DELETE FROM accounts WHERE holder = 0; ROLLBACK"
	case roll < 90:
		return fmt.Sprintf(`BEGIN; %s; SAVEPOINT s; DELETE FROM docs WHERE id %% 40 = %d; ROLLBACK TO s; COMMIT`, transfer, a%40)
	case roll < 105:
		return fmt.Sprintf(`UPDATE accounts SET id = nextval('ids') WHERE holder = %d; %s`, a, transfer)
	case roll < 107:
		return `UPDATE accounts SET balance = balance + CASE WHEN holder % 2 = 0 THEN 1 ELSE -1 END`
	case roll < 120:
		return fmt.Sprintf(`INSERT INTO docs VALUES (%d, 0, %s) ON CONFLICT (id) DO UPDATE SET body = excluded.body`,
			a%40, large(fmt.Sprint(n), 8000))
	case roll < 145:
		return fmt.Sprintf(`UPDATE docs SET n = n + 1 WHERE id = %d`, a%40)
	case roll < 160:
		return fmt.Sprintf(`UPDATE docs SET id = %d WHERE id = %d`, b%40, a%40) // It fails if that key is taken.
	case roll < 166:
		return fmt.Sprintf(`DELETE FROM docs WHERE id = %d`, a%40)
	case roll < 184:
		return fmt.Sprintf(`INSERT INTO events (id, region) VALUES (%d, %d) ON CONFLICT DO NOTHING`, a, b%2)
	case roll < 197:
		return fmt.Sprintf(`UPDATE events SET region = 1 - region WHERE id = %d`, a)
	case roll < 198:
		return fmt.Sprintf(`TRUNCATE events; INSERT INTO events (id, region) VALUES (%d, 0)`, a)
	case roll < 199:
		return `TRUNCATE docs`
	}
	return fmt.Sprintf(`UPDATE events SET id = id WHERE id %% 8 = %d`, a%8)
}

// work commits transactions until ctx is done, through deadlocks and crashes of the server.
func (r *rig) work(ctx context.Context, next func() string, committed *atomic.Int64) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		db, err := pgx.Connect(ctx, r.dsn("postgres"))
		if err != nil {
			continue
		}
		for ; ctx.Err() == nil && !db.IsClosed(); time.Sleep(5 * time.Millisecond) {
			if _, err := db.Exec(r.Context(), next()); err == nil {
				committed.Add(1)
			} else {
				_, _ = db.Exec(r.Context(), "ROLLBACK") // If this fails too, the connection is closed.
			}
		}
		db.Close(r.Context())
	}
}

func TestKills(t *testing.T) {
	t.Log("seed", *seed)
	r := newRig(t, "deadlock_timeout=50ms")
	r.sql(fmt.Sprintf(`CREATE SEQUENCE ids; CREATE TABLE accounts (id int PRIMARY KEY, holder int, balance int);
		INSERT INTO accounts SELECT nextval('ids'), n, 100 FROM generate_series(0, %d) n;
		CREATE TABLE docs (id int PRIMARY KEY, n int, body text);
		CREATE TABLE events (id int, region int, PRIMARY KEY (id, region)) PARTITION BY LIST (region);
		CREATE TABLE events0 PARTITION OF events FOR VALUES IN (0); CREATE TABLE events1 PARTITION OF events FOR VALUES IN (1)`, accounts-1))
	feeds := []string{"accounts", "docs", "events"}
	var tables []string
	for _, name := range feeds {
		_, err := r.server.Feed(name).Create(t.Context(), api.SettingsPatch{RequireVersion: new(true), SealAfterMS: new(int64(50))})
		ok(t, err)
		tables = append(tables, "--table", name+"="+name)
	}

	ctx, stopWork := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	var committed atomic.Int64
	defer workers.Wait()
	defer stopWork()
	for i := range uint64(4) {
		dice := rand.New(rand.NewPCG(*seed, i))
		workers.Go(func() { r.work(ctx, func() string { return someTransaction(dice) }, &committed) })
	}
	awaitWork := func(transactions int64) {
		target := committed.Load() + transactions
		eventually(t, "the workload has gone on", func() bool { return committed.Load() >= target })
	}
	awaitWork(50)

	output, err := os.Create(filepath.Join(t.TempDir(), "connector.log"))
	ok(t, err)
	defer func() {
		if text, _ := os.ReadFile(output.Name()); t.Failed() {
			t.Logf("the connector printed:\n%s", text)
		}
	}()
	var connector *exec.Cmd
	start := func() {
		connector = r.cli(append(tables, "--follow")...)
		connector.Stderr = output
		ok(t, connector.Start())
	}
	head := func() api.CommitNum {
		feed, err := r.server.Feed("accounts").Describe(t.Context())
		ok(t, err)
		return feed.Head
	}
	start()
	defer func() { kill(connector) }()

	dice := rand.New(rand.NewPCG(*seed, 99))
	for round := range 16 {
		// The first kills are of the connector alone, as it sets up and copies. After each other one it must commit again.
		if before := head(); round >= 4 {
			eventually(t, "the connector commits", func() bool { return head() > before })
		}
		time.Sleep(time.Duration(dice.IntN(300)) * time.Millisecond)
		switch {
		case round < 4 || round%3 == 0:
			kill(connector)
			start()
		case round%3 == 1:
			r.killSealfeed()
			r.startSealfeed()
		default:
			r.crashPostgres()
			r.startPostgres()
		}
		awaitWork(10)
	}
	stopWork()
	workers.Wait()
	kill(connector)
	if out, err := r.cli(tables...).CombinedOutput(); err != nil {
		t.Fatalf("the last run: %v: %s", err, out)
	}
	for _, name := range feeds {
		r.mirrors(name, name)
		r.writtenOnce(name)
	}
	r.checkBalances()
	t.Logf("%d transactions; %d commits of accounts", committed.Load(), head())
}

// checkBalances replays the accounts feed, and adds the balances up at the end of every commit.
func (r *rig) checkBalances() {
	balances, versions := map[string]int{}, map[string]int64{}
	records := r.records("accounts", api.PageQuery{})
	for i, record := range records {
		if record.Version <= versions[record.Key] {
			r.Fatalf("the record at offset %d is not newer than the last of its key", record.Offset)
		}
		var account struct{ Balance int }
		if record.Form != api.Tombstone {
			ok(r, json.Unmarshal(record.Value, &account))
		}
		balances[record.Key], versions[record.Key] = account.Balance, record.Version
		if i+1 < len(records) && records[i+1].Commit == record.Commit {
			continue
		}
		sum := 0
		for _, balance := range balances {
			sum += balance
		}
		if sum != total {
			r.Fatalf("at commit %d the balances add up to %d, not %d", record.Commit, sum, total)
		}
	}
}
