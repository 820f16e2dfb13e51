package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/duckdb"
	"github.com/sealfeed/sealfeed/shared/internal/connector/export"
)

func (c *cli) sqlCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sql [QUERY]",
		Short: "Ask feeds a question in SQL, with DuckDB",
		Long: `Run a SELECT in DuckDB's program, which is found on the PATH or by SEALFEED_DUCKDB. A feed is a table under its
name, with the schema's types. "FEED@POSITION" is the table as it was then, and "FEED@history" has every version of
its rows. Each feed's head is fixed once for the query. Feeds that mirror one database are read at the newest point
that they all have. Times are in UTC.

The result is printed or written as by ` + "`sealfeed table`" + `. With no query, DuckDB's shell opens on the tables that --feed names.`,
		Example: `  sealfeed sql 'select count(*) from shop.prices where price > 10'
  sealfeed sql 'from prices except from "prices@asof:2025-03-03"' --out new.xlsx
  sealfeed sql --feed prices --feed prices@history`,
	}
	var f outputFlags
	var named []string
	cmd.Flags().StringArrayVar(&named, "feed", nil, "a `table` for the shell: FEED, FEED@POSITION or FEED@history; may be repeated")
	f.add(cmd)
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) (err error) {
		switch {
		case len(args) == 0 && len(named) == 0:
			return usagef("give a query, or --feed NAME to open DuckDB's shell")
		case len(args) == 0 && (cmd.Flags().Changed("out") || f.formatName != ""):
			return usagef("--out and --format go with a query")
		case len(args) == 1 && strings.TrimSpace(args[0]) == "":
			return usagef("the query is empty")
		}
		if err := f.check(cmd, c.stdoutIsTerminal); err != nil {
			return err
		}
		session, err := duckdb.Open()
		if errors.Is(err, duckdb.ErrNotInstalled) {
			return withHint(err, "Install it with `pip install duckdb-cli` or from https://duckdb.org/install, or name it in SEALFEED_DUCKDB.")
		} else if err != nil {
			return err
		}
		defer func() {
			if closeErr := session.Close(); err == nil {
				err = closeErr
			}
		}()
		return c.runSQL(ctx, session, server, named, optional(args, 0), &f)
	})
}

func (c *cli) runSQL(
	ctx context.Context, session *duckdb.Session, server *client.Client, named []string, query string, f *outputFlags,
) error {
	bar := c.progress("reading", -1)
	defer func() { _ = bar.Finish() }()
	feeds := &duckdb.Feeds{Server: server, Resolve: c.resolveState, Check: c.checkTrimmed, Progress: func(bytes int) { _ = bar.Add(bytes) }}
	for _, name := range named {
		if err := session.AddFeed(ctx, feeds, name); err != nil {
			return err
		}
	}
	if query == "" {
		_ = bar.Finish()
		return session.Shell(c.stdin, c.stdout, c.stderr)
	}
	result, err := session.Query(ctx, feeds, query)
	_ = bar.Finish()
	if errors.Is(err, duckdb.ErrNotSelect) {
		return withHint(err, "For other statements, open DuckDB's shell with `sealfeed sql --feed NAME`, or pipe them into that.")
	} else if e, ok := errors.AsType[*duckdb.Error](err); ok && strings.Contains(e.Message, `at or near "@`) {
		return withHint(err, `A name with a position needs double quotes, as in "prices@history". Put the query in single ones.`)
	} else if err != nil {
		return err
	}
	rows, err := export.OpenParquet(result, f.options)
	if err != nil {
		return err
	}
	return c.writeRows(ctx, rows, nil, f)
}
