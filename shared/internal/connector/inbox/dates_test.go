package inbox

import (
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
)

func TestFilesTakeTheirDatesFromTheirNames(t *testing.T) {
	w := newWorld(t, api.Import{Key: "id", Snapshot: true, AsOfName: true})
	for i, drop := range []struct {
		name, text string
		refused    bool
	}{
		{name: "2024-01-01/orders-20250303.csv", text: "id\na\n"},
		{name: "orders-2025-03-05.csv", text: "id\na\nb\n"},
		{name: "orders-20250303.csv", text: "id\na\n"},
		{name: "orders-20250303.csv", text: "id\na\nb\n", refused: true},
		{name: "orders-20250304.csv", text: "id\na\n", refused: true},
		{name: "orders.csv", text: "id\na\nb\nc\n", refused: true},
		{name: "orders-2025-03-06.csv", text: "id\na\nb\n"},
	} {
		file := uploaded(string(rune('a'+i)), drop.text)
		file.Key = "inbox/Orders/" + drop.name
		w.must(w.File(t.Context(), file))
		feed, err := w.engine.Reader.Feed(t.Context(), "Orders")
		w.must(err)
		if refused := feed.LastRefusal != nil && feed.LastRefusal.Cause == api.RefusedDate; refused != drop.refused {
			t.Errorf("after %s the last refusal is %+v", drop.name, feed.LastRefusal)
		}
	}
	w.expect("1 a", "2 b")
	w.expectNoOpenStream()
	if feed, _ := w.engine.Reader.Feed(t.Context(), "Orders"); feed.Head != 3 || feed.AsOf != "2025-03-06" {
		t.Errorf("the feed is at commit %d, as of %s", feed.Head, feed.AsOf)
	}
}
