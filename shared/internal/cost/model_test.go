package cost

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

var bulk = flag.Bool("bulk", false, "also model whole bills and 1 MiB batches, which takes a few minutes")

// expectMedian reports the percentiles of some times, and fails if their median is over the target.
func expectMedian(t *testing.T, what string, times []time.Duration, target time.Duration) {
	slices.Sort(times)
	median, p99 := times[len(times)/2], times[len(times)*99/100]
	t.Logf("modelled: %s: median %d ms, p99 %d ms", what, median.Milliseconds(), p99.Milliseconds())
	if median > target {
		t.Errorf("the target for the median is %v", target)
	}
}

func TestModelledAppendLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expectMedian(t, "an append of one record, at 10 appends a second", newStack(t, time.Second).produce(1000, 10, 1), 20*time.Millisecond)
	})
}

func TestModelledDeliveryLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const appends = 300
		s := newStack(t, 0)
		delivered := s.consume("waiting", appends)
		s.produce(appends, 1, 1)
		expectMedian(t, "from an append's start to a waiting consumer, with seal_after_ms 0, at 1 append a second",
			delivered(), 100*time.Millisecond)
	})
}

func TestModelledIdleCost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStack(t, time.Second)
		s.startPushes(3)
		s.produce(20, 1, 1)
		time.Sleep(4*time.Hour + 30*time.Second) // The last of a feed's upkeep is two hours after its last append.
		s.takeUse()
		time.Sleep(time.Hour)
		dollars := s.takeUse().dollars()*month/hour + fixedMonth
		t.Logf("modelled: an idle stack: $%.2f a month", dollars)
		if dollars >= 1 {
			t.Error("the target is under $1")
		}
	})
}

func TestModelledBills(t *testing.T) {
	if !*bulk {
		t.Skip("`make model` runs it")
	}
	noTarget := math.Inf(1)
	for _, test := range []struct {
		Workload
		appends int
		most    float64
	}{
		{Workload{Rate: 0.1, Batch: 1}, 2000, 12},
		{Workload{Rate: 100, Batch: 500}, 500, 30},
		{Workload{Rate: 1, Batch: 1}, 3000, noTarget},
		{Workload{Rate: 100, Batch: 1}, 10_000, noTarget},
		{Workload{Rate: 100, Batch: 1, Via: ViaQueue}, 10_000, noTarget},
		{Workload{Rate: 10_000, Batch: 5000}, 200, noTarget},
	} {
		w := test.Workload
		w.RecordBytes, w.Readers, w.SealAfter, w.Retention = recordBytes, 1, time.Second, 7*24*time.Hour
		t.Run(fmt.Sprintf("%v a second in %ds %s", w.Rate, w.Batch, w.Via), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := model(t, w, test.appends)
				expectNear(t, r.counted, r.formula())
				formula := r.bill()
				dollars := formula.Total + (r.counted.dollars()-r.formula().dollars())*month/r.busy
				t.Logf("modelled: at %.4g records a second, $%.2f a month; $%.2f by formula", r.Rate, dollars, formula.Total)
				if dollars > test.most {
					t.Errorf("it should be at most $%v", test.most)
				}
			})
		})
	}
}

func TestModelledCostOfAGigabyte(t *testing.T) {
	if !*bulk {
		t.Skip("`make model` runs it")
	}
	const appends, batch = 512, (1 << 20) / recordBytes
	for _, perSecond := range []float64{1, 10} {
		t.Run(fmt.Sprint(perSecond), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newStack(t, time.Second)
				s.produce(appends, perSecond, batch)
				time.Sleep(20 * time.Minute) // for the merges, and the deletion of what they replaced
				dollars := s.takeUse().dollars() * gb / (appends * batch * recordBytes)
				t.Logf("modelled: ingest, seal and merging of 1 MiB batches, at %v a second: $%.4f a GB", perSecond, dollars)
				if dollars >= 0.03 {
					t.Error("the target is under $0.03")
				}
			})
		})
	}
}
