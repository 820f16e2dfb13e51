package engine_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

func TestDataOfANewerReleaseAsksForAnUpgrade(t *testing.T) {
	setVersion := func(key storage.Key) func(*world) {
		return func(w *world) {
			write := storage.Write{Op: storage.Update, Key: key, Set: []storage.Attr{storage.Int("format", format.Item.Newest+1)}}
			_, err := w.backend.Table.Write(t.Context(), write)
			w.ok(err)
		}
	}
	setStamp := func(folder, letters string) func(*world) {
		return func(w *world) {
			name := w.objects(folder)[0].Name
			object, err := w.backend.Blobs.Get(t.Context(), name, 0, storage.ToEnd)
			w.ok(err)
			object[bytes.LastIndex(object, []byte(letters))+len(letters)] = 7 // a later version, and not one flipped bit
			w.ok(w.backend.Blobs.Put(t.Context(), name, object))
		}
	}
	for what, change := range map[string]func(*world){
		"feed":         setVersion(storage.Key{Partition: "feed/f", Sort: "feed"}),
		"subscription": setVersion(storage.Key{Partition: "subscription/s", Sort: "state"}),
		"pack":         setStamp("/pack/", "SFPK"),
		"WAL object":   setStamp("/wal/", "SFWL"),
		"kind of manifest item": func(w *world) {
			key := storage.Key{Partition: "layout/" + string(w.identity("f").ID), Sort: "unheard-of/0"}
			_, err := w.backend.Table.Write(t.Context(), storage.Write{Op: storage.Put, Key: key})
			w.ok(err)
		},
	} {
		t.Run(what, func(t *testing.T) {
			w := newWorld(t, engine.Options{})
			w.create("f", api.SettingsPatch{})
			w.commit("f", put("a", 0, "sealed"))
			open, err := w.Writer.Append(t.Context(), ingest.Batch{Feed: "f", Records: []api.Record{put("b", 0, "unsealed")}})
			w.ok(err)
			_, _, err = w.Subscriptions.Bind(t.Context(), "s", "f", api.Earliest)
			w.ok(err)
			change(w)
			w.restart()
			_, err = w.Subscriptions.Page(t.Context(), subscription.Ref{Name: "s"}, api.SubscriptionQuery{})
			if err == nil {
				_, err = w.Reader.StreamPage(t.Context(), "f", open.Stream, api.PageQuery{})
			}
			w.refused(err, api.ErrUpgradeRequired)
		})
	}
}

// writesToStreams are ways to write that a warm process starts without reading anything, or after it has.
var writesToStreams = map[string]func(*world, *catalog.Stream) error{
	"append": func(w *world, s *catalog.Stream) error {
		_, err := w.Writer.Append(w.t.Context(), ingest.Batch{Feed: "f", Stream: s.Number, Records: []api.Record{put("k", 0, "v")}})
		return err
	},
	"seal": func(w *world, s *catalog.Stream) error {
		_, err := w.Writer.SealStream(w.t.Context(), s, api.SealRequest{})
		return err
	},
	"abort":           func(w *world, s *catalog.Stream) error { return w.Writer.AbortStream(w.t.Context(), s, true) },
	"raise the epoch": func(w *world, s *catalog.Stream) error { return w.Catalog.RaiseEpoch(w.t.Context(), s.Feed, 1) },
}

// withOpenStreamAt returns a warm process, a stream, and the items of that and its feed, which another release has rewritten.
func withOpenStreamAt(t *testing.T, level format.Level, stateSuffix string) (*world, *catalog.Stream, func() []storage.Item) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	open, err := w.Writer.Open(t.Context(), "f", api.OpenRequest{}, "")
	w.ok(err)
	s, err := w.Catalog.Stream(t.Context(), w.identity("f"), open.Stream)
	w.ok(err)
	items := func() []storage.Item { return append(w.items("feed/"), w.items("stream/")...) }
	for _, item := range items() {
		state, _, _ := strings.Cut(item.Attr("state").Text, "/")
		set := []storage.Attr{storage.Int("format", int64(level)), storage.Text("state", state+stateSuffix)}
		_, err := w.backend.Table.Write(t.Context(), storage.Write{Op: storage.Update, Key: item.Key, Set: set})
		w.ok(err)
	}
	return w, s, items
}

func TestAWarmProcessChangesNothingOfALaterLevel(t *testing.T) {
	for name, write := range writesToStreams {
		t.Run(name, func(t *testing.T) {
			w, s, items := withOpenStreamAt(t, format.CurrentLevel+1, fmt.Sprint("/", format.CurrentLevel+1))
			before := items()
			w.refused(write(w, s), api.ErrUpgradeRequired)
			if diff := cmp.Diff(before, items()); diff != "" {
				t.Errorf("(-before +after):\n%s", diff)
			}
		})
	}
}

// The releases before level 3 refuse to read a later level, and write to a feed only if its state is "live", and to a
// stream only if its state is "open" or "sealing".
func TestAWriteShutsEarlierReleasesOutOfItsItem(t *testing.T) {
	for name, write := range writesToStreams {
		for level := format.LevelOriginal; level < format.LevelSchemas; level++ {
			t.Run(fmt.Sprint(name, " at level ", level), func(t *testing.T) {
				w, s, items := withOpenStreamAt(t, level, "")
				before := items()
				w.ok(write(w, s))
				changed := slices.DeleteFunc(items(), func(item storage.Item) bool {
					return slices.ContainsFunc(before, func(was storage.Item) bool { return cmp.Equal(was, item) })
				})
				if len(changed) == 0 {
					t.Fatal("nothing was written")
				}
				for _, item := range changed {
					state, now := item.Attr("state").Text, format.Level(item.Attr("format").Int)
					if now != format.CurrentLevel || slices.Contains([]string{"live", "open", "sealing"}, state) {
						t.Errorf("%v has the level %d and the state %q", item.Key, now, state)
					}
				}
			})
		}
	}
}
