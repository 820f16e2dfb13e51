package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "List what needs attention",
		Long: `List what needs attention among the feeds that the token may see: those that are late, whose last load was
refused, or that hold a load for review, and failing feeds and subscriptions.`,
		Example: "  sealfeed status --exit-code",
	}
	exitCode := cmd.Flags().Bool("exit-code", false, "exit with 3 if anything needs attention")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, _ []string) error {
		found := false
		items := expand(server.Status(ctx), func(item api.Attention) []api.Attention {
			found = true
			return []api.Attention{item}
		})
		if err := printAll(c, attentionView, items); err != nil || !found || !*exitCode {
			return err
		}
		return errLook
	})
}

var attentionView = view[api.Attention]{
	columns: []string{"FEED", "KIND", "SINCE", "SUBSCRIPTION", "DETAIL"},
	cells: func(a api.Attention) []string {
		return []string{a.Feed, string(a.Kind), timestamp(a.Since), a.Subscription, a.Detail}
	},
	none: "Nothing needs attention.",
}
