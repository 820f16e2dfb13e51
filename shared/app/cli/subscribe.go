package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) subscribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "subscribe SUBSCRIPTION",
		Short: "Print a subscription's new records or pass them to a command, and advance past them",
		Long: `Print the records after a subscription's saved position. It advances after each page is written,
so a page that could not be written is printed again the next time.
A page in a pipe's buffer counts as written: if the next program dies before it handles those
records, they are not printed again. Where that matters, use --exec.
Without --follow it ends at the first poll that finds nothing more.

` + execHelp + "\n\n" + modeHelp,
		Example: `  sealfeed subscribe etl --feed orders --mode RAW --wait 5000
  sealfeed subscribe etl --follow --group
  sealfeed subscribe clean --feed raw --exec './transform.py' --output tidy --dead-letter raw.dead`,
	}
	var options client.ProcessOptions
	var from api.Position
	flags := cmd.Flags()
	feed := flags.String("feed", "", "create the subscription on this feed, unless it exists")
	positionFlag(cmd, &from, "from", "the `position` at which a new subscription starts (default earliest)")
	positionFlag(cmd, &options.Query.Since, "since", sinceUsage)
	modeFlag(cmd, &options.Query.Mode)
	waitMS := flags.Uint32("wait", 0, "how many `milliseconds` a poll waits for a commit, up to 20000 (default 0, or 20000 with --follow)")
	flags.BoolVarP(&options.Follow, "follow", "f", false, "keep polling until interrupted")
	limit := flags.Uint32P("limit", "n", 0, "stop after this `many` records (default all)")
	pageSize := flags.Uint32("page-size", 0, "the most `records` in a page (default 10000, or 1000 with --exec)")
	flags.StringVar(&options.Query.Segments, "segments", "", "read only these `ranges` of the 128 segments, such as 0-63")
	flags.BoolVar(&options.Group, "group", false, "share the segments with the subscription's other members")
	flags.StringVar(&options.Query.Member, "member", "", "with --group, this member's `name` (default random)")
	leaseMS := flags.Uint32("lease-ms", 0, "with --group, the `milliseconds` that the others wait if this member dies (default 30000)")
	command := flags.String("exec", "", "pass each page to this shell `command`")
	flags.StringVar(&options.Output, "output", "", "with --exec, append the records that the command prints to this `feed`")
	flags.StringVar(&options.DeadLetter, "dead-letter", "", "with --exec, append failing records to this `feed`, which is made if missing")
	flags.StringVar((*string)(&options.Deletes), "deletes", "",
		"with --exec, keep tombstones from the command; the `choice` is pass (copy them to --output) or skip")
	completeFlag(cmd, "deletes", string(client.PassDeletes), string(client.SkipDeletes))
	retries := flags.Uint16("retries", 3, "with --exec, how many `times` a failing page is tried again")
	cmd.MarkFlagsMutuallyExclusive("group", "segments")
	cmd.PreRun = func(*cobra.Command, []string) {
		if options.Follow && *waitMS == 0 {
			*waitMS = api.MaxWaitMS
		}
		options.Wait, options.Lease = time.Duration(*waitMS)*time.Millisecond, time.Duration(*leaseMS)*time.Millisecond
		options.Limit, options.Query.Limit, options.Retries = int(*limit), int(*pageSize), int(*retries)
		c.options = append(c.options, client.WithPollWait(max(options.Wait, time.Millisecond)))
	}

	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		if err := checkSubscribeFlags(cmd, options); err != nil {
			return err
		}
		sub := server.Subscription(args[0])
		if *feed != "" {
			sub = server.Feed(*feed).Subscription(args[0], from)
		} else if from != "" {
			return usagef("--from is where a new subscription starts, and needs --feed; `sealfeed subscription seek` moves one that exists")
		}
		var err error
		if *command == "" {
			err = c.printAndAdvance(ctx, sub, options)
		} else {
			err = c.execPages(ctx, sub, *command, options)
		}
		switch {
		case errors.Is(err, api.ErrSubscriptionNotFound) && *feed == "":
			return withHint(err, "To create it, name its feed with --feed.")
		case options.Follow:
			return untilInterrupted(cmd, err)
		}
		return err
	})
}

func checkSubscribeFlags(cmd *cobra.Command, options client.ProcessOptions) error {
	if !options.Group && (options.Query.Member != "" || options.Lease != 0) {
		return usagef("--member and --lease-ms need --group")
	}
	flags := cmd.Flags()
	for _, name := range []string{"exec", "output", "dead-letter", "deletes", "retries"} {
		switch {
		case !flags.Changed(name):
		case !flags.Changed("exec"):
			return usagef("--%s needs --exec", name)
		case strings.TrimSpace(flags.Lookup(name).Value.String()) == "": // An unset shell variable must not make the run drop its records.
			return usagef("--%s is empty", name)
		}
	}
	switch deletes := options.Deletes; {
	case flags.Changed("deletes") && deletes != client.PassDeletes && deletes != client.SkipDeletes:
		return usagef("--deletes is pass or skip, not %q", deletes)
	case deletes == client.PassDeletes && options.Output == "":
		return usagef("--deletes pass needs --output")
	}
	return nil
}

// printAndAdvance advances past records only once they are written.
func (c *cli) printAndAdvance(ctx context.Context, sub *client.Subscription, options client.ProcessOptions) error {
	if options.Query.Limit == 0 {
		options.Query.Limit = api.MaxPageRecords
	}
	out := newPrinter(c, recordListView)
	err := sub.Process(ctx, func(_ context.Context, records []api.Record) ([]api.Record, error) {
		if err := out.print(records...); err != nil {
			return nil, client.Fatal(err)
		}
		return nil, nil
	}, options)
	if err == nil {
		out.finish()
	}
	return err
}

func (c *cli) execPages(ctx context.Context, sub *client.Subscription, text string, options client.ProcessOptions) error {
	script, err := parseShell(text)
	if err != nil {
		return usagef("--exec is not a shell command: %w", err)
	}
	command := pageCommand{script: script, hasOutput: options.Output != "", stdout: c.stdout, stderr: c.stderr}
	options.OnDeadLetter = func(failure *client.RecordError) {
		c.notef("sealfeed: %v; it is now in %s", failure, options.DeadLetter)
	}
	err = sub.Process(ctx, command.run, options)
	switch failure, stopped := errors.AsType[*client.RecordError](err); {
	case stopped && failure.Record.Form == api.Tombstone:
		return withHint(err, "Have the command handle tombstones, copy them to the output with --deletes pass, or leave them out "+
			"with --deletes skip.")
	case stopped && options.DeadLetter == "":
		return withHint(err, "The subscription is at that record. Fix the command, or set such records aside with --dead-letter FEED.")
	}
	return err
}
