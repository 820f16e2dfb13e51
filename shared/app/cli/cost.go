package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/internal/cost"
)

func (c *cli) costCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cost",
		Short: "Estimate a month's bill on AWS, beside Kinesis on-demand",
		Long: `Estimate a month's bill for steady traffic, in dollars, beside that of Kinesis on-demand. It needs no server.

The figures are modelled, at us-east-1 list prices. They leave out the free tier, data transfer, logs,
metrics and the table's storage. Records are taken to compress to a third, for Kinesis too, and readers
to ask for pages of 10,000. With --via queue each append is a message, and the sender's requests are
counted. A webhook is taken to have max_records 10,000, and to answer in 100 ms.`,
		Example: `  sealfeed cost --rate 50000 --batch 5000 --readers 2 --retention 30d`,
		Args:    argumentsOfUse,
	}
	var w cost.Workload
	retention := seconds(7 * 24 * 60 * 60)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Float64Var(&w.Rate, "rate", 10_000, "`records` a second")
	flags.IntVar(&w.RecordBytes, "record-bytes", 200, "the `size` of a record")
	flags.IntVar(&w.Batch, "batch", 5000, "`records` in an append")
	flags.IntVar(&w.Readers, "readers", 1, "`consumers` that each follow every record")
	flags.IntVar(&w.PushReaders, "push-readers", 0, "`webhooks` that are each sent every record, besides --readers")
	flags.StringVar((*string)(&w.Via), "via", string(cost.ViaGateway),
		"the `way` in: gateway, url (the stack's AppendUrl) or queue (the ingest queue)")
	flags.Var(&retention, "retention", "how long records are kept, such as 12h or 30d")
	sealAfterMS := flags.Int32("seal-after-ms", 1000, "the feed's `milliseconds` from an append to its commit")

	cmd.RunE = func(*cobra.Command, []string) error {
		const century = 100 * 365 * 24 * 60 * 60
		if retention > century {
			return usagef("--retention must be at most 100 years")
		}
		w.Retention, w.SealAfter = time.Duration(retention)*time.Second, time.Duration(*sealAfterMS)*time.Millisecond
		bill, err := cost.Estimate(w)
		if err != nil {
			return usagef("%v", err)
		}
		return printOne(c, billView, bill)
	}
	return cmd
}

var billView = view[cost.Bill]{
	columns: []string{
		"APPENDS", "COMMITS", "READERS", "STORAGE", "IDLE STACK", "SEALFEED, A MONTH", "KINESIS, A MONTH", "CHEAPER", "FEEDS NEEDED",
	},
	cells: func(b cost.Bill) []string {
		var cells []string
		for _, dollars := range []float64{b.Appends, b.Commits, b.Readers, b.Storage, b.Idle, b.Total, b.Kinesis} {
			cells = append(cells, fmt.Sprintf("$%10.2f", dollars))
		}
		return append(cells, cheaper(b), when(b.Feeds > 1, number(b.Feeds)))
	},
}

func cheaper(b cost.Bill) string {
	switch {
	case b.Total <= b.Kinesis:
		return "Sealfeed"
	case b.MatchingBatch > 0:
		return fmt.Sprintf("Kinesis, until a batch has %d records", b.MatchingBatch)
	}
	return "Kinesis, with any larger batch too; fewer commits, by a larger --seal-after-ms, may change that"
}
