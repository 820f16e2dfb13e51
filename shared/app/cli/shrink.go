package cli

import (
	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/app/server"
)

func (c *cli) shrinkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shrink",
		Short: "Give back the unused space in a stopped server's table",
		Long: `Rewrite table.db in a data folder without its free pages and expired items. Stop the server first.
The disk needs room for the new file beside the old one. If the command is interrupted, the old one stays.`,
		Example: "  sealfeed shrink --dir ./data",
		Args:    argumentsOfUse,
	}
	dir := cmd.Flags().String("dir", "", "the data `folder`")
	cmd.RunE = func(*cobra.Command, []string) error {
		if *dir == "" {
			return usagef("say which folder to shrink: --dir ./data")
		}
		before, after, err := server.ShrinkDir(*dir)
		if err != nil {
			return err
		}
		return printOne(c, shrunkView, shrunk{before, after})
	}
	return cmd
}

type shrunk struct {
	Before int64 `json:"bytes_before"`
	After  int64 `json:"bytes_after"`
}

var shrunkView = view[shrunk]{
	columns: []string{"BEFORE", "AFTER"},
	cells:   func(s shrunk) []string { return []string{byteSize(s.Before), byteSize(s.After)} },
}
