package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
)

func (c *cli) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup DEST [FEED...]",
		Short: "Copy feeds to a folder or a bucket, while they are in use",
		Long: `Copy the feeds, or all that the token may see, to DEST: a folder or s3://bucket/prefix.
A backup has each feed's history, settings and subscriptions. A later one to the same place copies only what is new.
With --list, --verify or --prune it takes no backup, and needs no server.`,
		Example: `  sealfeed backup ./backups
  sealfeed backup s3://acme-backups/sealfeed orders prices
  sealfeed backup --verify ./backups
  sealfeed backup --prune --keep 7 ./backups`,
		Args: argumentsOfUse,
	}
	flags := cmd.Flags()
	list := flags.Bool("list", false, "list the backups in DEST")
	verify := flags.Bool("verify", false, "check every byte of the backups in DEST")
	prune := flags.Bool("prune", false, "drop older backups: of the feeds named, or of all feeds but for the last of each")
	keep := flags.Uint("keep", 0, "with --prune, how many of the newest backups stay")
	cmd.MarkFlagsMutuallyExclusive("list", "verify", "prune")
	cmd.MarkFlagsRequiredTogether("prune", "keep")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, feeds := cmd.Context(), args[1:]
		place, err := backup.Open(ctx, args[0])
		switch {
		case err != nil:
			return err
		case *list:
			return c.listBackups(ctx, place, feeds)
		case *verify:
			return c.verifyBackups(ctx, place, feeds)
		case *prune:
			return c.pruneBackups(ctx, place, int(min(*keep, math.MaxInt32)), feeds)
		}
		return c.connect(ctx, func(ctx context.Context, server *client.Client) error {
			return c.takeBackup(place, func(progress func(int64)) ([]backup.Taken, error) {
				return backup.Take(ctx, server, place, feeds, progress)
			})
		})
	}
	return cmd
}

// withProgress draws a bar while work counts bytes.
func (c *cli) withProgress(label string, total int64, work func(progress func(bytes int64))) {
	bar := c.progress(label, total)
	work(func(bytes int64) { _ = bar.Add64(bytes) }) // A bar that cannot be drawn is no reason to fail.
	_ = bar.Finish()
}

func (c *cli) takeBackup(place backup.Place, take func(progress func(int64)) ([]backup.Taken, error)) (err error) {
	var taken []backup.Taken
	c.withProgress("Backing up", -1, func(progress func(int64)) { taken, err = take(progress) })
	if len(taken) == 0 {
		return err
	}
	err = errors.Join(err, newPrinter(c, takenView).print(taken...))
	for _, feed := range taken {
		if feed.OpenStreams > 0 {
			c.notef("%s has %d open explicit streams or held loads, whose records are not in the backup.", feed.Feed, feed.OpenStreams)
		}
	}
	c.notef("Backup %d is in %s. It has no open explicit streams, tokens or webhook secrets.", taken[0].Backup, place.Path(""))
	return err
}

var takenView = view[backup.Taken]{
	columns: []string{"BACKUP", "FEED", "COMMIT", "SUBSCRIPTIONS", "SIZE", "COPIED"},
	cells: func(t backup.Taken) []string {
		return []string{strconv.Itoa(t.Backup), t.Feed, number(t.Commit), strconv.Itoa(t.Subscriptions), byteSize(t.Bytes), byteSize(t.Copied)}
	},
}

// listedBackup is one feed of one backup.
type listedBackup struct {
	Backup int           `json:"backup"`
	Time   time.Time     `json:"time"`
	Feed   string        `json:"feed"`
	ID     string        `json:"id"` // tells feeds of one name apart
	Commit api.CommitNum `json:"commit"`
	Bytes  int64         `json:"bytes"`
}

var listedBackupView = view[listedBackup]{
	columns: []string{"BACKUP", "TIME", "FEED", "COMMIT", "SIZE", "ID"},
	cells: func(b listedBackup) []string {
		return []string{strconv.Itoa(b.Backup), timestamp(b.Time), b.Feed, number(b.Commit), byteSize(b.Bytes), b.ID}
	},
}

func (c *cli) listBackups(ctx context.Context, place backup.Place, feeds []string) (failures error) {
	var rows []listedBackup
	for b, err := range backup.List(ctx, place) {
		if failures = errors.Join(failures, err); err != nil {
			continue
		}
		for _, feed := range b.Feeds {
			if len(feeds) == 0 || slices.Contains(feeds, feed.Name) {
				rows = append(rows, listedBackup{b.Number, b.Time, feed.Name, feed.ID, feed.Head.Commit, feed.Size()})
			}
		}
	}
	lacking := slices.DeleteFunc(slices.Clone(feeds), func(name string) bool {
		return slices.ContainsFunc(rows, func(row listedBackup) bool { return row.Feed == name })
	})
	if len(lacking) > 0 && failures == nil {
		failures = fmt.Errorf("no backup has %s", strings.Join(lacking, " or "))
	}
	slices.SortStableFunc(rows, func(a, b listedBackup) int { return a.Backup - b.Backup })
	return errors.Join(newPrinter(c, listedBackupView).print(rows...), failures)
}

func (c *cli) verifyBackups(ctx context.Context, place backup.Place, feeds []string) (err error) {
	var result backup.Verified
	c.withProgress("Verifying", -1, func(progress func(int64)) { result, err = backup.Verify(ctx, place, feeds, progress) })
	if err := errors.Join(err, newPrinter(c, backupDamageView).print(result.Damage...)); err != nil {
		return err
	}
	if len(result.Damage) > 0 {
		return withHint(fmt.Errorf("%d files are damaged, the first being %s", len(result.Damage), result.Damage[0].File),
			"Take another backup: it copies what is damaged again, if the server still has that.")
	}
	c.notef("The %d backups are sound: checked %s.", result.Backups, byteSize(result.Bytes))
	return nil
}

var backupDamageView = view[backup.Damage]{
	columns: []string{"FILE", "DAMAGE"},
	cells:   func(d backup.Damage) []string { return []string{d.File, d.Detail} },
}

func (c *cli) pruneBackups(ctx context.Context, place backup.Place, keep int, feeds []string) error {
	result, err := backup.Prune(ctx, place, keep, feeds)
	if err == nil && len(result.Spared) > 0 {
		c.notef("Kept the last backup of %s. Name a feed to drop that too.", strings.Join(result.Spared, ", "))
	}
	if err == nil && len(result.Removed) > 0 {
		c.notef("No backup has %s any more.", strings.Join(result.Removed, " or "))
	}
	return show(c, prunedView)(result, err)
}

var prunedView = view[backup.Pruned]{
	columns: []string{"BACKUPS DROPPED", "FILES DELETED", "FREED"},
	cells: func(p backup.Pruned) []string {
		return []string{strconv.Itoa(len(p.Dropped)), strconv.Itoa(p.Files), byteSize(p.Bytes)}
	},
}
