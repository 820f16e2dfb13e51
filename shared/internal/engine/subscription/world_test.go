package subscription_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

var sub = subscription.Ref{Name: "s"}

// world is a backend with a feed "f", and a subscription "s" at its start.
type world struct {
	*testing.T
	backend *memstore.Backend
	engine  *engine.Engine
	subs    *subscription.Manager
}

func newWorld(t *testing.T, clock storage.Clock) *world {
	w := &world{T: t, backend: memstore.New(clock, memstore.NewRand(1))}
	w.engine = w.process(nil)
	w.subs = w.engine.Subscriptions
	must(w.engine.Feeds.Create(t.Context(), "f", api.SettingsPatch{}))(t)
	w.bind("s", "")
	return w
}

// process starts another engine on the backend, whose calls go through the fault if there is one.
func (w *world) process(fault storagetest.Fault) *engine.Engine {
	ports := w.backend.Ports()
	if fault != nil {
		ports = storagetest.Inject(ports, fault)
	}
	return engine.New(ports, engine.Options{CacheBytes: 8 << 20})
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }

func (w *world) ok(err error) {
	w.Helper()
	must(0, err)(w)
}

func (w *world) refused(code api.Code, err error) {
	w.Helper()
	if !errors.Is(err, code) {
		w.Errorf("got %v, want %s", err, code)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) bind(name string, from api.Position) {
	w.Helper()
	_, created, err := w.subs.Bind(w.Context(), name, "f", from)
	w.ok(err)
	equal(w, "created", created, true)
}

func (w *world) commit(records ...api.Record) {
	w.Helper()
	for some := range slices.Chunk(records, api.MaxAppendRecords) {
		must(w.engine.Writer.Append(w.Context(), ingest.Batch{Feed: "f", Records: some, Seal: true}))(w)
	}
}

// keyless returns records whose segments follow from their offsets.
func keyless(n int) []api.Record { return slices.Repeat([]api.Record{{Value: []byte("v")}}, n) }

func keyed(keys ...string) (records []api.Record) {
	for _, key := range keys {
		records = append(records, api.Record{Key: key, Value: []byte("v")})
	}
	return records
}

func (w *world) page(q api.SubscriptionQuery) api.Page {
	w.Helper()
	return must(w.subs.Page(w.Context(), sub, q))(w)
}

func (w *world) advance(end api.Position) (api.Subscription, error) {
	return w.subs.Advance(w.Context(), sub, api.AdvanceRequest{End: end})
}

func (w *world) ack(offsets ...api.Offset) (api.Subscription, error) {
	return w.subs.Ack(w.Context(), sub, api.AckRequest{Offsets: offsets})
}

func (w *world) describe() api.Subscription {
	w.Helper()
	return must(w.subs.Describe(w.Context(), sub))(w)
}

func summary(s api.Subscription) string {
	return fmt.Sprintf("commit %d, next %d, backlog %d, acked %d", s.Commit, s.NextOffset, s.Backlog, s.Acked)
}

func offsets(records []api.Record) (all []api.Offset) {
	for _, r := range records {
		all = append(all, r.Offset)
	}
	return all
}
