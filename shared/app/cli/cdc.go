package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/postgres"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

func (c *cli) cdcCommand() *cobra.Command {
	return parent(&cobra.Command{Use: "cdc", Short: "Mirror a database's tables in feeds, change by change"}, c.postgresCommand())
}

func (c *cli) postgresCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "postgres",
		Short: "Copy PostgreSQL tables into feeds, and then stream their changes",
		Long: `Copy PostgreSQL tables into feeds, and then stream their changes by logical replication. It makes the feeds,
a publication and a slot, and goes on from where it stopped whenever it is run again. Without --follow it ends
once it has all that was committed when it started. A table that a migration has changed is copied again.
The choice of tables is stored, so later runs need only --dsn and --slot.

PostgreSQL keeps its WAL for the slot while this is not running. When you no longer need it, run with --drop.`,
		Example: `  sealfeed cdc postgres --dsn postgres://app@db.example/shop --schema public --follow
  sealfeed cdc postgres --table public.orders --table public.customers=people
  sealfeed cdc postgres --check`,
	}
	config := postgres.Config{Observer: &cdcProgress{cli: c}}
	flags := cmd.Flags()
	flags.StringVar(&config.DSN, "dsn", "", "the database's `URL`; what it leaves out comes from PGHOST, PGPASSWORD and the like")
	flags.StringArrayVar(&config.Schemas, "schema", nil, "mirror every table of this `schema`, and those that are made later; may be repeated")
	flags.StringArrayVar(&config.Exclude, "exclude", nil, "but not this `table`; may be repeated")
	flags.StringArrayVar(&config.Tables, "table", nil, "a `table` to mirror, as SCHEMA.TABLE or SCHEMA.TABLE=FEED; may be repeated")
	flags.StringVar(&config.Slot, "slot", postgres.DefaultSlot, "the `name` of the slot and of the publication")
	flags.StringArrayVar(&config.Ignore, "ignore", nil, "leave out this `TABLE.COLUMN`; may be repeated")
	flags.StringArrayVar(&config.Recopy, "recopy", nil, "copy this `table` again, or all with '*'; may be repeated")
	flags.StringVar(&config.DeadLetter, "dead-letter", "", "record a row that is too large in this `feed`, and go on")
	flags.BoolVarP(&config.Follow, "follow", "f", false, "keep streaming until interrupted")
	check := flags.Bool("check", false, "only list the keys on which each table and its feed differ; exits with 1 if there are any")
	drop := flags.Bool("drop", false, "only remove the slot and the publication; the feeds stay")
	cmd.MarkFlagsMutuallyExclusive("check", "drop", "follow")
	cmd.MarkFlagsMutuallyExclusive("check", "drop", "recopy")

	c.remote(cmd, func(ctx context.Context, server *client.Client, _ []string) error {
		var summaries []postgres.Summary
		var err error
		switch {
		case *drop:
			return show(c, droppedView)(postgres.Drop(ctx, server, config))
		case *check:
			err = c.checkMirrors(ctx, server, config)
		default:
			summaries, err = postgres.Run(ctx, server, config)
		}
		if errors.Is(err, postgres.ErrNoChoice) {
			return usagef("%w", err)
		}
		if len(summaries) == 0 {
			return err
		}
		return errors.Join(newPrinter(c, mirrorView).print(summaries...), err)
	})
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 { // It is not quoted, since it may be a DSN with a password.
			return usagef("this command takes only flags: give the database with --dsn, and the tables with --schema or --table")
		}
		return nil
	}
	return cmd
}

func (c *cli) checkMirrors(ctx context.Context, server *client.Client, config postgres.Config) error {
	p, count := newPrinter(c, differenceView), 0
	err := postgres.Check(ctx, server, config, func(d postgres.Difference) error {
		count++
		return p.print(d)
	})
	if err != nil {
		return err
	}
	p.finish()
	if count > 0 {
		return withHint(fmt.Errorf("%d keys differ", count),
			"A row that has changed since the connector last caught up differs too. If a key stays different, --recopy TABLE repairs it.")
	}
	return nil
}

var (
	mirrorView = view[postgres.Summary]{
		columns: []string{"TABLE", "FEED", "COPIED", "CHANGES", "DEAD LETTERS", "SUPPRESSED", "LSN"},
		cells: func(s postgres.Summary) []string {
			return []string{s.Table, s.Feed, number(s.Copied), number(s.Changes), number(s.DeadLetters), number(s.Suppressed), s.LSN}
		},
	}
	differenceView = view[postgres.Difference]{
		columns: []string{"TABLE", "KEY", "IN THE FEED"},
		cells:   func(d postgres.Difference) []string { return []string{d.Table, d.Key, string(d.Problem)} },
		none:    "Every table and its feed agree.",
	}
	droppedView = view[postgres.Dropped]{
		columns: []string{"SLOT", "PUBLICATION"},
		cells: func(d postgres.Dropped) []string {
			outcome := map[bool]string{true: "dropped", false: "there was none"}
			return []string{outcome[d.Slot], outcome[d.Publication]}
		},
	}
)

// cdcProgress prints a line at a time, which suits a service's log as well as a terminal.
type cdcProgress struct {
	cli      *cli
	lastLine time.Time
	caughtUp bool
}

func (p *cdcProgress) Notice(text string) { p.cli.notef("%s", text) }

func (p *cdcProgress) Copying(table string, rows, estimate int64, done bool) {
	switch {
	case done:
		p.cli.notef("Read %s of %s.", tablefile.Counted(rows, "row"), table)
	case rows == 0:
		p.lastLine = time.Now()
	case time.Since(p.lastLine) >= 2*time.Second:
		p.lastLine = time.Now()
		p.cli.notef("Reading %s: %d rows%s.", table, rows, when(estimate > rows, " of about "+number(estimate)))
	}
}

func (p *cdcProgress) Lag(walBytes int64, age time.Duration) {
	if walBytes > 0 {
		p.cli.notef("Lag: %s of WAL%s.", byteSize(walBytes), when(age >= time.Second, ", "+age.Round(time.Second).String()))
	} else if !p.caughtUp {
		p.cli.notef("Lag: none; the feeds have caught up.")
	}
	p.caughtUp = walBytes == 0
}
