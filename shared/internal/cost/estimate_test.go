package cost

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheFormulaCountsTheCallsOfTheRealCode(t *testing.T) {
	for _, test := range []struct {
		Workload
		appends int
	}{
		{Workload{Rate: 0.05, Batch: 1, SealAfter: time.Second, Readers: 1}, 150},
		{Workload{Rate: 10, Batch: 10, SealAfter: time.Second, Readers: 1}, 400},
		{Workload{Rate: 0.05, Batch: 1, SealAfter: time.Second, PushReaders: 1}, 150},
		{Workload{Rate: 10, Batch: 10, SealAfter: time.Second, PushReaders: 4}, 300},
		{Workload{Rate: 10, Batch: 10}, 300},
		{Workload{Rate: 100, Batch: 10, SealAfter: time.Second}, 800},
		{Workload{Rate: 10, Batch: 1, SealAfter: 30 * time.Second}, 1200},
	} {
		w := test.Workload
		w.RecordBytes = recordBytes
		t.Run(fmt.Sprintf("%v a second in %ds, sealed after %v, %d pushes", w.Rate, w.Batch, w.SealAfter, w.PushReaders), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, start, delivered := newStack(t, w.SealAfter), time.Now(), func() []time.Duration { return nil }
				if w.Readers > 0 {
					delivered = s.consume("reader", test.appends*w.Batch)
				}
				s.startPushes(w.PushReaders)
				s.produce(test.appends, w.appendsPerSecond(), w.Batch)
				busy := time.Since(start).Seconds()
				delivered()
				time.Sleep(17 * time.Minute) // for the deletion of merged packs
				if got, want := s.pushed.Load(), test.appends*w.Batch*w.PushReaders; got != int64(want) {
					t.Errorf("%d records were pushed, not %d", got, want)
				}

				w.Rate = float64(test.appends*w.Batch) / busy // as chance had it
				var want use
				want.add(busy, w.appending())
				want.add(busy, w.committing())
				want.add(busy*float64(w.Readers), w.reading())
				want.add(busy, w.pushing())
				want.add(time.Since(start).Seconds(), sweeping)
				expectNear(t, s.takeUse(), want)
			})
		})
	}
}

// expectNear allows most where the least money is, since races between the functions differ from run to run.
func expectNear(t *testing.T, counted, formula use) {
	for _, figure := range []struct {
		name                     string
		counted, formula, within float64
	}{
		{"millionths of a dollar", counted.dollars() * million, formula.dollars() * million, 0.1},
		{"PUTs", counted.puts, formula.puts, 0.1},
		{"GETs", counted.gets, formula.gets, 0.3},
		{"read units", counted.readUnits, formula.readUnits, 0.5},
		{"write units", counted.writeUnits, formula.writeUnits, 0.2},
		{"queue requests", counted.queueRequests, formula.queueRequests, 0.35},
		{"invocations", counted.invocations, formula.invocations, 0.15},
		{"GB-seconds", counted.gbSeconds, formula.gbSeconds, 0.25},
		{"gateway requests", counted.gatewayUnits, formula.gatewayUnits, 0.15},
	} {
		t.Logf("%s: %.0f counted, %.0f by formula", figure.name, figure.counted, figure.formula)
		if math.Abs(figure.formula-figure.counted) > figure.within*figure.counted {
			t.Errorf("the code used %.0f %s, and the formula says %.0f", figure.counted, figure.name, figure.formula)
		}
	}
}

func TestKinesisIsCheaperUntilTheBatchesAreLargeEnough(t *testing.T) {
	w := Workload{Rate: 100_000, RecordBytes: 200, Batch: 10, Readers: 1, Retention: 7 * 24 * time.Hour, SealAfter: time.Second}
	small, _ := Estimate(w)
	if small.Total <= small.Kinesis || small.MatchingBatch == 0 {
		t.Fatalf("small batches gave %+v", small)
	}
	for batch, cheaper := range map[int]bool{small.MatchingBatch - 1: false, small.MatchingBatch: true} {
		w.Batch = batch
		if bill, _ := Estimate(w); bill.Total <= bill.Kinesis != cheaper {
			t.Errorf("batches of %d gave %+v", batch, bill)
		}
	}
}

func TestTheKinesisBill(t *testing.T) {
	// One compressed MiB a second is 2,566.4 GB a month, and 84.375 GB a day.
	bill, err := Estimate(Workload{Rate: 3 << 10, RecordBytes: 1 << 10, Batch: 3, Readers: 2, Retention: 10 * 24 * time.Hour})
	if want := 29.2 + 2566.4*(0.08+2*0.04) + 84.375*(6*0.10+3*0.023); err != nil || math.Abs(bill.Kinesis-want) > 0.01 {
		t.Errorf("it is %.2f, %v; want %.2f", bill.Kinesis, err, want)
	}
}

func TestAnImpossibleWorkloadIsRefused(t *testing.T) {
	for want, change := range map[string]func(*Workload){
		"rate":      func(w *Workload) { w.Rate = math.NaN() },
		"a record":  func(w *Workload) { w.RecordBytes = 0 },
		"10000":     func(w *Workload) { w.Batch = 10_001 },
		"4 MiB":     func(w *Workload) { w.RecordBytes = 1 << 20 },
		"readers":   func(w *Workload) { w.Readers = -1 },
		"retention": func(w *Workload) { w.Retention = 0 },
		"seal":      func(w *Workload) { w.SealAfter = time.Hour },
	} {
		w := Workload{Rate: 1, RecordBytes: 200, Batch: 100, Retention: time.Hour}
		change(&w)
		if _, err := Estimate(w); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", w, err, want)
		}
	}
}
