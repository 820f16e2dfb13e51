// Command benchmark measures the Go client against the server at SEALFEED_URL, on the work that the Java client's Benchmark does.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

const rounds = 5

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	count, err := strconv.Atoi(os.Args[len(os.Args)-1])
	if err != nil {
		return fmt.Errorf("give the number of records: %w", err)
	}
	c, err := client.New(os.Getenv("SEALFEED_URL"))
	if err != nil {
		return err
	}
	feed, records := c.Feed("go"), orders(count)
	var appends, reads []time.Duration
	for range rounds {
		if _, err := feed.Create(ctx, api.SettingsPatch{}); err != nil {
			return err
		}
		started := time.Now()
		if err := produce(ctx, feed, records); err != nil {
			return err
		}
		appends = append(appends, time.Since(started))

		started = time.Now()
		if err := read(ctx, feed, count); err != nil {
			return err
		}
		reads = append(reads, time.Since(started))
		if err := feed.Delete(ctx); err != nil {
			return err
		}
	}
	report("append", count, appends)
	report("read", count, reads)
	return nil
}

func orders(count int) []api.Record {
	const order = `{"customer":%d,"status":"paid","total":%d.%02d,"day":"2026-03-%02d","city":"Lisbon","note":"leave at the door"}`
	records := make([]api.Record, count)
	for i := range records {
		value := fmt.Appendf(nil, order, i*7919%5_000_000, i%500, i%100, 1+i%28)
		records[i] = api.Record{Key: "order-" + strconv.Itoa(i), Form: api.JSON, Value: value}
	}
	return records
}

// produce returns once all the records are readable.
func produce(ctx context.Context, feed *client.Feed, records []api.Record) error {
	producer := feed.Producer(ctx, client.ProducerOptions{})
	for _, record := range records[1:] {
		if err := producer.Send(ctx, record); err != nil {
			return err
		}
	}
	if err := producer.Close(ctx); err != nil {
		return err
	}
	_, err := feed.Append(ctx, records[:1], client.Sealed())
	return err
}

func read(ctx context.Context, feed *client.Feed, want int) error {
	got := 0
	for _, err := range feed.Records(ctx, api.PageQuery{Limit: api.MaxPageRecords}) {
		if err != nil {
			return err
		}
		got++
	}
	if got != want {
		return fmt.Errorf("read %d records, not %d", got, want)
	}
	return nil
}

func report(name string, count int, times []time.Duration) {
	first := times[0]
	slices.Sort(times)
	fmt.Printf("go      %-14s%12.0f records/s  (median; first round %.0f)\n",
		name, float64(count)/times[rounds/2].Seconds(), float64(count)/first.Seconds())
}
