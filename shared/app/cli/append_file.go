package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fileload"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

const fileHelp = `A --file is CSV, TSV, NDJSON, a JSON array, an .xlsx workbook or Parquet, perhaps in gzip, zstd or zip.
Each row becomes a record whose value is a JSON object. NDJSON that export or read wrote is appended as the
records that it holds. A bad row stores nothing, and the error names its line. The rules that load saves are not used.`

// loadTTL ends the stream of a load that was killed before it could abort it.
const loadTTL = 24 * time.Hour

// fileLoad is the flags of `append --file`.
type fileLoad struct {
	path    string
	reading readingFlags
	job     load.Job
}

func (f *fileLoad) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.path, "file", "", "load the rows of this `file`; - is standard input")
	flags.Var(&columnList{joined: &f.job.Key}, "key", "the file's key `column`; for a composite key, repeat it or put commas between")
	flags.StringVar(&f.job.Version, "version", "", "the file's version `column`")
	flags.BoolVar(&f.job.Snapshot, "snapshot", false,
		"the file is the whole table: write only rows that differ, and delete the keys that it lacks")
	flags.BoolVar(&f.job.Force, "force", false, "let a snapshot delete more than half the keys")
	flags.BoolVar(&f.job.DryRun, "dry-run", false, "check the file and count the keys that it would add, change and delete, but write nothing")
	f.reading.add(cmd)
	_ = cmd.MarkFlagFilename("file") // It fails only for a flag that does not exist.
}

// check refuses flags that would have no effect.
func (f *fileLoad) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	for _, flag := range append([]string{"file", "key", "version", "snapshot", "force", "dry-run"}, readingFlagNames...) {
		switch {
		case !given(flag):
		case cmd.Flag(flag).Value.String() == "": // As when a script's variable is not set.
			return usagef("--%s is empty", flag)
		case f.path == "":
			return usagef("--%s goes with --file", flag)
		}
	}
	switch {
	case f.path == "":
		return nil
	case given("record"):
		return usagef("give --file or --record, not both")
	case given("idempotency-key"):
		return usagef("--idempotency-key goes with --record; a file that is loaded with --snapshot can be repeated safely")
	case f.job.Force && !f.job.Snapshot:
		return usagef("--force goes with --snapshot")
	case given("version") && !given("key"):
		return usagef("--version goes with --key")
	}
	return f.reading.check()
}

func (c *cli) appendFile(ctx context.Context, feed *client.Feed, f *fileLoad) error {
	f.job.Format, f.job.Reading = f.reading.format, f.reading.over(api.Readings{})
	return c.loadFile(f.path, f.job, func(file load.Source, job load.Job) (load.Result, error) {
		return load.Load(ctx, remoteFeed{feed}, file, job)
	})
}

// loadFile opens a file for load, shows the progress, and prints the outcome.
func (c *cli) loadFile(path string, job load.Job, run func(load.Source, load.Job) (load.Result, error)) error {
	in, size, name := c.stdin, int64(-1), "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder: give one file", path)
		} else if err == nil && info.Mode().IsRegular() {
			size = info.Size() + 1 // A full bar would vanish before the commit is made.
		}
		in, name, job.Name = file, filepath.Base(path), path
	}
	job.TTL, job.Message = loadTTL, cmp.Or(job.Message, "Load "+strings.ToValidUTF8(name, "?"))
	if job.Snapshot || job.Changes || job.DryRun {
		// These hold every key, in blocks that are cheap to collect around. By default the heap would grow to twice that.
		defer debug.SetGCPercent(debug.SetGCPercent(40))
	}

	bar := c.progress(name, size)
	result, err := run(fileload.Source(io.TeeReader(in, progressWriter{bar})), job)
	_ = bar.Finish()
	for _, note := range result.Notes {
		c.notef("%s: %s", name, note)
	}
	if _, refused := errors.AsType[*tablefile.Error](err); refused {
		if job.DryRun && result.Changes != nil {
			err = errors.Join(err, printOne(c, loadView(true), result))
		}
		return fmt.Errorf("%s: %w (nothing was stored)", name, c.listBadCells(err))
	} else if err != nil {
		return err
	}
	if err := printOne(c, loadView(job.DryRun), result); err != nil || result.Schema == nil || !c.tables() {
		return err
	}
	if err := c.write([]byte("\n")); err != nil {
		return err
	}
	return c.printColumns(*result.Schema)
}

// progressWriter drops the error of a bar that is past its end, as when the file is still growing.
type progressWriter struct{ bar io.Writer }

func (w progressWriter) Write(p []byte) (int, error) {
	_, _ = w.bar.Write(p)
	return len(p), nil
}

func loadView(dryRun bool) view[load.Result] {
	return view[load.Result]{
		columns: []string{"COMMIT", "ROWS", "RECORDS", "SUPPRESSED", "ADDED", "CHANGED", "DELETED", "UNCHANGED", "STALE", "RAISED"},
		cells: func(r load.Result) []string {
			cells := []string{numberOrNone(r.Commit), number(r.Rows), number(r.Records), when(r.Suppressed > 0, number(r.Suppressed))}
			if dryRun {
				cells[0] = "none: this was a dry run"
			} else if r.Commit == nil {
				cells[0] = "none: nothing has changed"
			}
			if r.Changes != nil {
				cells = append(cells, number(r.Added), number(r.Changed), number(r.Deleted), number(r.Unchanged),
					when(r.Stale > 0, number(r.Stale)), when(r.Raised > 0, number(r.Raised)))
			}
			return cells
		},
	}
}
