package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/export"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
)

func (c *cli) loadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load FEED FILE...",
		Short: "Load a whole table from a file, storing only what changed",
		Long: `Make a feed equal to a file, in one commit: write the rows that differ, and delete the keys that the file
lacks. The feed is made if there is none. A FILE of - is standard input, and one that starts with
https://, http:// or s3:// is fetched.

The file is CSV, TSV, NDJSON, a JSON array, an .xlsx workbook or Parquet, perhaps in gzip, zstd or zip.

The first load infers each column's type, and shows the types. From then on cells that are equal by type, such as
12 and 12.0, are no change. A file is refused if a cell does not fit its type or fails a check (see schema set), or if
it looks cut short or ends in a total. A load that is held for review exits with 3.

--as-of gives the commit a business date, and --as-of-name takes that from each file's name. Several files are loaded in
order of their dates, a commit each, until one is refused. Those that the feed already has are skipped.

The rules that you give, and the file's columns, are saved in the feed when the load succeeds, so later
loads and the S3 inbox need no flags. Changing them needs the admin scope. --force, --accept-columns,
--changes, --deleted-when, --hold, --rejects, --max-rejected, --message, --as-of and --format are never saved.`,
		Example: `  sealfeed load prices monday.csv --key sku --ignore exported_at
  sealfeed load prices tuesday.xlsx
  sealfeed load prices wednesday.csv --rename unit_price=price --dry-run
  sealfeed load prices archive/prices-*.csv --as-of-name
  sealfeed load prices changes.csv --changes --deleted-when op=D
  sealfeed load prices https://vendor.example/prices.csv --rejects bad.csv --hold`,
	}
	var f loadFlags
	f.add(cmd)
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		if err := f.check(cmd); err != nil {
			return err
		}
		feed, files := server.Feed(args[0]), args[1:]
		var rejects *export.Rejects
		if f.rejects != "" {
			var err error
			if rejects, err = newRejects(ctx, f.rejects, files); err != nil {
				return err
			}
			defer rejects.Close()
		}
		if len(files) > 1 {
			return c.loadSeveral(ctx, cmd, feed, files, &f, rejects)
		}
		result, err := c.loadOne(ctx, feed, files[0], &f, rejects)
		if err != nil {
			return err
		}
		return c.printLoad(result, f.dryRun)
	})
}

// prepareLoad lays the flags over the feed's saved rules.
func prepareLoad(ctx context.Context, feed *client.Feed, f *loadFlags) (*load.Plan, load.RuleKeeper, error) {
	described, err := feed.Describe(ctx)
	var target load.RuleKeeper = remoteFeed{feed}
	if errors.Is(err, api.ErrFeedNotFound) {
		target = newFeed{remoteFeed{feed}}
	} else if err != nil {
		return nil, nil, err
	}
	schema, err := load.SchemaOf(ctx, target, described)
	if err != nil {
		return nil, nil, err
	}
	plan, err := load.Prepare(described, schema, load.Given{Import: f.rules, Reset: f.resetRules, Changes: f.changes})
	switch {
	case errors.Is(err, load.ErrNeedsKey):
		err = usagef("%w", err)
	case errors.Is(err, load.ErrNotSnapshot):
		err = withHint(err, "Add rows with --changes. If each file is the whole table, "+
			"run `sealfeed feed update %s --import-snapshot`.", feed.Name())
	}
	return plan, target, err
}

func (c *cli) loadOne(ctx context.Context, feed *client.Feed, location string, f *loadFlags, rejects *export.Rejects) (load.Result, error) {
	plan, target, err := prepareLoad(ctx, feed, f)
	if err != nil {
		return load.Result{}, err
	}
	job := plan.Job
	job.Format, job.Reading = f.reading.format, f.reading.over(plan.Readings())
	job.AcceptColumns, job.Force, job.AllowEmpty = f.acceptColumns || f.resetRules, f.force, f.force || f.changes
	job.Types, job.DeletedWhen = f.declarations, f.deletedWhen
	job.DryRun, job.Message, job.AsOf = f.dryRun, f.message, f.asOf
	job.Hold, job.MaxRejected, job.LastRowIsData = f.hold, f.maxRejected, f.reading.lastRowIsData()
	if location == "-" && job.AsOfName && job.AsOf == "" {
		return load.Result{}, usagef("standard input has no name to take a date from: give --as-of DATE")
	}
	if rejects != nil {
		job.Rejects = rejects
	}
	return c.loadFile(ctx, location, job, func(file load.Source, job load.Job) (load.Result, error) {
		return plan.Load(ctx, target, file, job)
	})
}

func newRejects(ctx context.Context, path string, loaded []string) (*export.Rejects, error) {
	if old, err := os.Stat(path); err == nil {
		for _, file := range loaded {
			if input, err := os.Stat(file); err == nil && os.SameFile(old, input) {
				return nil, usagef("--rejects would replace the file that is being loaded")
			}
		}
	}
	return export.NewRejects(ctx, path)
}

type loadFlags struct {
	rules                       api.Import // as given; whole after check
	ignore, message, rejects    string
	asOf                        api.Date
	maxRejected                 api.Threshold
	renames, types, deletedWhen []string
	declarations                []load.Declaration // after check
	reading                     readingFlags

	force, acceptColumns, resetRules, dryRun, changes, hold bool
}

func (f *loadFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(&columnList{joined: &f.rules.Key}, "key", "the key `column`; for a composite key, repeat it or put commas between")
	flags.StringVar(&f.rules.Version, "version", "", "the version `column`, of integers or RFC 3339 times")
	flags.Var(&columnList{joined: &f.ignore}, "ignore", "leave out these `columns`, with commas between")
	flags.StringArrayVar(&f.renames, "rename", nil, "store a column under another name, as `FILECOL=COL`; may be repeated")
	flags.StringArrayVar(&f.types, "type", nil, "declare a column's type, as `COL=TYPE`: "+typeNames+"; may be repeated")
	flags.StringVar((*string)(&f.asOf), "as-of", "", "the business `date` that the file is true for: 2025-03-03, in UTC, or an RFC 3339 time")
	flags.BoolVar(&f.rules.AsOfName, "as-of-name", false, "take that date from the file's name, as 2025-03-03 or 20250303")
	flags.BoolVar(&f.changes, "changes", false, "the file has only changes: keep the keys and the columns that it lacks")
	flags.StringArrayVar(&f.deletedWhen, "deleted-when", nil,
		"with --changes, delete the rows that have this, as `COL=VALUE`, and leave that column out; may be repeated")
	flags.BoolVar(&f.acceptColumns, "accept-columns", false, "take the file's columns though the feed has others")
	flags.StringVar((*string)(&f.rules.MaxDeleted), "max-deleted", "",
		"refuse to delete more keys than this `limit`: 500 or 2% (default: a tenth of them or 50, but at most half)")
	flags.StringVar((*string)(&f.rules.MaxChanged), "max-changed", "", "refuse to change more keys than this `limit` (default none)")
	flags.BoolVar(&f.force, "force", false,
		"this once, take a suspicious or an empty file, override both limits, and load a mirrored feed; it overrides no check")
	flags.StringVar(&f.rejects, "rejects", "", "write the bad rows to this .csv or .ndjson `file`, with line and cause, and load the rest")
	flags.StringVar((*string)(&f.maxRejected), "max-rejected", "", "with --rejects, refuse more bad rows than this `limit` (default 1%)")
	flags.BoolVar(&f.hold, "hold", false, "store the load for a review, and publish nothing")
	flags.BoolVar(&f.resetRules, "reset-rules", false, "forget the saved rules and columns; the key stays unless you give another")
	flags.StringVarP(&f.message, "message", "m", "", "the commit's `text` (default: the file's name)")
	flags.BoolVar(&f.dryRun, "dry-run", false, "check the file and count the keys that it would add, change and delete, but write nothing")
	f.reading.add(cmd)
}

func (f *loadFlags) check(cmd *cobra.Command) (err error) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Value.String() == "" { // As when a script's variable is not set.
			err = usagef("--%s is empty", flag.Name)
		}
	})
	ignored, ignoreErr := splitNames("ignore", f.ignore)
	if err := cmp.Or(err, ignoreErr, checkOneForEachColumn("rename", f.renames)); err != nil {
		return err
	}
	if f.declarations, err = parseDeclarations(f.types); err != nil {
		return err
	}
	if err := f.checkChanges(); err != nil {
		return err
	}
	if len(f.message) > api.MaxMessageBytes {
		return usagef("--message has %d bytes; the limit is %d", len(f.message), api.MaxMessageBytes)
	}
	f.rules.Ignore, f.rules.Rename = api.NewStringList(ignored...), api.NewStringList(f.renames...)
	given := f.rules
	given.Key = cmp.Or(given.Key, "the saved key")
	if err := cmp.Or(given.Check(), f.maxRejected.Check(), f.asOf.Check()); err != nil {
		return usagef("%w", err)
	}
	if f.maxRejected != "" && f.rejects == "" {
		return usagef("--max-rejected goes with --rejects")
	}
	return f.reading.check()
}

func (f *loadFlags) checkChanges() error {
	for _, rule := range f.deletedWhen {
		if column, _, found := strings.Cut(rule, "="); !found || column == "" {
			return usagef("--deleted-when takes COL=VALUE, not %.80q", rule)
		}
	}
	switch {
	case len(f.deletedWhen) > 0 && !f.changes:
		return usagef("--deleted-when goes with --changes")
	case f.changes && f.resetRules:
		return usagef("--changes uses the saved rules, so it does not go with --reset-rules")
	}
	return nil
}
