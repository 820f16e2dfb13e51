package cli

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// addHelpAndCompletion returns cobra's own commands examples, and the same exit codes as the rest.
func addHelpAndCompletion(root *cobra.Command) {
	examples := map[string]string{
		"bash":       "  source <(sealfeed completion bash)",
		"zsh":        "  source <(sealfeed completion zsh)",
		"fish":       "  sealfeed completion fish | source",
		"powershell": "  sealfeed completion powershell | Out-String | Invoke-Expression",
	}
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			for _, shell := range cmd.Commands() {
				shell.Example = examples[shell.Name()]
			}
			parent(cmd)
		case "help":
			cmd.Example = "  sealfeed help feed create"
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		}
	}
}

func completeFlag(cmd *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// completeArgument offers the server's feeds or subscriptions where the Use line asks for one.
func (c *cli) completeArgument(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	c.readEnvironment()
	server, err := client.New(c.url, client.WithToken(c.token), client.WithRetries(0))
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	var names []string
	switch strings.Trim(optional(argumentNames(cmd), len(args)), "[].") {
	case "FEED", "LEFT", "RIGHT":
		names = namesOf(server.Feeds(ctx), func(f api.Feed) string { return f.Name })
	case "FILE":
		return nil, cobra.ShellCompDirectiveDefault
	case "SUBSCRIPTION":
		names = namesOf(server.Subscriptions(ctx, ""), func(s api.Subscription) string { return s.Name })
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// namesOf returns the names that arrive before any error: a shell has no place to show one.
func namesOf[T any](items iter.Seq2[T, error], name func(T) string) (names []string) {
	for item, err := range items {
		if err == nil {
			names = append(names, name(item))
		}
	}
	return names
}
