//go:build cdc

package postgres

import (
	"fmt"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

const benchRows = 1_000_000

// insertOrders is SQL that inserts rows of about 200 bytes as JSON.
func insertOrders(first, last string) string {
	return fmt.Sprintf(`INSERT INTO orders SELECT n, n %% 9973, (n %% 100000) / 100.0, 'shipped', n %% 2 = 0,
		'2026-01-01'::timestamptz + n * interval '1 second', md5(n::text) || md5((-n)::text) FROM generate_series(%s, %s) n`, first, last)
}

func newBenchRig(b *testing.B) *rig {
	r := newRig(b, "max_wal_size=4GB", "autovacuum=off")
	r.sql(`CREATE TABLE orders (id bigint PRIMARY KEY, customer int, total numeric(12, 2), status text, paid bool, at timestamptz, note text)`)
	return r
}

func timed(b *testing.B, cmd *exec.Cmd) (seconds, peakMB float64) {
	began := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return time.Since(began).Seconds(), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}

// measure runs the connector, checks that the feed has all the rows, and reports its rate and memory.
func (r *rig) measure(b *testing.B) (seconds float64) {
	seconds, peak := timed(b, r.cli("--table", "orders=orders"))
	feed, err := r.server.Feed("orders").Describe(b.Context())
	if err != nil || feed.Records != benchRows {
		b.Fatalf("the feed has %d records: %v", feed.Records, err)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(benchRows/seconds, "rows/s")
	b.ReportMetric(peak, "peak-MB")
	b.ReportMetric(float64(feed.Head), "commits")
	return seconds
}

func BenchmarkCopy(b *testing.B) {
	r := newBenchRig(b)
	r.sql(insertOrders("1", fmt.Sprint(benchRows)))
	r.measure(b)
}

func BenchmarkBacklog(b *testing.B) {
	for _, perTransaction := range []int{1, 100, benchRows} {
		b.Run(fmt.Sprint(perTransaction, "-rows-a-transaction"), func(b *testing.B) {
			r := newBenchRig(b)
			timed(b, r.cli("--table", "orders=orders"))
			r.sql(`SELECT pg_create_logical_replication_slot('peer', 'pgoutput')`,
				fmt.Sprintf(`DO $$ BEGIN FOR i IN 0..%d LOOP %s; COMMIT; END LOOP; END $$`, benchRows/perTransaction-1,
					insertOrders(fmt.Sprint("i * ", perTransaction, " + 1"), fmt.Sprint("(i + 1) * ", perTransaction))))
			end := r.ask(`SELECT pg_logical_emit_message(true, 'end', '')`)
			peer, _ := timed(b, r.program("pg_recvlogical", "--dbname", r.dsn("postgres"), "--slot", "peer", "--start", "--endpos", end,
				"--file", "changes", "--option", "proto_version=1", "--option", "publication_names=sealfeed"))
			b.ReportMetric(peer/r.measure(b), "of-pg_recvlogical")
		})
	}
}

// BenchmarkSync copies a feed into a new table, and then has psql copy the same rows into one that has the same key.
// Psql gets the quicker of making that key before the rows and after them.
func BenchmarkSync(b *testing.B) {
	r := newBenchRig(b)
	second := r.secondDatabase()
	r.sql(insertOrders("1", fmt.Sprint(benchRows)))
	timed(b, r.cli("--table", "orders=orders"))
	seconds, peak := timed(b, second.syncCLI("orders"))
	if rows := second.ask(`SELECT count(*) FROM orders`); rows != fmt.Sprint(benchRows) {
		b.Fatalf("the table has %s rows", rows)
	}
	psql := func(statement string) (seconds float64) {
		seconds, _ = timed(b, r.program("psql", "--no-psqlrc", "--dbname", second.dsn("postgres"), "--command", statement))
		return seconds
	}
	psql(`\copy orders TO 'rows'`)
	second.sql(`CREATE TABLE peer (LIKE orders INCLUDING ALL); CREATE TABLE bare (LIKE orders)`)
	keyFirst := psql(`\copy peer FROM 'rows'`)
	keyLast := psql(`\copy bare FROM 'rows'`) + psql(`ALTER TABLE bare ADD PRIMARY KEY (id)`)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(benchRows/seconds, "rows/s")
	b.ReportMetric(peak, "peak-MB")
	b.ReportMetric(min(keyFirst, keyLast)/seconds, "of-psql")
}
