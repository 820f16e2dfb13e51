package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/client"
)

const (
	defaultListen = "127.0.0.1:7480"
	defaultURL    = "http://" + defaultListen
)

// cli is what every command shares: where it prints, and the global flags.
type cli struct {
	stdin                              io.Reader
	stdout, stderr                     io.Writer
	stdoutIsTerminal, stderrIsTerminal bool

	url, token string
	json       bool
	options    []client.Option // that a command needs of its client
}

// run runs one command line and returns its exit code.
func (c *cli) run(ctx context.Context, args []string) int {
	root := c.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	return c.report(cmd, err)
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "sealfeed",
		Short: "A commit-oriented stream store on object storage",
		Long: `Sealfeed keeps feeds of records as ordered commits, on a local disk or on S3.

Commands print tables on a terminal, and one JSON object a line in a pipe or with --json.
They exit with 0, with 1 on failure, and with 2 on wrong usage. They exit with 75 if the failure is passing
and repeating the command is harmless.`,
		Example: `  sealfeed serve --dir ./data &
  sealfeed feed create orders
  sealfeed append orders --record k1=hello
  sealfeed read orders`,
		Version:       app.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(c.stdin)
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)

	// The environment is no flag's default, which would show the token in the help.
	flags := root.PersistentFlags()
	flags.StringVar(&c.url, "url", "", "the server (default $SEALFEED_URL, else "+defaultURL+")")
	flags.StringVar(&c.token, "token", "", "the bearer token (default $SEALFEED_TOKEN)")
	flags.BoolVar(&c.json, "json", false, "print one JSON object a line, even on a terminal")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		c.readEnvironment()
		return checkRepeatedFlags(cmd)
	}

	section(root, "Write", c.feedCommand(), c.loadCommand(), c.schemaCommand(), c.reviewCommand(), c.appendCommand(), c.deleteCommand(),
		c.streamCommand(), c.transactCommand(), c.cdcCommand())
	section(root, "Read", c.tableCommand(), c.sqlCommand(), c.readCommand(), c.latestCommand(), c.historyCommand(), c.diffCommand(),
		c.recordCommand(), c.headCommand(), c.logCommand(), c.exportCommand(), c.icebergCommand())
	section(root, "Consume", c.subscribeCommand(), c.subscriptionCommand(), c.syncCommand())
	section(root, "Manage history", c.revertCommand(), c.forkCommand(), c.mergeCommand(),
		c.trimCommand(), c.compactCommand(), c.maintainCommand(), c.verifyCommand())
	section(root, "Back up and erase", c.backupCommand(), c.restoreCommand(), c.recoverCommand(), c.eraseCommand(), c.erasuresCommand())
	section(root, "Operate", c.serveCommand(), c.statusCommand(), c.shrinkCommand(), c.tokenCommand(),
		c.costCommand(), c.infoCommand(), c.pingCommand(), c.versionCommand())
	addHelpAndCompletion(root)
	markFailures(root)
	watchRepeatedFlags(root)
	return root
}

// readEnvironment fills in the global flags that were not given.
func (c *cli) readEnvironment() {
	c.url = cmp.Or(c.url, os.Getenv("SEALFEED_URL"), defaultURL)
	c.token = cmp.Or(c.token, os.Getenv("SEALFEED_TOKEN"))
}

func init() { cobra.EnableCommandSorting = false }

// section adds commands under a heading of the help.
func section(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// parent makes cmd a command that only holds others. Its examples are the first of each of theirs.
func parent(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(children...)
	var names, examples []string
	for _, child := range cmd.Commands() {
		first, _, _ := strings.Cut(child.Example, "\n")
		names, examples = append(names, child.Name()), append(examples, first)
	}
	cmd.Example = strings.Join(examples, "\n")
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usagef("unknown command %q: use one of %s", args[0], strings.Join(names, ", "))
		}
		return usagef("say what to do: %s", strings.Join(names, ", "))
	}
	return cmd
}

// action is the work of a command that talks to a server.
type action func(ctx context.Context, server *client.Client, args []string) error

// remote makes cmd do its work against the server. It takes the arguments that its Use line names.
func (c *cli) remote(cmd *cobra.Command, do action) *cobra.Command {
	cmd.Args = argumentsOfUse
	cmd.ValidArgsFunction = c.completeArgument
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.connect(cmd.Context(), func(ctx context.Context, server *client.Client) error {
			if err := c.resolvePositions(ctx, server, cmd, args); err != nil {
				return err
			}
			return do(ctx, server, args)
		})
	}
	return cmd
}
