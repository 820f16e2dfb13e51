//go:build cdc

package postgres

import (
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
)

func TestAnErasedKeyStaysOut(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(`CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')`)
	config, feed := r.config("t"), r.server.Feed("public.t")
	erase := func(request api.EraseRequest) {
		_, err := feed.Erase(t.Context(), request)
		ok(t, err)
	}
	r.run(config)
	erase(api.EraseRequest{Keys: []string{"1"}, KeyToo: true})

	r.sql(`UPDATE t SET v = 'x' WHERE id < 3`)
	recopy := config
	recopy.Recopy = []string{"t"}
	for _, config := range []Config{config, recopy} {
		if got := r.run(config)[0].Suppressed; got != 1 {
			t.Errorf("%d rows are counted as suppressed, want 1", got)
		}
	}
	r.equal("the changes", r.log("public.t", "1"), `2={"id":2,"v":"x"}`)
	r.equal("the differences", r.differences(config))

	// A connector that is following learns of an erasure.
	stop := r.follow(config)
	r.awaitCaughtUp()
	erase(api.EraseRequest{Keys: []string{"2"}, KeyToo: true})
	r.sql(`UPDATE t SET v = 'y'`)
	r.awaitCaughtUp()
	ok(t, stop())
	r.equal("the changes while following", r.log("public.t", "1"), `3={"id":3,"v":"y"}`)

	erase(api.EraseRequest{Keys: []string{"1", "2"}, Allow: true})
	r.run(recopy)
	r.mirrors("public.t", "t")
}
