package engine_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/compact"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/meter"
	"github.com/sealfeed/sealfeed/shared/internal/testing/roundtrips"
)

var large = flag.Bool("large", false, "measure the read budgets on 10 million records in 10,000 commits")

func (w *world) measure(operation func(context.Context) error) roundtrips.Cost {
	w.t.Helper()
	var err error
	cost := roundtrips.Measure(w.t.Context(), func(ctx context.Context) { err = operation(ctx) })
	w.ok(err)
	return cost
}

func (w *world) within(what string, cost roundtrips.Cost, holds bool) {
	w.t.Helper()
	report := w.t.Logf
	if !holds {
		report = w.t.Errorf
	}
	report("%-34s rounds=%d calls=%d %s", what, cost.Rounds, cost.Calls(), cost.Totals)
}

func TestAppendBudget(t *testing.T) {
	for _, producers := range []int64{1, 32} {
		for _, keyed := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, engine.Options{})
				w.create("f", api.SettingsPatch{})
				batch := ingest.Batch{Feed: "f", Records: []api.Record{put("k", 0, "v")}}
				_, err := w.Writer.Append(t.Context(), batch)
				w.ok(err)
				cost := w.measure(func(ctx context.Context) error {
					var group errgroup.Group
					for i := range producers {
						group.Go(func() error {
							own := batch
							if keyed {
								own.Key = fmt.Sprint(i)
							}
							_, err := w.Writer.Append(ctx, own)
							return err
						})
					}
					return group.Wait()
				})
				writes := producers
				if keyed {
					writes *= 2
				}
				w.within(fmt.Sprintf("%d appends, idempotency key %t", producers, keyed), cost,
					cost.Rounds == 2 && cost.BlobPut == producers && cost.TableWrite == writes && cost.Calls() == producers+writes)
			})
		}
	}
}

func TestSealBudget(t *testing.T) {
	for _, batches := range []int64{1, 60} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, engine.Options{})
			w.create("f", api.SettingsPatch{})
			for range batches {
				_, err := w.Writer.Append(t.Context(), ingest.Batch{Feed: "f", Records: []api.Record{put("k", 0, "v")}})
				w.ok(err)
			}
			job := w.backend.Queue.Drain(storage.SealJobs)[0].Body
			w.restart()
			cost := w.measure(func(ctx context.Context) error { return w.Tasks.Handle(ctx, job) })
			w.within(fmt.Sprintf("seal of %d batches", batches), cost, cost.Rounds <= 8 && cost.BlobGet == batches && cost.BlobPut == 1)
			if got := w.offsets("f", api.PageQuery{}); int64(len(got)) != batches || len(w.objects("/wal/")) > 0 {
				t.Errorf("after the seal there are %d records, and WAL objects %v", len(got), w.objects("/wal/"))
			}
		})
	}
}

func TestIdleFeedsCostNothing(t *testing.T) {
	w := newWorld(t, engine.Options{})
	for i := range 20 {
		w.create(fmt.Sprint("f", i), api.SettingsPatch{})
		w.commit(fmt.Sprint("f", i), put("k", 0, "v"))
	}
	w.settle()
	ctx, counts := meter.Start(t.Context())
	w.ok(w.Tasks.RunDue(ctx, storage.SealJobs))
	w.ok(w.Tasks.RunDue(ctx, storage.UpkeepJobs))
	if got := counts.Totals(); got.Calls() != 6 || got.TableRead != 6 {
		t.Errorf("a minute of the schedule made %d calls (%s), want its 6 queries", got.Calls(), got)
	}
}

// order makes a record of about 200 bytes that compresses as business data does.
func order(random *rand.Rand, keys int) api.Record {
	value := fmt.Appendf(nil, `{"id":"%016x%016x","customer":%d,"amount":%d.%02d,"currency":"EUR","status":"%s",`+
		`"sku":"SKU-%06d","quantity":%d,"updated":"2026-03-%02dT%02d:%02d:%02dZ","note":"%x"}`,
		random.Uint64(), random.Uint64(), random.IntN(1e6), random.IntN(1e4), random.IntN(100), []string{
			"new", "paid", "shipped",
		}[random.IntN(3)],
		random.IntN(1e6), random.IntN(20), 1+random.IntN(28), random.IntN(24), random.IntN(60), random.IntN(60), random.Uint64())
	return api.Record{
		Key: fmt.Sprintf("order-%07d", random.IntN(keys)), Version: random.Int64N(1000), HasVersion: true, Form: api.JSON, Value: value,
	}
}

// grow commits to a feed as a live one would grow, with the janitor keeping up, and returns the bytes
// that sealing and merging wrote.
func (w *world) grow(feed string, commits, each int) (sealed, merged int64) {
	random, seen := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	written := func() (size int64) {
		for _, object := range w.objects("/pack/") {
			if !seen[object.Name] {
				seen[object.Name], size = true, size+object.Size
			}
		}
		return size
	}
	w.create(feed, api.SettingsPatch{})
	for n := range commits {
		records := make([]api.Record, each)
		for i := range records {
			records[i] = order(random, commits*each/5)
		}
		if w.commit(feed, records...); n%8 == 7 || n == commits-1 {
			sealed += written()
			w.deliver()
			merged += written()
			w.pass(time.Hour)
		}
	}
	w.maintain(feed)
	merged += written()
	w.settle()
	return sealed, merged
}

func (w *world) stored() (size int64) {
	for _, object := range w.objects("/pack/") {
		size += object.Size
	}
	return size
}

// TestReadBudgets scales a large feed down, packs and all. With -large it takes the real one.
func TestReadBudgets(t *testing.T) {
	skipIfShort(t)
	synctest.Test(t, func(t *testing.T) {
		commits, each, options := 300, 400, engine.Options{Compact: compact.Options{PackBytes: 600 << 10}}
		if *large {
			commits, each, options = 10_000, 1000, engine.Options{}
		}
		w := newWorld(t, options)
		sealed, merged := w.grow("f", commits, each)
		stored, records := w.stored(), int64(commits*each)
		t.Logf("%d records in %d objects of %d bytes; merging wrote %.2f times what sealing did",
			records, len(w.objects("/pack/")), stored, float64(merged)/float64(sealed))
		if merged > 6*sealed {
			t.Error("write amplification is above 6")
		}

		for _, depth := range []int{0, commits / 3, commits / 2, commits - 5} {
			page := func(from int) func(context.Context) error {
				return func(ctx context.Context) error {
					_, err := w.Reader.Page(ctx, "f", api.PageQuery{From: api.AtCommit(api.CommitNum(from))})
					return err
				}
			}
			bytes := 2*api.DefaultPageRecords*stored/records + 1<<20
			w.restart()
			cost := w.measure(page(depth))
			w.within(fmt.Sprint("RAW page, cold, from ", depth), cost, cost.Rounds <= 5 && cost.Calls() <= 20 && cost.BlobBytes <= bytes)
			elsewhere := (depth + commits/4) % commits
			cost = w.measure(page(elsewhere))
			w.within(fmt.Sprint("RAW page, warm, from ", elsewhere), cost, cost.Rounds <= 3 && cost.Calls() <= 20 && cost.BlobBytes <= bytes)
		}

		for _, offset := range []int64{0, records / 2, records - 1} {
			r, err := w.Reader.Record(t.Context(), "f", api.Offset(offset), false)
			w.ok(err)
			latest := func(ctx context.Context) error {
				_, err := w.Reader.Latest(ctx, "f", r.Key, "")
				return err
			}
			w.restart()
			cost := w.measure(latest)
			w.within("latest, cold", cost, cost.Rounds <= 6 && cost.BlobGet <= 40 && cost.BlobBytes <= 4<<20)
			cost = w.measure(latest)
			w.within("latest, the same key again", cost, cost.Rounds == 1 && cost.BlobGet == 0)
		}
		w.checkProbeBudgets(records, stored)
	})
}

// checkProbeBudgets reads one new commit against all the history. It has 100 keys on the large feed,
// and fewer on the small one, where that many would touch every block.
func (w *world) checkProbeBudgets(records, stored int64) {
	keys, budget := 2, stored*3/100
	if *large {
		keys = 100
	}
	random, batch := rand.New(rand.NewPCG(3, 4)), make([]api.Record, keys)
	for i := range batch {
		batch[i] = order(random, int(records/5))
	}
	from := api.AtCommit(w.commit("f", batch...).Commit - 1)
	w.maintain("f")
	for _, q := range []api.PageQuery{{Mode: api.Changes}, {Mode: api.Latest, Since: "0"}, {Mode: api.Dedup, Since: "0"}} {
		w.restart()
		q.From = from
		cost := w.measure(func(ctx context.Context) error {
			_, err := w.Reader.Page(ctx, "f", q)
			return err
		})
		w.within(fmt.Sprintf("%s since=%s: %.2f%%", q.Mode, q.Since, 100*float64(cost.BlobBytes)/float64(stored)), cost, cost.BlobBytes <= budget)
	}
	w.restart()
	cost := w.measure(func(ctx context.Context) error {
		_, err := w.Reader.Diff(ctx, "f", api.DiffQuery{From: from, To: api.Head}, api.ListQuery{})
		return err
	})
	w.within(fmt.Sprintf("diff: %.2f%%", 100*float64(cost.BlobBytes)/float64(stored)), cost, cost.BlobBytes <= budget)

	const block = 64 << 10 // unpacked, so more than any is as stored
	w.restart()
	withValues := w.measure(func(ctx context.Context) error {
		_, err := w.Reader.DiffValues(ctx, "f", api.DiffQuery{From: from}, api.ListQuery{})
		return err
	})
	w.within(fmt.Sprintf("diff with values: %.2f%%", 100*float64(withValues.BlobBytes)/float64(stored)), withValues,
		withValues.BlobBytes <= cost.BlobBytes+int64(keys+1)*block)

	// On the small feed one key is as large a share as 100 are of the large one.
	prefix, budget := "order-0001234", stored*3/100
	if *large {
		prefix, budget = "order-00012", stored/100
	}
	w.restart()
	var table api.Table
	cost = w.measure(func(ctx context.Context) (err error) {
		table, err = w.Reader.Table(ctx, "f", api.TableQuery{Prefix: prefix}, "")
		return err
	})
	w.within(fmt.Sprintf("table of %d keys: %.2f%%", len(table.Records), 100*float64(cost.BlobBytes)/float64(stored)), cost,
		len(table.Records) > 0 && cost.BlobBytes <= budget)
}

func TestFullReadsGrowInProportion(t *testing.T) {
	skipIfShort(t)
	commits, each, options := 20, 200, engine.Options{Compact: compact.Options{PackBytes: 400 << 10}}
	if *large {
		commits, each, options = 1000, 1000, engine.Options{}
	}
	small, big := newWorld(t, options), newWorld(t, options)
	small.grow("f", commits, each)
	big.grow("f", 10*commits, each)
	for _, mode := range []api.Mode{api.Raw, api.Dedup, api.Latest, api.Changes} {
		var bytes [2]int64
		var took [2]time.Duration
		for i, w := range []*world{small, big} {
			w.restart()
			ctx, counts := meter.Start(t.Context())
			start := time.Now()
			for q, more := (api.PageQuery{Mode: mode}), true; more; {
				page, err := w.Reader.Page(ctx, "f", q)
				w.ok(err)
				q.From, more = page.End, page.More
			}
			bytes[i], took[i] = counts.Totals().BlobBytes, time.Since(start)
		}
		t.Logf("%-7s 10 times the records: %.1f times the bytes, %.1f times the time (%s)",
			mode, float64(bytes[1])/float64(bytes[0]), float64(took[1])/float64(took[0]), took[1].Round(time.Millisecond))
		if bytes[1] > 12*bytes[0] {
			t.Errorf("%s read %d bytes of the small feed and %d of one 10 times the size", mode, bytes[0], bytes[1])
		}
	}
}

func TestAKeysWholeHistoryGrowsInProportion(t *testing.T) {
	each, limit := 1000, 200
	if *large {
		each, limit = 10_000, 1000
	}
	var took [2]time.Duration
	for i, commits := range []int{3, 30} {
		w := newWorld(t, engine.Options{CacheBytes: 4 << 20}) // too small to hold the key's entries
		w.create("f", api.SettingsPatch{})
		for n := range commits {
			records := make([]api.Record, each)
			for j := range records {
				records[j] = put("busy", int64(n*each+j), "v")
			}
			w.commit("f", records...)
		}
		w.maintain("f")
		w.restart()
		ctx, counts := meter.Start(t.Context())
		start, next := time.Now(), api.Offset(commits*each-1)
		for q := (api.ListQuery{Limit: limit}); next >= 0; {
			page, err := w.Reader.History(ctx, "f", "busy", q)
			w.ok(err)
			for _, r := range page.Records {
				if r.Offset != next {
					t.Fatalf("got offset %d, want %d", r.Offset, next)
				}
				next--
			}
			if q.After = page.Next; (q.After == "") != (next < 0) {
				t.Fatalf("before offset %d, next is %q", next, q.After)
			}
		}
		took[i] = time.Since(start)
		if w.settle(); counts.Totals().BlobBytes > 4*w.stored() {
			t.Errorf("%d versions are stored in %d bytes, and their history read %d", commits*each, w.stored(), counts.Totals().BlobBytes)
		}
	}
	t.Logf("10 times the versions: %.1f times the time", float64(took[1])/float64(took[0]))
}
