package cost

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func TestModelledBillOfATable(t *testing.T) {
	job := TableJob{Rows: 20_000, RowBytes: recordBytes, Changed: 0.01, LoadsADay: 1, Readers: 1, Retention: 7 * 24 * time.Hour}
	if *bulk {
		job.Rows = 1_000_000
	}
	for _, job.Iceberg = range []bool{false, true} {
		t.Run(fmt.Sprint("iceberg ", job.Iceberg), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				bill, err := EstimateTable(job)
				if err != nil {
					t.Fatal(err)
				}
				formula := job.loading()
				for _, more := range []use{job.committing(), job.reading(), job.logging()} {
					formula.add(1, more)
				}
				formula.add(share(job.Iceberg), job.refreshing())
				formula.add(day, sweeping)
				counted := modelADayOf(t, job)
				dollars := bill.Total + (counted.dollars()-formula.dollars())*month/day
				t.Logf("modelled: a table of %d rows, $%.2f a month; $%.2f by formula", job.Rows, dollars, bill.Total)
				if dollars > 3 || math.Abs(bill.Total-dollars) > 0.1*dollars {
					t.Errorf("it should be at most $3, and the formula within 10%%; a day used %+v, and the formula says %+v", counted, formula)
				}
			})
		})
	}
}

// modelADayOf returns what a day of the job uses, once the table's history has reached its limit.
func modelADayOf(t *testing.T, job TableJob) use {
	const days = 3
	s, random := newStack(t, time.Second), rand.New(rand.NewPCG(3, 3))
	check := func(_ api.Feed, err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	check(s.feed.Update(t.Context(), api.SettingsPatch{Import: &api.Import{Snapshot: true, Key: "id"}}))
	rows := func(yield func([]byte, error) bool) {
		for n := range job.Rows {
			if !yield(newRow(random, n).Value, nil) {
				return
			}
		}
	}
	if _, err := s.feed.Load(t.Context(), rows, api.LoadRequest{}); err != nil {
		t.Fatal(err)
	}
	// A day's calls do not depend on the length of the history, so a short one spares the test a week of loads.
	check(s.feed.Update(t.Context(), api.SettingsPatch{
		Retention: &api.Retention{MaxAgeS: day}, IcebergS: new(int64(300 * share(job.Iceberg))),
	}))
	for range days {
		s.takeUse()
		s.loadChanges(job, random)
		s.readTable(job.Rows)
		time.Sleep(24 * time.Hour)
	}
	return s.takeUse()
}

// loadChanges makes the requests of `sealfeed load`: it reads the table, and sends the rows that differ.
func (s *stack) loadChanges(job TableJob, random *rand.Rand) {
	s.readTable(job.Rows)
	changes := make([]api.Record, int(job.Changed*float64(job.Rows)))
	for i := range changes {
		changes[i] = newRow(random, int64(float64(i)/job.Changed))
	}
	stream, err := s.feed.Open(s.t.Context(), api.OpenRequest{})
	if err == nil {
		_, err = stream.Append(s.t.Context(), changes, client.DeferChecks())
	}
	if err == nil {
		_, err = stream.Seal(s.t.Context(), api.SealRequest{})
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *stack) readTable(rows int64) {
	for page, err := range s.feed.Pages(s.t.Context(), api.PageQuery{Mode: api.Latest, Limit: api.MaxPageRecords}) {
		if err != nil {
			s.t.Fatal(err)
		}
		rows -= int64(len(page.Records))
	}
	if rows != 0 {
		s.t.Fatalf("the table lacks %d rows", rows)
	}
}

// newRow has as much that is random as a record has.
func newRow(random *rand.Rand, n int64) api.Record {
	key := fmt.Sprintf("row-%07d", n)
	value := fmt.Sprintf(`{"id":%q,"a":"x%016x%016x","b":"x%016x%016x","c":"x%016x%016x","d":"`, key,
		random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
	value += strings.Repeat("d", recordBytes-len(key)-len(value)-len(`"}`)) + `"}`
	return api.Record{Key: key, Form: api.JSON, Value: []byte(value)}
}
