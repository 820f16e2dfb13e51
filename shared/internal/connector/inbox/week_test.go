package inbox

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/status"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

func (w world) expectAttention(want ...api.AttentionKind) []api.Attention {
	w.Helper()
	all := func(string) bool { return true }
	page, err := w.engine.Status.List(w.Context(), "", status.Sight{Feed: all, Subscriptions: all})
	w.must(err)
	if !slices.EqualFunc(page.Items, want, func(item api.Attention, kind api.AttentionKind) bool { return item.Kind == kind }) {
		w.Fatalf("the status is %+v, want %v", page.Items, want)
	}
	return page.Items
}

func TestAVendorsWeek(t *testing.T) {
	w, ctx := newWorld(t, bySnapshot), t.Context()
	w.must(w.File(ctx, uploaded("monday", "id,price\na,1.00\nb,2.00\nc,3.00\n")))
	schema, err := w.engine.Schemas.Get(ctx, "Orders", api.Head)
	w.must(err)
	price := []string{"price"}
	schema.Version, schema.Checks = 0, []api.Check{
		{Kind: "min", Columns: price, Value: "0"}, {Kind: "max-change", Columns: price, Value: "30%"},
	}
	_, err = w.engine.Schemas.Set(ctx, "Orders", schema)
	w.must(err)

	for i, day := range []struct{ file, cause string }{
		{"id,price\na,1.00\nb,-2.00\nc,3.00\n", "min"},
		{"id,price\na,1.00\nb,20.00\nc,3.00\n", "max-change"},
		{"id,price\na,1.10\nb,2.00\nc,3.00\nTotal,6.10\n", "a total"},
		{"id,price\na,1.10\nb,2", "cut short"},
	} {
		w.must(w.File(ctx, uploaded(fmt.Sprint("mistake ", i), day.file)))
		if item := w.expectAttention(api.AttentionRefused)[0]; !strings.Contains(item.Detail, day.cause) {
			t.Errorf("the status of %q says %q", day.file, item.Detail)
		}
		w.expect("1 a", "1 b", "1 c")
	}

	w.must(w.engine.Feeds.Update(ctx, "Orders", api.SettingsPatch{Review: new(true), ExpectEveryS: new(int64(26 * 3600))}))
	saturday := uploaded("saturday", "id,price\na,1.10\nb,2.00\nc,3.00\n")
	w.must(w.File(ctx, saturday))
	w.must(w.File(ctx, saturday)) // Its event comes twice.
	held := w.expectAttention(api.AttentionHeld)[0].Stream
	w.expect("1 a", "1 b", "1 c")
	_, err = w.engine.Writer.Approve(ctx, "Orders", held)
	w.must(err)
	w.expect("1 a", "1 b", "1 c", "3 a")

	sunday := uploaded("sunday", "id,price\na,1.10\nb,2.20\nc,3.00\n")
	w.must(w.File(ctx, sunday))
	w.must(w.engine.Writer.Reject(ctx, "Orders", w.expectAttention(api.AttentionHeld)[0].Stream))
	w.must(w.File(ctx, sunday)) // A late repeat of its event must not bring it back.
	w.expectAttention()
	w.expect("1 a", "1 b", "1 c", "3 a")

	w.engine.Ports.Clock.(*memstore.Clock).Advance(27 * time.Hour)
	w.expectAttention(api.AttentionLate)
}
