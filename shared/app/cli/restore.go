package cli

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
)

func (c *cli) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore SOURCE [FEED...]",
		Short: "Bring feeds back from a backup, on this server or another",
		Long: `Restore the feeds, or all, from the backups in SOURCE: a folder or s3://bucket/prefix.
Each comes from the newest backup that has it. A feed appears whole or not at all, and an existing one is never
overwritten. What has been erased since the backup stays erased.
Run an interrupted restore again, and it goes on where it stopped.`,
		Example: `  sealfeed restore ./backups
  sealfeed restore s3://acme-backups/sealfeed orders --backup 12 --as orders.tuesday`,
	}
	number := cmd.Flags().Int("backup", 0, "restore from the backup with this `number`")
	as := cmd.Flags().String("as", "", "restore one feed under this `name`, without its subscriptions")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		renamed := cmd.Flags().Changed("as")
		switch {
		case renamed && len(args) != 2:
			return usagef("--as takes one feed, as in `sealfeed restore ./backups orders --as orders.old`")
		case cmd.Flags().Changed("backup") && *number < 1:
			return usagef("backups are numbered from 1: `sealfeed backup --list` shows them")
		}
		place, err := backup.Open(ctx, args[0])
		if err != nil {
			return err
		}
		choices, older, err := backup.Choose(ctx, place, *number, args[1:])
		if err != nil {
			return err
		}
		if renamed {
			choices[0] = choices[0].As(*as)
		}
		if len(older) > 0 {
			c.notef("Only older backups have %s. Name a feed to restore it.", strings.Join(older, ", "))
		}
		return c.restore(ctx, server, place, choices)
	})
}

func (c *cli) restore(ctx context.Context, server *client.Client, place backup.Place, choices []backup.Choice) (err error) {
	var total int64
	for _, choice := range choices {
		total += choice.Size()
	}
	var results []backup.Restored
	c.withProgress("Restoring", max(total, 1), func(progress func(int64)) {
		results, err = backup.Restore(ctx, server, place, choices, progress)
	})
	if printErr := newPrinter(c, restoredView).print(results...); printErr != nil {
		return errors.Join(err, printErr)
	}
	for _, feed := range results {
		if feed.Already {
			c.notef("Skipped %s, which an earlier run has restored.", feed.Feed)
			continue
		}
		for _, name := range feed.Skipped {
			c.notef("Skipped subscription %s of %s, since its name is taken.", name, feed.Feed)
		}
		for _, name := range feed.Rewound {
			c.notef("Moved subscription %s back, since feeds from an older backup may lack what it has written to them.", name)
		}
		for _, name := range feed.Paused {
			c.notef("The push of %s is paused. `sealfeed subscription push %[1]s --resume` starts it, and shows its new secret.", name)
		}
	}
	if errors.Is(err, api.ErrFeedExists) {
		return withHint(err, "Restore it beside the existing feed with --as NAME, or delete that first.")
	}
	return err
}

var restoredView = view[backup.Restored]{
	columns: []string{"FEED", "BACKUP", "COMMIT", "SUBSCRIPTIONS"},
	cells: func(r backup.Restored) []string {
		return []string{r.Feed, strconv.Itoa(r.Backup), number(r.Commit), strconv.Itoa(len(r.Subscriptions))}
	},
}
