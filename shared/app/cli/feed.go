package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) feedCommand() *cobra.Command {
	list := c.remote(&cobra.Command{
		Use:     "list",
		Short:   "List the feeds",
		Example: "  sealfeed feed list",
	}, func(ctx context.Context, server *client.Client, _ []string) error {
		return printAll(c, feedListView, server.Feeds(ctx))
	})
	describe := c.remote(&cobra.Command{
		Use:     "show FEED",
		Short:   "Show a feed's settings and size",
		Example: "  sealfeed feed show orders",
	}, func(ctx context.Context, server *client.Client, args []string) error {
		return show(c, feedView)(server.Feed(args[0]).Describe(ctx))
	})
	remove := c.remote(&cobra.Command{
		Use:     "delete FEED",
		Short:   "Delete a feed, its records and its subscriptions, for good",
		Example: "  sealfeed feed delete orders",
	}, func(ctx context.Context, server *client.Client, args []string) error {
		return mayHaveHappened(server.Feed(args[0]).Delete(ctx), "look at `sealfeed feed list` first")
	})
	return parent(&cobra.Command{Use: "feed", Short: "Create, list, change and delete feeds"},
		c.feedCreateCommand(), list, describe, c.feedUpdateCommand(), remove)
}

func (c *cli) feedCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a feed",
		Long:  "Create a feed. If it exists, that is no error unless a setting given here differs.",
		Example: `  sealfeed feed create orders
  sealfeed feed create clicks --keyed=false --max-age 30d`,
	}
	var settings api.Settings
	cmd.Flags().BoolVar(&settings.Keyed, "keyed", true, "index keys, for LATEST, CHANGES, lookups, diffs and merges")
	settingFlags(cmd, &settings)
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		return show(c, feedView)(server.Feed(args[0]).Create(ctx, patchOf(cmd, settings, api.Settings{})))
	})
}

func (c *cli) feedUpdateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update FEED",
		Short: "Change a feed's settings",
		Long:  "Change the settings that the flags name, and keep the rest. A limit of 0 is no limit.",
		Example: `  sealfeed feed update orders --compact-after 7d --hold-for-subscriptions
  sealfeed feed update clicks --max-age 0`,
	}
	var settings api.Settings
	settingFlags(cmd, &settings)
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		if patchOf(cmd, settings, api.Settings{}) == (api.SettingsPatch{}) {
			return usagef("name a setting to change, such as --max-age 30d")
		}
		feed := server.Feed(args[0])
		now, err := feed.Describe(ctx)
		if err != nil {
			return err
		}
		return show(c, feedView)(feed.Update(ctx, patchOf(cmd, settings, now.Settings)))
	})
}

func settingFlags(cmd *cobra.Command, s *api.Settings) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&s.RequireVersion, "require-version", false, "refuse a keyed record that has no version")
	flags.Int64Var(&s.SealAfterMS, "seal-after-ms", 0, "seal plain appends after this many `milliseconds` (1000 in a new feed)")
	flags.Var((*seconds)(&s.Retention.MaxAgeS), "max-age",
		"drop commits older than this, such as 30d; a loaded or mirrored table keeps its rows")
	flags.Int64Var(&s.Retention.MaxCommits, "max-commits", 0, "drop the oldest commits beyond this many")
	flags.Int64Var(&s.Retention.MaxRecords, "max-records", 0, "drop the oldest commits beyond this many records")
	flags.Int64Var(&s.Retention.MaxBytes, "max-bytes", 0, "drop the oldest commits beyond this many bytes")
	flags.Var((*seconds)(&s.Compaction.AfterS), "compact-after", "compact commits older than this, such as 7d")
	flags.Int64Var(&s.Compaction.KeepCommits, "keep-commits", 0, "compact all but this many of the newest commits")
	flags.BoolVar(&s.HoldForSubscriptions, "hold-for-subscriptions", false, "never drop or compact what a subscription has yet to read")
	flags.BoolVar(&s.Review, "review", false, "hold every load for a review, and let only the admin scope write in other ways")
	flags.Var((*seconds)(&s.ExpectEveryS), "expect-every", "report the feed as late if nothing arrives for this long, such as 26h")
	flags.Var((*seconds)(&s.IcebergS), "iceberg", "keep an Iceberg table that is at most this far behind, such as 5m; 0 removes it")
	flags.Var(&columnList{joined: &s.Import.Key}, "import-key", "the key `column` of files in the S3 inbox; may be repeated")
	flags.StringVar(&s.Import.Version, "import-version", "", "the version `column` of those files")
	flags.BoolVar(&s.Import.Snapshot, "import-snapshot", false, "take each of those files as the whole table")
	flags.BoolVar(&s.Import.AsOfName, "import-as-of-name", false, "take each of those files' business date from its name")
}

// patchOf names the settings whose flags were given. The server replaces a group such as retention
// whole, so the group's other members come from now.
func patchOf(cmd *cobra.Command, given, now api.Settings) api.SettingsPatch {
	changed := cmd.Flags().Changed
	setIf(changed("max-age"), &now.Retention.MaxAgeS, given.Retention.MaxAgeS)
	setIf(changed("max-commits"), &now.Retention.MaxCommits, given.Retention.MaxCommits)
	setIf(changed("max-records"), &now.Retention.MaxRecords, given.Retention.MaxRecords)
	setIf(changed("max-bytes"), &now.Retention.MaxBytes, given.Retention.MaxBytes)
	setIf(changed("compact-after"), &now.Compaction.AfterS, given.Compaction.AfterS)
	setIf(changed("keep-commits"), &now.Compaction.KeepCommits, given.Compaction.KeepCommits)
	setIf(changed("import-key"), &now.Import.Key, given.Import.Key)
	setIf(changed("import-version"), &now.Import.Version, given.Import.Version)
	setIf(changed("import-snapshot"), &now.Import.Snapshot, given.Import.Snapshot)
	setIf(changed("import-as-of-name"), &now.Import.AsOfName, given.Import.AsOfName)
	if changed("import-key") && now.Import.Key == "" { // The rules that `load` saved go with their key.
		now.Import = api.Import{Version: now.Import.Version, Snapshot: now.Import.Snapshot, AsOfName: now.Import.AsOfName}
	}
	return api.SettingsPatch{
		Keyed:                ifGiven(cmd, given.Keyed, "keyed"),
		RequireVersion:       ifGiven(cmd, given.RequireVersion, "require-version"),
		SealAfterMS:          ifGiven(cmd, given.SealAfterMS, "seal-after-ms"),
		HoldForSubscriptions: ifGiven(cmd, given.HoldForSubscriptions, "hold-for-subscriptions"),
		Review:               ifGiven(cmd, given.Review, "review"),
		ExpectEveryS:         ifGiven(cmd, given.ExpectEveryS, "expect-every"),
		IcebergS:             ifGiven(cmd, given.IcebergS, "iceberg"),
		Retention:            ifGiven(cmd, now.Retention, "max-age", "max-commits", "max-records", "max-bytes"),
		Compaction:           ifGiven(cmd, now.Compaction, "compact-after", "keep-commits"),
		Import:               ifGiven(cmd, now.Import, "import-key", "import-version", "import-snapshot", "import-as-of-name"),
	}
}

var feedListView = view[api.Feed]{
	columns: []string{"NAME", "HEAD", "FLOOR", "RECORDS", "SIZE", "LAST ERROR"},
	cells: func(f api.Feed) []string {
		return []string{f.Name, number(f.Head), number(f.Floor), number(f.Records), byteSize(f.Bytes), f.LastError}
	},
	none: "No feeds. `sealfeed feed create NAME` makes one.",
}

var feedView = view[api.Feed]{
	columns: []string{
		"NAME", "ID", "HEAD", "AS OF", "FLOOR", "RECORDS", "SIZE", "KEYED", "SETTINGS", "RETENTION", "COLUMNS", "LOAD RULES", "SOURCE",
		"FORKED FROM", "ERASURES", "OLDEST UNSEALED", "LAST ARRIVAL", "LAST REFUSAL", "LAST ERROR",
	},
	cells: func(f api.Feed) []string {
		return []string{f.Name, f.ID, number(f.Head), string(f.AsOf), number(f.Floor), number(f.Records), byteSize(f.Bytes),
			strconv.FormatBool(f.Keyed), settingsAsFlags(f.Settings),
			when(f.RetentionCompacts, "limits only the history: old commits are compacted, and no row is dropped"),
			strings.Join(f.Import.Columns.Strings(), ", "), rulesAsFlags(f.Import), f.Source.Name,
			forkPointCell(f.ForkedFrom), erasedText(f), timestamp(f.OldestUnsealed),
			timestamp(f.LastArrival), refusalCell(f.LastRefusal), f.LastError}
	},
}

func refusalCell(refusal *api.LoadRefusal) string {
	if refusal == nil {
		return ""
	}
	return timestamp(refusal.Time) + ": " + refusal.Cause.Text()
}

func forkPointCell(p api.ForkPoint) string {
	if p.Feed == "" {
		return when(p.Commit != 0, "another feed, at commit "+number(p.Commit))
	}
	return p.Feed + "@" + number(p.Commit)
}

// settingsAsFlags writes settings as the flags that set them.
func settingsAsFlags(s api.Settings) string {
	limit := func(flag string, n int64) string { return when(n != 0, " "+flag+" "+number(n)) }
	column := func(flag, name string) string { return when(name != "", " "+flag+" "+strconv.Quote(name)) }
	return strings.Join([]string{
		"--seal-after-ms " + number(s.SealAfterMS),
		when(s.RequireVersion, " --require-version"),
		limit("--max-age", s.Retention.MaxAgeS),
		limit("--max-commits", s.Retention.MaxCommits),
		limit("--max-records", s.Retention.MaxRecords),
		limit("--max-bytes", s.Retention.MaxBytes),
		limit("--compact-after", s.Compaction.AfterS),
		limit("--keep-commits", s.Compaction.KeepCommits),
		when(s.HoldForSubscriptions, " --hold-for-subscriptions"),
		when(s.Review, " --review"),
		limit("--expect-every", s.ExpectEveryS),
		limit("--iceberg", s.IcebergS),
		column("--import-key", s.Import.Key),
		column("--import-version", s.Import.Version),
		when(s.Import.Snapshot, " --import-snapshot"),
	}, "")
}
