package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

const followWaitMS = 5000

// subscriber prints a subscription's records, and advances past them only once they are written.
type subscriber struct {
	query   api.SubscriptionQuery
	waitMS  uint32
	follow  bool
	leaseMS uint32
	out     *printer[api.Record]
}

func (c *cli) subscribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "subscribe SUBSCRIPTION",
		Short: "Print a subscription's new records, and advance past them",
		Long: `Print the records after a subscription's saved position. It advances after each page is written,
so a page that could not be written is printed again the next time.
A page in a pipe's buffer counts as written: if the next program dies before it handles those
records, they are not printed again. Where that matters, write to a file or use a client library.
Without --follow it ends at the first poll that finds nothing more.

` + modeHelp,
		Example: `  sealfeed subscribe etl --feed orders --mode RAW --wait 5000
  sealfeed subscribe etl --follow --group`,
	}
	s := subscriber{out: newPrinter(c, recordListView)}
	var from api.Position
	flags := cmd.Flags()
	feed := flags.String("feed", "", "create the subscription on this feed, unless it exists")
	positionFlag(cmd, &from, "from", "the `position` at which a new subscription starts (default earliest)")
	positionFlag(cmd, &s.query.Since, "since", sinceUsage)
	modeFlag(cmd, &s.query.Mode)
	flags.Uint32Var(&s.waitMS, "wait", 0, "how many `milliseconds` a poll waits for a commit, up to 20000 (default 0, or 5000 with --follow)")
	flags.BoolVarP(&s.follow, "follow", "f", false, "keep polling until interrupted")
	flags.StringVar(&s.query.Segments, "segments", "", "read only these `ranges` of the 128 segments, such as 0-63")
	group := flags.Bool("group", false, "share the segments with the subscription's other members")
	flags.StringVar(&s.query.Member, "member", "", "with --group, this member's `name` (default random)")
	flags.Uint32Var(&s.leaseMS, "lease-ms", 0, "with --group, the `milliseconds` that the others wait if this member dies (default 30000)")
	cmd.MarkFlagsMutuallyExclusive("group", "segments")
	cmd.PreRun = func(*cobra.Command, []string) {
		if s.follow && s.waitMS == 0 {
			s.waitMS = followWaitMS
		}
		c.options = append(c.options, client.WithPollWait(max(s.wait(), time.Millisecond)))
	}

	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		sub, read := server.Subscription(args[0]), s.readAlone
		switch {
		case *feed != "":
			sub = server.Feed(*feed).Subscription(args[0], from)
		case from != "":
			return usagef("--from is where a new subscription starts, and needs --feed; `sealfeed subscription seek` moves one that exists")
		}
		switch {
		case *group:
			read = s.readInGroup
		case s.query.Member != "" || s.leaseMS != 0:
			return usagef("--member and --lease-ms need --group")
		}
		s.query.Limit = api.MaxPageRecords
		switch err := read(ctx, sub); {
		case errors.Is(err, api.ErrSubscriptionNotFound) && *feed == "":
			return withHint(err, "To create it, name its feed with --feed.")
		case s.follow:
			return untilInterrupted(cmd, err)
		case err != nil:
			return err
		}
		s.out.finish()
		return nil
	})
}

func (s *subscriber) wait() time.Duration { return time.Duration(s.waitMS) * time.Millisecond }

func (s *subscriber) readInGroup(ctx context.Context, sub *client.Subscription) error {
	options := []client.ConsumeOption{
		client.WithQuery(s.query.PageQuery),
		client.AsMember(s.query.Member),
		client.WithLease(time.Duration(s.leaseMS) * time.Millisecond),
	}
	if !s.follow {
		options = append(options, client.UntilIdle(s.wait()))
	}
	return sub.Consume(ctx, func(_ context.Context, records []api.Record) error { return s.out.print(records...) }, options...)
}

func (s *subscriber) readAlone(ctx context.Context, sub *client.Subscription) error {
	var saved api.Position
	var wait time.Duration // None while there is a backlog.
	for {
		page, err := sub.Poll(ctx, s.query, wait)
		if err != nil {
			return err
		}
		if err := s.out.print(page.Records...); err != nil {
			return err
		}
		empty := len(page.Records) == 0
		if !empty || page.End != saved { // An empty page may have passed over other segments' records.
			if err := advance(ctx, sub, page.End); err != nil {
				return err
			}
			saved = page.End
		}
		switch {
		case page.More:
			wait = 0
		case empty && !s.follow && wait == s.wait():
			return nil
		default:
			wait = s.wait()
		}
	}
}

// advance saves what has been printed, even after Ctrl-C. A seek that came meanwhile wins.
func advance(ctx context.Context, sub *client.Subscription, end api.Position) error {
	_, err := sub.Advance(context.WithoutCancel(ctx), api.AdvanceRequest{End: end})
	if errors.Is(err, api.ErrPositionConflict) {
		return nil
	}
	return err
}
