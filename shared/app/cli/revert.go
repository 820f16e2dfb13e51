package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) revertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revert FEED",
		Short: "Undo commits, by adding one that puts the keys back",
		Long: `Add one commit that makes the table what it was at --to, or that undoes one --commit alone.
The history is kept, so a revert can itself be reverted.
` + positionHelp,
		Example: `  sealfeed revert prices --to 1
  sealfeed revert prices --commit head~1 --dry-run`,
	}
	var req api.RevertRequest
	flags := cmd.Flags()
	positionFlag(cmd, &req.To, "to", "make the table what it was at this `position`")
	positionFlag(cmd, &req.Commit, "commit", "undo the commit at this `position` alone; refused if its keys have changed since")
	flags.StringVarP(&req.Message, "message", "m", "", "the new commit's `text`")
	flags.BoolVar(&req.DryRun, "dry-run", false, "check it and count the keys, but write nothing")
	flags.BoolVar(&req.Force, "force", false, "delete keys even if their earlier records may have been trimmed, or a connector fills the feed")
	ifHead := flags.Int64("if-head", 0, "only if the feed's head is this `commit`")
	cmd.MarkFlagsOneRequired("to", "commit")
	cmd.MarkFlagsMutuallyExclusive("to", "commit")

	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		req.IfHead = ifGiven(cmd, api.CommitNum(*ifHead), "if-head")
		result, err := server.Feed(args[0]).Revert(ctx, req)
		switch {
		case errors.Is(err, api.ErrMergeConflict):
			return withHint(err, "`sealfeed diff %s %s head` shows the later changes, and --to undoes them too.", args[0], req.Commit)
		case errors.Is(err, api.ErrCommitTruncated):
			return withHint(err, "Nothing was written. If you still have the earlier data, `sealfeed load` brings it back.")
		case err != nil && req.DryRun:
			return err
		case err != nil:
			return mayHaveCommitted(err, args[0])
		case req.DryRun:
			c.notef("A dry run: %d keys would change, and nothing was written.", result.Applied)
		case result.Commit == nil:
			c.notef("The keys are already as they were, so nothing was written.")
		}
		if result.Trimmed {
			c.notef("%s has been trimmed, so keys go back to the earlier records that it still holds.", args[0])
		}
		return printOne(c, revertView, result)
	})
}

var revertView = view[api.MergeResult]{
	columns: []string{"COMMIT", "KEYS"},
	cells:   func(m api.MergeResult) []string { return []string{numberOrNone(m.Commit), number(m.Applied)} },
}
