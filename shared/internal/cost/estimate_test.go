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
	if testing.Short() {
		t.Skip("it is long, and does one thing at a time")
	}
	for _, test := range []struct {
		Workload
		appends int
	}{
		{Workload{Rate: 0.05, Batch: 1, SealAfter: time.Second, Readers: 1}, 150},
		{Workload{Rate: 10, Batch: 10, SealAfter: time.Second, Readers: 1}, 400},
		{Workload{Rate: 0.05, Batch: 1, SealAfter: time.Second, PushReaders: 1}, 150},
		{Workload{Rate: 10, Batch: 10, SealAfter: time.Second, PushReaders: 4}, 300},
		{Workload{Rate: 10, Batch: 10}, 300},
		{Workload{Rate: 10, Batch: 1}, 600},
		{Workload{Rate: 30, Batch: 1}, 600},
		{Workload{Rate: 50, Batch: 1, SealAfter: time.Second, Via: ViaQueue}, 3000},
		{Workload{Rate: 100, Batch: 10, SealAfter: time.Second}, 800},
		{Workload{Rate: 10, Batch: 1, SealAfter: 30 * time.Second}, 1200},
	} {
		w := test.Workload
		w.RecordBytes = recordBytes
		name := fmt.Sprintf("%v a second in %ds, sealed after %v, %d pushes %s", w.Rate, w.Batch, w.SealAfter, w.PushReaders, w.Via)
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				run := model(t, w, test.appends)
				expectNear(t, run.counted, run.formula())
			})
		})
	}
}

// run is what the real code used for a workload, and for the upkeep after it.
type run struct {
	Workload
	counted    use
	busy, idle float64 // seconds
}

func model(t *testing.T, w Workload, appends int) run {
	s, start, delivered := newStack(t, w.SealAfter), time.Now(), func() []time.Duration { return nil }
	if s.via = w.Via; w.Readers > 0 {
		delivered = s.consume("reader", appends*w.Batch)
	}
	s.startPushes(w.PushReaders)
	s.produce(appends, w.appendsPerSecond(), w.Batch)
	busy := time.Since(start).Seconds()
	delivered()
	time.Sleep(17 * time.Minute) // for the deletion of merged packs
	if got, want := s.pushed.Load(), appends*w.Batch*w.PushReaders; got != int64(want) {
		t.Errorf("%d records were pushed, not %d", got, want)
	}
	w.Rate = float64(appends*w.Batch) / busy // as chance had it
	return run{w, s.takeUse(), busy, time.Since(start).Seconds() - busy}
}

// formula is what the formula says of the same run.
func (r run) formula() (u use) {
	u.add(r.busy, r.appending())
	u.add(r.busy, r.committing())
	u.add(r.busy*float64(r.Readers), r.reading())
	u.add(r.busy, r.pushing())
	u.add(r.busy, r.logging())
	u.add(r.busy+r.idle, sweeping)
	return u
}

// expectNear wants the whole bill within 10%, and no kind of charge so far off that it alone would make up that much.
func expectNear(t *testing.T, counted, formula use) {
	for _, charge := range []struct {
		name                    string
		counted, formula, price float64
	}{
		{"millionths of a dollar", counted.dollars() * million, formula.dollars() * million, 1 / million},
		{"PUTs", counted.puts, formula.puts, s3Put},
		{"GETs", counted.gets, formula.gets, s3Get},
		{"read units", counted.readUnits, formula.readUnits, readUnit},
		{"write units", counted.writeUnits, formula.writeUnits, writeUnit},
		{"queue requests", counted.queueRequests, formula.queueRequests, sqsRequest},
		{"invocations", counted.invocations, formula.invocations, invocation},
		{"GB-seconds", counted.gbSeconds, formula.gbSeconds, gbSecond},
		{"gateway requests", counted.gatewayUnits, formula.gatewayUnits, gatewayUnit},
		{"bytes of logs", counted.logBytes, formula.logBytes, logGB / gb},
	} {
		t.Logf("%s: %.0f counted, %.0f by formula", charge.name, charge.counted, charge.formula)
		if math.Abs(charge.formula-charge.counted)*charge.price > 0.1*counted.dollars() {
			t.Errorf("the code used %.0f %s, and the formula says %.0f", charge.counted, charge.name, charge.formula)
		}
	}
}

func TestKinesisIsCheaperUntilTheBatchesAreLargeEnough(t *testing.T) {
	w := Workload{Rate: 5, RecordBytes: 200, Batch: 1, Readers: 1, Retention: 7 * 24 * time.Hour, SealAfter: time.Second}
	small, _ := Estimate(w)
	if small.Total <= small.CheaperKinesis() || small.MatchingBatch == 0 {
		t.Fatalf("small batches gave %+v", small)
	}
	for batch, cheaper := range map[int]bool{small.MatchingBatch - 1: false, small.MatchingBatch: true} {
		w.Batch = batch
		if bill, _ := Estimate(w); bill.Total <= bill.CheaperKinesis() != cheaper {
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
	// It is 1,024 records a second, which is too many for one shard.
	if want := 2*730*0.035 + 1024*730*3600*0.014/1e6 + 84.375*3*0.023; math.Abs(bill.KinesisProvisioned-want) > 0.01 {
		t.Errorf("provisioned, it is %.2f; want %.2f", bill.KinesisProvisioned, want)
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
		"via":       func(w *Workload) { w.Via = "post" },
		"1 MiB":     func(w *Workload) { w.Via, w.RecordBytes = ViaQueue, 20_000 },
		"seal":      func(w *Workload) { w.SealAfter = time.Hour },
	} {
		w := Workload{Rate: 1, RecordBytes: 200, Batch: 100, Retention: time.Hour}
		change(&w)
		if _, err := Estimate(w); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", w, err, want)
		}
	}
}
