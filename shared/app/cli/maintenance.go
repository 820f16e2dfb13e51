package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) trimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "trim FEED",
		Short:   "Drop the oldest commits, with their records",
		Long:    "Drop the commits through a position, with their records, for good.\n" + positionHelp,
		Example: "  sealfeed trim orders --through 100",
	}
	force := cmd.Flags().Bool("force", false, "trim a loaded or mirrored table, though it loses the rows that have not changed since")
	return c.raiseFloor(cmd, func(feed *client.Feed, ctx context.Context, through api.Position) (api.Feed, error) {
		if *force {
			return feed.ForceTrim(ctx, through)
		}
		return feed.Trim(ctx, through)
	})
}

func (c *cli) compactCommand() *cobra.Command {
	return c.raiseFloor(&cobra.Command{
		Use:     "compact FEED",
		Short:   "Keep only each key's winner of the oldest commits",
		Long:    "Keep only what LATEST keeps of the commits through a position, for good. Offsets stay as they are.\n" + positionHelp,
		Example: "  sealfeed compact orders --through head",
	}, (*client.Feed).Compact)
}

func (c *cli) raiseFloor(cmd *cobra.Command, raise func(*client.Feed, context.Context, api.Position) (api.Feed, error)) *cobra.Command {
	var through api.Position
	positionFlag(cmd, &through, "through", "the `position` of the last commit to leave the log (required)"+timeUsage)
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		if through == "" {
			return usagef("say how far with --through, such as --through 100 or --through head")
		}
		return show(c, feedView)(raise(server.Feed(args[0]), ctx, through))
	})
}

func (c *cli) maintainCommand() *cobra.Command {
	return c.remote(&cobra.Command{
		Use:     "maintain FEED",
		Short:   "Apply a feed's policies and merge its small packs now",
		Example: "  sealfeed maintain orders",
	}, func(ctx context.Context, server *client.Client, args []string) error {
		return show(c, feedView)(server.Feed(args[0]).Maintain(ctx))
	})
}

func (c *cli) verifyCommand() *cobra.Command {
	return c.remote(&cobra.Command{
		Use:   "verify FEED",
		Short: "Check all of a feed's stored data",
		Long: `Check every checksum, that commits, offsets, packs and indexes agree, and that every object exists.
It prints what is damaged, and exits with 1 if anything is.`,
		Example: "  sealfeed verify orders",
	}, func(ctx context.Context, server *client.Client, args []string) error {
		result, err := c.verify(ctx, server.Feed(args[0]))
		if printErr := newPrinter(c, damageView).print(result.Problems...); printErr != nil {
			return printErr
		}
		switch {
		case err != nil:
			return err
		case len(result.Problems) > 0:
			return fmt.Errorf("%s is damaged: %d found, the first in %s", args[0], len(result.Problems), result.Problems[0].Object)
		}
		c.notef("%s is sound: checked %s.", args[0], byteSize(result.Checked))
		return nil
	})
}

// verify runs all the steps under a progress bar, and gathers their problems.
func (c *cli) verify(ctx context.Context, feed *client.Feed) (all api.Verification, _ error) {
	bar := c.progress("Verifying "+feed.Name(), 1)
	defer func() { _ = bar.Finish() }() // A bar that cannot be drawn is no reason to fail.
	for step, err := range feed.Verify(ctx) {
		if err != nil {
			return all, err
		}
		all.Checked, all.Problems = step.Checked, append(all.Problems, step.Problems...)
		bar.ChangeMax64(max(step.Total, step.Checked, 1))
		_ = bar.Set64(step.Checked)
	}
	return all, nil
}

var damageView = view[api.Damage]{
	columns: []string{"OBJECT", "DAMAGE"},
	cells:   func(d api.Damage) []string { return []string{d.Object, d.Detail} },
}
