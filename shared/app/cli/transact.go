package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) transactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "transact",
		Short: "Append to several feeds and advance a subscription, all or nothing",
		Long: `Append to up to 8 feeds and advance a subscription, all or nothing. The records are readable when the
command returns. Each --record is a feed's name, a colon and a record as ` + "`sealfeed append`" + ` takes it.

--end is the end of a page of the subscription. Nothing is stored unless the subscription is still where
that page began. ` + "`sealfeed subscribe --exec`" + ` does this for each page.`,
		Example: `  sealfeed transact --record orders:o1=placed --record 'stock:{"key": "apple", "value": 41}'
  sealfeed transact --record tidy:k1=hello --advance clean --end "$end"`,
	}
	var advance api.TransactionAdvance
	flags := cmd.Flags()
	records := flags.StringArray("record", nil, "a record, as `FEED:KEY=VALUE` or FEED:JSON; may be repeated")
	flags.StringVar(&advance.Subscription, "advance", "", "the `subscription` to advance")
	flags.StringVar((*string)(&advance.End), "end", "", "with --advance, the page's end `cursor`")
	properties := flags.StringArray("property", nil, "with --advance, save `NAME=VALUE` in the same write; may be repeated")
	key := flags.String("idempotency-key", "", "a `name` under which a repeat within 24 hours stores nothing")
	cmd.MarkFlagsRequiredTogether("advance", "end")

	return c.remote(cmd, func(ctx context.Context, server *client.Client, _ []string) (err error) {
		var tx api.Transaction
		if tx.Appends, err = parseAppends(*records); err != nil {
			return err
		}
		if advance.Properties, err = parseProperties(*properties); err != nil {
			return err
		}
		switch {
		case cmd.Flags().Changed("advance"):
			tx.Advance = &advance
		case len(*properties) > 0:
			return usagef("--property needs --advance")
		case len(tx.Appends) == 0:
			return usagef("there is nothing to do: give --record FEED:KEY=VALUE, or --advance and --end")
		}
		result, err := server.Transact(ctx, tx, client.Sealed(), client.IdempotencyKey(*key))
		if tx.Advance == nil { // A page is committed only once.
			err = mayHaveAppended(err, *key)
		}
		return show(c, transactionView(tx))(result, err)
	})
}

// parseAppends groups records by feed, in the order in which the feeds are first named.
func parseAppends(texts []string) (appends []api.Append, _ error) {
	for _, text := range texts {
		feed, rest, ok := strings.Cut(text, ":")
		if !ok || api.CheckName("feed", feed) != nil {
			return nil, usagef("--record %.60q: write the feed's name and a colon before the record", text)
		}
		record, err := parseRecord(rest)
		if err != nil {
			return nil, usagef("--record %.60q: %w", text, err)
		}
		i := slices.IndexFunc(appends, func(a api.Append) bool { return a.Feed == feed })
		if i < 0 {
			i, appends = len(appends), append(appends, api.Append{Feed: feed})
		}
		appends[i].Records = append(appends[i].Records, record)
	}
	return appends, nil
}

func transactionView(tx api.Transaction) view[api.TransactionResult] {
	return view[api.TransactionResult]{
		columns: []string{"APPENDED", "ADVANCED", "DUPLICATE"},
		cells: func(result api.TransactionResult) []string {
			var appended []string
			for i, r := range result.Appends {
				appended = append(appended, fmt.Sprintf("%d to %s, in commit %d", r.Count, tx.Appends[i].Feed, r.Commit))
			}
			advanced := ""
			if s := result.Subscription; s != nil {
				advanced = fmt.Sprintf("%s to offset %d", s.Name, s.NextOffset)
			}
			duplicate := len(result.Appends) > 0 && result.Appends[0].Duplicate
			return []string{strings.Join(appended, "; "), advanced, when(duplicate, "yes: an earlier request stored them")}
		},
	}
}
