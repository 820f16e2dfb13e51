package load

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
)

func TestTheKeyTableAgreesWithAMap(t *testing.T) {
	for _, resident := range []int{residentPages, 3, 0} {
		table, model := newKeyTable(), make(map[keyHash]place)
		table.entries.residentPages = resident
		for i := range place(50 * pageEntries) {
			key := table.hash(fmt.Sprint(i * i % 7001))
			e := table.at(key)
			e.row, e.old, e.digest = e.row+i, e.old-i, e.digest+uint64(i)
			model[key] += i
		}
		got := make(map[keyHash]place)
		for e := range table.all() {
			if got[e.key] += e.row; e.old != -e.row || e.digest != uint64(e.row) {
				t.Fatalf("with %d pages in memory, an entry is %+v", resident, e)
			}
		}
		if diff := cmp.Diff(model, got); diff != "" || (table.entries.file == nil) != (resident == residentPages) {
			t.Errorf("with %d pages in memory, the table differs (-want +got):\n%s", resident, diff)
		}
		for i := range 7001 {
			for _, key := range []string{fmt.Sprint(i), fmt.Sprint(i * i % 7001), fmt.Sprint((i + 1) * (i + 1) % 7001)} {
				if want, has := model[table.hash(key)]; (table.find(key) != nil) != has || (has && table.find(key).row != want) {
					t.Fatalf("key %s: found %+v, want %d, %v", key, table.find(key), want, has)
				}
			}
		}
		table.entries.close()
	}
}

func TestAKeyTableThatLosesItsFileSaysSo(t *testing.T) {
	table := newKeyTable()
	table.entries.residentPages = 0
	for i := range 3 * pageEntries {
		table.at(table.hash(fmt.Sprint(i)))
	}
	table.entries.close()
	for e := range table.all() {
		t.Fatalf("it gave %+v", e)
	}
	if !errors.Is(table.entries.err, fs.ErrClosed) {
		t.Errorf("its error is %v", table.entries.err)
	}
}

func TestAFileTooLargeForAStreamIsRefused(t *testing.T) {
	for _, full := range []batcher{{records: api.MaxStreamRecords}, {bytes: api.MaxStreamBytes}, {appends: api.MaxStreamAppends}} {
		err := full.add(t.Context(), &api.Record{Key: "k"}, 9)
		if err == nil || !strings.HasPrefix(err.Error(), "line 9: the file is too large") {
			t.Errorf("%+v: got %v", full, err)
		}
	}
}
