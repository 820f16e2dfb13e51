package subscription_test

import (
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

func TestLagIsTheAgeOfTheOldestUnhandledCommit(t *testing.T) {
	clock := memstore.NewClock()
	w := newWorld(t, clock)
	equal(t, "on an empty feed", w.describe().LagS, 0)
	for range 10 {
		w.commit(keyless(2)...)
		clock.Advance(time.Minute)
	}
	must(w.engine.Compactor.Maintain(t.Context(), "f"))(t) // so that one pack holds several commits
	equal(t, "at the start", w.describe().LagS, 600)
	equal(t, "inside the first commit", must(w.advance("offset:1"))(t).LagS, 600)
	equal(t, "after the third", must(w.advance("3"))(t).LagS, 420)
	advanced := clock.Now()

	clock.Advance(time.Hour)
	must(w.advance("2"))(t)
	must(w.subs.Join(t.Context(), sub, "m", api.JoinRequest{}))(t)
	equal(t, "advanced_at, after changes that moved nothing", w.describe().AdvancedAt.Equal(advanced), true)
	equal(t, "caught up", must(w.advance(api.Head))(t).LagS, 0)
	w.commit(keyless(1)...)
	equal(t, "just behind", w.describe().LagS, 1)
}
