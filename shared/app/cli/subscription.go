package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) subscriptionCommand() *cobra.Command {
	describe := c.onSubscription(&cobra.Command{
		Use:     "show SUBSCRIPTION",
		Short:   "Show a subscription's position, backlog and members",
		Example: "  sealfeed subscription show etl",
	}, func(ctx context.Context, sub *client.Subscription, _ []string) error {
		return show(c, subscriptionView)(sub.Describe(ctx))
	})
	seek := c.onSubscription(&cobra.Command{
		Use:     "seek SUBSCRIPTION POSITION",
		Short:   "Set a subscription's position, forwards or back",
		Long:    "Set every segment to a position, forwards or back, and clear the acknowledgements.\n" + positionHelp,
		Example: "  sealfeed subscription seek etl earliest",
	}, func(ctx context.Context, sub *client.Subscription, args []string) error {
		return show(c, subscriptionView)(sub.Seek(ctx, api.Position(args[0])))
	})
	acks := c.onSubscription(&cobra.Command{
		Use:     "acks SUBSCRIPTION",
		Short:   "List the offsets that are acknowledged singly",
		Example: "  sealfeed subscription acks etl",
	}, func(ctx context.Context, sub *client.Subscription, _ []string) error {
		return printAll(c, ackView, sub.Acks(ctx))
	})
	leave := c.onSubscription(&cobra.Command{
		Use:     "leave SUBSCRIPTION MEMBER",
		Short:   "Give a member's segments to the others, without waiting for its lease",
		Example: "  sealfeed subscription leave etl worker-2",
	}, func(ctx context.Context, sub *client.Subscription, args []string) error {
		return sub.Leave(ctx, args[0])
	})
	remove := c.onSubscription(&cobra.Command{
		Use:     "delete SUBSCRIPTION",
		Short:   "Delete a subscription",
		Example: "  sealfeed subscription delete etl",
	}, func(ctx context.Context, sub *client.Subscription, _ []string) error {
		return mayHaveHappened(sub.Delete(ctx), "look at `sealfeed subscription list` first")
	})
	return parent(&cobra.Command{Use: "subscription", Short: "Inspect, move and push subscriptions"},
		c.subscriptionCreateCommand(), c.subscriptionListCommand(), describe, seek,
		c.subscriptionAdvanceCommand(), c.subscriptionAckCommand(), acks, leave,
		c.subscriptionPushCommand(), c.subscriptionRedriveCommand(), remove)
}

// onSubscription is remote for a command whose first argument is a subscription. It passes on the others.
func (c *cli) onSubscription(cmd *cobra.Command, do func(context.Context, *client.Subscription, []string) error) *cobra.Command {
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		return do(ctx, server.Subscription(args[0]), args[1:])
	})
}

func (c *cli) subscriptionCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Create a subscription without reading from it",
		Long:    "Create a subscription without reading from it. One that exists does not move.\n" + positionHelp,
		Example: "  sealfeed subscription create etl --feed orders --from head",
	}
	feed := cmd.Flags().String("feed", "", "the feed to read (required)")
	var from api.Position
	positionFlag(cmd, &from, "from", "the `position` to start at (default earliest)")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		if *feed == "" {
			return usagef("name the feed to read with --feed")
		}
		return show(c, subscriptionView)(server.Feed(*feed).Subscription(args[0], from).Describe(ctx))
	})
}

func (c *cli) subscriptionListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the subscriptions, with their backlogs and lags",
		Long:    "List the subscriptions, with their backlogs and lags: on a terminal the worst first, and otherwise by name.",
		Example: "  sealfeed subscription list --feed orders",
	}
	feed := cmd.Flags().String("feed", "", "only those of this feed")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, _ []string) error {
		subscriptions := server.Subscriptions(ctx, *feed)
		if c.tables() {
			subscriptions = worstFirst(subscriptions)
		}
		return printAll(c, subscriptionListView, subscriptions)
	})
}

// worstFirst sorts subscriptions by lag, and then by backlog.
func worstFirst(subscriptions iter.Seq2[api.Subscription, error]) iter.Seq2[api.Subscription, error] {
	return func(yield func(api.Subscription, error) bool) {
		var all []api.Subscription
		for s, err := range subscriptions {
			if err != nil {
				yield(s, err)
				return
			}
			all = append(all, s)
		}
		slices.SortStableFunc(all, func(a, b api.Subscription) int {
			return cmp.Or(cmp.Compare(b.LagS, a.LagS), cmp.Compare(b.Backlog, a.Backlog))
		})
		for _, s := range all {
			if !yield(s, nil) {
				return
			}
		}
	}
}

func (c *cli) subscriptionAdvanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "advance SUBSCRIPTION POSITION",
		Short:   "Move a subscription forwards, never back",
		Long:    "Move a subscription forwards. A position that it has passed changes nothing.\n" + positionHelp,
		Example: "  sealfeed subscription advance etl 42 --property batch=2026-01-07",
	}
	var req api.AdvanceRequest
	cmd.Flags().StringVar(&req.Segments, "segments", "", "move only these `ranges` of the 128 segments, such as 0-63")
	positionFlag(cmd, &req.Expect, "expect", "refuse unless the segments stand at this `position`")
	properties := cmd.Flags().StringArray("property", nil, "save `NAME=VALUE` in the same write; may be repeated")
	return c.onSubscription(cmd, func(ctx context.Context, sub *client.Subscription, args []string) (err error) {
		req.End = api.Position(args[0])
		if req.Properties, err = parseProperties(*properties); err != nil {
			return err
		}
		return show(c, subscriptionView)(sub.Advance(ctx, req))
	})
}

func parseProperties(texts []string) (map[string]string, error) {
	properties := map[string]string{}
	for _, text := range texts {
		name, value, ok := strings.Cut(text, "=")
		if !ok {
			return nil, usagef("--property %.60q: write NAME=VALUE", text)
		}
		if earlier, repeated := properties[name]; repeated && earlier != value {
			return nil, usagef("--property %.60q is given more than once, with different values: keep one", name)
		}
		properties[name] = value
	}
	return properties, nil
}

func (c *cli) subscriptionAckCommand() *cobra.Command {
	return c.onSubscription(&cobra.Command{
		Use:     "ack SUBSCRIPTION OFFSET...",
		Short:   "Acknowledge single records, so that they are not delivered again",
		Long:    "Acknowledge single records, in any order. An OFFSET is a number, or FIRST-LAST with both included.",
		Example: "  sealfeed subscription ack etl 7 10-19",
	}, func(ctx context.Context, sub *client.Subscription, args []string) error {
		var req api.AckRequest
		for _, arg := range args {
			firstText, lastText, isRange := strings.Cut(arg, "-")
			if !isRange {
				lastText = firstText
			}
			first, firstErr := parseNumber[api.Offset]("OFFSET", firstText)
			last, lastErr := parseNumber[api.Offset]("OFFSET", lastText)
			if cmp.Or(firstErr, lastErr) != nil || last < first {
				return usagef("%q is neither an offset, such as 7, nor a range, such as 10-19", arg)
			}
			req.Ranges = append(req.Ranges, api.OffsetRange{first, last})
		}
		return show(c, subscriptionView)(sub.Ack(ctx, req))
	})
}

var subscriptionListView = view[api.Subscription]{
	columns: []string{"NAME", "FEED", "COMMIT", "NEXT OFFSET", "BACKLOG", "LAG", "ADVANCED", "MEMBERS", "NOTES"},
	cells: func(s api.Subscription) []string {
		return []string{s.Name, s.Feed, number(s.Commit) + when(s.Truncated, " (truncated)"),
			number(s.NextOffset), backlogCell(s), lagCell(s), advancedCell(s), number(len(s.Members)), notesCell(s)}
	},
	none: "No subscriptions.",
}

var subscriptionView = view[api.Subscription]{
	columns: []string{
		"NAME", "ID", "FEED", "COMMIT", "NEXT OFFSET", "BACKLOG", "LAG", "ADVANCED", "DEAD LETTERS", "PUSH",
		"ACKED", "POSITION", "SEGMENTS", "MEMBERS", "PROPERTIES", "TRUNCATED",
	},
	cells: func(s api.Subscription) []string {
		var segments, members []string
		for _, at := range s.Segments {
			segments = append(segments, fmt.Sprintf("%s at offset %d", at.Segments, at.NextOffset))
		}
		for _, m := range s.Members {
			members = append(members, fmt.Sprintf("%s has %s until %s", m.ID, cmp.Or(m.Segments, "none"), timestamp(m.Expires)))
		}
		return []string{s.Name, s.ID, s.Feed, number(s.Commit), number(s.NextOffset), backlogCell(s), lagCell(s), advancedCell(s),
			deadLettersCell(s), pushCell(s), number(s.Acked), string(s.Position),
			strings.Join(segments, "; "), strings.Join(members, "; "), pairsCell(s.Properties),
			when(s.Truncated, "yes: the feed's floor has passed it, so seek to go on")}
	},
}

func backlogCell(s api.Subscription) string {
	return when(s.BacklogIsBound, "at most ") + number(s.Backlog)
}

func lagCell(s api.Subscription) string { return (time.Duration(s.LagS) * time.Second).String() }

func advancedCell(s api.Subscription) string {
	if s.AdvancedAt == nil {
		return "never"
	}
	return timestamp(*s.AdvancedAt)
}

func deadLettersCell(s api.Subscription) string {
	if s.DeadLetters == nil || s.DeadLetters.Records == 0 {
		return ""
	}
	return number(s.DeadLetters.Records) + when(s.DeadLetters.Feed != "", " in "+s.DeadLetters.Feed)
}

func pushCell(s api.Subscription) string {
	if s.Push == nil {
		return ""
	}
	return string(s.Push.State) + when(s.Push.LastError != "", ": "+s.Push.LastError)
}

// notesCell says what may need a person's attention.
func notesCell(s api.Subscription) string {
	var notes []string
	if s.Push != nil {
		notes = append(notes, "push: "+string(s.Push.State))
	}
	if letters := deadLettersCell(s); letters != "" {
		notes = append(notes, "dead letters: "+letters)
	}
	return strings.Join(notes, "; ")
}

var ackView = view[api.OffsetRange]{
	columns: []string{"FIRST", "LAST"},
	cells:   func(r api.OffsetRange) []string { return []string{number(r[0]), number(r[1])} },
	json:    func(b []byte, r api.OffsetRange) []byte { return fmt.Appendf(b, `{"first":%d,"last":%d}`, r[0], r[1]) },
	none:    "No offsets are acknowledged singly.",
}
