package engine_test

import (
	"bytes"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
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
			w.ok(w.backend.Blobs.Put(t.Context(), name, bytes.Replace(object, []byte(letters+"\x01"), []byte(letters+"\x02"), 1)))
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

func TestWhatTheFirstReleaseCouldDoIsStoredAsItWas(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{Retention: &api.Retention{MaxCommits: 9}, Import: &api.Import{Key: "id", Snapshot: true}})
	w.commit("f", put("a", 0, "1"))
	w.ok(w.Feeds.Fork(t.Context(), "f", api.ForkRequest{Name: "g"}))
	_, _, err := w.Subscriptions.Bind(t.Context(), "s", "f", api.Earliest)
	w.ok(err)
	for _, item := range w.backend.Table.Items() {
		if version := item.Attr("format").Int; version != format.First {
			t.Errorf("%v has format version %d, so a rollback could not read it", item.Key, version)
		}
	}
}
