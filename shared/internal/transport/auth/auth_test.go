package auth_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/meter"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
	"github.com/sealfeed/sealfeed/shared/internal/transport/auth"
)

type world struct {
	*memstore.Backend
	clock *memstore.Clock
}

func newWorld() world {
	clock := memstore.NewClock()
	return world{memstore.New(clock, memstore.NewRand(1)), clock}
}

// process returns an authority with a cache of its own.
func (w world) process() *auth.Authority {
	return auth.New(catalog.New(meter.Meter(w.Ports()).Table), w.Ports(), sha256.Sum256([]byte("root")))
}

func create(t *testing.T, a *auth.Authority, name string, ttlS int64) string {
	t.Helper()
	token, err := a.Create(t.Context(), api.TokenRequest{
		Name: name, Feeds: []string{"orders", "eu.*"}, Scopes: []api.Scope{api.ScopeRead}, TTLS: ttlS,
	})
	if err != nil {
		t.Fatal(err)
	}
	return token.Token
}

func expect(t *testing.T, a *auth.Authority, token string, want error, wantReads int64) {
	t.Helper()
	ctx, counts := meter.Start(t.Context())
	if _, err := a.Check(ctx, token); !errors.Is(err, want) || counts.Totals().TableRead != wantReads {
		t.Errorf("Check(%q) gave %v after %d reads, want %v after %d", token, err, counts.Totals().TableRead, want, wantReads)
	}
}

func TestRevocationReachesEveryProcessInThirtySeconds(t *testing.T) {
	w := newWorld()
	here, there := w.process(), w.process()
	token := create(t, here, "a.b", 0)
	expect(t, here, token, nil, 1)
	expect(t, there, token, nil, 1)
	expect(t, there, "root", nil, 0)
	expect(t, there, "guess", api.ErrUnauthorized, 0)
	expect(t, there, token+"x", api.ErrUnauthorized, 1)
	if stored := fmt.Sprint(w.Table.Items()); strings.Contains(stored, strings.TrimPrefix(token, "sf.a.b.")) {
		t.Errorf("the table holds the secret: %s", stored)
	}

	if err := here.Delete(t.Context(), "a.b"); err != nil {
		t.Fatal(err)
	}
	expect(t, here, token, api.ErrUnauthorized, 1)
	w.clock.Advance(29 * time.Second)
	expect(t, there, token, nil, 0)
	w.clock.Advance(time.Second)
	expect(t, there, token, api.ErrUnauthorized, 1)
	w.clock.Advance(-time.Hour)
	expect(t, there, token, api.ErrUnauthorized, 1)
}

func TestAnExpiredTokenIsRefusedOnTimeAndFreesItsName(t *testing.T) {
	w := newWorld()
	a := w.process()
	old := create(t, a, "short", 5)
	expect(t, a, old, nil, 1)
	w.clock.Advance(5 * time.Second)
	expect(t, a, old, api.ErrUnauthorized, 1)
	if list, err := a.List(t.Context(), api.ListQuery{}); err != nil || len(list.Tokens) != 0 {
		t.Errorf("the list is %v, %v; want it empty", list, err)
	}
	expect(t, a, create(t, a, "short", 0), nil, 1)
	expect(t, a, old, api.ErrUnauthorized, 1)
}

// repeating applies each write twice, as an SDK does when a reply is lost.
type repeating struct{ storage.Table }

func (r repeating) Write(ctx context.Context, w storage.Write) (storage.Item, error) {
	_, _ = r.Table.Write(ctx, w)
	return r.Table.Write(ctx, w)
}

func TestALostReplyChangesNoAnswer(t *testing.T) {
	w := newWorld()
	ports := w.Ports()
	ports.Table = repeating{ports.Table}
	a := auth.New(catalog.New(ports.Table), ports, auth.Hash{})
	expect(t, w.process(), create(t, a, "once", 0), nil, 1)
	if err := a.Delete(t.Context(), "once"); err != nil {
		t.Error(err)
	}
}

func TestListPagesThroughEveryToken(t *testing.T) {
	a := newWorld().process()
	var want, got []string
	for i := range 600 {
		want = append(want, fmt.Sprintf("t%03d", i))
		create(t, a, want[i], 0)
	}
	q := api.ListQuery{Limit: 300}
	for range 2 {
		list, err := a.List(t.Context(), q)
		if err != nil {
			t.Fatal(err)
		}
		for _, token := range list.Tokens {
			got = append(got, token.Name+token.Token)
		}
		q.After = list.Next
	}
	if !slices.Equal(got, want) || q.After != "" {
		t.Errorf("two pages gave %v and next %q", got, q.After)
	}
}

func TestAGrantCoversNamesAndPrefixes(t *testing.T) {
	a := newWorld().process()
	grant, err := a.Check(t.Context(), create(t, a, "t", 0))
	if err != nil {
		t.Fatal(err)
	}
	for feed, want := range map[string]bool{
		"orders": true, "orders2": false, "order": false, "Orders": false, "eu.": true, "eu.de": true, "eu": false, "": false,
	} {
		if grant.Allows(api.ScopeRead, feed) != want || grant.Allows(api.ScopeAppend, feed) {
			t.Errorf("%q: want read %v, and no append", feed, want)
		}
	}
}
