package cli

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

const modeHelp = `The modes:
  RAW      every record
  DEDUP    the first record of each fingerprint
  LATEST   each key's winner (highest version, then highest offset), tombstones included
  CHANGES  each record that changed its key when it arrived`

const sinceUsage = "let the records after this `position` compete in DEDUP and LATEST without printing them"

func (c *cli) readCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "read FEED",
		Short: "Print a range of records",
		Long:  "Print the records after --from through --to, in offset order.\n" + positionHelp + "\n\n" + modeHelp,
		Example: `  sealfeed read orders --from 0 --mode LATEST
  sealfeed read orders --from head --follow`,
	}
	var q api.PageQuery
	positionFlag(cmd, &q.From, "from", "read after this `position` (default earliest)")
	positionFlag(cmd, &q.To, "to", "read through this `position` (default head)"+timeUsage)
	positionFlag(cmd, &q.Since, "since", sinceUsage)
	modeFlag(cmd, &q.Mode)
	limit := limitFlag(cmd)
	payload := payloadFlag(cmd)
	follow := cmd.Flags().BoolP("follow", "f", false, "wait for new commits until interrupted")
	cmd.MarkFlagsMutuallyExclusive("follow", "to")
	cmd.AddCommand(c.readStreamCommand())

	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		q.NoPayload, q.Limit = !*payload, pageSize(*limit)
		if *follow {
			return untilInterrupted(cmd, c.printPages(server.Feed(args[0]).Follow(ctx, q), *limit))
		}
		return c.printPages(server.Feed(args[0]).Pages(ctx, q), *limit)
	})
}

// printPages prints each page as it comes, up to limit records in all.
func (c *cli) printPages(pages iter.Seq2[api.Page, error], limit uint) error {
	p := newPrinter(c, recordListView)
	for page, err := range pages {
		if err != nil {
			return err
		}
		if left := limit - uint(p.printed); limit > 0 && uint(len(page.Records)) >= left {
			return p.print(page.Records[:left]...)
		}
		if err := p.print(page.Records...); err != nil {
			return err
		}
	}
	p.finish()
	return nil
}

// untilInterrupted makes Ctrl-C the good end of a command that has no other.
func untilInterrupted(cmd *cobra.Command, err error) error {
	if ctx := cmd.Context(); ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		return nil
	}
	return err
}

func (c *cli) readStreamCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "stream FEED STREAM",
		Short:   "Print one stream's records, sealed or not",
		Long:    "Print one stream's records in seq order, sealed or not.\nTo read a feed that is named stream, write `sealfeed read -- stream`.",
		Example: "  sealfeed read stream orders 3 --mode RAW",
	}
	var q api.PageQuery
	modeFlag(cmd, &q.Mode)
	limit := limitFlag(cmd)
	return c.onStream(cmd, func(ctx context.Context, stream *client.Stream) error {
		q.Limit = pageSize(*limit)
		return printAll(c, streamRecordView, first(*limit, stream.Records(ctx, q)))
	})
}

func (c *cli) headCommand() *cobra.Command {
	return c.remote(&cobra.Command{
		Use:     "head FEED",
		Short:   "Show the end of a feed",
		Example: "  sealfeed head orders",
	}, func(ctx context.Context, server *client.Client, args []string) error {
		return show(c, headView)(server.Feed(args[0]).Head(ctx))
	})
}

func (c *cli) logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "log FEED",
		Short:   "List a feed's commits, oldest first",
		Long:    "List a feed's commits, oldest first.\n" + positionHelp,
		Example: "  sealfeed log orders --from 2026-01-01T00:00:00Z --limit 20",
	}
	var from api.Position
	positionFlag(cmd, &from, "from", "list the commits after this `position` (default earliest)")
	limit := limitFlag(cmd)
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		feed, shown := server.Feed(args[0]), commitView
		if c.tables() {
			described, err := feed.Describe(ctx)
			if err != nil {
				return err
			}
			if described.AsOf != "" {
				shown = datedCommitView
			}
		}
		return printAll(c, shown, first(*limit, feed.Log(ctx, from)))
	})
}

func limitFlag(cmd *cobra.Command) *uint {
	return cmd.Flags().UintP("limit", "n", 0, "stop after this `many` (default all)")
}

func payloadFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("payload", true, "with --payload=false, print each payload's size and SHA-256 in its place")
}

// pageSize is the page that serves a --limit in the fewest requests.
func pageSize(limit uint) int {
	if limit == 0 {
		return api.MaxPageRecords
	}
	return int(min(limit, api.MaxPageRecords))
}

// first cuts a sequence at a --limit.
func first[T any](limit uint, values iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		n := uint(0)
		for value, err := range values {
			if n++; !yield(value, err) || n == limit {
				return
			}
		}
	}
}

var headView = view[api.FeedHead]{
	columns: []string{"COMMIT", "NEXT OFFSET", "FLOOR", "CURSOR"},
	cells: func(h api.FeedHead) []string {
		return []string{number(h.Commit), number(h.NextOffset), number(h.Floor), string(h.Cursor)}
	},
}

var commitView = view[api.Commit]{
	columns: []string{"COMMIT", "TIME", "STREAM", "FIRST OFFSET", "RECORDS", "SIZE", "AUTHOR", "MESSAGE"},
	cells: func(c api.Commit) []string {
		return []string{
			number(c.Commit), timestamp(c.Time), number(c.Stream), number(c.FirstOffset), number(c.Records), byteSize(c.Bytes),
			c.Author + when(c.ApprovedBy != "", ", approved by "+c.ApprovedBy), c.Message,
		}
	},
	none: "No commits.",
}

var datedCommitView = view[api.Commit]{
	columns: slices.Insert(slices.Clone(commitView.columns), 1, "AS OF"),
	cells:   func(c api.Commit) []string { return slices.Insert(commitView.cells(c), 1, string(c.AsOf)) },
	none:    commitView.none,
}
