package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/export"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

func (c *cli) tableCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "table FEED",
		Short: "Show or write a feed's present rows, as a plain table",
		Long: `Show the winning row of each key that is present, in key order, with just the data's columns. In a pipe
it prints one JSON object a row. --out writes .csv, .csv.gz, .ndjson, .xlsx or .parquet, and the file appears
only when it is whole. Parquet and workbooks have the schema's types.

--history gives every version of each key, from valid_from until just before valid_to, which is empty while it holds.
Those are business dates, or else the times of commits.
` + positionHelp,
		Example: `  sealfeed table prices
  sealfeed table prices --at yesterday --out prices.xlsx
  sealfeed table prices --history --out history.parquet
  sealfeed table prices --out prices.parquet --type sku=text`,
	}
	var f tableFlags
	f.add(cmd)
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		if err := f.check(cmd, c.stdoutIsTerminal); err != nil {
			return err
		}
		feed := server.Feed(args[0])
		described, err := feed.Describe(ctx)
		if err != nil {
			return err
		}
		bar := c.progress("reading", -1)
		f.options.Progress = func(bytes int) { _ = bar.Add(bytes) }
		rows, err := export.ReadTable(ctx, feed, f.query, f.options)
		_ = bar.Finish()
		if err != nil {
			return err
		}
		defer rows.Close()
		if err := c.checkTrimmed(described, rows); err != nil {
			return err
		}
		c.noteErased(described)
		return c.writeRows(ctx, rows, &rows.Commit, &f.outputFlags)
	})
}

// checkTrimmed remarks that a trim may have taken rows, and refuses an earlier table of which it has left nothing.
func (c *cli) checkTrimmed(feed api.Feed, rows *export.Table) error {
	switch {
	case feed.TrimmedThrough == 0:
	case rows.Commit <= feed.TrimmedThrough && rows.Commit < feed.Head && rows.Len() == 0:
		err := api.ErrCommitTruncated.Withf("feed %q has been trimmed through commit %d, so nothing is left of its table at that position",
			feed.Name, feed.TrimmedThrough)
		return withHint(err, "Use a position after commit %d.", feed.TrimmedThrough)
	default:
		c.notef("%s has been trimmed through commit %d, so its table lacks the rows that have not been written since.",
			feed.Name, feed.TrimmedThrough)
	}
	return nil
}

type tableFlags struct {
	outputFlags
	query api.ScanQuery
	types []string
}

func (f *tableFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	positionFlag(cmd, &f.query.At, "at", "the table as it was at this `position` (default head)")
	flags.StringVar(&f.query.Prefix, "prefix", "", "only the keys that start with this `text`")
	flags.BoolVar(&f.query.History, "history", false, "a row for each version of each key, with valid_from, valid_to and commit")
	f.outputFlags.add(cmd)
	flags.StringArrayVar(&f.types, "type", nil,
		"a Parquet column's type, as `COL=TYPE`: "+typeNames)
}

func (f *tableFlags) check(cmd *cobra.Command, stdoutIsTerminal bool) error {
	if err := cmp.Or(refuseEmpty(cmd, "at"), checkOneForEachColumn("type", f.types), f.outputFlags.check(cmd, stdoutIsTerminal)); err != nil {
		return err
	}
	if len(f.types) > 0 && f.options.Format != tablefile.Parquet {
		return usagef("--type goes with a Parquet file")
	}
	f.query.Types = make(map[string]api.ColumnType)
	for _, given := range f.types {
		at := strings.LastIndexByte(given, '=')
		if at < 1 {
			return usagef("--type takes COL=TYPE, not %.80q", given)
		}
		parsed, err := table.ParseType(given[at+1:])
		if err != nil {
			return usagef("%w", err)
		}
		f.query.Types[given[:at]] = parsed.Name()
	}
	return nil
}
