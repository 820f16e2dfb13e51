// Command bench runs Sealfeed's embedded server, Valkey streams and NATS JetStream on the same
// data, one after another, and compares them. With -tables it compares the command with DuckDB.
// `make bench` and `make bench-tables` build what it needs and run it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/nats-io/nats.go/jetstream"
)

// pageRecords is how many records a reader asks for at a time.
const pageRecords = 10_000

type options struct {
	records                        int
	alone, backup, tables          bool
	runs                           int
	dir, chart, shape              string
	sealfeed, valkey, nats, duckdb string
}

func main() {
	var o options
	flag.IntVar(&o.records, "records", 1_000_000, "how many records to write")
	flag.BoolVar(&o.alone, "alone", false, "run Sealfeed without its peers")
	flag.BoolVar(&o.backup, "backup", false, "measure backup, restore and erasure instead")
	flag.BoolVar(&o.tables, "tables", false, "measure a table's nightly jobs beside DuckDB instead")
	flag.StringVar(&o.shape, "shape", "", "with -tables, run only the narrow or the wide table")
	flag.IntVar(&o.runs, "runs", 3, "with -tables, how many runs to take the median of")
	flag.StringVar(&o.dir, "dir", os.TempDir(), "the `folder` under which the servers keep their data; it should be on a disk")
	flag.StringVar(&o.chart, "chart", "", "draw the results in this SVG `file`")
	flag.StringVar(&o.sealfeed, "sealfeed", "sealfeed", "Sealfeed's `program`")
	flag.StringVar(&o.valkey, "valkey", "valkey-server", "Valkey's `program`")
	flag.StringVar(&o.nats, "nats", "nats-server", "NATS's `program`")
	flag.StringVar(&o.duckdb, "duckdb", "duckdb", "DuckDB's `program`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// entrant is a store with its settings, and what it scored.
type entrant struct {
	name, settings        string
	store                 store
	bulk, singles, shares bool // what it is run for
	figures
}

// field is all the entrants.
type field struct {
	sealfeed, valkey, nats, natsS2, natsSynced entrant
}

func newField(o options) *field {
	return &field{
		sealfeed: entrant{name: "Sealfeed", store: sealfeedStore{o.sealfeed}, bulk: true, singles: true, shares: true,
			settings: "serve --dir with its defaults: every append synced, under an idempotency key"},
		valkey: entrant{name: "Valkey", store: valkeyStore{o.valkey}, bulk: true, singles: true, shares: true,
			settings: "appendfsync always, no snapshots, no log rewrites; pipelined XADD; XRANGE a page ahead"},
		nats: entrant{name: "NATS", store: natsStore{program: o.nats}, bulk: true,
			settings: "files, 1 replica, not synced; async publishes; a pull consumer in memory, with no acks"},
		natsS2: entrant{name: "NATS S2", store: natsStore{program: o.nats, compression: jetstream.S2Compression}, bulk: true,
			settings: "the same, with compression: s2"},
		natsSynced: entrant{name: "NATS synced", store: natsStore{program: o.nats, synced: true}, singles: true,
			settings: "the same as NATS, with sync_interval: always"},
	}
}

func (f *field) all() []*entrant {
	return []*entrant{&f.sealfeed, &f.valkey, &f.nats, &f.natsS2, &f.natsSynced}
}

func run(ctx context.Context, o options) error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case o.records < 1:
		return fmt.Errorf("-records is %d; it must be at least 1", o.records)
	case o.alone && o.chart != "":
		return errors.New("a chart needs the peers: leave out -alone or -chart")
	case o.backup:
		return runBackup(ctx, o)
	case o.tables:
		return runTables(ctx, o)
	}
	f := newField(o)
	entrants := f.all()
	if o.alone {
		entrants = entrants[:1]
	}
	data := generate(o.records)
	fmt.Printf("%d JSON records of %d bytes on average, with %d keys, in batches of %d from %d producers\n\n",
		o.records, data.bytes/int64(o.records), data.winners.count, batchRecords, producers)
	for _, e := range entrants {
		fmt.Printf("%s: %s\n", e.name, e.settings)
		if err := e.measure(ctx, o.dir, data); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
	}
	fmt.Print("\nEvery read gave exactly the records that were written.\n\n")
	if err := writeTable(os.Stdout, entrants); err != nil || o.alone {
		return err
	}
	if o.chart != "" {
		if err := os.WriteFile(o.chart, chart(entrants), 0o644); err != nil {
			return err
		}
	}
	fmt.Print("\nSealfeed's figure over that of Valkey (append, shared), the fastest peer (read), NATS (latest), " +
		"NATS S2 (disk) and NATS synced (single):\n")
	return writeRatios(os.Stdout, f)
}

func (e *entrant) measure(ctx context.Context, dir string, data *dataset) (err error) {
	if e.bulk {
		err = e.measureBulk(ctx, e.store, dir, data)
	}
	if e.singles && err == nil {
		e.single, err = e.measureSingle(ctx, e.store, dir, data, singleWriters)
	}
	if e.shares && err == nil {
		e.shared, err = e.measureSingle(ctx, e.store, dir, data, 1)
	}
	return err
}
