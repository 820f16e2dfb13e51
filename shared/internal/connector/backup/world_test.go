package backup_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
	"github.com/sealfeed/sealfeed/shared/internal/engine/compact"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

// world is a server that does no background work, and a folder for backups.
type world struct {
	*client.Client
	t     *testing.T
	dir   string
	place backup.Place
	// refuse, if set, makes the server answer a request with 503.
	refuse func(*http.Request) bool
}

func newWorld(t *testing.T) *world {
	return serve(t, memstore.New(storage.SystemClock{}, storage.SystemRand{}).Ports())
}

func serve(t *testing.T, ports storage.Ports) *world {
	w := &world{t: t, dir: t.TempDir()}
	a, err := app.New(ports, app.Config{Open: true, Tuning: app.Tuning{Compact: compact.Options{PackBytes: 40 << 10}}})
	w.ok(err)
	handler := a.Handler(app.All)
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if w.refuse != nil && w.refuse(r) {
			out.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		handler.ServeHTTP(out, r)
	}))
	t.Cleanup(server.Close)
	w.Client, err = client.New(server.URL, client.WithRetries(0))
	w.ok(err)
	w.place, err = backup.Open(t.Context(), w.dir)
	w.ok(err)
	return w
}

// another returns an empty server with the same folder.
func (w *world) another() *world {
	other := newWorld(w.t)
	other.dir, other.place = w.dir, w.place
	return other
}

func (w *world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*world) T {
	return func(w *world) T {
		w.t.Helper()
		w.ok(err)
		return value
	}
}

// commit adds so many records that do not compress, and makes the feed if need be. Their keys are the prefix and a number.
func (w *world) commit(feed, prefix string, n int) {
	w.t.Helper()
	records := make([]api.Record, n)
	for i := range records {
		records[i] = api.Record{Key: fmt.Sprint(prefix, i), Value: []byte(prefix + rand.Text())}
	}
	must(w.Feed(feed).Create(w.t.Context(), api.SettingsPatch{}))(w)
	must(w.Feed(feed).Append(w.t.Context(), records, client.Sealed()))(w)
}

func (w *world) records(feed string) (all []api.Record) {
	w.t.Helper()
	for r, err := range w.Feed(feed).Records(w.t.Context(), api.PageQuery{}) {
		w.ok(err)
		all = append(all, r)
	}
	return all
}

func (w *world) feeds() (names []string) {
	w.t.Helper()
	for f, err := range w.Feeds(w.t.Context()) {
		w.ok(err)
		names = append(names, f.Name)
	}
	return names
}

func noProgress(int64) {}

func (w *world) backUp(names ...string) []backup.Taken {
	w.t.Helper()
	return must(backup.Take(w.t.Context(), w.Client, w.place, names, noProgress))(w)
}

func (w *world) restore(number int, names ...string) ([]backup.Restored, error) {
	choices, _, err := backup.Choose(w.t.Context(), w.place, number, names)
	if err != nil {
		return nil, err
	}
	return backup.Restore(w.t.Context(), w.Client, w.place, choices, noProgress)
}

// requireRestorable restores a feed's newest backup on another server, and compares it with the feed.
func (w *world) requireRestorable(feed string) {
	w.t.Helper()
	other := w.another()
	must(other.restore(0, feed))(w)
	if live, restored := w.records(feed), other.records(feed); !reflect.DeepEqual(live, restored) {
		w.t.Fatalf("feed %s (-live +restored):\n%.2000s", feed, cmp.Diff(live, restored))
	}
}

// listed returns each backup as its number and its feeds, newest first.
func (w *world) listed() (all []string) {
	w.t.Helper()
	for b, err := range backup.List(w.t.Context(), w.place) {
		w.ok(err)
		line := fmt.Sprint(b.Number)
		for _, feed := range b.Feeds {
			line += " " + feed.Name
		}
		all = append(all, line)
	}
	return all
}

func (w *world) files(pattern string) []string {
	return must(filepath.Glob(filepath.Join(w.dir, pattern)))(w)
}

func equal[T any](w *world, what string, got, want T) {
	w.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
