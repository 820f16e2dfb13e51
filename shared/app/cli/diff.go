package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) diffCommand() *cobra.Command {
	return c.remote(&cobra.Command{
		Use:     "diff FEED FROM [TO]",
		Short:   "List the keys that differ between two commits",
		Long:    "List the keys that were added, updated or deleted between two positions, in key order.\nTO is the head by default.\n" + positionHelp,
		Example: "  sealfeed diff orders 1 3",
	}, func(ctx context.Context, server *client.Client, args []string) error {
		pages := server.Feed(args[0]).DiffPages(ctx, api.Position(args[1]), api.Position(optional(args, 2)))
		trimmed := false
		err := printAll(c, diffView, func(yield func(diffLine, error) bool) {
			for page, err := range pages {
				if err != nil {
					yield(diffLine{}, err)
					return
				}
				trimmed = trimmed || page.Trimmed
				for _, entry := range page.Entries() {
					if !yield(newDiffLine(entry), nil) {
						return
					}
				}
			}
		})
		if trimmed {
			c.notef("%s has been trimmed, and a key with no record left counts as absent: "+
				"a key shown as added may have had a value before.", args[0])
		}
		return err
	})
}

type diffLine struct {
	Change string `json:"change"`
	api.DiffEntry
}

func newDiffLine(entry api.DiffEntry) diffLine {
	switch {
	case entry.After == nil: // After a trim it may have no Before either.
		return diffLine{"deleted", entry}
	case entry.Before == nil:
		return diffLine{"added", entry}
	}
	return diffLine{"updated", entry}
}

var diffView = view[diffLine]{
	columns: []string{"CHANGE", "KEY", "BEFORE", "AFTER"},
	cells:   func(d diffLine) []string { return []string{d.Change, d.Key, stateCell(d.Before), stateCell(d.After)} },
	none:    "No differences.",
}

func stateCell(s *api.KeyState) string {
	if s == nil {
		return "-"
	}
	return fmt.Sprintf("v%d at offset %d", s.Version, s.Offset)
}
