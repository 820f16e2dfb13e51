package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
)

// A feed this large has its keys gone through in two halves. One key has so many records that it spans the middle of the runs.
func TestModesOfManyKeysKeepWhatAMapWould(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	random := rand.New(rand.NewPCG(3, 4))
	latest, first := map[string]api.Offset{}, map[string]api.Offset{}
	var offset api.Offset
	for range 8 {
		var records []api.Record
		for range 9000 {
			key, value := fmt.Sprintf("key-%06d", random.IntN(40_000)), fmt.Sprint(random.IntN(50_000))
			if random.IntN(20) == 0 {
				key = "key-020000"
			}
			if _, seen := first[value]; !seen {
				first[value] = offset
			}
			records, latest[key], offset = append(records, put(key, 0, value)), offset, offset+1
		}
		w.commit("f", records...)
	}
	w.maintain("f")
	w.commit("f", put("z", 0, "in a run that has only later keys"), put("zz", 0, "0"))
	latest["z"], latest["zz"], first["new"] = offset, offset+1, offset
	if _, seen := first["0"]; !seen {
		first["0"] = offset + 1
	}
	for mode, want := range map[api.Mode]map[string]api.Offset{api.Latest: latest, api.Dedup: first} {
		got := w.offsets("f", api.PageQuery{Mode: mode, Limit: api.MaxPageRecords})
		if !slices.Equal(got, slices.Sorted(maps.Values(want))) {
			t.Errorf("%s keeps %d records, and should keep %d", mode, len(got), len(want))
		}
	}
}
