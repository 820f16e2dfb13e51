package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) tokenCommand() *cobra.Command {
	list := c.remote(&cobra.Command{
		Use:     "list",
		Short:   "List the scoped tokens, without their secrets",
		Example: "  sealfeed token list",
	}, func(ctx context.Context, server *client.Client, _ []string) error {
		return printAll(c, tokenView, server.Tokens(ctx))
	})
	remove := c.remote(&cobra.Command{
		Use:     "delete NAME",
		Short:   "Revoke a token, within 30 seconds",
		Example: "  sealfeed token delete dashboard",
	}, func(ctx context.Context, server *client.Client, args []string) error {
		return server.DeleteToken(ctx, args[0])
	})
	return parent(&cobra.Command{Use: "token", Short: "Manage scoped tokens, with the root token"}, c.tokenCreateCommand(), list, remove)
}

func (c *cli) tokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Make a token, and show its secret this once",
		Example: "  sealfeed token create dashboard --feeds 'orders,sales-*' --scopes read,consume --ttl 90d",
	}
	var req api.TokenRequest
	cmd.Flags().StringSliceVar(&req.Feeds, "feeds", nil, "feed `names`, or prefixes that end in * (required)")
	scopes := cmd.Flags().StringSlice("scopes", nil, "`scopes` among read, append, consume and admin (required)")
	completeFlag(cmd, "scopes", "read", "append", "consume", "admin")
	cmd.Flags().Var((*seconds)(&req.TTLS), "ttl", "how long it lasts, such as 90d (default for ever)")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		if len(req.Feeds) == 0 || len(*scopes) == 0 {
			return usagef("say what the token may do, with both --feeds and --scopes")
		}
		req.Name = args[0]
		for _, scope := range *scopes {
			req.Scopes = append(req.Scopes, api.Scope(scope))
		}
		token, err := server.CreateToken(ctx, req)
		return show(c, newTokenView)(token, mayHaveHappened(err, "if `sealfeed token list` has the token, delete it first"))
	})
}

var tokenView = view[api.Token]{
	columns: []string{"NAME", "FEEDS", "SCOPES", "CREATED", "EXPIRES"},
	cells: func(t api.Token) []string {
		scopes := make([]string, len(t.Scopes))
		for i, scope := range t.Scopes {
			scopes[i] = string(scope)
		}
		return []string{t.Name, strings.Join(t.Feeds, ","), strings.Join(scopes, ","), timestamp(t.Created), timestamp(t.Expires)}
	},
	none: "No scoped tokens.",
}

var newTokenView = view[api.Token]{
	columns: append(tokenView.columns, "TOKEN"),
	cells:   func(t api.Token) []string { return append(tokenView.cells(t), t.Token) },
}
