package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fileload"
)

func (c *cli) loadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load FEED FILE",
		Short: "Load a whole table from a file, storing only what changed",
		Long: `Make a feed equal to a file, in one commit: write the rows that differ, and delete the keys that the file
lacks. The feed is made if there is none. A FILE of - is standard input.

The file is CSV, TSV, NDJSON, a JSON array, an .xlsx workbook or Parquet, perhaps in gzip, zstd or zip.

The rules that you give, and the file's columns, are saved in the feed when the load succeeds, so later
loads and the S3 inbox need no flags. Changing them needs the admin scope. --force, --accept-columns,
--message and --format are never saved.`,
		Example: `  sealfeed load prices monday.csv --key sku --ignore exported_at
  sealfeed load prices tuesday.xlsx
  sealfeed load prices wednesday.csv --rename unit_price=price --dry-run`,
	}
	var f loadFlags
	f.add(cmd)
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		if err := f.check(cmd); err != nil {
			return err
		}
		load, err := f.prepare(ctx, server.Feed(args[0]))
		if err != nil {
			return err
		}
		return c.loadFile(args[1], load.job, func(in io.Reader, job fileload.Job) (fileload.Result, error) { return load.run(ctx, in, job) })
	})
}

type loadFlags struct {
	rules           api.Import // as given; whole after check
	ignore, message string
	renames         []string
	reading         readingFlags

	force, acceptColumns, resetRules, dryRun bool
}

func (f *loadFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(&columnList{joined: &f.rules.Key}, "key", "the key `column`; for a composite key, repeat it or put commas between")
	flags.StringVar(&f.rules.Version, "version", "", "the version `column`, of integers or RFC 3339 times")
	flags.Var(&columnList{joined: &f.ignore}, "ignore", "leave out these `columns`, with commas between")
	flags.StringArrayVar(&f.renames, "rename", nil, "store a column under another name, as `FILECOL=COL`; may be repeated")
	flags.BoolVar(&f.acceptColumns, "accept-columns", false, "take the file's columns though the feed has others")
	flags.StringVar((*string)(&f.rules.MaxDeleted), "max-deleted", "", "refuse to delete more keys than this `limit`: 500 or 2% (default 50%)")
	flags.StringVar((*string)(&f.rules.MaxChanged), "max-changed", "", "refuse to change more keys than this `limit` (default none)")
	flags.BoolVar(&f.force, "force", false,
		"this once, override both limits, let a file with no rows empty the table, and load a mirrored feed")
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
	if len(f.message) > api.MaxMessageBytes {
		return usagef("--message has %d bytes; the limit is %d", len(f.message), api.MaxMessageBytes)
	}
	f.rules.Ignore, f.rules.Rename = api.NewStringList(ignored...), api.NewStringList(f.renames...)
	given := f.rules
	given.Key = cmp.Or(given.Key, "the saved key")
	if err := given.Check(); err != nil {
		return usagef("%w", err)
	}
	return f.reading.check()
}

// tableLoad is one run of `load`.
type tableLoad struct {
	feed         *client.Feed
	isNew        bool
	saved, rules api.Import // as the feed has them, and with the flags laid over them
	job          fileload.Job
}

// prepare works out the rules from the flags and the feed.
func (f *loadFlags) prepare(ctx context.Context, feed *client.Feed) (*tableLoad, error) {
	described, err := feed.Describe(ctx)
	l := &tableLoad{feed: feed, isNew: errors.Is(err, api.ErrFeedNotFound), saved: described.Import}
	if err != nil && !l.isNew {
		return nil, err
	}
	if l.saved != (api.Import{}) && !l.saved.Snapshot {
		err := fmt.Errorf("the import setting of feed %q is not a snapshot, and load would delete the keys that the file lacks", feed.Name())
		return nil, withHint(err, "Add rows with `sealfeed append --file`. If each file is the whole table, "+
			"run `sealfeed feed update %s --import-snapshot`.", feed.Name())
	}
	base, given := l.saved, f.rules
	if f.resetRules {
		base, given.Key = api.Import{}, cmp.Or(given.Key, l.saved.Key)
	}
	if base.Key == "" && given.Key == "" {
		return nil, usagef("the first load of a feed needs --key, to name the column that identifies a row")
	}
	var newNames []string
	if l.rules, newNames, err = fileload.MergeRules(base, given); err != nil {
		return nil, err
	}
	l.rules.Snapshot = true
	l.job = fileload.JobFor(l.rules, "")
	l.job.Format, l.job.Reading, l.job.Required = f.reading.format, f.reading.over(l.rules.Reading), newNames
	l.job.AcceptColumns, l.job.Force, l.job.AllowEmpty = f.acceptColumns, f.force, f.force
	l.job.DryRun, l.job.Message = f.dryRun, f.message
	return l, nil
}

// run commits the file and then saves the rules. It learns beforehand whether it may save them, so only a
// failure between the two leaves the commit without its rules, and the same command then saves them.
func (l *tableLoad) run(ctx context.Context, in io.Reader, job fileload.Job) (fileload.Result, error) {
	var target fileload.Target = remoteFeed{l.feed}
	if l.isNew {
		target = newFeed{remoteFeed{l.feed}}
	}
	result, seal, err := fileload.Stage(ctx, target, in, job)
	if err != nil {
		return result, err
	}
	*result.Format.ReadingIn(&l.rules.Reading) = job.Reading(result.Format)
	if note, ok := result.Format.NoteUnusedReadings(l.rules.Reading); ok {
		result.Notes = append(result.Notes, note)
	}
	if len(result.Columns) > 0 && (l.rules.Columns == "" || job.AcceptColumns) {
		l.rules.Columns = api.NewStringList(result.Columns...)
	}
	if err := l.rules.Check(); err != nil || job.DryRun {
		return result, l.abandon(ctx, target, result, err)
	}
	save := l.rules != l.saved
	if save {
		if err := l.checkAdmin(ctx); l.onlyLearnsColumns() && errors.Is(err, api.ErrForbidden) {
			save = false
			result.Notes = append(result.Notes, "the feed will not check later files' columns until a load with the admin scope saves them")
		} else if err != nil {
			return result, l.abandon(ctx, target, result, err)
		}
	}
	if result, err = fileload.Publish(ctx, target, result, seal); err != nil || !save {
		return result, err
	}
	if _, err := l.feed.Update(ctx, api.SettingsPatch{Import: &l.rules}); err != nil {
		// The cause is not wrapped, so that an interrupt does not hide this message.
		return result, fmt.Errorf("the file was loaded, but its rules were not saved: run the same command again (%s)", err.Error())
	}
	return result, nil
}

// abandon aborts the load's stream, if it has one, and returns err.
func (l *tableLoad) abandon(ctx context.Context, target fileload.Target, staged fileload.Result, err error) error {
	if staged.Stream != 0 {
		_ = fileload.Abort(ctx, target, staged.Stream) // Failing that, its TTL ends it.
	}
	return err
}

// checkAdmin returns an error if the rules cannot be saved.
func (l *tableLoad) checkAdmin(ctx context.Context) error {
	if l.isNew {
		return newFeed{remoteFeed{l.feed}}.create(ctx) // A file with no rows has not made it yet.
	}
	_, err := l.feed.Update(ctx, api.SettingsPatch{})
	if errors.Is(err, api.ErrForbidden) {
		return withHint(err, "This load would change the feed's saved rules, which needs the admin scope, so nothing was stored.")
	}
	return err
}

// onlyLearnsColumns reports whether the load follows saved rules that have no columns yet.
func (l *tableLoad) onlyLearnsColumns() bool {
	withoutColumns := l.rules
	withoutColumns.Columns = ""
	return withoutColumns == l.saved
}
