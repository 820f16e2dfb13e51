package cost

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

var bulk = flag.Bool("bulk", false, "also model 1 MiB batches, which takes a minute or so")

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
		expectMedian(t, "an append of 10 records, at 10 appends a second", newStack(t, time.Second).produce(1000, 10, 10), 60*time.Millisecond)
	})
}

func TestModelledDeliveryLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const appends = 300
		s := newStack(t, 0)
		delivered := s.consume("waiting", appends)
		s.produce(appends, 1, 1)
		expectMedian(t, "from an append's start to a waiting consumer, with seal_after_ms 0, at 1 append a second",
			delivered(), 400*time.Millisecond)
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
