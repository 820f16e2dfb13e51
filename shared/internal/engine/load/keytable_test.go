package load

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
)

func TestTheKeyTableAgreesWithAMap(t *testing.T) {
	table, model := newKeyTable(), make(map[string]int64)
	for i := range int64(5 * blockKeys) {
		key := fmt.Sprint(i * i % 7001)
		table.at(key).row += place(i)
		model[key] += i
	}
	got := make(map[string]int64)
	for key, w := range table.all() {
		got[string(key)] += int64(w.row)
	}
	if diff := cmp.Diff(model, got); diff != "" {
		t.Errorf("the table differs (-want +got):\n%s", diff)
	}
	for i := range 7001 {
		for _, key := range []string{fmt.Sprint(i), fmt.Sprint(i * i % 7001), fmt.Sprint((i + 1) * (i + 1) % 7001)} {
			if want, has := model[key]; (table.find(key) != nil) != has || (has && int64(table.find(key).row) != want) {
				t.Fatalf("key %s: found %+v, want %d, %v", key, table.find(key), want, has)
			}
		}
	}
}

func TestAFileTooLargeForAStreamIsRefused(t *testing.T) {
	for _, full := range []batcher{{records: api.MaxStreamRecords}, {bytes: api.MaxStreamBytes}, {appends: api.MaxStreamAppends}} {
		if err := full.add(t.Context(), api.Record{Key: "k"}, 9); err == nil || !strings.HasPrefix(err.Error(), "line 9: the file is too large") {
			t.Errorf("%+v: got %v", full, err)
		}
	}
}
