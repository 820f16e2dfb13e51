package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
	"github.com/sealfeed/sealfeed/shared/internal/connector/postgres"
)

func (c *cli) syncCommand() *cobra.Command {
	return parent(&cobra.Command{Use: "sync", Short: "Keep a database's tables equal to feeds"}, c.syncPostgresCommand())
}

func (c *cli) syncPostgresCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "postgres FEED[=TABLE]...",
		Short: "Keep PostgreSQL tables equal to feeds",
		Long: `Keep PostgreSQL tables equal to feeds. It makes each table from its feed's schema, copies the rows, and after that
applies only what has changed. The feed shop.prices goes to the table prices in the schema shop, unless you name another.

The tables move together, in one transaction that also has their positions. Feeds that mirror one database move
from one of its states to another.`,
		Example: `  sealfeed sync postgres --dsn postgres://app@db.example/reports public.orders public.customers --follow
  sealfeed sync postgres prices=shop.prices`,
	}
	config := postgres.SyncConfig{Notice: func(text string) { c.notef("%s", text) }}
	flags := cmd.Flags()
	flags.StringVar(&config.DSN, "dsn", "", "the database's `URL`; what it leaves out comes from PGHOST, PGPASSWORD and the like")
	flags.BoolVar(&config.Adopt, "adopt", false, "take over a table that a sync did not make, and replace its rows")
	flags.BoolVarP(&config.Follow, "follow", "f", false, "keep the tables up to date until interrupted")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, feeds []string) error {
		for _, feed := range feeds {
			if name, _, _ := strings.Cut(feed, "="); strings.Contains(name, "://") || strings.Contains(feed, "password=") {
				return usagef("give the database with --dsn") // It is not quoted, since it may have a password.
			}
		}
		config.Feeds = feeds
		synced, err := postgres.Sync(ctx, server, config)
		if err != nil || config.Follow {
			return err
		}
		return newPrinter(c, syncedView).print(synced...)
	})
}

var syncedView = view[mirror.Synced]{
	columns: []string{"FEED", "TABLE", "COMMIT", "WRITTEN", "DELETED"},
	cells: func(s mirror.Synced) []string {
		return []string{s.Feed, s.Table, number(s.Commit), number(s.Written), number(s.Deleted)}
	},
}
