package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
)

const fileHelp = `A --file is CSV, TSV, NDJSON, a JSON array, an .xlsx workbook or Parquet, perhaps in gzip, zstd or zip.
Each row becomes a record whose value is a JSON object. NDJSON that export or read wrote is appended as the
records that it holds. A bad row stores nothing, and the error names its line. The rules that load saves are not used.`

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
	flags.BoolVar(&f.job.Force, "force", false, "take a snapshot though it is suspicious, as one that deletes many keys is")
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
	f.job.LastRowIsData = f.reading.lastRowIsData()
	result, err := c.loadFile(ctx, f.path, f.job, func(file load.Source, job load.Job) (load.Result, error) {
		return load.Load(ctx, remoteFeed{feed}, file, job)
	})
	if err != nil {
		return err
	}
	return c.printLoad(result, f.job.DryRun)
}
