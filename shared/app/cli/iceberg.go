package cli

import (
	"context"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/transport/connect"
)

func (c *cli) icebergCommand() *cobra.Command {
	refresh := c.remote(&cobra.Command{
		Use:     "refresh FEED",
		Short:   "Bring a feed's Iceberg table up to date now, and wait",
		Example: "  sealfeed iceberg refresh shop.prices",
	}, func(ctx context.Context, server *client.Client, args []string) error {
		feed := server.Feed(args[0])
		if err := feed.SealPending(ctx); err != nil {
			return err
		}
		return show(c, icebergView)(feed.RefreshIceberg(ctx))
	})
	describe := c.remote(&cobra.Command{
		Use:     "show FEED",
		Short:   "Show the name and the newest snapshot of a feed's Iceberg table",
		Example: "  sealfeed iceberg show shop.prices",
	}, func(ctx context.Context, server *client.Client, args []string) error {
		return show(c, icebergView)(server.Feed(args[0]).Iceberg(ctx))
	})
	return parent(&cobra.Command{
		Use:   "iceberg",
		Short: "Read feeds from other engines, as Iceberg tables",
		Long:  "`sealfeed feed update FEED --iceberg 5m` makes a feed an Iceberg table, which is at most that far behind it.",
	}, refresh, describe, c.icebergConnectCommand())
}

var icebergView = view[api.IcebergTable]{
	columns: []string{"TABLE", "COMMIT", "SNAPSHOT", "REFRESHED", "ROWS", "SIZE", "LAST WRITTEN", "ERROR"},
	cells: func(t api.IcebergTable) []string {
		if t.Snapshot == 0 {
			return []string{t.String(), "", "none yet", "", "", "", "", t.Error}
		}
		return []string{
			t.String(), number(t.Commit), number(t.Snapshot), timestamp(t.Refreshed), number(t.Rows),
			byteSize(t.Bytes), byteSize(t.Written), t.Error,
		}
	},
}

func (c *cli) icebergConnectCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "connect ENGINE",
		Short: "Print the lines that connect an engine to the catalog",
		Long: "Print the lines to paste into " + strings.Join(connect.Engines, ", ") + `.
They take the token from SEALFEED_TOKEN, and never hold it themselves.`,
		Example:   "  sealfeed iceberg connect duckdb",
		Args:      argumentsOfUse,
		ValidArgs: connect.Engines,
		RunE: func(_ *cobra.Command, args []string) error {
			lines, ok := connect.Lines(strings.ToLower(args[0]))
			if !ok {
				return usagef("unknown engine %.40q: use one of %s", args[0], strings.Join(connect.Engines, ", "))
			}
			// The address goes between quotes in several languages.
			server, err := url.Parse(strings.TrimRight(c.url, "/"))
			if err != nil || server.Host == "" || strings.ContainsAny(server.Host+server.EscapedPath(), "'\"$&<>") {
				return usagef("the server's URL must be one such as %s", defaultURL)
			}
			catalog := server.Scheme + "://" + server.Host + server.EscapedPath() + "/iceberg"
			return c.write([]byte(strings.ReplaceAll(lines, connect.Placeholder, catalog)))
		},
	}
}
