package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/app/server/bucket"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
)

func (c *cli) recoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover DEST [FEED...]",
		Short: "Make a backup of a stack on AWS as it was at an earlier time",
		Long: `Make a backup in DEST of the feeds as they were at --time, from the table's point-in-time recovery and the
bucket's versions. It needs AWS credentials and no server, and leaves the stack running and unchanged.
What has been erased since that time is left out. Then bring the feeds back with restore.`,
		Example: "  sealfeed recover ./recovered --bucket my-feeds --table my-feeds --time 2026-12-24T09:00:00Z",
		Args:    argumentsOfUse,
	}
	var past bucket.Past
	flags := cmd.Flags()
	flags.StringVar(&past.Bucket, "bucket", "", "the stack's S3 bucket")
	flags.StringVar(&past.Table, "table", "", "its DynamoDB table")
	flags.StringVar(&past.Region, "region", "", "their AWS region (default as the AWS tools find it)")
	at := flags.String("time", "", "the RFC 3339 `time` to go back to")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if past.Time, err = time.Parse(time.RFC3339, *at); err != nil || past.Bucket == "" || past.Table == "" {
			return usagef("give --bucket, --table, and a --time such as 2026-12-24T09:00:00Z")
		}
		ctx := cmd.Context()
		place, err := backup.Open(ctx, args[0])
		if err != nil {
			return err
		}
		return past.Visit(ctx, func(step string) { c.notef("%s", step) }, func(then backup.Past) error {
			return c.takeBackup(place, func(progress func(int64)) ([]backup.Taken, error) {
				return backup.Recover(ctx, then, place, args[1:], progress)
			})
		})
	}
	return cmd
}
