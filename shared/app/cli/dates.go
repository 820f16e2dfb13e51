package cli

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// parseLocalTime reads a date or a time as people say it, in now's zone. A day or a minute means its start.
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

// spacedTime matches a time with a zone that has a space for its T, as the console prints it.
var spacedTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d))$`)

// stateTime returns a time for the server, if the text is one that names a state. Only a time that was given in whole
// seconds goes without a fraction, since the server takes that for all of the second.
func stateTime(text string, now time.Time) (_ api.Position, ok bool) {
	if _, err := time.Parse(time.RFC3339Nano, strings.ToUpper(text)); err == nil {
		return api.Position(text), true
	}
	t, ok := parseLocalTime(text, now)
	if strings.Count(text, ":") == 2 && !strings.ContainsAny(text, ".,") {
		return api.Position(t.Format(time.RFC3339)), ok
	}
	return api.Position(t.Format("2006-01-02T15:04:05.000000Z07:00")), ok
}

// positionValue is the value of a flag that takes a position.
type positionValue api.Position

func (p *positionValue) Type() string   { return "position" }
func (p *positionValue) String() string { return string(*p) }

func (p *positionValue) Set(text string) error {
	*p = positionValue(text)
	return nil
}

// position is one of a command's positions, from a flag or an argument.
type position struct {
	name  string // as the user knows it
	text  *string
	state bool // it names one state of the feed, and is not an end of a range
}

func positionsOf(cmd *cobra.Command, args []string) (all []position) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if single, ok := flag.Value.(*singleValue); ok {
			if value, ok := single.Value.(*positionValue); ok {
				all = append(all, position{"--" + flag.Name, (*string)(value), flag.Name == "at" || cmd.Name() == "revert"})
			}
		}
	})
	for i, name := range argumentNames(cmd) {
		if name = strings.Trim(name, "[]"); i < len(args) && (name == "FROM" || name == "TO" || name == "POSITION") {
			all = append(all, position{name: name, text: &args[i]})
		}
	}
	return all
}

// resolvePositions replaces each date among a command's positions by the commit that it stands for. It refuses an empty
// position, as from a shell variable that is not set, which would otherwise mean the default.
func (c *cli) resolvePositions(ctx context.Context, server *client.Client, cmd *cobra.Command, args []string) (err error) {
	for _, p := range positionsOf(cmd, args) {
		*p.text = spacedTime.ReplaceAllString(*p.text, "${1}T$2")
		switch {
		case strings.TrimSpace(*p.text) == "":
			return usagef("%s is empty: give a position, such as a commit number or head", p.name)
		case p.state:
			if *p.text, err = c.resolveState(ctx, server.Feed(args[0]), *p.text); err != nil {
				return err
			}
		default:
			*p.text = c.resolveBound(ctx, server, func() string { return feedOf(ctx, server, cmd, args) }, *p.text)
		}
	}
	return nil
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

// resolveTip is resolveState for a merge's FEED@POSITION.
func (c *cli) resolveTip(ctx context.Context, server *client.Client, tip string) (string, error) {
	feed, text, found := strings.Cut(tip, "@")
	if !found {
		return tip, nil
	}
	if strings.TrimSpace(text) == "" {
		return "", usagef("%q has no position after its @", tip)
	}
	text, err := c.resolveState(ctx, server.Feed(feed), text)
	return feed + "@" + text, err
}

// resolveState replaces a time by the last commit that was made by then, and returns any other position as it is.
func (c *cli) resolveState(ctx context.Context, feed *client.Feed, text string) (string, error) {
	at, ok := stateTime(text, time.Now())
	if !ok {
		return text, nil
	}
	head, err := feed.HeadAt(ctx, at)
	if err != nil {
		return "", err
	}
	if t, local := parseLocalTime(text, time.Now()); local {
		c.notef("%s is commit %d, the last as of %s.", text, head.Commit, t.Format(shownTime))
	}
	return string(api.AtCommit(head.Commit)), nil
}

const shownTime = "2006-01-02 15:04:05 MST"

// resolveBound replaces a local time, which the server does not take, by the last commit before it.
func (c *cli) resolveBound(ctx context.Context, server *client.Client, feed func() string, text string) string {
	t, ok := parseLocalTime(text, time.Now())
	if !ok {
		return text
	}
	at, shown := api.AtTime(t), t.Format(shownTime)
	page, err := server.Feed(feed()).Page(ctx, api.PageQuery{From: at, To: at, Limit: 1})
	switch {
	case err != nil: // The token may only consume. Any other failure the command meets again, and reports.
		c.notef("%s is the last commit before %s.", text, shown)
		return string(at)
	case page.Commit == 0:
		c.notef("%s is commit 0, the start of the feed: it has no commit before %s.", text, shown)
		// Only a remark is lost if this fails.
		if described, _ := server.Feed(feed()).Describe(ctx); described.AsOf != "" {
			c.notef("That goes by when the commits were made. For the business date, give asof:%s.", t.Format(time.DateOnly))
		}
	default:
		c.notef("%s is commit %d, the last before %s.", text, page.Commit, shown)
	}
	return string(api.AtCommit(page.Commit))
}
