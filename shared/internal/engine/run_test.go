package engine_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/compact"
)

// A fork cuts its parent's run short, and may then merge the packs on both sides of the cut.
func TestARunThatEndsInsideAPackHidesNothing(t *testing.T) {
	const commits = 24
	w := newWorld(t, engine.Options{Compact: compact.Options{PackBytes: 400, Runs: 1}})
	w.create("f", api.SettingsPatch{})
	for i := range commits {
		w.commit("f", put(fmt.Sprint("k", i), 0, fmt.Sprint("v", i)))
	}
	w.maintain("f")
	layout, err := w.Catalog.Manifest(t.Context(), w.identity("f").ID)
	if w.ok(err); len(layout.Runs) == 0 {
		t.Fatal("no runs were merged")
	}
	w.options.Compact.PackBytes = 1 << 20
	w.restart()

	for at := api.CommitNum(1); at <= commits; at++ {
		fork := fmt.Sprint("fork-", at)
		w.ok(w.Feeds.Fork(t.Context(), "f", api.ForkRequest{Name: fork, At: api.AtCommit(at)}))
		w.commit(fork, put("own", 0, "new"))
		w.maintain(fork)
		want := w.offsets(fork, api.PageQuery{})
		for _, mode := range []api.Mode{api.Latest, api.Dedup, api.Changes} {
			if got := w.offsets(fork, api.PageQuery{Mode: mode}); !slices.Equal(got, want) {
				t.Fatalf("%s reads in %s as %v, want %v", fork, mode, got, want)
			}
		}
	}
}
