package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
)

const firstCSV, nextCSV = "first.csv", "next.csv"

// tableKeeper is a program that is given a table each night.
type tableKeeper interface {
	firstLoad(context.Context) (rows int, _ usage, _ error)
	nextLoad(context.Context) (tableChanges, usage, error)
	writeParquet(ctx context.Context, name string) (usage, error)
	diskBytes(context.Context) (int64, error)
}

// tableFigures is one run of the four jobs.
type tableFigures struct {
	first, next, parquet usage
	disk                 int64
}

var tableJobs = []struct {
	name string
	of   func(tableFigures) usage // for the disk, megabytes stand in place of seconds
}{
	{"first load, s", func(f tableFigures) usage { return f.first }},
	{"load with 1% changed, s", func(f tableFigures) usage { return f.next }},
	{"table to Parquet, s", func(f tableFigures) usage { return f.parquet }},
	{"on disk, MB", func(f tableFigures) usage { return usage{seconds: float64(f.disk) / 1e6} }},
}

// tableBench is the jobs on one shape of table.
type tableBench struct {
	options
	shape   shape
	folder  string // of the files
	changes tableChanges

	sealfeedRuns, duckDBRuns []tableFigures
	checkedRuns              []tableFigures // the loads alone, into a feed with ten checks
	uploaded                 int64
}

// runTables runs a nightly job in Sealfeed and in DuckDB by turns, checks the answers of both, and prints the medians.
func runTables(ctx context.Context, o options) (err error) {
	if o.sealfeed, err = filepath.Abs(o.sealfeed); err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(shapes), func(s shape) bool { return o.shape != "" && o.shape != s.name })
	if len(chosen) == 0 || o.runs < 1 {
		return errors.New("-shape is narrow or wide, and -runs is at least 1")
	}
	for _, shape := range chosen {
		b := tableBench{options: o, shape: shape}
		if err := b.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", shape.name, err)
		}
	}
	return nil
}

func (b *tableBench) run(ctx context.Context) (err error) {
	if b.folder, err = os.MkdirTemp(b.dir, "sealfeed-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.folder)
	if _, err := b.shape.writeCSV(filepath.Join(b.folder, firstCSV), b.records, false); err != nil {
		return err
	}
	if b.changes, err = b.shape.writeCSV(filepath.Join(b.folder, nextCSV), b.records, true); err != nil {
		return err
	}
	for range b.runs {
		if err := b.runDuckDB(ctx); err != nil {
			return fmt.Errorf("the peer: %w", err)
		}
		if err := b.runSealfeed(ctx); err != nil {
			return fmt.Errorf("the command: %w", err)
		}
		if err := b.runChecked(ctx); err != nil {
			return fmt.Errorf("the command, with checks: %w", err)
		}
	}
	return b.report()
}

func (b *tableBench) duckDB() duckDB { return duckDB{program: b.duckdb, dir: b.folder, shape: b.shape} }

func (b *tableBench) runDuckDB(ctx context.Context) error {
	figures, err := b.measure(ctx, b.duckDB())
	b.duckDBRuns = append(b.duckDBRuns, figures)
	return errors.Join(err, os.RemoveAll(filepath.Join(b.folder, duckDBFile)))
}

func (b *tableBench) runSealfeed(ctx context.Context) error {
	return withServer(ctx, sealfeedStore{b.sealfeed}, b.dir, 0, func(p *process, _ []conn) error {
		keeper := sealfeedTable{program: b.sealfeed, dir: b.folder, server: p, address: p.address()}
		figures, err := b.measure(ctx, keeper)
		if err != nil {
			return err
		}
		b.sealfeedRuns = append(b.sealfeedRuns, figures)
		b.uploaded, err = keeper.uploadBytes(ctx)
		return err
	})
}

func (b *tableBench) runChecked(ctx context.Context) error {
	const mostRows = 5_000_000 // The checks of a whole table take only so many values in one commit.
	if b.records > mostRows {
		return nil
	}
	return withServer(ctx, sealfeedStore{b.sealfeed}, b.dir, 0, func(p *process, _ []conn) error {
		keeper := sealfeedTable{program: b.sealfeed, dir: b.folder, server: p, address: p.address()}
		if err := keeper.setChecks(ctx, b.shape); err != nil {
			return err
		}
		figures, err := b.measureLoads(ctx, keeper)
		b.checkedRuns = append(b.checkedRuns, figures)
		return err
	})
}

func (b *tableBench) measureLoads(ctx context.Context, keeper tableKeeper) (f tableFigures, err error) {
	var rows int
	if rows, f.first, err = keeper.firstLoad(ctx); err != nil {
		return f, err
	} else if rows != b.records {
		return f, fmt.Errorf("it loaded %d rows, not %d", rows, b.records)
	}
	var changes tableChanges
	if changes, f.next, err = keeper.nextLoad(ctx); err != nil {
		return f, err
	} else if changes != b.changes {
		return f, fmt.Errorf("it found %+v, not %+v", changes, b.changes)
	}
	return f, nil
}

func (b *tableBench) measure(ctx context.Context, keeper tableKeeper) (f tableFigures, err error) {
	const parquet = "table.parquet"
	if f, err = b.measureLoads(ctx, keeper); err != nil {
		return f, err
	}
	if f.parquet, err = keeper.writeParquet(ctx, parquet); err != nil {
		return f, err
	}
	defer os.Remove(filepath.Join(b.folder, parquet))
	if f.disk, err = keeper.diskBytes(ctx); err != nil {
		return f, err
	}
	return f, b.duckDB().checkParquet(ctx, parquet)
}

func (b *tableBench) report() error {
	file, err := os.Stat(filepath.Join(b.folder, firstCSV))
	if err != nil {
		return err
	}
	fmt.Printf("%s: %d rows of %d columns, %.0f MB of CSV. Both gave the right counts and rows. Medians of %d:\n",
		b.shape.name, b.records, len(b.shape.columns), float64(file.Size())/1e6, b.runs)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "job\tSealfeed\tDuckDB\tratio\tSealfeed's command, peak MB\tDuckDB, peak MB\t")
	for _, job := range tableJobs {
		ours, theirs := summarize(b.sealfeedRuns, job.of), summarize(b.duckDBRuns, job.of)
		fmt.Fprintf(table, "%s\t%.2f\t%.2f\t%.2f\t%s\t%s\t\n", job.name, ours.seconds, theirs.seconds, ours.seconds/theirs.seconds,
			grouped(float64(ours.memory)/1e6), grouped(float64(theirs.memory)/1e6))
	}
	for _, job := range tableJobs[:2] {
		if len(b.checkedRuns) == 0 {
			break
		}
		checked, plain := summarize(b.checkedRuns, job.of), summarize(b.sealfeedRuns, job.of)
		fmt.Fprintf(table, "With ten checks, %s: %.2f, which is %.2f times as long.\n", job.name, checked.seconds, checked.seconds/plain.seconds)
	}
	fmt.Fprintf(table, "A load with 1%% changed uploads %.1f%% of the file's size.\n\n", 100*float64(b.uploaded)/float64(file.Size()))
	return table.Flush()
}

// summarize returns the median time and the highest memory.
func summarize(runs []tableFigures, of func(tableFigures) usage) (summary usage) {
	var seconds []float64
	for _, run := range runs {
		seconds, summary.memory = append(seconds, of(run).seconds), max(summary.memory, of(run).memory)
	}
	slices.Sort(seconds)
	summary.seconds = seconds[len(seconds)/2]
	return summary
}
