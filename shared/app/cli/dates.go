package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// parseLocalTime reads a date or a time as people say it, in now's zone. A day means its start.
func parseLocalTime(text string, now time.Time) (_ time.Time, ok bool) {
	year, month, day := now.Date()
	switch strings.ToLower(text) {
	case "today":
		return time.Date(year, month, day, 0, 0, 0, 0, now.Location()), true
	case "yesterday":
		return time.Date(year, month, day-1, 0, 0, 0, 0, now.Location()), true
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// positionValue is the value of a flag that takes a position.
type positionValue api.Position

func (p *positionValue) Type() string   { return "position" }
func (p *positionValue) String() string { return string(*p) }

func (p *positionValue) Set(text string) error {
	*p = positionValue(text)
	return nil
}

// resolveDates replaces each date among a command's positions, in its flags and its arguments, by the
// commit that it stands for. The server takes only times that name their zone.
func (c *cli) resolveDates(ctx context.Context, server *client.Client, cmd *cobra.Command, args []string) {
	feed := func() string { return feedOf(ctx, server, cmd, args) }
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if single, ok := flag.Value.(*singleValue); ok {
			if position, ok := single.Value.(*positionValue); ok {
				*position = positionValue(c.resolveDate(ctx, server, feed, string(*position)))
			}
		}
	})
	for i, name := range argumentNames(cmd) {
		if name = strings.Trim(name, "[]"); i < len(args) && (name == "FROM" || name == "TO" || name == "POSITION") {
			args[i] = c.resolveDate(ctx, server, feed, args[i])
		}
	}
}

// feedOf returns the name of the feed that a command's positions are in, or "" if that cannot be found.
func feedOf(ctx context.Context, server *client.Client, cmd *cobra.Command, args []string) string {
	if flag := cmd.Flags().Lookup("feed"); flag != nil && flag.Changed {
		return flag.Value.String()
	}
	if argumentNames(cmd)[0] != "SUBSCRIPTION" {
		return args[0]
	}
	subscription, _ := server.Subscription(args[0]).Describe(ctx) // The command itself reports a failure.
	return subscription.Feed
}

// resolveTip is resolveDate for a merge's FEED@POSITION.
func (c *cli) resolveTip(ctx context.Context, server *client.Client, tip string) string {
	feed, position, found := strings.Cut(tip, "@")
	if !found {
		return tip
	}
	return feed + "@" + c.resolveDate(ctx, server, func() string { return feed }, position)
}

// resolveDate returns any other position as it is.
func (c *cli) resolveDate(ctx context.Context, server *client.Client, feed func() string, position string) string {
	t, ok := parseLocalTime(position, time.Now())
	if !ok {
		return position
	}
	at, shown := api.AtTime(t), t.Format("2006-01-02 15:04:05 MST")
	page, err := server.Feed(feed()).Page(ctx, api.PageQuery{From: at, To: at, Limit: 1})
	switch {
	case err != nil: // The token may only consume. Any other failure the command meets again, and reports.
		c.notef("%s is the last commit before %s.", position, shown)
		return string(at)
	case page.Commit == 0:
		c.notef("%s is commit 0, the start of the feed: it has no commit before %s.", position, shown)
	default:
		c.notef("%s is commit %d, the last before %s.", position, page.Commit, shown)
	}
	return string(api.AtCommit(page.Commit))
}
