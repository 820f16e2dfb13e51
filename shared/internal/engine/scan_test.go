package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/scan"
	"github.com/sealfeed/sealfeed/shared/internal/testing/scantest"
)

// scan returns a feed's columns and rows as text, and how many requests that took. It calls between after each.
func (w *world) scan(feed string, between func()) (lines []string, requests int) {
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
	plan := *ask(scan.Request{Parts: 3}).Plan
	lines = []string{scantest.Header(plan)}
	for _, after := range plan.Parts {
		for after != "" {
			page := *ask(scan.Request{After: after}).Page
			rows, err := scantest.Rows(plan, page)
			w.ok(err)
			lines, after = append(lines, rows...), page.Next
		}
	}
	return lines, requests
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

		losses := 3
		got, requests := w.scan("f", func() {
			if w.restart(); losses > 0 && random.IntN(3) == 0 {
				losses--
				for _, object := range w.objects("filters/") {
					w.ok(w.Ports.Blobs.Delete(t.Context(), []string{object.Name}))
				}
			}
		})
		if diff := cmp.Diff(want, got); diff != "" || requests < 8 {
			t.Fatalf("seed %d, in %d requests (-want +got):\n%s", seed, requests, diff)
		}
		w.scan("f", w.restart)
		if _, requests := w.scan("f", w.restart); requests != 4 {
			t.Errorf("seed %d: the same scan again took %d requests, not one for its plan and each part", seed, requests)
		}
	}
}
