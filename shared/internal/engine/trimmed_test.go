package engine_test

import (
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

func TestADiffAfterATrimSaysSoAndKeepsItsDeletions(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("prices", api.SettingsPatch{})
	w.commit("prices", put("apple", 0, "1.20"), put("pear", 0, "0.90"), put("plum", 0, "2.10"))
	w.commit("prices", put("apple", 0, "1.35"), tombstone("plum", 0))
	diff, err := w.Reader.Diff(t.Context(), "prices", api.DiffQuery{From: "1", To: "2"}, api.ListQuery{})
	if w.ok(err); diff.Trimmed {
		t.Error("the diff of a whole feed says that it is trimmed")
	}

	w.ok(w.Compactor.Trim(t.Context(), "prices", "1"))
	diff, err = w.Reader.Diff(t.Context(), "prices", api.DiffQuery{From: "1", To: "2"}, api.ListQuery{})
	w.ok(err)
	if !diff.Trimmed || len(diff.Added) != 1 || len(diff.Deleted) != 1 || diff.Deleted[0] != (api.DiffEntry{Key: "plum"}) {
		t.Errorf("got %+v, want it trimmed, with apple added and plum deleted", diff)
	}
}

// A filter that was saved before the table was restored describes other records at the same offsets.
func TestCompactionTrustsNoReadersFilter(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("a", 1, "old"), put("a", 2, "new"), put("b", 1, "kept"))
	stale := view.NewOffsetSet()
	stale.Add(0)
	v := w.Store.View(&catalog.Feed{Identity: w.identity("f")})
	w.Store.SaveFilter(t.Context(), v.FilterName(0, cursor.Range{Mode: api.Latest, Hi: 3}, 0), stale)
	w.compact("f", 1)
	w.wantState("f", "a=new b=kept")
}
