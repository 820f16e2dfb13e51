package subscription_test

import (
	"fmt"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

func TestABacklogIsExactOrSaysThatItIsABound(t *testing.T) {
	w := newWorld(t, memstore.NewClock())
	ctx := t.Context()
	expect := func(when, want string) {
		t.Helper()
		s := w.describe()
		equal(t, when, fmt.Sprint(s.Backlog, " ", s.BacklogIsBound), want)
	}
	w.commit(keyed("a", "a", "a", "a", "b")...)
	w.commit(keyed("c", "d")...)
	must(w.ack(6))(t)
	expect("with one acknowledged", "6 false")

	must(w.subs.Advance(ctx, sub, api.AdvanceRequest{End: api.Head, Segments: "1-127"}))(t)
	expect("with one segment behind", "6 true")
	must(w.advance(api.Head))(t)
	expect("caught up", "0 false")

	must(w.engine.Compactor.Compact(ctx, "f", "1"))(t)
	must(w.subs.Seek(ctx, sub, api.Earliest))(t)
	expect("before compacted commits", "4 true")
	must(w.advance("1"))(t)
	expect("past them", "2 false")

	w.commit(keyed("e")...)
	w.ok(w.engine.Compactor.Trim(ctx, "f", "2"))
	expect("truncated", "1 true")
}
