package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/export"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/json"
)

func (c *cli) tableCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "table FEED",
		Short: "Show or write a feed's present rows, as a plain table",
		Long: `Show the winning row of each key that is present, in key order, with just the data's columns. In a pipe
it prints one JSON object a row. --out writes .csv, .csv.gz, .ndjson, .xlsx or .parquet, and the file appears
only when it is whole. Parquet and workbooks have the schema's types.
` + positionHelp,
		Example: `  sealfeed table prices
  sealfeed table prices --at yesterday --out prices.xlsx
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
		return c.writeTable(ctx, rows, &f)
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
	query           api.ScanQuery
	out, formatName string
	types           []string
	options         export.TableOptions
}

func (f *tableFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	positionFlag(cmd, &f.query.At, "at", "the table as it was at this `position` (default head)")
	flags.StringVar(&f.query.Prefix, "prefix", "", "only the keys that start with this `text`")
	flags.StringVarP(&f.out, "out", "o", "-", "the `file` to write; - is standard output")
	flags.StringVar(&f.formatName, "format", "", "ndjson, csv, xlsx or parquet (default: by the file's extension; ndjson in a pipe)")
	flags.StringArrayVar(&f.types, "type", nil,
		"a Parquet column's type, as `COL=TYPE`: "+typeNames)
	flags.BoolVar(&f.options.NoEscape, "no-escape", false, "in CSV, do not put a ' before the cells that a spreadsheet would run")
	completeFlag(cmd, "format", "ndjson", "csv", "xlsx", "parquet")
	_ = cmd.MarkFlagFilename("out") // It fails only for a flag that does not exist.
}

func (f *tableFlags) check(cmd *cobra.Command, stdoutIsTerminal bool) (err error) {
	if err := cmp.Or(refuseEmpty(cmd, "at", "out"), checkOneForEachColumn("type", f.types)); err != nil {
		return err
	}
	switch {
	case f.out == "-" && f.formatName == "":
		f.formatName = string(tablefile.NDJSON)
	case f.out == "-" && stdoutIsTerminal:
		return usagef("--format goes with --out FILE, or with output that is redirected")
	}
	if f.options.Format, err = export.ChooseTableFormat(f.formatName, f.out); err != nil {
		return usagef("%w", err)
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
	// The system's folder for temporary files may be in memory. A device's folder, though, is no place for them.
	if info, err := os.Stat(f.out); f.out != "-" && (err != nil || info.Mode().IsRegular()) {
		f.options.ScratchDir = filepath.Dir(f.out)
	}
	return nil
}

func (c *cli) writeTable(ctx context.Context, rows *export.Table, f *tableFlags) (err error) {
	result := tableFile{File: harmless(f.out), Format: f.options.Format, Commit: rows.Commit}
	switch {
	case f.out != "-":
		result.Written, err = rows.WriteFile(ctx, f.out)
	case c.stdoutIsTerminal:
		return c.showTable(ctx, rows)
	default:
		result.Written, err = rows.Write(ctx, standardOutput{c.stdout})
	}
	if err != nil {
		return err
	}
	if result.Escaped > 0 {
		c.notef("A spreadsheet would have run %d of the cells, which now start with '. --no-escape writes them as they are.", result.Escaped)
	}
	if f.out == "-" {
		return nil
	}
	return printOne(c, tableFileView, result)
}

// showTable prints on a terminal, where no cell may act as a control sequence.
func (c *cli) showTable(ctx context.Context, rows *export.Table) error {
	objects := json.NewWriter(nil, rows.Columns())
	shown := view[export.Row]{
		cells: func(row export.Row) (cells []string) {
			for _, cell := range row.Cells {
				cells = append(cells, string(table.Text(cell)))
			}
			return cells
		},
		json: func(b []byte, row export.Row) []byte { return objects.AppendObject(b, row.Cells) },
		none: "No rows.",
	}
	for _, column := range rows.Columns() {
		shown.columns = append(shown.columns, harmless(shorten(column.Name)))
	}
	stopped := errors.New("the printer has stopped")
	return printAll(c, shown, func(yield func(export.Row, error) bool) {
		err := rows.Each(ctx, func(row export.Row) error {
			if !yield(row.Clone(), nil) {
				return stopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, stopped) {
			yield(export.Row{}, err)
		}
	})
}

type tableFile struct {
	File   string           `json:"file"`
	Format tablefile.Format `json:"format"`
	Commit api.CommitNum    `json:"commit"`
	export.Written
}

var tableFileView = view[tableFile]{
	columns: []string{"FILE", "FORMAT", "COMMIT", "ROWS"},
	cells: func(f tableFile) []string {
		return []string{f.File, string(f.Format), number(f.Commit), number(f.Rows)}
	},
}
