package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) infoCommand() *cobra.Command {
	return c.remote(&cobra.Command{
		Use:     "info",
		Short:   "Show the server's version, backend and limits",
		Example: "  sealfeed info --json",
	}, func(ctx context.Context, server *client.Client, _ []string) error {
		return show(c, infoView)(server.Info(ctx))
	})
}

func (c *cli) pingCommand() *cobra.Command {
	return c.remote(&cobra.Command{
		Use:     "ping",
		Short:   "Exit with 0 if the server answers; needs no token",
		Example: "  sealfeed ping --url http://127.0.0.1:7480",
	}, func(ctx context.Context, server *client.Client, _ []string) error {
		if err := server.Ping(ctx); err != nil {
			return err
		}
		if c.tables() {
			c.notef("%s answers.", c.url)
		}
		return nil
	})
}

var infoView = view[api.Info]{
	columns: []string{"VERSION", "FORMAT", "BACKEND", "CAPABILITIES", "A RECORD", "AN APPEND", "A STREAM", "A RANGE"},
	cells: func(i api.Info) []string {
		l := i.Limits
		return []string{i.Version, number(i.FormatVersion), i.Backend, strings.Join(i.Capabilities, ", "),
			fmt.Sprintf("up to %s of key and %s of payload", byteSize(l.KeyBytes), byteSize(l.PayloadBytes)),
			fmt.Sprintf("up to %d records, %s sent and %s unpacked", l.AppendRecords, byteSize(l.AppendWireBytes), byteSize(l.AppendUnpackedBytes)),
			fmt.Sprintf("up to %d appends, %d records and %s", l.StreamAppends, l.StreamRecords, byteSize(l.StreamBytes)),
			fmt.Sprintf("up to %d records, in any mode but RAW", l.RangeRecords)}
	},
}
