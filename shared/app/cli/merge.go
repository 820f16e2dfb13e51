package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) forkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "fork FEED NAME",
		Short:   "Make a new feed with another's history, copying no payloads",
		Long:    "Make a new feed with another's history, copying no payloads.\n" + positionHelp,
		Example: "  sealfeed fork orders orders-fix --at 12",
	}
	var at api.Position
	positionFlag(cmd, &at, "at", "take the history through this `position` (default head)")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		return show(c, feedView)(server.Feed(args[0]).Fork(ctx, args[1], at))
	})
}

func (c *cli) mergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge LEFT RIGHT",
		Short: "Preview or apply a three-way merge",
		Long: `List the keys that differ between two tips, and the side that a merge takes for each.
Where the two have changed different cells of a row, it takes both.
With --apply, publish what is taken from RIGHT as one commit on LEFT. A tip is FEED or FEED@COMMIT.`,
		Example: `  sealfeed merge orders orders-fix
  sealfeed merge orders orders-fix --apply --on-conflict right`,
	}
	var req api.MergeRequest
	cmd.Flags().StringVar(&req.Base, "base", "", "the `tip` to compare both with (default the last point that they share)")
	apply := cmd.Flags().Bool("apply", false, "write the merge")
	cmd.Flags().StringVar((*string)(&req.OnConflict), "on-conflict", "",
		"with --apply, the `policy` where both changed a cell: fail (the default), left, right or version")
	cmd.Flags().BoolVar(&req.Force, "force", false, "with --apply, write even if a connector fills LEFT")
	completeFlag(cmd, "on-conflict", "fail", "left", "right", "version")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		if err := refuseEmpty(cmd, "base"); err != nil {
			return err
		}
		req.Left, req.Right = args[0], args[1]
		for _, tip := range []*string{&req.Left, &req.Right, &req.Base} {
			resolved, err := c.resolveTip(ctx, server, *tip)
			if err != nil {
				return err
			}
			*tip = resolved
		}
		switch {
		case *apply:
			result, err := server.Merge(ctx, req)
			if err == nil && result.Trimmed {
				c.notef(trimmedMergeNote)
			}
			left, _, _ := strings.Cut(req.Left, "@")
			return show(c, mergeResultView)(result, mayHaveCommitted(err, left))
		case req.OnConflict != "":
			return usagef("--on-conflict needs --apply: a preview marks the conflicts and settles none")
		}
		return c.previewMerge(ctx, server, req)
	})
}

const trimmedMergeNote = "A feed of this merge has been trimmed, and a key with no record left at a tip or the base counts as absent there."

func (c *cli) previewMerge(ctx context.Context, server *client.Client, req api.MergeRequest) error {
	p := newPrinter(c, mergeChangeView)
	var last api.MergePreview
	for page, err := range server.PreviewMerge(ctx, req) {
		if err != nil {
			return err
		}
		if err := p.print(page.Changes...); err != nil {
			return err
		}
		last = page
	}
	p.finish()
	if last.Trimmed {
		c.notef(trimmedMergeNote)
	}
	if c.tables() {
		c.notef("A preview of %s into %s, from base %s. Nothing is written without --apply.", last.Right, last.Left, last.Base)
	}
	return nil
}

var mergeChangeView = view[api.MergeChange]{
	columns: []string{"KEY", "BASE", "LEFT", "RIGHT", "TAKE"},
	cells: func(m api.MergeChange) []string {
		conflict := when(m.Conflict, " (conflict"+when(len(m.Columns) > 0, " in "+strings.Join(m.Columns, ", "))+")")
		return []string{m.Key, stateCell(m.Base), stateCell(m.Left), stateCell(m.Right), string(m.Take) + conflict}
	},
	none: "No differences.",
}

var mergeResultView = view[api.MergeResult]{
	columns: []string{"COMMIT", "APPLIED"},
	cells: func(m api.MergeResult) []string {
		return []string{cmp.Or(numberOrNone(m.Commit), "none: there was nothing to take"), number(m.Applied)}
	},
}

func stateCell(s *api.KeyState) string {
	if s == nil {
		return "-"
	}
	return fmt.Sprintf("v%d at offset %d", s.Version, s.Offset)
}
