package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/internal/cost"
)

func (c *cli) costCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cost",
		Short: "Estimate a month's bill on AWS, for a stream or a table",
		Long: `Estimate a month's bill in dollars: for steady traffic, beside that of Kinesis on demand and provisioned, or
with --table-rows for a table that is loaded again and again. It needs no server.

The figures are modelled, for the default stack at us-east-1 list prices. They leave out the free tier and
data transfer. Records are taken to compress to a third, for Kinesis too, and readers to ask for pages of
10,000. With --via queue each append is a message, and the sender's requests are counted. A webhook is
taken to have max_records 10,000, and to answer in 100 ms. A table's readers read all of it after each load.`,
		Example: `  sealfeed cost --rate 50000 --batch 5000 --readers 2 --retention 30d
  sealfeed cost --table-rows 1000000 --changed 1% --loads-a-day 1 --iceberg`,
		Args: argumentsOfUse,
	}
	var w cost.Workload
	var job cost.TableJob
	retention := seconds(7 * 24 * 60 * 60)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Float64Var(&w.Rate, "rate", 10_000, "`records` a second")
	flags.IntVar(&w.RecordBytes, "record-bytes", 200, "the `size` of a record or a row")
	flags.IntVar(&w.Batch, "batch", 5000, "`records` in an append")
	flags.IntVar(&w.Readers, "readers", 1, "`consumers` that each follow every record")
	flags.IntVar(&w.PushReaders, "push-readers", 0, "`webhooks` that are each sent every record, besides --readers")
	flags.StringVar((*string)(&w.Via), "via", string(cost.ViaGateway),
		"the `way` in: gateway, url (the stack's AppendUrl) or queue (the ingest queue)")
	flags.Var(&retention, "retention", "how long records, or a table's old rows, are kept, such as 12h or 30d")
	sealAfterMS := flags.Int32("seal-after-ms", 1000, "the feed's `milliseconds` from an append to its commit")
	flags.Int64Var(&job.Rows, "table-rows", 0, "price a table of so many `rows`, and no stream")
	changed := flags.String("changed", "1%", "the `share` of the table's rows that each load changes")
	flags.Float64Var(&job.LoadsADay, "loads-a-day", 1, "the `number` of the table's loads a day")
	flags.BoolVar(&job.Iceberg, "iceberg", false, "keep the table as an Iceberg table too")

	cmd.RunE = func(*cobra.Command, []string) (err error) {
		const century = 100 * 365 * 24 * 60 * 60
		if retention > century {
			return usagef("--retention must be at most 100 years")
		}
		isTable := flags.Changed("table-rows")
		if err := checkCostFlags(flags.Changed, isTable); err != nil {
			return err
		}
		w.Retention, w.SealAfter = time.Duration(retention)*time.Second, time.Duration(*sealAfterMS)*time.Millisecond
		job.RowBytes, job.Readers, job.Retention = w.RecordBytes, w.Readers, w.Retention
		if job.Changed, err = parseShare(*changed); err != nil {
			return err
		}
		var bill cost.Bill
		if isTable {
			bill, err = cost.EstimateTable(job)
		} else {
			bill, err = cost.Estimate(w)
		}
		if err != nil {
			return usagef("%v", err)
		}
		return printOne(c, billView, bill)
	}
	return cmd
}

// checkCostFlags refuses a flag that would play no part in the bill.
func checkCostFlags(isGiven func(flag string) bool, isTable bool) error {
	others, problem := []string{"changed", "loads-a-day", "iceberg"}, "needs --table-rows"
	if isTable {
		others, problem = []string{"rate", "batch", "push-readers", "via", "seal-after-ms"}, "is for a stream, and does not go with --table-rows"
	}
	for _, flag := range others {
		if isGiven(flag) {
			return usagef("--%s %s", flag, problem)
		}
	}
	return nil
}

func parseShare(text string) (float64, error) {
	digits, isPercent := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(digits, 64)
	if !isPercent || err != nil {
		return 0, usagef("--changed is a percentage such as 1%%, not %.40q", text)
	}
	return percent / 100, nil
}

var billView = view[cost.Bill]{
	columns: []string{
		"APPENDS", "COMMITS", "READERS", "STORAGE", "TABLE STORAGE", "LOGS", "METRICS", "ICEBERG", "IDLE STACK", "SEALFEED, A MONTH",
		"KINESIS ON DEMAND", "KINESIS PROVISIONED", "CHEAPER", "FEEDS NEEDED",
	},
	cells: func(b cost.Bill) []string {
		dollars := func(amount float64) string { return fmt.Sprintf("$%10.2f", amount) }
		isStream := b.Kinesis > 0
		return []string{
			dollars(b.Appends), dollars(b.Commits), dollars(b.Readers), dollars(b.Storage), dollars(b.Table), dollars(b.Logs),
			dollars(b.Metrics), when(b.Iceberg > 0, dollars(b.Iceberg)), dollars(b.Idle), dollars(b.Total),
			when(isStream, dollars(b.Kinesis)), when(isStream, dollars(b.KinesisProvisioned)), when(isStream, cheaper(b)),
			when(b.Feeds > 1, number(b.Feeds)),
		}
	},
}

func cheaper(b cost.Bill) string {
	switch {
	case b.Total <= b.CheaperKinesis():
		return "Sealfeed"
	case b.MatchingBatch > 0:
		return fmt.Sprintf("Kinesis, until a batch has %d records", b.MatchingBatch)
	}
	return "Kinesis, with any larger batch too"
}
