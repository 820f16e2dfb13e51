package cli

import (
	"cmp"
	"context"
	"errors"
	"iter"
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
		f.options.Order = described.Import.Columns.Strings()
		commit, winners, err := tablePages(ctx, feed, f.query)
		if err != nil {
			return err
		}
		if f.options.Schema, err = schemaAt(ctx, feed, f.query.At, commit); err != nil {
			return err
		}
		bar := c.progress("reading", -1)
		rows, err := export.ReadTable(ctx, reportingBytes(winners, bar.Add), f.options)
		_ = bar.Finish()
		if err != nil {
			return err
		}
		defer rows.Close()
		if err := c.checkTrimmed(described, commit, rows); err != nil {
			return err
		}
		return c.writeTable(ctx, rows, commit, &f)
	})
}

// schemaAt returns the schema of the table at a position, whose commit is known, or nil.
func schemaAt(ctx context.Context, feed *client.Feed, at api.Position, commit api.CommitNum) (*table.Schema, error) {
	if _, moves := at.BeforeHead(); moves || at == "" {
		at = api.AtCommit(commit)
	}
	schema, err := feed.Schema(ctx, at)
	if errors.Is(err, api.ErrSchemaNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return table.NewSchema(schema)
}

// checkTrimmed remarks that a trim may have taken rows, and refuses an earlier table of which it has left nothing.
func (c *cli) checkTrimmed(feed api.Feed, commit api.CommitNum, rows *export.Table) error {
	switch {
	case feed.TrimmedThrough == 0:
	case commit <= feed.TrimmedThrough && commit < feed.Head && rows.Len() == 0:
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
	query           api.TableQuery
	out, formatName string
	types           []string
	options         export.TableOptions // whole after check, but for Order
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
	f.options.Types = make(map[string]table.Type)
	for _, given := range f.types {
		at := strings.LastIndexByte(given, '=')
		if at < 1 {
			return usagef("--type takes COL=TYPE, not %.80q", given)
		}
		if f.options.Types[given[:at]], err = table.ParseType(given[at+1:]); err != nil {
			return usagef("%w", err)
		}
	}
	// The system's folder for temporary files may be in memory. A device's folder, though, is no place for them.
	if info, err := os.Stat(f.out); f.out != "-" && (err != nil || info.Mode().IsRegular()) {
		f.options.ScratchDir = filepath.Dir(f.out)
	}
	return nil
}

// tablePages returns the commit of a table, and pages that hold its winners in any order, perhaps among tombstones.
//
// The table route reads most of the feed for each page if keys were not written in order, so a whole table is read
// as LATEST, which reads each block once. The route is left for a prefix, and for a feed too large for LATEST.
func tablePages(ctx context.Context, feed *client.Feed, q api.TableQuery) (api.CommitNum, iter.Seq2[api.Page, error], error) {
	var commit api.CommitNum
	for first, err := range feed.TablePages(ctx, api.TableQuery{At: q.At, Prefix: q.Prefix, NoPayload: true, Limit: 1}) {
		if err != nil {
			return 0, nil, err
		}
		commit = first.Commit
		break
	}
	if _, moves := q.At.BeforeHead(); moves || q.At == "" {
		q.At = api.AtCommit(commit)
	}
	q.Limit = api.MaxPageRecords
	return commit, func(yield func(api.Page, error) bool) {
		if q.Prefix == "" {
			started := false
			for page, err := range feed.Pages(ctx, api.PageQuery{To: q.At, Mode: api.Latest, Limit: q.Limit}) {
				if !started && errors.Is(err, api.ErrTooLarge) {
					break
				}
				if started = true; !yield(page, err) {
					return
				}
			}
			if started {
				return
			}
		}
		for page, err := range feed.TablePages(ctx, q) {
			if !yield(api.Page{Records: page.Records}, err) {
				return
			}
		}
	}, nil
}

func (c *cli) writeTable(ctx context.Context, rows *export.Table, commit api.CommitNum, f *tableFlags) (err error) {
	result := tableFile{File: harmless(f.out), Format: f.options.Format, Commit: commit}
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
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	objects := json.NewWriter(nil, columns)
	shown := view[export.Row]{
		columns: rows.Names(),
		cells: func(row export.Row) (cells []string) {
			for _, cell := range row.Cells {
				cells = append(cells, string(table.Text(cell)))
			}
			return cells
		},
		json: func(b []byte, row export.Row) []byte { return objects.AppendObject(b, row.Cells) },
		none: "No rows.",
	}
	for i, name := range shown.columns {
		shown.columns[i] = harmless(shorten(name))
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
