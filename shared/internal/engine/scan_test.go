package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/scan"
	"github.com/sealfeed/sealfeed/shared/internal/testing/scantest"
)

// scan returns a feed's columns and rows as text, and how many requests that took. It calls between after each.
func (w *world) scan(feed string, q api.ScanQuery, between func()) (lines []string, requests int) {
	ask := func(req scan.Request) scan.Answer {
		for {
			answer, err := w.Scanner.Scan(w.t.Context(), feed, req)
			w.ok(err)
			requests++
			if between(); answer.Progress == nil {
				return answer
			}
			req.After = answer.Progress.Next
		}
	}
	plan := *ask(scan.Request{ScanQuery: q, Parts: 3}).Plan
	lines = []string{scantest.Header(plan)}
	for _, after := range plan.Parts {
		for after != "" {
			page := *ask(scan.Request{ScanQuery: q, After: after}).Page
			rows, err := scantest.Rows(plan, page)
			w.ok(err)
			lines, after = append(lines, rows...), page.Next
		}
	}
	return lines, requests
}

// losingFilters returns a function that restarts the engine, and a few times also deletes some of what scans have saved.
func (w *world) losingFilters(random *rand.Rand) func() {
	losses := 3
	return func() {
		if w.restart(); losses == 0 || random.IntN(3) != 0 {
			return
		}
		losses--
		for _, object := range w.objects("filters/") {
			if random.IntN(4) != 0 {
				w.ok(w.Blobs.Delete(w.t.Context(), []string{object.Name}))
			}
		}
	}
}

func TestAScanInStepsIsTheSameWhateverIsLostBetweenThem(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(t, engine.Options{Scan: scan.Options{StepKeys: 7, StepRows: 5}})
		w.create("f", api.SettingsPatch{})
		var written []string // the row at each offset, for as long as it is the winner
		winners := map[int]int{}
		for range 60 {
			id, price := random.IntN(30), fmt.Sprintf("%d.%02d", random.IntN(100), random.IntN(100))
			r := api.Record{Key: fmt.Sprint(id), Form: api.JSON, Value: fmt.Appendf(nil, `{"price":%q,"id":%d}`, price, id)}
			line := fmt.Sprint(price, " ", id)
			if random.IntN(5) == 0 {
				r, line = tombstone(r.Key, 0), ""
			}
			if before, ok := winners[id]; ok {
				written[before] = ""
			}
			w.commit("f", r)
			winners[id], written = len(written), append(written, line)
		}
		want := append([]string{"price:decimal(18,2) id:integer"}, slices.DeleteFunc(written, func(line string) bool { return line == "" })...)

		got, requests := w.scan("f", api.ScanQuery{}, w.losingFilters(random))
		if diff := cmp.Diff(want, got); diff != "" || requests < 8 {
			t.Fatalf("seed %d, in %d requests (-want +got):\n%s", seed, requests, diff)
		}
		w.scan("f", api.ScanQuery{}, w.restart)
		if _, requests := w.scan("f", api.ScanQuery{}, w.restart); requests != 4 {
			t.Errorf("seed %d: the same scan again took %d requests, not one for its plan and each part", seed, requests)
		}
	}
}

// The model keeps each commit's whole table, and finds the versions by comparing those.
func TestAHistoryHasEachVersionThatWasEverInTheTable(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		w := newWorld(t, engine.Options{Scan: scan.Options{StepKeys: 20, StepRows: 30, EndsSpan: 16}})
		w.create("f", api.SettingsPatch{})
		winners, tables := map[string]api.Record{}, []map[string]api.Record{nil}
		for range 25 {
			var records []api.Record
			for range 1 + random.IntN(4) {
				r := put(fmt.Sprint("k", random.IntN(6)), random.Int64N(3)+int64(len(tables)/3), fmt.Sprint("v", random.IntN(3)))
				if random.IntN(5) == 0 {
					r = tombstone(r.Key, r.Version)
				}
				if records = append(records, r); r.Version >= winners[r.Key].Version {
					winners[r.Key] = r
				}
			}
			w.commit("f", records...)
			tables = append(tables, maps.Clone(winners))
			w.clock.Advance(time.Second)
		}
		log, err := w.Reader.Log(t.Context(), "f", "", api.ListQuery{})
		w.ok(err)
		timeOf := func(commit int) string { return string(api.Instant(log.Commits[commit-1].Time)) }

		floor, at := 1, 10+random.IntN(16)
		if seed%2 == 1 {
			floor = 1 + random.IntN(9)
			w.compact("f", api.CommitNum(floor))
		}
		var want []string
		for key := range winners {
			for start, end := floor, floor; start <= at; start = end {
				value := string(tables[start][key].Value)
				for end <= at && string(tables[end][key].Value) == value {
					end++
				}
				from, to := timeOf(start), "-"
				if seed%2 == 1 && start == floor {
					from = "-"
				}
				if end <= at {
					to = timeOf(end)
				}
				if value != "" {
					want = append(want, strings.Join([]string{key, value, from, to}, " "))
				}
			}
		}
		q := api.ScanQuery{At: api.AtCommit(api.CommitNum(at)), History: true, Columns: []string{"key", "value", "valid_from", "valid_to"}}
		got, _ := w.scan("f", q, w.losingFilters(random))
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got[1:]))); diff != "" {
			t.Fatalf("seed %d (-want +got):\n%s", seed, diff)
		}
	}
}
