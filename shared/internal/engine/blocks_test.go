package engine_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// newBlocksWorld has a feed "f" of 16 commits of 700 records, whose packs are merged so that blocks span commits.
func newBlocksWorld(t *testing.T) *world {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	random := rand.New(rand.NewPCG(1, 2))
	for commit := range 16 {
		var records []api.Record
		for i := range 700 {
			r := put(fmt.Sprint(random.IntN(60_000)), 0, fmt.Sprintf(`{"n":%d,"text":"%0100d"}`, i, random.Uint64()))
			switch {
			case i%50 == 0:
				r = tombstone(r.Key, 0)
			case i%70 == 0:
				r.Headers, r.Fingerprint = map[string]string{"h": "v"}, []byte{byte(i)}
			case commit != 3: // That one is text, and so stored by row.
				r.Form = api.JSON
			}
			records = append(records, r)
		}
		w.commit("f", records...)
	}
	w.maintain("f")
	return w
}

// readBlocks reads a page as a client does that takes blocks. It fails if some block has offsets outside [lo, hi).
func (w *world) readBlocks(feed string, q api.PageQuery, lo, hi api.Offset) (_ api.Page, hadBlocks bool) {
	w.t.Helper()
	page, err := w.Reader.BlockPage(w.t.Context(), feed, q)
	if w.ok(err); len(page.Blocks) == 0 {
		return page.Page, false
	}
	for _, block := range page.Blocks {
		if end := block.First + api.Offset(block.Records); block.First < lo || end > hi {
			w.t.Fatalf("feed %s has [%d, %d), and gave a block of [%d, %d)", feed, lo, hi, block.First, end)
		}
	}
	body := wire.AppendBlocks(nil, &page.Page, page.Blocks)
	if len(body) > api.MaxPageBytes {
		w.t.Fatalf("a page has %d bytes", len(body))
	}
	started, err := wire.StartBlocks(body)
	w.ok(err)
	decoded, err := started.Finish()
	w.ok(err)
	return decoded, true
}

// requireSamePages reads a feed that holds offsets [lo, hi) in both ways, and returns how many pages came as blocks.
func (w *world) requireSamePages(feed string, lo, hi api.Offset) (inBlocks int) {
	w.t.Helper()
	for _, mode := range []api.Mode{api.Raw, api.Latest, api.Dedup, api.Changes} {
		for _, limit := range []int{600, 700, 1500, api.MaxPageRecords} {
			for q, more := (api.PageQuery{Mode: mode, Limit: limit}), true; more; {
				want, err := w.Reader.Page(w.t.Context(), feed, q)
				w.ok(err)
				got, hadBlocks := w.readBlocks(feed, q, lo, hi)
				if !reflect.DeepEqual(got, want) {
					w.t.Fatalf("%s, %+v: got %d records to %s, want %d to %s", feed, q, len(got.Records), got.End, len(want.Records), want.End)
				}
				if q.From, more = want.End, want.More; hadBlocks {
					inBlocks++
				}
			}
		}
	}
	return inBlocks
}

func TestPagesOfBlocksAreTheSamePagesAndHoldNothingOutsideTheFeed(t *testing.T) {
	w := newBlocksWorld(t)
	const head = 16 * 700
	requireSome := func(feed string, lo, hi api.Offset) {
		t.Helper()
		if w.requireSamePages(feed, lo, hi) == 0 {
			t.Errorf("no page of [%d, %d) of %s came as blocks", lo, hi, feed)
		}
	}
	requireSome("f", 0, head)

	w.ok(w.Feeds.Fork(t.Context(), "f", api.ForkRequest{Name: "fork", At: "5"}))
	w.commit("fork", put("own", 0, "record"))
	requireSome("fork", 0, 5*700+1)

	w.ok(w.Compactor.Trim(t.Context(), "f", "3"))
	requireSome("f", 3*700, head)

	w.compact("f", 9)
	page, err := w.Reader.Page(t.Context(), "f", api.PageQuery{Mode: api.Latest, Limit: api.MaxPageRecords})
	w.ok(err)
	if got, _ := w.readBlocks("f", api.PageQuery{Mode: api.Latest, Limit: api.MaxPageRecords}, 3*700, head); !reflect.DeepEqual(got, page) {
		t.Errorf("after compaction the page has %d records, not %d", len(got.Records), len(page.Records))
	}
}

func TestAPageOfBlocksStaysWithinItsBytes(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	var records []api.Record
	for i := range 3000 {
		records = append(records, put(fmt.Sprint(i), 0, strings.Repeat("x", 3000)))
	}
	w.commit("f", records...)
	var got []api.Record
	pages := 0
	for q, more := (api.PageQuery{Limit: api.MaxPageRecords}), true; more; pages++ {
		page, hadBlocks := w.readBlocks("f", q, 0, 3000)
		if got, q.From, more = append(got, page.Records...), page.End, page.More; more && !hadBlocks {
			t.Errorf("page %d did not come as blocks", pages)
		}
	}
	want, err := w.read("f", api.PageQuery{})
	if w.ok(err); pages != 3 || !reflect.DeepEqual(got, want) {
		t.Errorf("%d pages have %d records", pages, len(got))
	}
}
